package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tooltap/tooltap/internal/config"
	"github.com/tooltap/tooltap/internal/term"
	"github.com/tooltap/tooltap/sink/spool"
)

// handOver leaves what the last flush could not deliver to a detached one.
func (t Tap) handOver(s *spool.Spool, warnings *warnings) {
	if s == nil {
		return
	}
	remaining := s.Remaining()
	if remaining.Lost > 0 {
		warnings.print(fmt.Errorf("spool: %d events are lost: they were not delivered, and there was no disk to keep them on", remaining.Lost))
	}
	if !remaining.OnDisk {
		return
	}
	next := "the next run or `tooltap flush` sends them"
	if t.Config.FlushDetach && t.detachFlush() == nil {
		next = "a background flush goes on for 30 s"
	}
	if !warnings.said("otlp", "aer", "spool") {
		warnings.print(fmt.Errorf("spool: some events are not delivered yet; %s", next))
	}
}

// detachFlush starts `tooltap flush` with none of our pipes. It gets this
// run's settings through the environment.
func (t Tap) detachFlush() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	flush := exec.Command(self, "flush")
	flush.SysProcAttr = detached()
	if err := flush.Start(); err != nil {
		return err
	}
	return flush.Process.Release()
}

// Flush delivers what ended runs left, showing progress on out. It is an error
// if anything remains.
func Flush(ctx context.Context, settings *config.Config, version string, out io.Writer) error {
	warnings := newWarnings(os.Stderr, settings.Rules)
	defer warnings.close()
	for _, problem := range settings.Problems {
		warnings.print(problem)
	}
	spooling, _ := network(settings.Settings, version, warnings)
	if spooling.Dir == "" {
		return errors.New("there is no home folder to look for a spool in; set TOOLTAP_STATE_DIR")
	}

	var latest spool.Progress
	shown := time.Now()
	left, err := spool.Flush(ctx, spooling, func(progress spool.Progress) {
		if latest = progress; time.Since(shown) >= time.Second {
			shown = time.Now()
			fmt.Fprintf(out, "Delivered %d of %d events...\n", progress.Delivered, progress.Total)
		}
	})
	switch {
	case err != nil:
		return err
	case len(left) == 0 && latest.Delivered == 0:
		fmt.Fprintln(out, "Nothing is waiting in", spooling.Dir)
		return nil
	}
	fmt.Fprintf(out, "Delivered %d of %d events.\n", latest.Delivered, max(latest.Total, latest.Delivered))
	for _, backlog := range left {
		fmt.Fprintln(out, "Left:", settings.Rules.Text(DescribeBacklog(backlog)))
	}
	if len(left) > 0 {
		return fmt.Errorf("%s still holds undelivered events", spooling.Dir)
	}
	return nil
}

// DescribeBacklog says on one line what waits, and what keeps it.
func DescribeBacklog(b spool.Backlog) string {
	if b.Destination == "" {
		return term.Clean(fmt.Sprintf("%s: %v", b.Dir, b.Err))
	}
	line := fmt.Sprintf("%d events of %q for %s, %s old", b.Events, b.Server, b.Destination, b.Age.Round(time.Second))
	switch {
	case !b.Configured:
		line += ": no settings here name the endpoint, headers or tenant that they were recorded for; run flush with that server's"
	case b.Err != nil:
		line += ": " + b.Err.Error()
	}
	return term.Clean(line)
}
