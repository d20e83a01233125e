package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Env returns an environment as small as a harness gives, with an empty home
// folder and no sink. Nothing in it leads off this machine or outlives the
// test. Each of extra is NAME=value, and replaces an earlier one of that name.
func Env(tb testing.TB, extra ...string) []string {
	tb.Helper()
	home := tb.TempDir()
	env := []string{
		"HOME=" + home, "USERPROFILE=" + home, "APPDATA=" + home, "LOCALAPPDATA=" + home,
		"TOOLTAP_STATE_DIR=" + filepath.Join(home, "state"),
		"TOOLTAP_FLUSH_DETACH=0",
		"AER_BASE_URL=" + DeadURL,
		"GORACE=atexit_sleep_ms=0", // or each process takes a second to exit
	}
	for _, name := range []string{"PATH", "PATHEXT", "SYSTEMROOT", "TEMP"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, pair := range extra {
		name, _, _ := strings.Cut(pair, "=")
		env = append(Without(env, name), pair)
	}
	return env
}

// DeadURL is a backend that is down for certain: nothing can listen on port 0.
const DeadURL = "http://127.0.0.1:0"

// Getenv returns the value of name in env, or "".
func Getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Without returns a copy of env that lacks name.
func Without(env []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
}
