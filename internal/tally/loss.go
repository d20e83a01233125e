package tally

import (
	"fmt"

	"github.com/tooltap/tooltap/sink"
)

// A LossError is the last warning about a destination that lost events. It
// matters most to one that takes no report, and so is told in no other way.
type LossError struct{ Events int }

func (e *LossError) Error() string { return fmt.Sprintf("events lost in all: %d", e.Events) }

// WithUndelivered returns e with lost events added to its count, if it is a
// report. Whatever loses events on the way to a sink calls it.
func WithUndelivered(e sink.Event, lost int) sink.Event {
	if report, ok := e.Payload.(*sink.Report); ok && lost > 0 {
		counted := *report // other sinks share the original
		counted.Coverage.Missed.Undelivered += lost
		e.Payload = &counted
	}
	return e
}
