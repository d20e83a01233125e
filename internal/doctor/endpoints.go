package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tooltap/tooltap/internal/tap"
	"github.com/tooltap/tooltap/sink"
)

// An endpoint is a sink's address with one set of credentials.
type endpoint struct {
	tap.SinkState
	users []*profile
	// trusted is false if only a project's file leads here. Anyone may have
	// written that, and a probe carries the keys of the user's settings file.
	trusted bool
	err     error
}

func (d *doctor) endpoints() []*endpoint {
	var endpoints []*endpoint
	byKey := map[string]*endpoint{}
	for _, p := range d.profiles() {
		for _, s := range p.Sinks {
			if s.Probe == nil {
				continue
			}
			key := endpointKey(p, s)
			e := byKey[key]
			if e == nil {
				e = &endpoint{SinkState: s}
				byKey[key], endpoints = e, append(endpoints, e)
			}
			e.users = append(e.users, p)
			e.trusted = e.trusted || !p.project || d.TrustProject || key == endpointKey(d.bare, s)
		}
	}
	return endpoints
}

// endpointKey holds the settings that decide where a sink's requests go, and with what.
func endpointKey(p *profile, s tap.SinkState) string {
	family := "OTEL_EXPORTER_OTLP_"
	if s.Name == "aer" {
		family = "AER_"
	}
	key := []string{s.Name}
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		if strings.HasPrefix(name, family) {
			key = append(key, name, p.Values[name].Text)
		}
	}
	return strings.Join(key, "\x00")
}

func (d *doctor) showEndpoints(ctx context.Context) {
	endpoints := d.endpoints()
	if len(endpoints) == 0 {
		return
	}
	d.heading("Endpoints")
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	var probes sync.WaitGroup
	for _, e := range endpoints {
		if e.trusted {
			probes.Go(func() { e.err = e.Probe(ctx) })
		}
	}
	probes.Wait()

	for _, e := range endpoints {
		rules := e.users[0].Rules
		row := func(verdict, remark string) {
			d.line(1, fmt.Sprintf("%-8s %-13s %s%s", verdict, e.Name, rules.Text(e.Target), rules.Text(remark)))
		}
		switch {
		case !e.trusted:
			row("skipped", ": a project's file names it; if you trust that, add --trust-project")
		case e.err == nil:
			row("answers", "")
		case errors.Is(e.err, sink.ErrUnsupported) && e.sharesACollector(endpoints):
			signal := strings.TrimPrefix(e.Name, "otlp ")
			row("unused", fmt.Sprintf(": it takes no %s; OTEL_%s_EXPORTER=none skips the attempt", signal, strings.ToUpper(signal)))
		default:
			row("FAILS", "")
			what, fix := e.explain()
			for _, p := range e.users {
				d.problem(p, what, fix)
			}
		}
	}
}

// sharesACollector reports whether another signal of the same user got through.
func (e *endpoint) sharesACollector(endpoints []*endpoint) bool {
	return slices.ContainsFunc(endpoints, func(other *endpoint) bool {
		return other.trusted && other.err == nil && other.Name != "aer" && slices.Contains(other.users, e.users[0])
	})
}
