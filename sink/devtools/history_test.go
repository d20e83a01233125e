package devtools

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/tooltap/tooltap/sink"
)

// Whatever comes and whenever a viewer reads, memory is bounded, each row is
// begun or counted, and each that was begun finishes once.
func TestHistoryAccountsForEveryRow(t *testing.T) {
	body := bytes.Repeat([]byte("x"), maxBody)
	rapid.Check(t, func(t *rapid.T) {
		h, at := newHistory(), new(cursor)
		open, seen := map[int]bool{}, 0
		read := func() {
			n := h.read(at)
			seen += n.skipped + len(n.begun)
			for _, r := range n.begun {
				open[r.id] = true
			}
			for _, r := range n.finished {
				if !open[r.id] {
					t.Fatalf("row %d finished without being open", r.id)
				}
				delete(open, r.id)
			}
		}
		calls := 0
		for range 60 {
			m := sink.Message{
				Kind: sink.Kind(rapid.IntRange(0, int(sink.Unanswered)).Draw(t, "kind")), Direction: sink.Direction(rapid.IntRange(0, 1).Draw(t, "direction")),
				Call: rapid.IntRange(0, calls).Draw(t, "call"), Body: body[:rapid.SampledFrom([]int{1, maxBody}).Draw(t, "size")],
			}
			if m.Kind == sink.Request {
				calls++
				m.Call = calls
			}
			h.add([]sink.Message{m})
			held := 0
			for _, r := range h.rows {
				held += r.bytes()
			}
			if held != h.bytes || held > maxBytes {
				t.Fatalf("%d bytes are held and %d counted", held, h.bytes)
			}
			if rapid.IntRange(0, 9).Draw(t, "read") == 0 {
				read()
			}
		}
		h.add([]sink.Message{{Kind: sink.End}})
		if read(); len(open) > 0 || len(h.open) > 0 || seen != h.forgotten+len(h.rows) {
			t.Fatalf("rows %v never finished; %d of %d were seen", open, seen, h.forgotten+len(h.rows))
		}
	})
}

func TestLongBodyIsCutAndSaysSo(t *testing.T) {
	r := newRow(sink.Message{Direction: sink.ToClient, Body: bytes.Repeat([]byte("x"), 2*maxBody)})
	if len(r.response) > maxBody || r.size != 2*maxBody || !bytes.Contains(r.response, []byte("bytes cut")) {
		t.Errorf("kept %d of %d bytes, ending %q", len(r.response), r.size, r.response[len(r.response)-30:])
	}
}
