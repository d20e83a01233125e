package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/internal/tap"
)

// frontFlags are those of every command that a client talks to.
type frontFlags struct{}

func addFrontFlags(cmd *cobra.Command) *frontFlags {
	addSettings(cmd, sinkSettings...)
	if cmd.Flags().Lookup(fileSetting.flag) == nil { // else it has another meaning here
		addSettings(cmd, fileSetting)
	}
	return &frontFlags{}
}

// tap returns a tap that lacks only its target, and the environment for a server.
func (f *frontFlags) tap(cmd *cobra.Command) (tap.Tap, []string, error) {
	settings, environment := loadSettings(cmd)
	return tap.Tap{Config: settings, Version: version, Front: proxy.Stdio{In: os.Stdin, Out: os.Stdout}}, environment, nil
}
