package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tooltap/tooltap/internal/testkit"
)

func TestSuiteLeavesNoProcessBehindALauncher(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	launcher := append([]string{"sh", "-c", `sleep 300 & echo $! >"$0"; exec "$@"`, pidFile}, testkit.Server(testkit.IgnoreEOF, testkit.IgnoreSignals)...)
	wantSuiteRun(t, nil, 1, "run", suiteFor(t, launcher, "tools: [{name: a, tool: hang, timeout_ms: 50}]"))
	pid := strings.TrimSpace(string(testkit.ReadAll(t, pidFile)))
	if _, err := os.Stat("/proc/" + pid); err == nil {
		t.Errorf("process %q outlived the run", pid)
	}
}
