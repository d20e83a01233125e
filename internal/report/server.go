package report

import (
	"slices"
	"time"

	"github.com/tooltap/tooltap/coverage"
	"github.com/tooltap/tooltap/sink"
)

// maxVersions is how many of a tool's latest definitions are remembered.
const maxVersions = 20

// A server accumulates a [Server].
type server struct {
	Server
	tally     coverage.Tally
	versions  map[string][]Version // by tool, in the order of LastSeen
	versionAt time.Time            // when Server.Version was reported
}

func (s *server) add(e sink.Event) {
	if e.ServerInfo.Version != "" && !e.Time.Before(s.versionAt) {
		s.Version, s.versionAt = e.ServerInfo.Version, e.Time
	}
	switch payload := e.Payload.(type) {
	case *sink.ToolsListed:
		s.advertise(listing{e.Time, payload})
	case *sink.ToolCompleted:
		s.tally.Call(payload.Tool, payload.Started.ArgKeys)
		sink.Count(&s.tally, e)
		if e.Call.Mocked {
			s.Mocked++
		}
	}
}

// advertise leaves each tool with its latest definition, whichever is read last.
func (s *server) advertise(list listing) {
	var current []coverage.Definition
	for _, definition := range list.page.Tools {
		if s.remember(definition, list.time) {
			current = append(current, definition)
		}
	}
	s.tally.Advertise(current, list.page.Complete)
}

// remember notes a sighting of a definition, and reports whether it is the tool's latest.
func (s *server) remember(definition coverage.Definition, at time.Time) bool {
	versions, known := s.versions[definition.Name]
	if !known && len(s.versions) >= coverage.MaxTools {
		return true // for the tally to count as untracked
	}
	i := slices.IndexFunc(versions, func(v Version) bool { return v.Hash == definition.Hash })
	switch {
	case i < 0:
		versions = append(versions, Version{definition.Hash, definition.Bytes, at, at})
	case at.Before(versions[i].FirstSeen):
		versions[i].FirstSeen = at
	case at.After(versions[i].LastSeen):
		versions[i].LastSeen = at
	}
	slices.SortStableFunc(versions, func(a, b Version) int { return a.LastSeen.Compare(b.LastSeen) })
	s.versions[definition.Name] = versions[max(len(versions)-maxVersions, 0):]
	return versions[len(versions)-1].Hash == definition.Hash
}

func (s *server) close(session *session) {
	s.Sessions++
	if !session.ended {
		s.Unfinished++
	}
	for _, list := range session.earlier {
		s.advertise(list)
	}
	if session.missed != nil {
		s.tally.Miss(*session.missed)
	}
	s.tally.Miss(coverage.Missed{Undelivered: session.seen.missing()})
}

func (s *server) summary() Server {
	summary := s.Server
	summary.Report = s.tally.Report()
	summary.Calls, summary.Errors = s.tally.Totals()
	if summary.Missed.Undelivered > 0 && summary.NotRecorded == nil { // a lost event may have been a call
		summary.NeverCalled, summary.NotRecorded = nil, summary.NeverCalled
	}
	for _, tool := range summary.Tools {
		if !tool.Advertised {
			continue
		}
		share := Totals{ToolsAdvertised: 1, ToolsCalled: 1, Definitions: costOf(tool.DefinitionBytes)}
		if tool.Calls == 0 {
			share.ToolsCalled, share.Unused = 0, share.Definitions
		}
		summary.add(share)
		if versions := s.versions[tool.Name]; len(versions) > 1 {
			summary.Changed = append(summary.Changed, Change{tool.Name, versions})
		}
	}
	return summary
}
