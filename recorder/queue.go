package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// queueBytes is roughly how much may wait for one sink: about 60,000
	// ordinary events. A single larger item is taken if nothing else waits.
	queueBytes = 64 << 20
	// maxBatch keeps a sink's own buffers small when it catches up.
	maxBatch = 512
	// stopGrace lets a sink that was told to stop put its files in order.
	stopGrace = 25 * time.Millisecond
)

var errLate = errors.New("did not finish in time, so its last records may be missing")

// A consumer is a [sink.Sink] or a [sink.MessageSink].
type consumer[T any] interface {
	Send(ctx context.Context, batch []T) error
	Close(ctx context.Context) error
}

// A queue feeds one sink from a goroutine of its own, so that a slow, failing
// or panicking one harms no other. Its methods are for one goroutine, and none
// but close waits.
type queue[T any] struct {
	name   string
	sink   consumer[T]
	cargo  cargo[T]
	warn   func(error)
	cancel context.CancelFunc
	wake   chan struct{}
	done   chan struct{}
	warned atomic.Bool

	mu      sync.Mutex
	waiting []T
	bytes   int      // weight of waiting
	after   []func() // to call once waiting has been sent
	lost    int      // since the last closing item
	closed  bool

	// Owned by the goroutine.
	broken bool // the sink has panicked and is called no more
}

// isolate starts a queue in front of a sink. What does not fit, or fails, is
// dropped and counted in the next closing item. The first trouble goes to warn.
func isolate[T any](name string, sink consumer[T], cargo cargo[T], warn func(error)) *queue[T] {
	ctx, cancel := context.WithCancel(context.Background())
	q := &queue[T]{name: name, sink: sink, cargo: cargo, warn: warn, cancel: cancel, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go q.run(ctx)
	return q
}

// push queues a copy of items. then, if not nil, is called once they have been sent.
func (q *queue[T]) push(items []T, then func()) {
	q.mu.Lock()
	for _, it := range items {
		weight := q.cargo.weight(it)
		// A closing item carries the count of the lost ones, so it gets extra room.
		if room := queueBytes - q.bytes; q.bytes > 0 && weight > room && (!q.cargo.closing(it) || room < -queueBytes) {
			q.lost++
			continue
		}
		q.waiting = append(q.waiting, it)
		q.bytes += weight
	}
	if then != nil {
		q.after = append(q.after, then)
	}
	q.mu.Unlock()
	notify(q.wake)
}

// close sends what waits and closes the sink. When ctx ends, so does the
// sink's context, and close gives up a moment later.
func (q *queue[T]) close(ctx context.Context) error {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	notify(q.wake)
	defer q.cancel()
	select {
	case <-q.done:
		return nil
	case <-ctx.Done():
		q.cancel()
	}
	select {
	case <-q.done:
		return nil
	case <-time.After(stopGrace):
		q.warned.Store(true) // whatever the sink says later would only repeat this
		return fmt.Errorf("%s: %w", q.name, errLate)
	}
}

func (q *queue[T]) run(ctx context.Context) {
	defer close(q.done)
	var items []T
	lost := 0
	for range q.wake {
		q.mu.Lock()
		items, q.waiting = q.waiting, items[:0]
		after, dropped, closed := q.after, q.lost, q.closed
		q.bytes, q.after, q.lost = 0, nil, 0
		q.mu.Unlock()

		if lost += dropped; dropped > 0 {
			q.trouble(errors.New("cannot keep up, so records are being dropped; the report counts them"))
		}
		for batch := range slices.Chunk(items, maxBatch) {
			lostBefore := lost
			if i := slices.IndexFunc(batch, q.cargo.closing); i >= 0 {
				batch[i], lost = q.cargo.withLost(batch[i], lost), 0
			}
			if !q.guard(func() error { return q.sink.Send(ctx, batch) }) {
				lost = lostBefore + len(batch)
			}
		}
		clear(items)
		for _, then := range after {
			then()
		}
		if closed {
			q.guard(func() error { return q.sink.Close(ctx) })
			return
		}
	}
}

// guard calls the sink and reports whether that went well.
func (q *queue[T]) guard(call func() error) (ok bool) {
	if q.broken {
		return false
	}
	defer func() {
		if cause := recover(); cause != nil {
			q.broken = true
			q.trouble(fmt.Errorf("switched off after a panic: %v", cause))
		}
	}()
	err := call()
	if errors.Is(err, context.Canceled) {
		err = errLate
	}
	if err != nil {
		q.trouble(err)
	}
	return err == nil
}

func (q *queue[T]) trouble(err error) {
	if !q.warned.Swap(true) {
		q.warn(fmt.Errorf("%s: %w", q.name, err))
	}
}
