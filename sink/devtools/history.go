package devtools

import (
	"slices"
	"sync"

	"github.com/tooltap/tooltap/sink"
)

// Past either limit, the oldest rows are forgotten.
const (
	maxRows  = 5000
	maxBytes = 32 << 20
)

// A history holds the latest rows. Viewers read from it, so there is no queue
// for each, and one that stalls holds up nobody.
type history struct {
	mu        sync.Mutex
	rows      []*row // by id, with no gaps
	forgotten int    // the id of rows[0]
	bytes     int
	// open holds the pending rows by session and call, forgotten ones too. The
	// recorder has paired the messages, and limits how many are open.
	open    map[string]map[int]*row
	missed  int // messages that never reached the sink
	closed  bool
	changed chan struct{} // closed and replaced at each change
}

func newHistory() *history {
	return &history{open: map[string]map[int]*row{}, changed: make(chan struct{})}
}

func (h *history) add(batch []sink.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range batch {
		h.addLocked(m)
		for len(h.rows) > maxRows || h.bytes > maxBytes {
			h.forgetLocked()
		}
	}
	h.announceLocked()
}

func (h *history) addLocked(m sink.Message) {
	open := h.open[m.Session]
	switch request := open[m.Call]; {
	case m.Kind == sink.End:
		for _, r := range open { // their endings were among the missed
			r.finish(unanswered, m.Time, nil)
		}
		delete(h.open, m.Session)
		h.missed += m.Missed
	case m.Kind == sink.Request:
		if open == nil {
			open = map[int]*row{}
			h.open[m.Session] = open
		}
		open[m.Call] = h.beginLocked(m)
	case m.Kind == sink.Unanswered:
		if request != nil {
			delete(open, m.Call)
			request.finish(unanswered, m.Time, nil)
		}
	case m.Kind == sink.Response && request != nil:
		delete(open, m.Call)
		request.finish(answered, m.Time, m.Body)
		if request.id >= h.forgotten {
			h.bytes += len(request.response)
		} else { // a viewer may still show it as pending, but its body needs a new row
			request.response = nil
			h.beginLocked(m)
		}
	default:
		h.beginLocked(m)
	}
}

func (h *history) beginLocked(m sink.Message) *row {
	r := newRow(m)
	r.id = h.forgotten + len(h.rows)
	h.rows = append(h.rows, r)
	h.bytes += r.bytes()
	return r
}

func (h *history) forgetLocked() {
	oldest := h.rows[0]
	h.rows[0], h.rows = nil, h.rows[1:]
	h.forgotten++
	h.bytes -= oldest.bytes()
	oldest.payload, oldest.response = nil, nil
}

func (h *history) announceLocked() {
	close(h.changed)
	h.changed = make(chan struct{})
}

func (h *history) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.announceLocked()
}

// find returns a copy of a row, unless it is forgotten.
func (h *history) find(id int) (row, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if id < h.forgotten || id >= h.forgotten+len(h.rows) {
		return row{}, false
	}
	return *h.rows[id-h.forgotten], true
}

// A cursor is how far one viewer has read.
type cursor struct {
	next    int    // the first row that it has not seen
	pending []*row // those that it has seen begin, but not finish
	missed  int
}

// news is what happened since a cursor last moved. Its rows are copies.
type news struct {
	begun, finished []row
	skipped         int // rows forgotten before they were read
	missed          int
	last            bool
	more            <-chan struct{} // closed once there is more
}

// read moves c to the end of the history.
func (h *history) read(c *cursor) news {
	h.mu.Lock()
	defer h.mu.Unlock()
	n := news{skipped: max(h.forgotten-c.next, 0), missed: h.missed - c.missed, last: h.closed, more: h.changed}
	unseen := h.rows[max(c.next-h.forgotten, 0):]
	for _, r := range unseen {
		n.begun = append(n.begun, *r)
	}
	watched := slices.Concat(c.pending, unseen)
	*c = cursor{next: h.forgotten + len(h.rows), missed: h.missed}
	for _, r := range watched {
		if r.ending == pending {
			c.pending = append(c.pending, r)
		} else {
			n.finished = append(n.finished, *r)
		}
	}
	return n
}
