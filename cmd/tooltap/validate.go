package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tooltap/tooltap/internal/config"
	"github.com/tooltap/tooltap/internal/suite"
	"github.com/tooltap/tooltap/internal/term"
)

// defaultSuites are looked for in the working folder when no suite is named.
var defaultSuites = []string{"tooltap.yaml", "mcptest.yaml", "mcptest.yml"}

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate [--config] SUITE",
		Short:   "Check a test suite without running it",
		Long:    "validate names each mistake in a suite by file, line and column. It starts no server.",
		Example: "  tooltap validate suite.yaml",
		Args:    takes(0, 1, "one suite"),
	}
	flags := addSuiteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, _ := loadSettings(cmd)
		s, err := flags.load(cmd, args, settings)
		if s != nil {
			fmt.Println(term.Clean(s.Path), "is valid:", term.Count(len(s.Tests), "test"), "on", term.Count(len(s.Servers), "server"))
		}
		return err
	}
	return cmd
}

// suiteFlags are those of the commands that read a suite.
type suiteFlags struct {
	path                        pathFlag
	denyLints, noColor, verbose bool
}

func addSuiteFlags(cmd *cobra.Command) *suiteFlags {
	f, flags := &suiteFlags{}, cmd.Flags()
	flags.SortFlags = false
	flags.Var(&f.path, "config", "the suite's `file` (default: the first of "+strings.Join(defaultSuites, ", ")+")")
	flags.BoolVar(&f.denyLints, "deny-lints", false, "take a warning about the suite for a mistake")
	flags.BoolVar(&f.noColor, "no-color", false, "use no colour, even on a terminal")
	flags.BoolVar(&f.verbose, "verbose", false, "show the server's stderr with every failure")
	// Scripts that were written for mcptest pass these.
	flags.BoolVar(&f.verbose, "debug", false, "")
	flags.String("log-level", "", "")
	flags.Lookup("debug").Hidden, flags.Lookup("log-level").Hidden = true, true
	return f
}

// allowSuiteFlagsFirst lets mcptest's global flags stand before the command's name,
// which cobra would otherwise take for their value. The proxy still refuses them.
func allowSuiteFlagsFirst(root *cobra.Command) {
	for _, name := range []string{"no-color", "verbose", "debug"} {
		root.Flags().BoolFunc(name, "", func(string) error { return errors.New("only run and validate take it") })
		root.Flags().Lookup(name).Hidden = true
	}
}

// load returns the suite. If there is none to check, the error has status 0.
func (f *suiteFlags) load(cmd *cobra.Command, args []string, settings *config.Config) (*suite.Suite, error) {
	path := string(f.path)
	if len(args) > 0 {
		if path != "" {
			return nil, usagef(cmd, "name the suite either with --config or by itself, not both")
		}
		path = args[0]
	}
	named := len(args) > 0 || cmd.Flags().Changed("config")
	for _, name := range defaultSuites {
		if _, err := os.Stat(name); err == nil && !named {
			path, named = name, true
		}
	}
	if !named {
		return nil, status{0, "nothing to check: no suite was named, and this folder has none of " + strings.Join(defaultSuites, ", ")}
	}
	s, err := suite.Load(path)
	if err == nil && f.denyLints {
		for _, warning := range s.Warnings {
			err = errors.Join(err, warning)
		}
	}
	if err != nil {
		return nil, status{2, settings.Rules.Text(err.Error())}
	}
	for _, warning := range s.Warnings {
		fmt.Fprintln(os.Stderr, "tooltap: warning:", term.Clean(warning.Error()))
	}
	return s, nil
}
