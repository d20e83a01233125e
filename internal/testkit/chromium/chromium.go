// Package chromium gives tests a headless Chromium that stays off the network.
package chromium

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tooltap/tooltap/internal/testkit"
)

// Program finds Chromium on PATH. A missing one is a failure, not a skip.
func Program(tb testing.TB) string {
	tb.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		tb.Fatalf("%v; .ci/run shows how to install it", err)
	}
	return path
}

// Flags are those that any Chromium in a test needs. No name resolves but loopback's.
func Flags() []string {
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-first-run", "--lang=en-US",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--password-store=basic",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // or it refuses to start
	}
	return flags
}

// Start returns a blank tab for [chromedp.Do], in a browser that ends with the
// test or after [testkit.Patience].
func Start(tb testing.TB) context.Context {
	tb.Helper()
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(Program(tb)), chromedp.Env("HOME=" + tb.TempDir())}
	for _, flag := range Flags() {
		if name, value, ok := strings.Cut(strings.TrimPrefix(flag, "--"), "="); ok {
			options = append(options, chromedp.Flag(name, value))
		} else {
			options = append(options, chromedp.Flag(name, true))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	tb.Cleanup(cancel)
	tab, _ := chromedp.NewContext(ctx)
	tb.Cleanup(func() { _ = chromedp.Cancel(tab) }) // in good order, so that it writes to HOME no more
	if err := chromedp.Do(tab); err != nil {
		tb.Fatalf("start Chromium: %v", err)
	}
	return tab
}

// Run returns the result of an action, and fails the test if the action does.
func Run[T any](tab context.Context, tb testing.TB, action chromedp.Action[T]) T {
	tb.Helper()
	value, err := chromedp.Run(tab, action)
	if err != nil {
		tb.Fatal(err)
	}
	return value
}
