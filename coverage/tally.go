package coverage

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// MaxTools is how many distinct tool names a [Tally] keeps. Peers choose
	// the names, so further ones are only counted, as [Missed.Untracked].
	MaxTools = 10_000
	// maxSentArgs bounds the argument names remembered for one tool.
	maxSentArgs = 1024
)

// A Tally accumulates a [Report]. Its zero value is empty and ready. It is not
// safe for concurrent use. It survives a round trip through JSON, so that
// another process can finish a run's report.
type Tally struct{ state tallyState }

type tallyState struct {
	Tools   map[string]*toolTally `json:"tools,omitempty"`
	Catalog Catalog               `json:"catalog,omitzero"`
	Calls   int                   `json:"calls"`
	Errors  int                   `json:"errors"`
	Missed  Missed                `json:"missed"`
}

type toolTally struct {
	Definition  *Definition     `json:"definition,omitzero"`
	Calls       int             `json:"calls,omitzero"`
	Errors      int             `json:"errors,omitzero"`
	SentArgs    map[string]bool `json:"sent_args,omitempty"`
	LatencyUS   histogram       `json:"latency_us,omitzero"`
	ResultBytes histogram       `json:"result_bytes,omitzero"`
}

// MarshalJSON implements [json.Marshaler].
func (t Tally) MarshalJSON() ([]byte, error) { return json.Marshal(t.state) }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Tally) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &t.state) }

// Advertise adds one page of a tool list. complete says that the page ends an
// unbroken chain from the first one. A tool listed again takes its new definition.
func (t *Tally) Advertise(page []Definition, complete bool) {
	for _, definition := range page {
		if tool := t.track(definition.Name); tool != nil {
			tool.Definition = &definition
		}
	}
	if complete {
		t.state.Catalog = CatalogComplete
	} else if t.state.Catalog == "" {
		t.state.Catalog = CatalogPartial
	}
}

// Call counts the start of a call.
func (t *Tally) Call(name string, argKeys []string) {
	t.state.Calls++
	tool := t.track(name)
	if tool == nil {
		return
	}
	tool.Calls++
	if tool.SentArgs == nil {
		tool.SentArgs = map[string]bool{}
	}
	for _, key := range argKeys {
		if len(tool.SentArgs) < maxSentArgs {
			tool.SentArgs[key] = true
		}
	}
}

// An Answer is the response to a call.
type Answer struct {
	Failed      bool
	Latency     time.Duration
	ResultBytes int // 0 if there was no result
}

// Answer counts the response to a call.
func (t *Tally) Answer(name string, answer Answer) {
	if answer.Failed {
		t.state.Errors++
	}
	tool := t.state.Tools[name]
	if tool == nil {
		return
	}
	if answer.Failed {
		tool.Errors++
	}
	tool.LatencyUS.add(answer.Latency.Microseconds())
	if answer.ResultBytes > 0 {
		tool.ResultBytes.add(int64(answer.ResultBytes))
	}
}

// Miss adds to the count of what was not recorded.
func (t *Tally) Miss(missed Missed) { t.state.Missed = t.state.Missed.Plus(missed) }

// Totals returns the number of calls and of failed ones, untracked tools included.
func (t *Tally) Totals() (calls, errors int) { return t.state.Calls, t.state.Errors }

// Report returns the coverage so far.
func (t *Tally) Report() Report {
	report := Report{Catalog: t.state.Catalog, Missed: t.state.Missed}
	if report.Catalog == "" {
		report.Catalog = CatalogUnseen
	}
	for _, name := range slices.Sorted(maps.Keys(t.state.Tools)) {
		line := t.state.Tools[name].line(name)
		report.Tools = append(report.Tools, line)
		if line.Advertised {
			report.Advertised = append(report.Advertised, name)
		}
		switch {
		case line.Calls > 0:
			report.Called = append(report.Called, name)
		case report.Missed.FromClient > 0:
			report.NotRecorded = append(report.NotRecorded, name)
		default:
			report.NeverCalled = append(report.NeverCalled, name)
		}
	}
	return report
}

// track returns the tally of a tool, or nil if there is no room for a new one.
func (t *Tally) track(name string) *toolTally {
	tool := t.state.Tools[name]
	if tool != nil {
		return tool
	}
	if len(t.state.Tools) >= MaxTools {
		t.state.Missed.Untracked++
		return nil
	}
	if t.state.Tools == nil {
		t.state.Tools = map[string]*toolTally{}
	}
	tool = &toolTally{}
	t.state.Tools[name] = tool
	return tool
}

func (t *toolTally) line(name string) Tool {
	line := Tool{
		Name:        name,
		Advertised:  t.Definition != nil,
		Calls:       t.Calls,
		Errors:      t.Errors,
		LatencyMS:   t.LatencyUS.spread(1000),
		ResultBytes: t.ResultBytes.spread(1),
	}
	if t.Definition == nil {
		return line
	}
	line.DefinitionBytes, line.DefinitionHash = t.Definition.Bytes, t.Definition.Hash
	for _, arg := range t.Definition.Args {
		// For a tool that was never called, this would only repeat its schema.
		if t.Calls > 0 && !t.SentArgs[arg] {
			line.UnusedArgs = append(line.UnusedArgs, arg)
		}
	}
	return line
}
