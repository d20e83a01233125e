package sink

import (
	"maps"
	"slices"
	"time"

	"github.com/tooltap/tooltap/coverage"
)

// A Ledger folds one session's events, so that the session can be closed from
// them alone: by the recorder, or by another process after a kill. It survives
// a round trip through JSON.
type Ledger struct {
	Start time.Time      `json:"start"` // the first event's time, unless set
	Seq   int            `json:"seq"`
	Last  Event          `json:"last,omitzero"`
	Open  map[int]Event  `json:"open,omitempty"` // unanswered tool calls, by number
	Tally coverage.Tally `json:"tally"`
}

// Add folds in the next event.
func (l *Ledger) Add(e Event) {
	if l.Start.IsZero() {
		l.Start = e.Time
	}
	l.Seq, l.Last = max(l.Seq, e.Seq), e
	switch e.Payload.(type) {
	case *ToolStarted:
		if l.Open == nil {
			l.Open = map[int]Event{}
		}
		l.Open[e.Call.Number] = e
	case *ToolCompleted:
		delete(l.Open, e.Call.Number)
	}
	Count(&l.Tally, e)
}

// Count adds what an event says of tools to a tally.
func Count(tally *coverage.Tally, e Event) {
	switch payload := e.Payload.(type) {
	case *ToolsListed:
		tally.Advertise(payload.Tools, payload.Complete)
	case *ToolStarted:
		tally.Call(payload.Tool, payload.ArgKeys)
	case *ToolCompleted:
		if payload.Outcome != "" {
			tally.Miss(coverage.Missed{Unanswered: 1})
			return
		}
		tally.Answer(payload.Tool, coverage.Answer{
			Failed:      payload.IsError,
			Latency:     e.Time.Sub(e.Call.Start),
			ResultBytes: payload.ResultSize,
		})
	}
}

// Close returns the session's last events: an [Abandoned] completion for each
// open call, then the report. They take their time and their description of
// the session from l.Last, so every process derives the same ones.
func (l *Ledger) Close(recorder Software, interrupted bool) []Event {
	var events []Event
	emit := func(call *Call, payload Payload) {
		e := l.Last
		e.Seq, e.Call, e.Payload = l.Seq+1, call, payload
		l.Add(e)
		events = append(events, e)
	}
	for _, number := range slices.Sorted(maps.Keys(l.Open)) {
		open := l.Open[number]
		if started, ok := open.Payload.(*ToolStarted); ok {
			emit(open.Call, started.Unanswered(Abandoned, l.Last.Time.Sub(open.Call.Start)))
		}
	}

	l.Tally.Miss(l.Last.Missed)
	report := &Report{Recorder: recorder, Server: l.Last.ServerInfo, Coverage: l.Tally.Report(), Start: l.Start}
	if report.Server.Name == "" {
		report.Server = Software{Name: l.Last.Server, Version: "unknown"}
	}
	report.Calls, report.Errors = l.Tally.Totals()
	report.Coverage.Interrupted = interrupted
	for _, tool := range report.Coverage.Tools {
		report.ToolsSeen = append(report.ToolsSeen, tool.Name)
	}
	emit(nil, report)
	return events
}

// Unanswered returns the completion of a call that got no response.
func (s *ToolStarted) Unanswered(outcome Outcome, waited time.Duration) *ToolCompleted {
	return &ToolCompleted{Tool: s.Tool, DurationMS: max(waited, 0).Milliseconds(), Outcome: outcome, Started: s}
}
