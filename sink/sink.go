// Package sink defines what the recorder produces and where it can go.
//
// There are two seams with two types, so that the compiler keeps content away
// from an exporter. An [Event] holds names, sizes and timing, and goes to a
// [Sink]; switch on its [Payload] to see what happened. A [Message] holds a
// whole scrubbed message, and goes to a [MessageSink] on this machine.
//
// The recorder calls each sink from a goroutine of its own, so a sink may be
// slow, fail or panic at no cost to the others. One that must outlast an outage
// or a kill is a [Destination], which package spool feeds from the disk.
package sink

import (
	"context"
)

// A Sink delivers events. Calls never overlap. Send may keep an event, but not
// the batch, and changes neither: other sinks share them.
//
// To the recorder, an error from Send means that the batch is lost. Behind a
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
