package mock

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/standin"
)

// maxOwed is how many forwarded requests may await a delay. The next ones get none.
const maxOwed = 100_000

var newline = []byte("\n")

// readServer passes the server's lines on, and returns a last one that has no LF.
//
// It is the response that waits out a delay, not the request, so that the
// server gets the client's messages in the order sent.
func (c *conversation) readServer(ctx context.Context) (unfinished []byte) {
	for piece, whole := range pieces(c.server) {
		line, ended := bytes.CutSuffix(piece, newline)
		if !whole {
			c.out.writePart(piece, ended)
			continue
		}
		id, delay := c.owed.settle(line)
		switch {
		case id == handshakeID:
			if jsonrpc.ParseOne(line).Failed() {
				c.target.warn(errors.New("a mock answered initialize, but the server refused it, so forwarded requests may fail"))
			}
		case !ended:
			return piece
		case delay > 0 && !c.player.Full():
			c.player.Play(ctx, id, standin.Reply{{After: delay, Message: bytes.Clone(line)}})
		default:
			_, _ = c.out.Write(piece) // a client that is gone ends ctx
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil
}

// owed holds the delay of each request that the server has yet to answer.
type owed struct {
	mu     sync.Mutex
	delays map[jsonrpc.ID][]time.Duration // oldest first: some clients use one id for concurrent requests
	count  int
}

// note takes a message on its way to the server.
func (o *owed) note(m jsonrpc.Message, delay time.Duration) {
	if m.Method == jsonrpc.MethodCancelled {
		o.remove(jsonrpc.IDOf(m.Params.Get("requestId")))
	} else if m.Kind == jsonrpc.Request && delay > 0 {
		o.add(m.ID, delay)
	}
}

func (o *owed) add(id jsonrpc.ID, delay time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.delays == nil {
		o.delays = map[jsonrpc.ID][]time.Duration{}
	}
	if o.count < maxOwed {
		o.delays[id] = append(o.delays[id], delay)
		o.count++
	}
}

func (o *owed) remove(id jsonrpc.ID) (delay time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	waiting := o.delays[id]
	if len(waiting) == 0 {
		return 0
	}
	if o.delays[id] = waiting[1:]; len(waiting) == 1 {
		delete(o.delays, id)
	}
	o.count--
	return waiting[0]
}

// settle returns the delay of a server's line, and the request that it answers, if only one.
func (o *owed) settle(line []byte) (id jsonrpc.ID, delay time.Duration) {
	o.mu.Lock()
	idle := o.count == 0
	o.mu.Unlock()
	if idle {
		return "", 0
	}
	messages, _ := jsonrpc.Parse(line)
	for _, m := range messages {
		if m.Kind == jsonrpc.Response {
			delay = max(delay, o.remove(m.ID))
			if len(messages) == 1 {
				id = m.ID
			}
		}
	}
	return id, delay
}

// An output is the stream to the client, which mocks and the server share by the line.
type output struct {
	mu sync.Mutex
	to io.Writer
	// midLine says that the server's reader holds mu. Only it looks.
	midLine bool
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

// writePart writes part of a server's line, and keeps mocks out until its end.
func (o *output) writePart(part []byte, last bool) {
	if !o.midLine {
		o.mu.Lock()
	}
	_, _ = o.to.Write(part) // a client that is gone needs nothing
	if o.midLine = !last; last {
		o.mu.Unlock()
	}
}

// giveUpLine says that the server will write no more. If it stopped within a line, nothing may follow.
func (o *output) giveUpLine() {
	if o.midLine {
		o.to = io.Discard
		o.writePart(nil, true)
	}
}

// pieces yields all the bytes of r: a whole line with its LF, if it has one, or
// a part of one that is too long to be a message. A piece is reused afterwards.
func pieces(r io.Reader) iter.Seq2[[]byte, bool] {
	return func(yield func(piece []byte, whole bool) bool) {
		reader := bufio.NewReaderSize(r, 64<<10)
		var line []byte
		for whole := true; ; {
			piece, err := reader.ReadSlice('\n')
			more := errors.Is(err, bufio.ErrBufferFull)
			if whole && (more || line != nil) {
				line = append(line, piece...)
				piece, whole = line, len(bytes.TrimSuffix(line, newline)) <= jsonrpc.MaxMessage
				if whole && more {
					continue
				}
			}
			if len(piece) > 0 && !yield(piece, whole) || err != nil && !more {
				return
			}
			line, whole = nil, !more
		}
	}
}
