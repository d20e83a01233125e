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
// It keeps no [tally.Ledger] for each session: most sessions are killed, so
// their tallies would all stay in memory until the last log has been read.
type fold struct {
	Options
	labelIndex map[string]int32
	servers    []*server // for each label; nil if it is not wanted

	seed     maphash.Seed
	sessions sessions
	strays   strays
	missed   map[sessionKey]coverage.Missed // as of the session's latest event, if anything
	earlier  []earlyListing                 // tool lists from before Since, which count if the session does
	// open holds the calls that have not ended. A call is counted at its end,
	// because a server's first answer may change its label. A nil entry stands
	// for an end that was read before its start.
	open     map[callKey]*openCall
	listings map[string]*sink.ToolsListed // one copy of each page in earlier
	timeline timeline
	from, to time.Time
}

type listing struct {
	time time.Time
	page *sink.ToolsListed
}

type earlyListing struct {
	session  *session
	unixNano int64
	page     *sink.ToolsListed
}

type callKey struct {
	session sessionKey
	number  int
}

type openCall struct {
	start   time.Time
	started *sink.ToolStarted
}

func newFold(options Options) *fold {
	return &fold{
		Options: options, labelIndex: map[string]int32{}, seed: maphash.MakeSeed(),
		sessions: sessions{index: map[sessionKey]int32{}}, strays: strays{},
		missed: map[sessionKey]coverage.Missed{},
		open:   map[callKey]*openCall{}, listings: map[string]*sink.ToolsListed{},
	}
}

func (f *fold) overLimit() error {
	if len(f.servers) > maxServers || len(f.sessions.index) > maxSessions || len(f.open) > maxUnpaired {
		return fmt.Errorf("a report is limited to %s servers, %s sessions and %s calls that lack a start or an end; name fewer logs",
			grouped(maxServers), grouped(maxSessions), grouped(maxUnpaired))
	}
	return nil
}

// label returns the index of a label, and of its server.
func (f *fold) label(name string) int32 {
	i, known := f.labelIndex[name]
	if !known {
		var s *server
		if len(f.Servers) == 0 || containsFold(f.Servers, name) {
			s = &server{Server: Server{Name: name}, versions: map[string][]Version{}}
		}
		i = int32(len(f.servers))
		f.labelIndex[name], f.servers = i, append(f.servers, s)
	}
	return i
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// skip notes an event of an unknown type, which must not look like a loss.
func (f *fold) skip(id string, seq int32) {
	key := sessionKey(maphash.String(f.seed, id))
	f.strays.meet(key, f.sessions.of(key), seq)
}

// follow brings an event's session up to date, and reports whether the event is new.
func (f *fold) follow(key sessionKey, e sink.Event) bool {
	session, seq := f.sessions.of(key), int32(e.Seq)
	if !f.strays.meet(key, session, seq) {
		return false
	}
	if seq > session.latest {
		session.latest, session.label, session.ended = seq, f.label(e.Server), e.Payload.Type() == sink.TypeReport
		if e.Missed != (coverage.Missed{}) {
			f.missed[key] = e.Missed
		}
	}
	if page, ok := e.Payload.(*sink.ToolsListed); ok {
		session.listedAll = session.listedAll || page.Complete
		session.firstListed = min(cmp.Or(session.firstListed, math.MaxInt64), e.Time.UnixNano())
	}
	session.recent = session.recent || !e.Time.Before(f.Since)
	return true
}

func (f *fold) add(e sink.Event) {
	key := sessionKey(maphash.String(f.seed, e.Session))
	if !f.follow(key, e) {
		return
	}
	f.pair(key, e)
	if e.Time.Before(f.Since) {
		if page, ok := e.Payload.(*sink.ToolsListed); ok {
			f.earlier = append(f.earlier, earlyListing{f.sessions.of(key), e.Time.UnixNano(), f.shared(page)})
		}
		return
	}
	label := f.label(e.Server)
	server := f.servers[label]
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
func (f *fold) pair(session sessionKey, e sink.Event) {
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
		if server := f.serverOf(f.sessions.of(key.session)); server != nil {
			server.OpenCalls++
			server.tally.Call(call.started.Tool, call.started.ArgKeys)
			f.timeline.add(server, call.started.Tool, call.start, 0, unanswered)
		}
	}
	for _, early := range f.earlier {
		if server := f.serverOf(early.session); server != nil {
			server.advertise(listing{time.Unix(0, early.unixNano).UTC(), early.page})
		}
	}
	for key := range f.sessions.index {
		session := f.sessions.of(key)
		if server := f.serverOf(session); server != nil {
			server.close(session, f.missed[key])
		}
	}
}

// serverOf returns nil for a session that the options leave out.
func (f *fold) serverOf(session *session) *server {
	if !session.recent {
		return nil
	}
	return f.servers[session.label]
}

func (f *fold) finish() (*Report, error) {
	f.closeSessions()
	labels := slices.Sorted(maps.Keys(f.labelIndex))
	for _, name := range f.Servers {
		if len(labels) > 0 && !containsFold(labels, name) {
			return nil, fmt.Errorf("the logs have no server %q; they have %q", name, labels[:min(len(labels), 50)])
		}
	}
	report := &Report{Version: formatVersion, From: f.from, To: f.to, calls: f.timeline.calls}
	for _, label := range labels {
		if server := f.servers[f.labelIndex[label]]; server != nil {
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
