// Package tally adds events up to a coverage report. It does no I/O.
//
// A [Tally] counts listings and calls, of any number of sessions. A [Ledger]
// follows one session, and makes the events that close it.
package tally

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tooltap/tooltap/coverage"
	"github.com/tooltap/tooltap/sink"
)

const (
	// MaxTools is how many distinct tool names a [Tally] keeps. Peers choose
	// the names, so further ones are only counted, as [coverage.Missed.Untracked].
	MaxTools = 10_000
	// maxSentArgs bounds the argument names remembered for one tool.
	maxSentArgs = 1024
)

// A Tally accumulates a [coverage.Report]. Its zero value is empty and ready. It is not
// safe for concurrent use. It survives a round trip through JSON, so that
// another process can finish a run's report.
type Tally struct{ state tallyState }

type tallyState struct {
	Tools   map[string]*toolTally `json:"tools,omitempty"`
	Catalog coverage.Catalog      `json:"catalog,omitzero"`
	Calls   int                   `json:"calls"`
	Errors  int                   `json:"errors"`
	Missed  coverage.Missed       `json:"missed"`
}

type toolTally struct {
	Definition  *coverage.Definition `json:"definition,omitzero"`
	Calls       int                  `json:"calls,omitzero"`
	Errors      int                  `json:"errors,omitzero"`
	SentArgs    map[string]bool      `json:"sent_args,omitempty"`
	LatencyUS   histogram            `json:"latency_us,omitzero"`
	ResultBytes histogram            `json:"result_bytes,omitzero"`
}

// MarshalJSON implements [json.Marshaler].
func (t Tally) MarshalJSON() ([]byte, error) { return json.Marshal(t.state) }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Tally) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &t.state) }

// Count adds what an event says of tools.
func (t *Tally) Count(e sink.Event) {
	switch payload := e.Payload.(type) {
	case *sink.ToolsListed:
		t.Advertise(payload.Tools, payload.Complete)
	case *sink.ToolStarted:
		t.Call(payload.Tool, payload.ArgKeys)
	case *sink.ToolCompleted:
		if payload.Outcome != "" {
			t.Miss(coverage.Missed{Unanswered: 1})
			return
		}
		t.answer(payload.Tool, answer{
			Failed:      payload.IsError,
			Latency:     e.Time.Sub(e.Call.Start),
			ResultBytes: payload.ResultSize,
		})
	}
}

// Advertise adds one page of a tool list. complete says that the page ends an
// unbroken chain from the first one. A tool listed again takes its new definition.
func (t *Tally) Advertise(page []coverage.Definition, complete bool) {
	for _, definition := range page {
		if tool := t.track(definition.Name); tool != nil {
			tool.Definition = &definition
		}
	}
	if complete {
		t.state.Catalog = coverage.CatalogComplete
	} else if t.state.Catalog == "" {
		t.state.Catalog = coverage.CatalogPartial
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

// An answer is the response to a call.
type answer struct {
	Failed      bool
	Latency     time.Duration
	ResultBytes int // 0 if there was no result
}

// answer counts the response to a call.
func (t *Tally) answer(name string, a answer) {
	if a.Failed {
		t.state.Errors++
	}
	tool := t.state.Tools[name]
	if tool == nil {
		return
	}
	if a.Failed {
		tool.Errors++
	}
	tool.LatencyUS.add(a.Latency.Microseconds())
	if a.ResultBytes > 0 {
		tool.ResultBytes.add(int64(a.ResultBytes))
	}
}

// Miss adds to the count of what was not recorded.
func (t *Tally) Miss(missed coverage.Missed) {
	sum := &t.state.Missed
	sum.Dropped += missed.Dropped
	sum.Oversized += missed.Oversized
	sum.Unparsable += missed.Unparsable
	sum.FromClient += missed.FromClient
	sum.Unanswered += missed.Unanswered
	sum.Untracked += missed.Untracked
	sum.Undelivered += missed.Undelivered
}

// Totals returns the number of calls and of failed ones, untracked tools included.
func (t *Tally) Totals() (calls, errors int) { return t.state.Calls, t.state.Errors }

// Report returns the coverage so far.
func (t *Tally) Report() coverage.Report {
	report := coverage.Report{Catalog: t.state.Catalog, Missed: t.state.Missed}
	if report.Catalog == "" {
		report.Catalog = coverage.CatalogUnseen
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

func (t *toolTally) line(name string) coverage.Tool {
	line := coverage.Tool{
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
