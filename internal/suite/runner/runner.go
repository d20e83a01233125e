// Package runner runs a suite's tests against its servers.
//
// [Run] schedules the tests. Each server is one session (session.go) on a
// [proxy.Target] (open.go); a test is a request in it (request.go) and a
// judgement of the response (test.go).
package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/tooltap/tooltap/coverage"
	"github.com/tooltap/tooltap/internal/proxy"
	"github.com/tooltap/tooltap/internal/remote"
	"github.com/tooltap/tooltap/internal/suite"
	"github.com/tooltap/tooltap/internal/term"
	"github.com/tooltap/tooltap/internal/yamldoc"
	"github.com/tooltap/tooltap/redact"
)

// Options say how a suite is run. Their zero value works, with an empty environment.
type Options struct {
	// Keep chooses the tests; nil keeps all. Those whose captures they need run too.
	Keep func(*suite.Test) bool
	// Parallel, if not 0, takes the place of the suite's.
	Parallel int
	// AllowDestructive lets tests that are marked so reach a live server.
	AllowDestructive bool
	// WaitForReady, if not 0, bounds each handshake in place of the server's own setting.
	WaitForReady time.Duration
	// Verbose adds the server's stderr to every failure.
	Verbose bool

	// Target, if not nil, returns a live server to use in place of the suite's,
	// or nil to keep that one. env is Env with the server's own on top. The
	// target is opened once, and has ended when [Run] returns, so it may be a
	// recording of another.
	Target func(server *suite.Server, env []string) proxy.Target
	// URL, if not nil, returns where to reach a server in place of the suite's, or "".
	URL func(server *suite.Server) string
	// Egress holds the proxies, and headers above the suite's, for each server at a URL.
	Egress remote.Options
	// Env is where variables come from, and what servers inherit.
	Env []string
	// Rules scrub all that is reported; nil means the built-in rules.
	Rules *redact.Rules
	// Version is ours, for the servers to see.
	Version string
	// Progress, if not nil, gets each result in the suite's order, one at a time.
	Progress func(Result)
}

// A Report is the outcome of a run. All its text is scrubbed.
type Report struct {
	Results  []Result
	Servers  []ServerReport
	Duration time.Duration
	// NotReady says that a server did not answer within its wait_for_ready.
	NotReady bool
}

// A Result is the outcome of a test.
type Result struct {
	yamldoc.Position
	Name, Server string
	Duration     time.Duration
	Failures     []Failure
	Warnings     []string
	// Unanswered says that there was no response to judge.
	Unanswered bool
	// Stderr is the end of what the server wrote there, if that may explain a failure.
	Stderr string
}

// A Failure is one reason why a test failed.
type Failure struct {
	yamldoc.Position
	Lines []string
}

// A ServerReport says which of a server's tools the whole suite calls.
type ServerReport struct {
	Name     string
	Coverage coverage.Report
}

// Passed reports whether the test did.
func (r Result) Passed() bool { return len(r.Failures) == 0 }

// Failed counts the tests that did.
func (r *Report) Failed() (n int) {
	for _, result := range r.Results {
		if !result.Passed() {
			n++
		}
	}
	return n
}

// A Refusal says why a run did not begin.
type Refusal struct {
	message string
	status  int
}

func (r Refusal) Error() string { return r.message }

// ExitStatus is 5 for a refusal by policy, and 7 if no test was chosen.
func (r Refusal) ExitStatus() int { return r.status }

// A run is the state of one call of [Run].
type run struct {
	Options
	suite     *suite.Suite
	variables *variables
	sessions  map[*suite.Server]*session
	jobs      map[*suite.Test]*job
}

// A job is a test under way. Others may read it once done is closed.
type job struct {
	*suite.Test
	after    *job // the test that must end first, in an ordered suite
	done     chan struct{}
	result   Result
	captured suite.Scope
}

// Run runs the tests and ends the servers. If ctx ends, the tests that remain
// fail. The only error is a [Refusal].
func Run(ctx context.Context, s *suite.Suite, options Options) (*Report, error) {
	start := time.Now()
	r := &run{
		Options: options, suite: s, variables: newVariables(s, options.Env, options.Rules),
		sessions: map[*suite.Server]*session{}, jobs: map[*suite.Test]*job{},
	}
	jobs, err := r.plan()
	if err != nil {
		return nil, err
	}
	go r.dispatch(ctx, jobs)

	report := &Report{}
	for _, j := range jobs {
		<-j.done
		report.Results = append(report.Results, j.result)
		if r.Progress != nil {
			r.Progress(j.result)
		}
	}
	var ending sync.WaitGroup
	for _, server := range s.Servers {
		if session := r.sessions[server]; session != nil {
			report.Servers = append(report.Servers, ServerReport{r.variables.scrubText(server.Name), r.coverage(ctx, session)})
			report.NotReady = report.NotReady || session.notReady
			ending.Go(session.close)
		}
	}
	report.Duration = time.Since(start)
	ending.Wait()
	return report, nil
}

func (r *run) plan() (jobs []*job, err error) {
	var destructive []*job
	last := map[*suite.Server]*job{}
	for _, t := range r.suite.Select(func(t *suite.Test) bool { return r.Keep == nil || r.Keep(t) }) {
		if r.sessions[t.Server] == nil {
			r.sessions[t.Server] = r.newSession(t.Server)
		}
		j := &job{Test: t, after: last[t.Server], done: make(chan struct{})}
		if r.suite.Ordered {
			last[t.Server] = j
		}
		if t.Destructive && r.sessions[t.Server].live && !r.AllowDestructive {
			destructive = append(destructive, j)
		}
		r.jobs[t], jobs = j, append(jobs, j)
	}
	switch {
	case len(jobs) == 0 && r.Keep != nil:
		return nil, Refusal{fmt.Sprintf("none of the suite's %s was selected", term.Count(len(r.suite.Tests), "test")), 7}
	case destructive != nil:
		return nil, Refusal{r.variables.scrubText(fmt.Sprintf(
			"nothing was run: %s would make a destructive call to a live server, the first being %q (%s); pass --allow-destructive, or choose others with --filter",
			term.Count(len(destructive), "test"), destructive[0].Name, destructive[0].Position)), 5}
	}
	return jobs, nil
}

// dispatch starts the jobs in order. A job waits only for earlier ones, which
// have their slots already, so waiting in a slot cannot deadlock.
func (r *run) dispatch(ctx context.Context, jobs []*job) {
	slots := make(chan struct{}, cmp.Or(r.Parallel, r.suite.Parallel, runtime.NumCPU()))
	for _, j := range jobs {
		slots <- struct{}{}
		go func() {
			if j.after != nil {
				<-j.after.done
			}
			r.perform(ctx, j)
			close(j.done)
			<-slots
		}()
	}
}
