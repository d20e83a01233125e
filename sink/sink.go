// Package sink defines what the recorder produces and where it can go.
//
// There are two seams with two types, so that the compiler keeps content away
// from an exporter. An [Event] holds names, sizes and timing, and goes to a
// [Sink]. A [Message] holds a whole scrubbed message, and goes to a
// [MessageSink] on this machine.
//
// [Isolate] puts a sink behind a queue and a goroutine of its own, so that a
// slow, failing or panicking one harms no other. A [Destination] is a remote
// sink that reads from the spool and can be reopened by a later process. A
// [Ledger] folds a session's events into its closing report.
package sink

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Sink delivers events. Calls never overlap. Send may keep an event, but not
// the batch, and changes neither: other sinks share them.
//
// Behind [Isolate], an error from Send means that the batch is lost. Behind a
// [Destination] it means "send it again later", except for a [RefusedError]
// and [ErrUnsupported].
type Sink interface {
	Send(ctx context.Context, batch []Event) error
	// Close is called after the last event of the run has been sent.
	Close(ctx context.Context) error
}

// A MessageSink takes whole messages, under the same rules as a [Sink].
type MessageSink interface {
	Send(ctx context.Context, batch []Message) error
	Close(ctx context.Context) error
}

// A Destination is a remote sink that outlives a process: what one run could
// not deliver, a later one with the same Name and Identity does.
type Destination struct {
	// Name is short, stable and fit for a file name, such as "otlp-traces".
	Name string
	// Identity is the endpoint with its headers or tenant. Only a salted hash
	// of it is stored.
	Identity string
	// Note is the first content of the run's [Note]: JSON, with no secrets.
	Note []byte
	// MaxBatch is the most events that one Send gets; 0 means 500.
	MaxBatch int
	// Open returns the sink for one run's events, this run's or a dead one's.
	// It does no network I/O. Send and Close must be safe to repeat with the
	// same input, in this process or another; a failed Close is tried again.
	Open func(Note) (Sink, error)
}

// A Note is what a [Destination] must remember about a run to finish it in
// another process, such as the resource that the run recorded under.
type Note interface {
	Load() []byte
	// Save stores JSON before it returns, if there is anywhere to store it.
	Save(note []byte)
}

// ErrUnsupported says that a destination takes no events of this kind at all.
// It is sent nothing more.
var ErrUnsupported = errors.New("not supported by the backend")

// A RefusedError says that a batch is done with, though the backend will never
// accept some of its events.
type RefusedError struct {
	Events int
	Cause  error
}

func (e *RefusedError) Error() string {
	if e.Events == 0 { // something else was refused, such as closing a session
		return e.Cause.Error()
	}
	return fmt.Sprintf("%d events refused for good: %v", e.Events, e.Cause)
}

func (e *RefusedError) Unwrap() error { return e.Cause }

// A RetryError says that the backend asked for a pause before the next attempt.
type RetryError struct {
	After time.Duration
	Cause error
}

func (e *RetryError) Error() string { return e.Cause.Error() }

func (e *RetryError) Unwrap() error { return e.Cause }
