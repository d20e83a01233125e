package standin

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tooltap/tooltap/internal/jsonrpc"
)

const (
	// maxPlaying is how many replies may be waiting on a delay or on the client.
	maxPlaying = 10_000
	// clientPatience is how long a request to the client holds up its reply.
	clientPatience = 2 * time.Minute
)

// Serve answers the messages of in on out. It returns once in has ended and
// the replies under way are played, or given up because ctx has ended.
func Serve(ctx context.Context, answerer Answerer, in io.Reader, out io.Writer) {
	s := &server{
		answerer: answerer, out: out, clientGone: make(chan struct{}),
		playing: map[*play]struct{}{}, asked: map[jsonrpc.ID][]chan struct{}{},
	}
	_ = jsonrpc.ReadLines(in, func(line []byte, lost error) { s.line(ctx, line, lost) })
	close(s.clientGone)
	s.players.Wait()
}

type server struct {
	answerer   Answerer
	clientGone chan struct{}
	players    sync.WaitGroup

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	playing map[*play]struct{}
	// Each is closed by the client's response, oldest first: a reply that is
	// played twice at once asks under the same id.
	asked map[jsonrpc.ID][]chan struct{}
}

// A play is a reply that is under way.
type play struct {
	request jsonrpc.ID
	cancel  context.CancelFunc
}

func (s *server) line(ctx context.Context, line []byte, err error) {
	var messages []jsonrpc.Message
	if err == nil {
		messages, err = jsonrpc.Parse(line)
	}
	switch {
	case errors.Is(err, jsonrpc.ErrNotJSONRPC), errors.Is(err, jsonrpc.ErrTooLong):
		s.send(jsonrpc.NewError("", jsonrpc.CodeInvalidRequest, err.Error()))
	case err != nil:
		s.send(jsonrpc.NewError("", jsonrpc.CodeParseError, "the line is not JSON"))
	}
	if !jsonrpc.IsBatch(line) {
		for _, m := range messages {
			s.start(ctx, m.ID, s.take(m))
		}
		return
	}
	// The responses to a batch go out as one array, after all else.
	var reply Reply
	for _, m := range messages {
		reply = append(reply, s.take(m)...)
	}
	var responses [][]byte
	var slowest time.Duration
	reply = slices.DeleteFunc(reply, func(step Step) bool {
		if kind, _ := step.peek(); kind != jsonrpc.Response {
			return false
		}
		responses, slowest = append(responses, step.Message), max(slowest, step.After)
		return true
	})
	if len(responses) > 0 {
		reply = append(reply, Step{After: slowest, Message: slices.Concat([]byte("["), bytes.Join(responses, []byte(",")), []byte("]"))})
	}
	s.start(ctx, "", reply)
}

// take handles one message from the client.
func (s *server) take(m jsonrpc.Message) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.Kind == jsonrpc.Response:
		if waiting := s.asked[m.ID]; len(waiting) > 0 {
			close(waiting[0])
			s.forgetLocked(m.ID, waiting[0])
		}
		return nil
	case m.Kind == jsonrpc.Request && m.Method == jsonrpc.MethodPing:
		return Result(m, []byte("{}"))
	case m.Kind == jsonrpc.Request && len(s.playing) >= maxPlaying:
		return Error(m, jsonrpc.CodeInternalError, "10,000 requests are open already")
	case m.Method == jsonrpc.MethodCancelled:
		id := jsonrpc.IDOf(m.Params.Get("requestId"))
		for p := range s.playing {
			if p.request == id && id != "" {
				p.cancel()
			}
		}
	}
	return s.answerer.Answer(m)
}

// start sends what is ready at once, which keeps prompt replies in order, and
// plays the rest in the background.
func (s *server) start(ctx context.Context, request jsonrpc.ID, reply Reply) {
	for len(reply) > 0 && reply[0].After == 0 && (len(reply) == 1 || reply[0].question() == "") {
		s.send(reply[0].Message)
		reply = reply[1:]
	}
	if len(reply) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	p := &play{request, cancel}
	s.mu.Lock()
	s.playing[p] = struct{}{}
	s.mu.Unlock()
	s.players.Go(func() {
		for _, step := range reply {
			s.perform(ctx, step)
		}
		cancel()
		s.mu.Lock()
		delete(s.playing, p)
		s.mu.Unlock()
	})
}

func (s *server) perform(ctx context.Context, step Step) {
	select {
	case <-time.After(step.After):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return
	}
	id := step.question()
	if id == "" {
		s.send(step.Message)
		return
	}
	answered := make(chan struct{})
	s.mu.Lock()
	s.asked[id] = append(s.asked[id], answered)
	s.mu.Unlock()
	s.send(step.Message)
	select {
	case <-answered:
		return
	case <-s.clientGone:
	case <-time.After(clientPatience):
	case <-ctx.Done():
	}
	s.mu.Lock()
	s.forgetLocked(id, answered)
	s.mu.Unlock()
}

func (s *server) forgetLocked(id jsonrpc.ID, answered chan struct{}) {
	s.asked[id] = slices.DeleteFunc(s.asked[id], func(other chan struct{}) bool { return other == answered })
	if len(s.asked[id]) == 0 {
		delete(s.asked, id)
	}
}

func (s *server) send(message []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = s.out.Write(append(slices.Clip(message), '\n')) // a client that is gone ends the input too
}

// question returns the id of the step's message, if that is a request.
func (step Step) question() jsonrpc.ID {
	if kind, id := step.peek(); kind == jsonrpc.Request {
		return id
	}
	return ""
}

func (step Step) peek() (jsonrpc.Kind, jsonrpc.ID) {
	m := jsonrpc.ParseOne(step.Message)
	return m.Kind, m.ID
}
