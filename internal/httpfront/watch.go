package httpfront

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/mcphttp"
	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/recorder"
	"github.com/tooltap/tooltap/sink"
)

// A watch passes a remote server's reply on, and shows its messages to the recorder.
type watch struct {
	session *recorder.Session // nil if there is nothing to record
	hold    *proxy.Hold
	request *request
	status  int    // as the client gets it
	last    []byte // the latest message
	expired bool   // the server no longer knows the session
}

// relay copies the body to the client. Trouble in reading the copy does not stop that.
func (w *watch) relay(to reply, response *http.Response) error {
	w.status = response.StatusCode
	mediaType := mcphttp.MediaType(response.Header)
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	body := &tee{from: response.Body, to: to, buffer: buffer[:], live: mediaType != mcphttp.TypeJSON}
	if w.session != nil {
		coding := response.Header.Get("Content-Encoding")
		var err error
		switch {
		case mediaType == mcphttp.TypeSSE:
			err = w.events(coding, body)
		case mediaType == mcphttp.TypeJSON, !w.accepted():
			err = w.document(coding, body, response)
		}
		if err != nil && !body.broken() {
			w.observe([]byte("(a reply that could not be read)")) // the report counts it as missed
			w.last = nil
		}
	}
	return body.finish()
}

func (w *watch) events(coding string, body io.Reader) error {
	content, err := decompress(coding, body)
	if err != nil {
		return err
	}
	return new(mcphttp.Stream).Read(content, func(event mcphttp.Event) bool {
		if event.IsMessage() {
			w.observe(event.Data)
		}
		return true
	})
}

func (w *watch) document(coding string, body *tee, response *http.Response) error {
	if w.hold != nil {
		body.withheld = len("}\r\n")
	}
	content, err := readContent(coding, body)
	switch {
	case err != nil && !errors.Is(err, io.EOF): // an empty body has no compression header
		return err
	case !w.accepted():
		w.expired = mcphttp.SessionIsGone(response, content)
		content = mcphttp.AnswerIn(response, content, w.request.only())
	}
	if len(content) > 0 {
		w.observe(content)
	}
	return nil
}

func (w *watch) observe(message []byte) {
	w.last = message
	w.session.ObserveMessage(sink.ToClient, message, w.request.origin)
	w.hold.Await(w.session)
}

// finish closes the calls that can get no response any more.
func (w *watch) finish() {
	r := w.request
	hungUp := r.Context().Err() != nil
	switch {
	case r.opensSession(), r.sessionID != sessionless && (w.accepted() || hungUp):
		return // the client may resume, or else the session ends
	case w.last != nil && !jsonrpc.Get(w.last, "method").Exists():
		return // the reply ended with its response
	}
	for _, id := range r.ids() {
		if hungUp {
			w.session.ObserveMessage(sink.ToServer, cancellation(id), r.origin)
		} else {
			w.observe(ownError(id, jsonrpc.CodeTransport, fmt.Sprintf("HTTP status %d, and no response", w.status)))
		}
	}
}

func (w *watch) accepted() bool { return w.status < http.StatusMultipleChoices }

type chunk [32 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// A tee is a body that goes to the client as it is read. Each chunk is passed
// on when the reader asks for the next: it has then seen every message that
// ends there, so the client's reaction cannot overtake one in the recorder.
type tee struct {
	from io.Reader
	to   reply
	live bool // each chunk is flushed
	// withheld bytes at the end wait for finish, since a client may act on a
	// document at its last brace.
	withheld int

	begun    bool
	buffer   []byte
	read     int   // of buffer, by the reader
	filled   int   // of buffer, and not yet passed on
	fromErr  error // io.EOF at the body's end
	writeErr error
}

func (t *tee) Read(p []byte) (int, error) {
	if t.read == t.filled {
		if err := cmp.Or(t.writeErr, t.fromErr); err != nil {
			return 0, err
		}
		t.advance()
	}
	n := copy(p, t.buffer[t.read:t.filled])
	t.read += n
	return n, nil
}

// advance passes the chunk in hand on, and waits for the next.
func (t *tee) advance() {
	ready := max(t.filled-t.withheld, 0)
	if t.live && !t.begun {
		t.begun = true
		defer t.to.flushSoon()()
	} else if _, t.writeErr = t.to.Write(t.buffer[:ready]); t.writeErr == nil && t.live {
		t.writeErr = t.to.control.Flush()
	}
	t.read = copy(t.buffer, t.buffer[ready:t.filled])
	t.filled = t.read
	if t.writeErr == nil {
		var n int
		n, t.fromErr = t.from.Read(t.buffer[t.filled:])
		t.filled += n
	}
}

// finish passes on the rest of the body.
func (t *tee) finish() error {
	for t.fromErr == nil && t.writeErr == nil {
		t.advance()
	}
	_, err := t.to.Write(t.buffer[:t.filled])
	if t.broken() {
		return cmp.Or(t.writeErr, t.to.control.Flush(), t.fromErr)
	}
	return err
}

func (t *tee) broken() bool {
	return t.writeErr != nil || t.fromErr != nil && !errors.Is(t.fromErr, io.EOF)
}
