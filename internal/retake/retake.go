// Package retake records a cassette again, by sending its requests to a live server.
//
// This file replaces the tape, session.go holds the conversation, request.go turns a
// recorded request into a live one, and changes.go says what is different now.
package retake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tooltap/tooltap/internal/disk"
	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/internal/suite"
	"github.com/tooltap/tooltap/internal/term"
	"github.com/tooltap/tooltap/redact"
	"github.com/tooltap/tooltap/sink/cassette"
)

// Options say how to record again.
type Options struct {
	// Command, if set, takes the place of the cassette's source.
	Command []string
	Env     []string
	// Server, if set, names the only server whose cassette is recorded.
	Server string
	// Rules scrub the new tape.
	Rules            *redact.Rules
	AllowDestructive bool
	// Log is told what is about to run and what changed, and gets the server's stderr.
	Log io.Writer
}

// Update replaces each of a suite's cassettes with a new take of its requests.
// It stops at the first that fails, whose old tape stands.
func Update(ctx context.Context, s *suite.Suite, o Options) error {
	var done []string
	for _, server := range s.Servers {
		path := server.Cassette
		if path == "" || o.Server != "" && o.Server != server.Name || slices.Contains(done, path) {
			continue
		}
		old, err := cassette.Load(path)
		if err != nil {
			return err
		}
		if err := newTake(old, s, o).replace(ctx, path, old); err != nil {
			return fmt.Errorf("%s is left as it was: %w", path, err)
		}
		done = append(done, path)
	}
	if done == nil {
		return errors.New("no server has a cassette to update; make one with tooltap record")
	}
	return nil
}

func (t *take) replace(ctx context.Context, path string, old *cassette.Cassette) error {
	o := t.Options
	command, err := source(old.Meta, o.Command)
	if err != nil {
		return err
	}
	if err := t.rehearse(); err != nil {
		return err
	}
	meta := cassette.Meta{SourceCommand: o.Rules.Args(command)}
	o.say("recording %s again from: %s", path, strings.Join(meta.SourceCommand, " "))

	folder, err := os.MkdirTemp("", "tooltap-retake")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	draft := cassette.Config{Path: filepath.Join(folder, "take.json"), Source: meta}
	for _, run := range t.runs {
		if err := t.record(ctx, proxy.Command{Args: command, Env: o.Env}, run, draft); err != nil {
			return err
		}
	}
	now, err := cassette.Load(draft.Path)
	if err != nil {
		return err
	}
	report, err := changes(old, now)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(draft.Path)
	if err != nil {
		return err
	}
	if err := disk.Replace(path, content, disk.Private); err != nil {
		return err
	}
	for _, line := range report {
		o.say("%s", line)
	}
	return nil
}

// source returns the command to record from.
func source(meta cassette.Meta, given []string) ([]string, error) {
	const advice = "name the server with --server-command"
	switch {
	case given != nil:
		return given, nil
	case slices.ContainsFunc(append([]string{meta.SourceURL}, meta.SourceCommand...), redact.Marker().MatchString):
		return nil, errors.New("a secret was scrubbed from the source in its meta, so that cannot be run; " + advice)
	case meta.SourceURL != "":
		return nil, errors.New("its source is a URL, and only a command can be recorded again; " + advice)
	case len(meta.SourceCommand) == 0:
		return nil, errors.New("its meta names no source; " + advice)
	}
	return meta.SourceCommand, nil
}

func (o Options) say(format string, args ...any) {
	fmt.Fprintln(o.Log, "tooltap:", term.Clean(o.Rules.Text(fmt.Sprintf(format, args...))))
}
