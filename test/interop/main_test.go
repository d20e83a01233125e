//go:build interop

// Package interop tests the built binary with programs that others wrote: the
// TypeScript SDK's client, the reference servers, the Collector, Jaeger, Prometheus
// and Chromium. They need those programs and docker-compose on PATH, and `npm ci` in
// this folder; .ci/run shows how to get them.
package interop

import (
	"os/exec"
	"testing"

	"github.com/tooltap/tooltap/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// program finds a tool. A missing one is a failure, not a skip: the build tag
// asked for these tests.
func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v; .ci/run shows how to install it", err)
	}
	return path
}
