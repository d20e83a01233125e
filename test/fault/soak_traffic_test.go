//go:build unix

package fault

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tooltap/tooltap/internal/testkit"
)

// mostOpen is how many calls may be open at once: those of two rounds.
const mostOpen = 200

// A lane is one direction through the proxy, with both of its ends in the test.
type lane struct {
	in             io.Writer
	out            io.Reader
	now, next      bytes.Buffer // what this round and the following one carry
	sent, received hash.Hash
	bytes          int64
}

func newLane(in io.Writer, out io.Reader) *lane {
	return &lane{in: in, out: out, sent: sha256.New(), received: sha256.New()}
}

// carry writes a round in two pieces, cut anywhere, and reads it at the far end.
// Each of the two jobs reports to done.
func (l *lane) carry(random *rand.Rand, done chan<- error) {
	round := l.now.Bytes()
	cut := random.IntN(len(round) + 1)
	l.sent.Write(round)
	l.bytes += int64(len(round))
	go func() {
		_, err := io.Copy(l.in, io.MultiReader(bytes.NewReader(round[:cut]), bytes.NewReader(round[cut:])))
		done <- err
	}()
	go func() {
		_, err := io.CopyN(l.received, l.out, int64(len(round)))
		done <- err
	}()
}

// A census is what the traffic held.
type census struct {
	calls, errors, cancelled                   int
	batches, large                             int
	notifications, serverRequests, lateAnswers int
	clientGarbage, serverGarbage               int
}

// traffic plays the client and the server. They talk at once, in rounds, and
// each answers what the other asked in the round before.
type traffic struct {
	census
	random             *rand.Rand
	toServer, toClient *lane
	callsOnly          bool // the server asks nothing
}

// leg makes that many calls. The last is to the tool mark, after all else has ended.
func (tr *traffic) leg(t *testing.T, calls int, mark string) {
	t.Helper()
	for end := tr.calls + calls - 1; tr.calls < end; tr.round(t) {
		for roundEnd := min(tr.calls+1+tr.random.IntN(mostOpen/2), end); tr.calls < roundEnd; {
			tr.step(roundEnd - tr.calls)
		}
	}
	tr.round(t)
	id, request := tr.request(mark, "")
	tr.line(&tr.toServer.now, request)
	tr.line(&tr.toClient.next, answer(id, `"result":{}`))
	tr.round(t)
	tr.round(t)
}

func (tr *traffic) round(t *testing.T) {
	t.Helper()
	lanes := []*lane{tr.toServer, tr.toClient}
	done := make(chan error, 2*len(lanes))
	for _, l := range lanes {
		l.carry(tr.random, done)
	}
	for range cap(done) {
		select {
		case err := <-done:
			must(t, err)
		case <-time.After(testkit.Patience):
			t.Fatalf("traffic stopped at call %d", tr.calls)
		}
	}
	for _, l := range lanes {
		if !bytes.Equal(l.sent.Sum(nil), l.received.Sum(nil)) {
			t.Fatalf("bytes were changed by call %d", tr.calls)
		}
		l.now.Reset()
		l.now, l.next = l.next, l.now
	}
}

// step adds one thing to the round, of at most room calls.
func (tr *traffic) step(room int) {
	client, server := tr.toServer, tr.toClient
	switch percent := tr.random.IntN(100); {
	case percent < 2:
		var requests, responses []string
		for range min(1+tr.random.IntN(5), room) {
			id, request := tr.request("batched", tr.text())
			requests, responses = append(requests, request), append(responses, tr.response(id))
		}
		tr.batches++
		tr.line(&client.now, "["+strings.Join(requests, ",")+"]")
		tr.line(&server.next, "["+strings.Join(responses, ",")+"]")
	case percent < 4:
		id, request := tr.request("cancelled", tr.text())
		tr.cancelled++
		tr.line(&client.now, request)
		tr.notify(client, "cancelled", `{"requestId":`+id+`}`)
		if percent == 3 {
			tr.lateAnswers++
			tr.line(&server.next, answer(id, `"result":{}`))
		}
	case percent < 7:
		tr.notify(server, "message", `{"level":"info","data":"`+tr.text()+`"}`)
	case percent < 8:
		tr.notify(client, "roots/list_changed", `{}`)
	case percent < 10 && !tr.callsOnly:
		tr.serverRequests++
		id := fmt.Sprint(tr.calls) // one that the client uses too
		tr.line(&server.now, `{"jsonrpc":"2.0","id":`+id+`,"method":"roots/list"}`)
		tr.line(&client.next, answer(id, `"result":{"roots":[]}`))
	case percent == 10:
		tr.clientGarbage++
		tr.line(&client.now, tr.garbage())
	case percent == 11:
		tr.serverGarbage++
		tr.line(&server.now, tr.garbage())
	default:
		id, request := tr.request(fmt.Sprint("tool", percent%12), tr.text())
		tr.line(&client.now, request)
		tr.line(&server.next, tr.response(id))
	}
}

func (tr *traffic) request(tool, text string) (id, line string) {
	tr.calls++
	if id = fmt.Sprint(tr.calls); tr.calls%3 == 0 {
		id = `"` + id + `"`
	}
	return id, testkit.CallLine(id, tool, `{"q":"`+text+`"}`)
}

func (tr *traffic) response(id string) string {
	switch percent := tr.random.IntN(100); {
	case percent < 3:
		tr.errors++
		return answer(id, `"error":{"code":-32603,"message":"`+tr.text()+`"}`)
	case percent < 6:
		tr.errors++
		return answer(id, `"result":{"content":[],"isError":true}`)
	}
	return answer(id, `"result":{"content":[{"type":"text","text":"`+tr.text()+`"}]}`)
}

func answer(id, member string) string { return `{"jsonrpc":"2.0","id":` + id + `,` + member + `}` }

func (tr *traffic) notify(from *lane, what, params string) {
	tr.notifications++
	tr.line(&from.now, `{"jsonrpc":"2.0","method":"notifications/`+what+`","params":`+params+`}`)
}

// text returns the inside of a JSON string.
func (tr *traffic) text() string {
	switch n := tr.random.IntN(4000); {
	case n == 0:
		tr.large++
		return strings.Repeat("so long ", 1<<(13+tr.random.IntN(5))/2) // 32 to 512 KiB
	case n < 800: // a value that a cassette remembers, for its placeholders
		return fmt.Sprintf("%08x-0000-4000-8000-%012x", tr.random.Uint32(), tr.calls)
	case n < 900:
		return `password=` + testkit.Planted + ` é\u20ac\n`
	default:
		return fmt.Sprint("text ", n)
	}
}

func (tr *traffic) garbage() string {
	kinds := []string{"Server ready", `{"jsonrpc":"2.0","id":`, "\xff\x00\x1b[2J", `{"level":"debug"}`, "42"}
	return kinds[tr.random.IntN(len(kinds))]
}

func (tr *traffic) line(to *bytes.Buffer, text string) {
	to.WriteString(text)
	if tr.random.IntN(50) == 0 {
		to.WriteByte('\r')
	}
	to.WriteByte('\n')
}
