package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tooltap/tooltap/internal/disk"
	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/internal/remote"
	"github.com/tooltap/tooltap/internal/suite"
	"github.com/tooltap/tooltap/internal/suite/reporter"
	"github.com/tooltap/tooltap/internal/suite/runner"
	"github.com/tooltap/tooltap/internal/yamldoc"
)

// runFlags are those of run.
type runFlags struct {
	*suiteFlags
	options                                           runner.Options
	filter, server, serverCommand, parallel, reporter string
	serverURL                                         string
	egress                                            *egressFlags
	output                                            pathFlag
}

// refusedRunFlags are mcptest's, for things that tooltap does not do.
var refusedRunFlags = []string{"watch", "update-snapshots", "allow-update-in-ci", "record"}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [--config] SUITE",
		Short: "Run a test suite against cassettes or live servers",
		Long: `run starts each of the suite's servers once, runs the tests, and says which
advertised tools no test calls.

Exit status: 0 all passed, 1 a test failed, 2 bad flags or suite, 3 a server was
not ready in time, 5 a destructive call was refused, 7 no test was selected.`,
		Example: `  tooltap run suite.yaml
  tooltap run suite.yaml --server-command "node server.js" --filter order
  tooltap run suite.yaml --reporter junit --output report.xml`,
		Args: takes(0, 1, "one suite"),
	}
	f, flags := &runFlags{suiteFlags: addSuiteFlags(cmd)}, cmd.Flags()
	flags.StringVar(&f.filter, "filter", "", "run the tests whose name holds this `text`, or matches re:REGEXP")
	flags.StringVar(&f.server, "server", "", "run only the tests of the server with this `name`")
	flags.StringVar(&f.serverCommand, "server-command", "", "run this `command line` in place of every server and cassette")
	flags.StringVar(&f.serverURL, "server-url", "", "use the server at this `URL` in place of every server and cassette")
	f.egress = addEgressFlags(cmd)
	flags.BoolVar(&f.options.AllowDestructive, "allow-destructive", false, "let tests that are marked destructive reach a live server")
	update := flags.Bool("update-cassettes", false, "first record each cassette again, from its source, --server-command or --server-url")
	flags.StringVar(&f.parallel, "parallel", "", "run this `many` tests at once (default: as the suite says, or one for each CPU)")
	flags.DurationVar(&f.options.WaitForReady, "wait-for-ready", 0, "how long a server may take to answer initialize (default 30s)")
	flags.DurationVar(&f.options.WaitForReady, "connect-timeout", 0, "the same as --wait-for-ready")
	flags.StringVar(&f.reporter, "reporter", "pretty", "the report's `format`: pretty, json or junit")
	flags.VarP(&f.output, "output", "o", "write the report to this `file`, and only progress to stdout")
	for _, name := range refusedRunFlags {
		flags.Bool(name, false, "")
		flags.Lookup(name).Hidden = true
	}
	addSettings(cmd, redactSettings...)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, environment := loadSettings(cmd)
		if settings.Unscrubbed != nil {
			return status{2, fmt.Sprintf("a rule of scrubbing may be missing, so nothing is run: %v", settings.Unscrubbed)}
		}
		s, err := f.load(cmd, args, settings)
		if err != nil {
			return err
		}
		f.options.Env, f.options.Rules, f.options.Version, f.options.Verbose = environment, settings.Rules, version, f.verbose
		if f.options.Egress, err = f.egress.options(settings); err != nil {
			return usagef(cmd, "%v", err)
		}
		if err := f.resolve(cmd, s); err != nil {
			return usagef(cmd, "%v", err)
		}
		ctx := untilInterrupted(cmd.Context())
		if *update {
			return f.updateAndRun(ctx, s)
		}
		return f.run(ctx, s)
	}
	return cmd
}

// resolve checks the flags and completes the options.
func (f *runFlags) resolve(cmd *cobra.Command, s *suite.Suite) (err error) {
	if i := slices.IndexFunc(refusedRunFlags, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s is not supported", refusedRunFlags[i])
	}
	if f.reporter != "pretty" && documents()[f.reporter] == nil {
		return fmt.Errorf("the reporter %q is not supported; use pretty, %s", f.reporter, strings.Join(slices.Sorted(maps.Keys(documents())), " or "))
	}
	if f.options.WaitForReady < 0 {
		return errors.New("--wait-for-ready may not be negative")
	}
	if f.parallel != "" {
		if f.options.Parallel, err = suite.ParseParallel(f.parallel); err != nil {
			return fmt.Errorf("--%w", err)
		}
	}
	if cmd.Flags().Changed("server-command") {
		args, err := proxy.SplitCommand(f.serverCommand)
		if err != nil {
			return fmt.Errorf("--server-command: %w", err)
		} else if len(args) == 0 {
			return errors.New("--server-command is empty")
		}
		f.options.Target = func(_ *suite.Server, env []string) proxy.Target {
			return proxy.Command{Args: args, Env: env, OwnGroup: true}
		}
	}
	if cmd.Flags().Changed("server-url") {
		if f.options.Target != nil {
			return errors.New("give --server-command or --server-url, not both")
		} else if _, err := remote.New(f.serverURL, f.options.Egress); err != nil {
			return err
		}
		f.options.URL = func(*suite.Server) string { return f.serverURL }
	}
	if f.output == "-" {
		f.output = ""
	}
	if output, err := os.Stat(string(f.output)); err == nil {
		for _, path := range s.Inputs() {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
				return fmt.Errorf("--output would overwrite %s, which the run reads", path)
			}
		}
	}
	f.options.Keep, err = f.selection(s)
	return err
}

func (f *runFlags) selection(s *suite.Suite) (func(*suite.Test) bool, error) {
	if f.filter == "" && f.server == "" {
		return nil, nil
	}
	var servers []string
	for _, server := range s.Servers {
		servers = append(servers, server.Name)
	}
	if f.server != "" && !slices.Contains(servers, f.server) {
		return nil, fmt.Errorf("the suite has no server %q%s", f.server, yamldoc.Suggest(f.server, servers))
	}
	pattern, isRegexp := strings.CutPrefix(f.filter, "re:")
	if !isRegexp {
		pattern = regexp.QuoteMeta(pattern)
	}
	name, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	return func(t *suite.Test) bool {
		return name.MatchString(t.Name) && (f.server == "" || t.Server.Name == f.server)
	}, nil
}

// documents are the reporters that write once the run has ended.
func documents() map[string]func(*runner.Report) ([]byte, error) {
	return map[string]func(*runner.Report) ([]byte, error){"json": reporter.JSON, "junit": reporter.JUnit}
}

// run runs the suite, reports on it, and returns the exit status as an error.
func (f *runFlags) run(ctx context.Context, s *suite.Suite) error {
	options, document := f.options, documents()[f.reporter]
	terminal := reporter.Pretty{Out: os.Stdout, Colour: !f.noColor && takesColour(os.Stdout)}
	showProgress := document == nil || f.output != ""
	if showProgress {
		options.Progress = terminal.Result
	}
	report, err := runner.Run(ctx, s, options)
	if err != nil {
		return err
	}
	if showProgress {
		terminal.Summary(report)
	}
	if document == nil {
		document = plainText
	}
	text, err := document(report)
	switch {
	case err != nil:
	case f.output != "":
		err = disk.Replace(string(f.output), text, disk.Private)
	case !showProgress:
		_, err = os.Stdout.Write(text)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot write the report: %w", err)
	case report.NotReady:
		return status{code: 3}
	}
	return exitWith(min(report.Failed(), 1), nil)
}

func plainText(report *runner.Report) ([]byte, error) {
	var text bytes.Buffer
	pretty := reporter.Pretty{Out: &text}
	for _, result := range report.Results {
		pretty.Result(result)
	}
	pretty.Summary(report)
	return text.Bytes(), nil
}

func takesColour(out *os.File) bool {
	info, err := out.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// untilInterrupted ends at a request to stop, so that the servers are ended in good order.
func untilInterrupted(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := proxy.Signals()
	go func() {
		for signal := range signals {
			if proxy.Stops(signal) {
				cancel(errors.New("the run was interrupted"))
			}
		}
	}()
	return ctx
}
