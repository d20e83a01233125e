package retake

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/jsondiff"
	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/term"
	"github.com/tooltap/tooltap/sink/cassette"
)

// The tape itself has the rest, for git diff.
const (
	maxExchangesShown   = 50
	maxDifferencesShown = 5
)

// changes returns the lines that say how the responses of two takes differ.
func changes(old, now *cassette.Cassette) (lines []string) {
	// The new take has each run in one piece, and a listen wherever it was acknowledged.
	type place struct {
		run     int
		subject string
	}
	runs, recorded := map[int]int{}, map[place][]cassette.Exchange{}
	for _, e := range old.Exchanges {
		if runs[e.Run] == 0 {
			runs[e.Run] = len(runs) + 1
		}
		at := place{runs[e.Run], subject(e)}
		recorded[at] = append(recorded[at], e)
	}
	changed := 0
	for i, e := range now.Exchanges {
		at := place{e.Run, subject(e)}
		if len(recorded[at]) == 0 {
			continue
		}
		differences := describe(answer(recorded[at][0]), answer(e))
		if recorded[at] = recorded[at][1:]; differences == nil {
			continue
		}
		if changed++; changed <= maxExchangesShown {
			lines = append(append(lines, fmt.Sprintf("exchange %d (%s) changed:", i+1, at.subject)), differences...)
		}
	}
	return append(lines, fmt.Sprintf("recorded %s, of which %d changed", term.Count(len(now.Exchanges), "exchange"), changed))
}

func describe(old, now []byte) (lines []string) {
	for d := range jsondiff.Compare(old, now) {
		if len(lines) == maxDifferencesShown {
			return append(lines, "  and more")
		}
		was, is := d.Excerpts()
		lines = append(lines, fmt.Sprintf("  %s was %s and is now %s", d.Path, was, is))
	}
	return lines
}

// answer returns a response without its id, and with tools by name, so that
// one that has gone does not shift all the others.
func answer(e cassette.Exchange) []byte {
	if e.Response == nil {
		return nil
	}
	response := jsonrpc.Delete(e.Response, "id")
	tools := gjson.GetBytes(response, "result.tools")
	if !tools.IsArray() || subject(e) != jsonrpc.MethodListTools {
		return response
	}
	byName := []byte("{")
	for i, tool := range tools.Array() {
		if i > 0 {
			byName = append(byName, ',')
		}
		byName = fmt.Appendf(byName, "%s:%s", jsonrpc.Quote(tool.Get("name").Str), tool.Raw)
	}
	return jsonrpc.Set(response, append(byName, '}'), "result", "tools")
}
