package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tooltap/tooltap/coverage"
)

// notes say how far a server's figures can be trusted, in the terminal and on the page.
func (s Server) notes() (notes []string) {
	switch s.Catalog {
	case coverage.CatalogUnseen:
		notes = append(notes, "No client listed the tools, so the unused ones are unknown.")
	case coverage.CatalogPartial:
		notes = append(notes, "Only part of the tool list was seen, so there may be more unused tools.")
	}
	for _, note := range []struct {
		n          int
		noun, rest string
	}{
		{s.Unfinished, "session", "with no closing report: killed, or still running"},
		{s.OpenCalls, "call", "still open where the log ends"},
		{s.Missed.Unanswered, "call", "cancelled or abandoned"},
		{s.Mocked, "call", "answered by a mock or a cassette"},
		{s.Missed.Dropped, "message", "missed: the recorder fell behind or failed"},
		{s.Missed.Oversized, "message", "missed: over the size limit"},
		{s.Missed.Unparsable, "line", "missed: not JSON-RPC"},
		{s.Missed.FromClient, "missed message", "from the client, which may hide a call"},
		{s.Missed.Undelivered, "event", "missing from the logs, which may hide a call"},
		{s.Missed.Untracked, "use", "of tools past the limit on names"},
	} {
		if note.n > 0 {
			notes = append(notes, counted(note.n, note.noun)+" "+note.rest+".")
		}
	}
	return notes
}

// String says what happened, in the terminal and on the page.
func (c Change) String() string {
	var parts []string
	if c.Added {
		parts = append(parts, "added")
	}
	if n := len(c.Versions); n > 1 {
		parts = append(parts, fmt.Sprintf("%d versions, %s → %s", n, size(float64(c.Versions[n-2].Bytes)), size(float64(c.latest().Bytes))))
	}
	if c.Removed {
		parts = append(parts, "no longer listed")
	}
	return strings.Join(parts, "; ")
}

// seen is when the tool was last listed if it is gone, or else first listed as it now is.
func (c Change) seen() (which string, when time.Time) {
	if c.Removed {
		return "last seen", c.latest().LastSeen
	}
	return "first seen", c.latest().FirstSeen
}

func (c Cost) String() string {
	return fmt.Sprintf("%s, an estimated %s", size(float64(c.Bytes)), counted(c.EstimatedTokens, "token"))
}

// coverage rounds down, so that it never shows a threshold that was missed.
func (t Totals) coverage() string {
	return fmt.Sprintf("%v%% (%s of %s called)", math.Floor(*t.CoveragePercent*10)/10, grouped(t.ToolsCalled), counted(t.ToolsAdvertised, "tool"))
}

func (t Totals) traffic() string {
	return counted(t.Sessions, "session") + ", " + counted(t.Calls, "call") + ", " + counted(t.Errors, "error")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

// grouped puts commas between the thousands.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func size(bytes float64) string { return scaled(bytes, "B", "kB", "MB", "GB") }

func latency(ms float64) string { return scaled(ms, "ms", "s") }

// scaled writes a value in the largest of units, each a thousand of the last, that it fills.
func scaled(value float64, units ...string) string {
	for ; value >= 999.5 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	if value >= 100 {
		value = math.Round(value)
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + units[0]
}

func minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

// Warnings name the files that had lines which are not events.
func (r *Report) Warnings() (warnings []string) {
	const named = 5
	for i, s := range r.Skipped {
		if i == named {
			return append(warnings, "skipped lines in "+counted(len(r.Skipped)-named, "more file")+", which --json names")
		}
		warnings = append(warnings, fmt.Sprintf("%s: skipped %s (line %d: %s)", s.File, counted(s.Lines, "line"), s.FirstLine, s.Reason))
	}
	return warnings
}
