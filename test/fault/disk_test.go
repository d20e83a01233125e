//go:build unix

package fault

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tooltap/tooltap/internal/testkit"
)

func numbered(count int) []string {
	tools := make([]string, count)
	for i := range tools {
		tools[i] = fmt.Sprint("tool", i)
	}
	return tools
}

func TestTheSizeCapCountsWhatItCosts(t *testing.T) {
	t.Parallel()
	const calls, limit = 4000, 1 << 20
	s := newSite(t)
	s.intercept(down)
	p := s.proxy(t, noOTLP, "TOOLTAP_SPOOL_MAX_MB=1")
	for range calls - 1 {
		call(p, "echo")
	}
	call(p, "last")
	s.awaitSpooled(t, "last")
	testkit.Eventually(t, "the spool to be within a segment of its cap", func() bool {
		return len(testkit.ReadAll(t, s.state)) <= limit+limit/4
	})
	s.kill(t, p, "last")
	s.intercept(nil)
	s.drain(t)

	session := s.signed(t, 1)[0]
	delivered, lost := len(session.OfType("tool.started", "tool.completed")), undelivered(t, session)
	if lost == 0 || delivered+lost != 2*calls || report(t, session).Get("calls").Int() != calls {
		t.Errorf("%d events delivered and %d counted as lost, of %d; report: %s", delivered, lost, 2*calls, report(t, session).Raw)
	}
}

func TestTheAgeCapCountsWhatItCosts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.strand(t, numbered(3), noOTLP)
	then := time.Now().Add(-8 * 24 * time.Hour)
	for _, path := range s.files("*") {
		must(t, os.Chtimes(path, then, then))
	}
	p := s.proxy(t, noOTLP) // so short that it applies the caps only as it closes
	call(p, "own")
	p.Finish()
	s.wantEmpty(t)
	wantContains(t, "stderr", p.Stderr(), "deleted 6 undelivered events", "7 days")
	if lost := undelivered(t, s.signed(t, 1)[0]); lost != 6 {
		t.Errorf("the report counts %d undelivered events, want 6", lost)
	}
}

func TestATornRecordCostsItselfAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.strand(t, []string{"whole", "torn"})
	segment := s.files("*.jsonl")[0]
	content := testkit.ReadAll(t, segment)
	must(t, os.Truncate(segment, int64(bytes.LastIndex(content, []byte(`"payload"`)))))
	s.drain(t)
	s.wantCalls(t, "whole", "torn abandoned")
	if lost := undelivered(t, s.signed(t, 1)[0]); lost != 1 {
		t.Errorf("the report counts %d undelivered events, want 1", lost)
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	release := s.hold(t)
	// No file may grow past a few kilobytes, so writes fail part of the way through.
	p := testkit.Start(t, s.env(t), append([]string{"sh", "-c", `ulimit -f 8 && exec "$@"`, "sh", testkit.Binary(t), "--"}, testkit.Server()...)...)
	tools := numbered(100)
	call(p, tools...)
	release()
	p.Finish()
	wantContains(t, "stderr", p.Stderr(), "events wait in memory")
	s.wantCalls(t, tools...)
	s.wantEmpty(t)
}

func TestWithNoWritableFolder(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	unwritable := "TOOLTAP_STATE_DIR=" + filepath.Join(file, "state") // even for root

	t.Run("it delivers from memory", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		p := s.proxy(t, unwritable)
		call(p, "one", "two")
		p.Finish()
		wantContains(t, "stderr", p.Stderr(), "events wait in memory")
		s.wantCalls(t, "one", "two")
		s.signed(t, 1)
	})
	t.Run("it says what an outage cost", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		s.intercept(down)
		p := s.proxy(t, unwritable, "TOOLTAP_CLOSE_TIMEOUT_MS=3000")
		call(p, "one", "two")
		p.Finish()
		wantContains(t, "stderr", p.Stderr(), "5 events are lost")
	})
}
