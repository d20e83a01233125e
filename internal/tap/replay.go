package tap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tooltap/tooltap/internal/replay"
	"github.com/tooltap/tooltap/internal/term"
	"github.com/tooltap/tooltap/sink/cassette"
)

// Replay runs the tap with a cassette as its target.
func (t Tap) Replay(path string, options replay.Options) (int, error) {
	c, err := cassette.Load(path)
	if err != nil {
		return 0, err
	}
	t.warnings = newWarnings(os.Stderr, t.Config.Rules)
	options.Rules = t.Config.Rules
	options.Missed = func(reason string) { t.warnings.print(errors.New(reason)) }
	tape, err := replay.New(c, options)
	if err != nil {
		return 0, err
	}

	fmt.Fprintln(os.Stderr, term.Clean(fmt.Sprintf("tooltap: replaying %s from %s", term.Count(len(c.Exchanges), "exchange"), path)))
	if c.Torn {
		fmt.Fprintln(os.Stderr, "tooltap: its last exchange was cut short, and is left out")
	}
	if !tape.Opens() {
		fmt.Fprintln(os.Stderr, "tooltap: it holds no initialize, so a client gets a plain one of ours")
	}
	if sameFile(path, string(t.Config.Cassette)) {
		t.Config.Cassette = "" // a tape must not grow by its own replay
	}
	t.Target, t.Mocked, t.Source = tape.Target(), true, c.Meta
	t.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return t.Run()
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
