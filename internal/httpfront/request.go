package httpfront

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/mcphttp"
	"github.com/tooltap/tooltap/recorder"
)

// maxBuffered bounds the bodies of all open requests together.
const maxBuffered = 8 * jsonrpc.MaxMessage

// A request is an HTTP request whose body has been read.
type request struct {
	*http.Request
	body      []byte // as it was sent
	content   []byte // the body, decompressed if it can be
	messages  []jsonrpc.Message
	malformed error // why content is not all messages
	sessionID string
	// origin has a scope of its own if there is no session, since unrelated
	// clients use equal ids.
	origin recorder.Origin
}

func newRequest(from *http.Request, body *upload, scope uint64) *request {
	r := &request{Request: from, body: body.bytes, content: body.content, sessionID: from.Header.Get(mcphttp.HeaderSession)}
	r.messages, r.malformed = jsonrpc.Parse(r.content)
	r.origin = recorder.Origin{
		Traceparent: from.Header.Get("Traceparent"), Tracestate: strings.Join(from.Header.Values("Tracestate"), ","),
		Protocol: from.Header.Get(mcphttp.HeaderVersion),
	}
	if r.sessionID == "" || mcphttp.Revision(r.only()) != "" {
		r.sessionID, r.origin.Scope = "", scope
	}
	return r
}

// only returns the request's message. Its Kind is 0 unless there is exactly one.
func (r *request) only() jsonrpc.Message {
	if len(r.messages) != 1 {
		return jsonrpc.Message{}
	}
	return r.messages[0]
}

// ids returns those of the messages that await a response.
func (r *request) ids() (ids []jsonrpc.ID) {
	for _, m := range r.messages {
		if m.Kind == jsonrpc.Request {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// opensSession reports whether this is the handshake of a legacy revision.
func (r *request) opensSession() bool {
	m := r.only()
	return r.sessionID == "" && m.Kind == jsonrpc.Request && m.Method == jsonrpc.MethodInitialize && mcphttp.Revision(m) == ""
}

// cancellation is what a client without a session means by hanging up.
func cancellation(id jsonrpc.ID) []byte {
	return jsonrpc.NewRequest("", jsonrpc.MethodCancelled, fmt.Appendf(nil, `{"requestId":%s}`, id))
}

// decompress undoes a Content-Encoding.
func decompress(coding string, r io.Reader) (io.Reader, error) {
	switch strings.ToLower(coding) {
	case "", "identity":
		return r, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		return zlib.NewReader(r)
	}
	return nil, errors.ErrUnsupported
}

// readContent reads a body, up to the byte that makes it too long for a message.
func readContent(coding string, body io.Reader) ([]byte, error) {
	content, err := decompress(coding, body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(content, jsonrpc.MaxMessage+1))
}

var errBuffersFull = fmt.Errorf("the bodies of open requests fill the limit of %d MiB", maxBuffered>>20)

// An upload reads a request's body within the limits of size and time.
type upload struct {
	from  io.Reader
	reply reply
	total *atomic.Int64
	share int64 // of total

	bytes, content []byte
}

// receive reports whether the body came. If not, the request has been answered.
func (u *upload) receive(length int64, coding string) bool {
	var err error
	if length != 0 && length <= jsonrpc.MaxMessage {
		u.bytes, err = readContent("", u)
	}
	if u.content = u.bytes; err == nil && coding != "" {
		err = u.inflate(coding)
	}
	switch {
	case max(length, int64(len(u.bytes))) > jsonrpc.MaxMessage:
		u.reply.refuse(http.StatusRequestEntityTooLarge, "", "the "+jsonrpc.ErrTooLong.Error())
	case errors.Is(err, errBuffersFull):
		u.reply.refuse(http.StatusServiceUnavailable, "", err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		u.reply.refuse(http.StatusRequestTimeout, "", fmt.Sprintf("the body stalled for %v", clientPatience))
	case err != nil:
		u.reply.refuse(http.StatusBadRequest, "", "the body was cut short")
	default:
		_ = u.reply.control.SetReadDeadline(time.Time{}) // the reply may take any time
		return true
	}
	return false
}

// inflate counts the decompressed content against the limit as well. A body
// that cannot be decompressed is left for the backend to judge.
func (u *upload) inflate(coding string) (err error) {
	var content []byte
	if u.from, err = decompress(coding, bytes.NewReader(u.bytes)); err == nil {
		content, err = readContent("", u)
	}
	if err == nil {
		u.content = content
	} else if errors.Is(err, errBuffersFull) {
		return err
	}
	return nil
}

func (u *upload) Read(buffer []byte) (int, error) {
	u.reply.awaitBody()
	n, err := u.from.Read(buffer)
	u.share += int64(n)
	if u.total.Add(int64(n)) > maxBuffered {
		return n, errBuffersFull
	}
	return n, err
}

func (u *upload) release() { u.total.Add(-u.share) }
