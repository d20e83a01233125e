package devtools

import (
	"net/url"
	"strings"
	"time"

	"github.com/tooltap/tooltap/redact"
	"github.com/tooltap/tooltap/sink"
)

const (
	// maxBody is how much of one message is shown.
	maxBody = 4 << 20
	// instant is the least that a row lasts. DevTools calls one that took no time pending.
	instant = 10 * time.Microsecond
)

// An ending says how a row finished.
type ending uint8

const (
	pending    ending = iota
	answered          // it has a response
	accepted          // it went to the server, and asks for no answer
	logged            // it is a line of stderr
	unanswered        // it was cancelled, or its session ended
)

// A row is one line of the Network panel: a request with its response, or a
// message that stands alone.
type row struct {
	id      int // counts from 0
	session string
	stream  sink.Direction // of its first message
	method  string
	tool    string
	text    bool // it is not JSON-RPC

	start, end        time.Time
	ending            ending
	payload, response []byte
	size              int // of the response, before any cut
}

// newRow returns the row that m begins. Only a request's is left pending.
func newRow(m sink.Message) *row {
	r := &row{session: m.Session, stream: m.Direction, method: m.Method, tool: m.Tool, text: m.Kind == sink.Text, start: m.Time}
	switch {
	case m.Kind == sink.Request:
		r.payload = redact.Cap(m.Body, maxBody)
	case m.Direction == sink.ToServer:
		r.payload = redact.Cap(m.Body, maxBody)
		r.finish(accepted, m.Time, nil)
	case m.Direction == sink.Stderr:
		r.finish(logged, m.Time, m.Body)
	default:
		r.finish(answered, m.Time, m.Body)
	}
	return r
}

func (r *row) finish(how ending, at time.Time, response []byte) {
	r.ending, r.end = how, r.start.Add(max(at.Sub(r.start), instant))
	r.response, r.size = redact.Cap(response, maxBody), len(response)
}

func (r *row) bytes() int { return len(r.payload) + len(r.response) }

func (r *row) streamName() string {
	return [...]string{sink.ToServer: "stdin", sink.ToClient: "stdout", sink.Stderr: "stderr"}[r.stream]
}

// url reads stdio://server/stdin?tools/call=search. The Name column shows what
// follows the path's last slash, so a method stays whole only in the query.
func (r *row) url(server string) string {
	address := "stdio://" + url.QueryEscape(server) + "/" + r.streamName()
	if r.method != "" {
		address += "?" + strings.ReplaceAll(url.QueryEscape(r.method), "%2F", "/")
	}
	if r.tool != "" {
		address += "=" + url.QueryEscape(r.tool)
	}
	return address
}

func (r *row) mimeType() string {
	if r.text {
		return "text/plain"
	}
	return "application/json"
}
