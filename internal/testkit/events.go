package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tooltap/tooltap/sink"
)

// Events reads an event log, or a folder of them. It can be polled: a missing
// log has no events, and a line that is still being written is left out.
func Events(tb testing.TB, path string) []sink.Event {
	tb.Helper()
	var events []sink.Event
	for line := range bytes.Lines(ReadAll(tb, path)) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		var e sink.Event
		if err := e.UnmarshalJSON(line); err != nil {
			tb.Fatalf("%s: %v in %s", path, err, line)
		}
		events = append(events, e)
	}
	return events
}

// Payloads returns the payloads of one type, such as *[sink.ToolCompleted], in order.
func Payloads[P sink.Payload](events []sink.Event) []P {
	var payloads []P
	for _, e := range events {
		if payload, ok := e.Payload.(P); ok {
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

// Outcomes describes each completed call by its tool and how it ended: "echo ok",
// "echo failed" (isError), "echo error -32602", "echo cancelled" or "echo abandoned".
func Outcomes(events []sink.Event) []string {
	var calls []string
	for _, c := range Payloads[*sink.ToolCompleted](events) {
		how := string(c.Outcome)
		switch {
		case c.OK:
			how = "ok"
		case c.ErrorCode != nil:
			how = fmt.Sprint("error ", *c.ErrorCode)
		case c.IsError:
			how = "failed"
		}
		calls = append(calls, c.Tool+" "+how)
	}
	return calls
}

// Report returns the report that closes the one session in events.
func Report(tb testing.TB, events []sink.Event) *sink.Report {
	tb.Helper()
	reports := Payloads[*sink.Report](events)
	if len(reports) != 1 || events[len(events)-1].Payload != reports[0] {
		tb.Fatalf("%d reports in %d events, want one, at the end", len(reports), len(events))
	}
	return reports[0]
}

// ReadAll returns the content of a file, or of all files under a folder. What
// does not exist, or no longer does, is empty.
func ReadAll(tb testing.TB, path string) []byte {
	tb.Helper()
	var all []byte
	err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(name)
			all = append(all, content...)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
	return all
}
