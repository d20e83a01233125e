package main

import (
	"github.com/spf13/cobra"

	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/internal/tap"
)

// serverFlags are those of a command that stands in front of a real server.
type serverFlags struct {
	front  *frontFlags
	target string
}

func addServerFlags(cmd *cobra.Command) *serverFlags {
	s := &serverFlags{}
	cmd.Flags().SetInterspersed(false) // what follows the command is the server's
	cmd.Flags().StringVar(&s.target, "target", "", "the server's `command line`, in place of -- COMMAND...")
	s.front = addFrontFlags(cmd)
	return s
}

// tap returns the tap that the command line describes.
func (s *serverFlags) tap(cmd *cobra.Command, args []string) (tap.Tap, error) {
	if s.target != "" && len(args) > 0 {
		return tap.Tap{}, usagef(cmd, "name the server either with --target or after --, not both")
	}
	if s.target != "" {
		var err error
		if args, err = proxy.SplitCommand(s.target); err != nil {
			return tap.Tap{}, usagef(cmd, "--target: %v", err)
		}
	}
	if len(args) == 0 {
		return tap.Tap{}, usagef(cmd, "no server was named: give its command after --")
	}
	t, environment, err := s.front.tap(cmd)
	command := proxy.Command{Args: args, Env: environment}
	t.Target, t.Name, t.Source.SourceCommand = command, command.Name(), args
	return t, err
}
