package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/internal/remote"
	"github.com/tooltap/tooltap/internal/retake"
	"github.com/tooltap/tooltap/internal/suite"
)

// updateAndRun is run --update-cassettes.
func (f *runFlags) updateAndRun(ctx context.Context, s *suite.Suite) error {
	options := retake.Options{
		Server: f.server, Env: f.options.Env, Rules: f.options.Rules, AllowDestructive: f.options.AllowDestructive, Log: os.Stderr,
		URL: f.serverURL,
		Reach: func(server *suite.Server, address string) (remote.Target, error) {
			return f.options.Reach(s, server, address)
		},
	}
	f.options.URL = func(server *suite.Server) string {
		if server.Cassette != "" {
			return "" // as for a command, below
		}
		return f.serverURL
	}
	if live := f.options.Target; live != nil {
		options.Command, _ = proxy.SplitCommand(f.serverCommand) // resolve has checked it
		f.options.Target = func(server *suite.Server, env []string) proxy.Target {
			if server.Cassette != "" {
				return nil // the command was its source, and the new tape is what is tested
			}
			return live(server, env)
		}
	}
	if err := retake.Update(ctx, s, options); err != nil {
		return err
	}
	err := f.run(ctx, s)
	if errors.Is(err, status{code: 1}) && ctx.Err() == nil {
		tape := s.Servers[slices.IndexFunc(s.Servers, func(server *suite.Server) bool { return server.Cassette != "" })].Cassette
		return status{1, "assertions are never rewritten; if the new tape is right, accept it with tooltap distill " + tape + " --output " + s.Path + " --force"}
	}
	return err
}
