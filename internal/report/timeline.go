package report

import (
	"math/rand/v2"
	"time"
	"unique"

	"github.com/tooltap/tooltap/sink"
)

// maxTimeline is how many calls the page plots. Past it, they are a uniform sample.
const maxTimeline = 100_000

// An outcome is how a call ended. The page knows these numbers.
type outcome uint8

const (
	succeeded outcome = iota
	failed
	unanswered
)

func outcomeOf(end *sink.ToolCompleted) outcome {
	switch {
	case end.Outcome != "":
		return unanswered
	case end.IsError:
		return failed
	}
	return succeeded
}

type toolKey struct{ server, tool string }

type call struct {
	tool    unique.Handle[toolKey]
	startMS int64
	took    time.Duration
	outcome outcome
}

// A timeline is a reservoir sample of calls.
type timeline struct {
	calls  []call
	seen   uint64
	random rand.PCG // unseeded, so that the same logs give the same sample
}

func (t *timeline) add(s *server, tool string, start time.Time, took time.Duration, how outcome) {
	t.seen++
	slot := t.seen - 1
	if slot < maxTimeline {
		t.calls = append(t.calls, call{})
	} else if slot = t.random.Uint64() % t.seen; slot >= maxTimeline {
		return
	}
	t.calls[slot] = call{unique.Make(toolKey{s.Name, tool}), start.UnixMilli(), max(took, 0), how}
}
