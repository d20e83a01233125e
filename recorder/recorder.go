// Package recorder turns a copy of MCP traffic into events.
//
// Make a [Recorder] with [New], [Recorder.Open] a [Session] for each
// conversation, and give it the bytes that pass with [Session.Observe]. That
// only copies them into a bounded buffer.
//
//	Observe ─► inbox ─► parser ─► a queue for each sink ─► sink.Sink, sink.MessageSink
//
// One parser goroutine frames, pairs, redacts and counts, and each sink has a
// goroutine of its own, so nothing in recording can block, crash or alter the
// traffic. What does not fit the buffer or a queue is dropped, and counted in
// the report that ends the session.
package recorder

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tooltap/tooltap/redact"
	"github.com/tooltap/tooltap/sink"
)

// publishEvery is how many records the parser gathers within a burst. Handed
// over all at once, a burst would overflow the queue of even the fastest sink.
const publishEvery = 512

// Config sets up a [Recorder]. Its zero value records nothing.
type Config struct {
	// Sinks and MessageSinks are keyed by the name that warnings use.
	Sinks        map[string]sink.Sink
	MessageSinks map[string]sink.MessageSink

	// Name labels the server. If it is empty, the name that the server
	// reports is used, and until then FallbackName.
	Name, FallbackName string
	// Recorder is how the report names this program.
	Recorder sink.Software

	// RecordArgs and RecordResults add scrubbed, capped values to tool events.
	RecordArgs, RecordResults bool
	// Rules scrub those values and all messages; nil means the built-in rules.
	Rules *redact.Rules

	// Mocked says that no real server answers. [Origin] says so of one request.
	Mocked bool
	// Warn gets the first trouble of each sink, from any goroutine; nil discards it.
	Warn func(error)
}

// A Recorder observes any number of sessions. Its methods are safe for concurrent use.
type Recorder struct {
	config Config
	inbox  *inbox // nil if there is no sink
	done   chan struct{}

	eventQueues   []*queue[sink.Event]
	messageQueues []*queue[sink.Message]

	// Owned by the parser goroutine.
	open     map[*observer]struct{}
	events   []sink.Event
	messages []sink.Message
	panicked bool
}

// New starts a recorder. Call [Recorder.Close] to deliver its last events.
func New(config Config) *Recorder {
	if config.Warn == nil {
		config.Warn = func(error) {}
	}
	r := &Recorder{config: config, done: make(chan struct{}), open: map[*observer]struct{}{}}
	for name, s := range config.Sinks {
		r.eventQueues = append(r.eventQueues, isolate(name, s, eventCargo, config.Warn))
	}
	for name, s := range config.MessageSinks {
		r.messageQueues = append(r.messageQueues, isolate(name, s, messageCargo, config.Warn))
	}
	if len(r.eventQueues)+len(r.messageQueues) > 0 {
		r.inbox = newInbox()
		go r.run()
	}
	return r
}

// Close ends the sessions that are still open, and waits for the sinks until
// ctx ends. What is observed afterwards is ignored.
func (r *Recorder) Close(ctx context.Context) {
	if r.inbox == nil {
		return
	}
	r.inbox.close()
	select {
	case <-r.done:
	case <-ctx.Done():
		r.config.Warn(fmt.Errorf("recorder: out of time before the last traffic was read: %w", context.Cause(ctx)))
		return
	}
	var closing sync.WaitGroup
	closeQueue := func(closeIt func(context.Context) error) {
		closing.Go(func() {
			if err := closeIt(ctx); err != nil {
				r.config.Warn(err)
			}
		})
	}
	for _, q := range r.eventQueues {
		closeQueue(q.close)
	}
	for _, q := range r.messageQueues {
		closeQueue(q.close)
	}
	closing.Wait()
}

// run is the parser goroutine.
func (r *Recorder) run() {
	defer close(r.done)
	for batch := range r.inbox.batches() {
		var synced []chan<- struct{}
		for _, entry := range batch.entries {
			if entry.synced != nil {
				synced = append(synced, entry.synced)
				continue
			}
			entry.observer.take(entry, batch.data[entry.start:entry.end])
			if len(r.events)+len(r.messages) >= publishEvery {
				r.publish(nil)
			}
		}
		r.publish(synced)
	}
	for o := range r.open {
		o.finish()
	}
	r.publish(nil)
}

// publish hands what the parser has produced to the sinks, and closes the
// channels in synced once every message sink has taken it.
func (r *Recorder) publish(synced []chan<- struct{}) {
	var sent func()
	if len(synced) > 0 {
		var waiting atomic.Int32
		waiting.Store(int32(len(r.messageQueues)))
		sent = func() {
			if waiting.Add(-1) == 0 {
				for _, ch := range synced {
					close(ch)
				}
			}
		}
	}
	if len(r.events) > 0 {
		for _, q := range r.eventQueues {
			q.push(r.events, nil)
		}
	}
	if len(r.messages) > 0 || sent != nil {
		for _, q := range r.messageQueues {
			q.push(r.messages, sent)
		}
	}
	clear(r.events)
	clear(r.messages)
	r.events, r.messages = r.events[:0], r.messages[:0]
}
