package report

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tooltap/tooltap/coverage"
	"github.com/tooltap/tooltap/sink"
)

// What a fold must remember grows with these, and not with the number of events.
const (
	maxServers  = 10_000
	maxSessions = 1_000_000
	maxUnpaired = 1_000_000
)

// A fold turns the events of many sessions, in any order, into a [Report].
//
// It keeps no [sink.Ledger] for each session: most sessions are killed, so
// their tallies would all stay in memory until the last log has been read.
type fold struct {
	Options
	servers  map[string]*server
	sessions map[uint64]*session // by a hash of the id, which is a sixth of its size
	seed     maphash.Seed
	missed   map[*session]coverage.Missed // as of its latest event, if anything
	earlier  map[*session][]listing       // tool lists from before Since, which count if the session does
	// open holds the calls that have not ended. A call is counted at its end,
	// because a server's first answer may change its label. A nil entry stands
	// for an end that was read before its start.
	open     map[callKey]*openCall
	listings map[string]*sink.ToolsListed // one copy of each that waits in a session
	timeline timeline
	from, to time.Time
}

// A session is kept small, since there may be a million.
type session struct {
	seen        sequence
	firstListed int64 // when it saw its first tool list, in Unix nanoseconds
	// The label, and whether it ended, are as of the event numbered latest.
	latest int
	label  unique.Handle[string]
	ended  bool

	listedAll bool // it saw a whole tool list
	recent    bool // it has an event that Since lets in
}

type listing struct {
	time time.Time
	page *sink.ToolsListed
}

type callKey struct {
	session *session
	number  int
}

type openCall struct {
	start   time.Time
	started *sink.ToolStarted
}

func newFold(options Options) *fold {
	return &fold{
		Options: options, servers: map[string]*server{}, sessions: map[uint64]*session{}, seed: maphash.MakeSeed(),
		missed: map[*session]coverage.Missed{}, earlier: map[*session][]listing{},
		open: map[callKey]*openCall{}, listings: map[string]*sink.ToolsListed{},
	}
}

func (f *fold) overLimit() error {
	if len(f.servers) > maxServers || len(f.sessions) > maxSessions || len(f.open) > maxUnpaired {
		return fmt.Errorf("a report is limited to %s servers, %s sessions and %s calls that lack a start or an end; name fewer logs",
			grouped(maxServers), grouped(maxSessions), grouped(maxUnpaired))
	}
	return nil
}

func (f *fold) session(id string) *session {
	key := maphash.String(f.seed, id)
	if f.sessions[key] == nil {
		f.sessions[key] = &session{}
	}
	return f.sessions[key]
}

// server returns the server with a label, or nil if it is not wanted.
func (f *fold) server(label string) *server {
	s, known := f.servers[label]
	if !known {
		if len(f.Servers) == 0 || containsFold(f.Servers, label) {
			s = &server{Server: Server{Name: label}, versions: map[string][]Version{}}
		}
		f.servers[label] = s
	}
	return s
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

func (f *fold) add(e sink.Event) {
	session := f.session(e.Session)
	if !session.seen.add(e.Seq) {
		return
	}
	if e.Seq > session.latest {
		session.latest, session.label, session.ended = e.Seq, unique.Make(e.Server), e.Payload.Type() == sink.TypeReport
		if e.Missed != (coverage.Missed{}) {
			f.missed[session] = e.Missed
		}
	}
	f.pair(session, e)

	page, isList := e.Payload.(*sink.ToolsListed)
	if isList {
		session.listedAll = session.listedAll || page.Complete
		session.firstListed = min(cmp.Or(session.firstListed, math.MaxInt64), e.Time.UnixNano())
	}

	server := f.server(e.Server)
	if e.Time.Before(f.Since) {
		if isList {
			f.earlier[session] = append(f.earlier[session], listing{e.Time, f.shared(page)})
		}
		return
	}
	session.recent = true
	if server == nil {
		return
	}
	if f.from.IsZero() || e.Time.Before(f.from) {
		f.from = e.Time
	}
	if e.Time.After(f.to) {
		f.to = e.Time
	}
	server.add(e)
	if end, ok := e.Payload.(*sink.ToolCompleted); ok {
		f.timeline.add(server, end.Tool, e.Call.Start, e.Time.Sub(e.Call.Start), outcomeOf(end))
	}
}

// pair keeps f.open up to date.
func (f *fold) pair(session *session, e sink.Event) {
	var half *openCall
	switch payload := e.Payload.(type) {
	case *sink.ToolStarted:
		payload.Arguments = nil
		half = &openCall{e.Time, payload}
	case *sink.ToolCompleted:
	default:
		return
	}
	key := callKey{session, e.Call.Number}
	if _, waiting := f.open[key]; waiting {
		delete(f.open, key)
	} else {
		f.open[key] = half
	}
}

// shared returns the one copy of a page, which every session of a server repeats.
func (f *fold) shared(page *sink.ToolsListed) *sink.ToolsListed {
	key := fmt.Sprint(*page)
	if f.listings[key] == nil {
		f.listings[key] = page
	}
	return f.listings[key]
}

// closeSessions counts what only the end of the logs can tell.
func (f *fold) closeSessions() {
	for key, call := range f.open {
		if call == nil || call.start.Before(f.Since) {
			continue
		}
		if server := f.server(key.session.label.Value()); server != nil {
			server.OpenCalls++
			server.tally.Call(call.started.Tool, call.started.ArgKeys)
			f.timeline.add(server, call.started.Tool, call.start, 0, unanswered)
		}
	}
	for _, session := range f.sessions {
		if !session.recent {
			continue
		}
		if server := f.server(session.label.Value()); server != nil {
			server.close(session, f.earlier[session], f.missed[session])
		}
	}
}

func (f *fold) finish() (*Report, error) {
	f.closeSessions()
	labels := slices.Sorted(maps.Keys(f.servers))
	for _, name := range f.Servers {
		if len(labels) > 0 && !containsFold(labels, name) {
			return nil, fmt.Errorf("the logs have no server %q; they have %q", name, labels[:min(len(labels), 50)])
		}
	}
	report := &Report{Version: formatVersion, From: f.from, To: f.to, calls: f.timeline.calls}
	for _, label := range labels {
		if server := f.servers[label]; server != nil {
			// A label that a session had only until its server spoke has neither.
			if summary := server.summary(); summary.Sessions > 0 || len(summary.Tools) > 0 {
				report.Servers = append(report.Servers, summary)
				report.add(summary.Totals)
			}
		}
	}
	slices.SortStableFunc(report.Servers, func(a, b Server) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return report, nil
}
