//go:build interop

package interop

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tooltap/tooltap/internal/testkit"
	"github.com/tooltap/tooltap/sink"
)

func TestTaskOfServerEverything(t *testing.T) {
	t.Parallel()
	tape := filepath.Join(t.TempDir(), "tape.json")
	research := func(args ...string) *sink.ToolCompleted {
		log := filepath.Join(t.TempDir(), "events.jsonl")
		p := testkit.Tooltap(t, testkit.Env(t, "TOOLTAP_EVENTS="+log, testkit.PatientClose), args...)
		p.Initialize()
		created := p.Request("tools/call", `{"name":"simulate-research-query","arguments":{"topic":"pears"},"task":{}}`)
		about := `{"taskId":` + created.Get("result.task.taskId").Raw + `}`
		testkit.Eventually(t, "the task to end", func() bool { return p.Request("tasks/get", about).Get("result.status").Str == "completed" })
		result := p.Request("tasks/result", about).Get("result")
		wantIn(t, result, map[string]string{"content.0.text": "pears"})
		p.Signal(syscall.SIGTERM) // the task's timer outlives the server's input
		p.Wait()

		calls := testkit.Payloads[*sink.ToolCompleted](testkit.Events(t, log))
		if len(calls) != 1 || !calls[0].OK || calls[0].ResultSize != len(result.Raw) {
			t.Fatalf("%s logged %+v, want one call with a result of %d bytes", args[0], calls, len(result.Raw))
		}
		return calls[0]
	}
	const atLeast = 3 * time.Second // it sleeps for a second in each of four stages
	if live := research(append([]string{"record", "-o", tape, "--"}, referenceServer(t, "everything", "stdio")...)...); live.DurationMS < atLeast.Milliseconds() {
		t.Errorf("the call took %d ms, which cannot include the task", live.DurationMS)
	}
	research("serve", "--cassette", tape)
}
