//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/testkit"
	"github.com/tooltap/tooltap/internal/testkit/gosdk"
)

type driver func(*testing.T, []string, script) gjson.Result

func withEachClient(t *testing.T, test func(*testing.T, driver)) {
	t.Parallel()
	for name, client := range map[string]driver{"TypeScript": drive, "Go": driveGo} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, client)
		})
	}
}

func TestServerEverythingIsReplayed(t *testing.T) {
	withEachClient(t, func(t *testing.T, client driver) {
		session := func(progressToken string) script {
			return script{Sample: "a pear", Progress: 3, Steps: []step{
				listTools(),
				call("echo", object{"message": "at 2001-02-03T04:05:06Z, {{uuid:1}} é🍐"}),
				call("get-sum", object{"a": 2, "b": 3}),
				call("get-sum", object{"a": "two", "b": 3}),
				call("get-tiny-image", object{}),
				call("get-structured-content", object{"location": "Chicago"}),
				call("trigger-long-running-operation", object{"duration": 0.3, "steps": 3}).withProgress(progressToken),
				call("trigger-sampling-request", object{"prompt": "name a fruit"}),
				read("demo://resource/dynamic/text/1"),
				read("demo://absent"),
				prompt("args-prompt", object{"city": "Lisbon"}),
			}}
		}
		live, tape := record(t, client, session("recorded-token"), referenceServer(t, "everything", "stdio"))
		replayed := replay(t, client, session("replayed-token"), tape)

		wantEquivalent(t, gjson.Parse(strings.ReplaceAll(live.Raw, "recorded-token", "replayed-token")), replayed)
		wantIn(t, replayed, map[string]string{
			"steps.1.result.content.0.text":           "at 2001-02-03T04:05:06Z, {{uuid:1}} é🍐",
			"steps.2.result.content.0.text":           "is 5",
			"steps.3.result.isError":                  "true",
			"steps.5.result.structuredContent":        "temperature",
			"steps.7.result.content.0.text":           "a pear",
			"steps.8.result.contents.0.text":          "12:00:01 AM",
			"steps.9.error.message":                   "demo://absent",
			"steps.10.result.messages.0.content.text": "Lisbon",
			"progress.#.progress":                     "[1,2,3]",
			"progress.2.progressToken":                "replayed-token",
			"sampling.0.messages.0.content.text":      "name a fruit",
		})
	})
}

func TestServerFilesystemIsReplayed(t *testing.T) {
	withEachClient(t, func(t *testing.T, client driver) {
		folder := t.TempDir()
		note, long := filepath.Join(folder, "note.txt"), strings.Repeat("a line é🍐\r\n", 20_000)
		readNote := call("read_text_file", object{"path": note})
		session := script{Steps: []step{
			listTools(),
			readNote,
			call("write_file", object{"path": note, "content": "first"}),
			readNote,
			call("write_file", object{"path": note, "content": long}),
			readNote,
			call("get_file_info", object{"path": note}),
			call("list_directory", object{"path": folder}),
		}}
		live, tape := record(t, client, session, referenceServer(t, "filesystem", folder))
		if err := os.RemoveAll(folder); err != nil {
			t.Fatal(err)
		}
		replayed := replay(t, client, session, tape)

		wantEquivalent(t, live, replayed)
		wantIn(t, replayed, map[string]string{
			"steps.1.result.content.0.text":            "ENOENT",
			"steps.3.result.content.0.text":            "first",
			"steps.5.result.content.0.text":            long,
			"steps.6.result.structuredContent.content": "created: Wed Jan 01 2020 00:00:01",
			"steps.7.result.content.0.text":            "note.txt",
		})
		if _, err := os.Stat(folder); err == nil {
			t.Error("the replay wrote to the server's folder")
		}

		miss := client(t, testkit.Env(t), script{Command: serving(t, tape), Steps: []step{call("read_text_file", object{"path": note + "~"})}})
		wantIn(t, miss, map[string]string{"steps.0.error.code": "-31404", "steps.0.error.message": "note.txt~"})
	})
}

// record runs s through `tooltap record`, and returns the transcript and the
// cassette. The command that the cassette names is gone afterwards.
func record(t *testing.T, client driver, s script, server []string) (transcript gjson.Result, tape string) {
	t.Helper()
	tape, link := filepath.Join(t.TempDir(), "tape.json"), filepath.Join(t.TempDir(), "node")
	if err := os.Symlink(server[0], link); err != nil {
		t.Fatal(err)
	}
	s.Command = append([]string{testkit.Binary(t), "record", "--output", tape, "--", link}, server[1:]...)
	transcript = client(t, testkit.Env(t), s)
	if err := os.Remove(link); err != nil {
		t.Fatal(err)
	}
	schema := testkit.ReadAll(t, filepath.Join(testkit.Root(), "schema", "cassette.schema.json"))
	if err := gosdk.Validate(t, schema, testkit.ReadAll(t, tape)); err != nil {
		t.Errorf("the cassette breaks its schema: %v", err)
	}
	return transcript, tape
}

func serving(t *testing.T, tape string) []string {
	t.Helper()
	return []string{testkit.Binary(t), "serve", "--strict", "--cassette", tape}
}

// replay runs s, which begins with tools/list, against `tooltap serve`. It checks
// results against their outputSchema, which the Go client leaves to its caller.
func replay(t *testing.T, client driver, s script, tape string) gjson.Result {
	t.Helper()
	s.Command = serving(t, tape)
	transcript := client(t, testkit.Env(t), s)
	checked := 0
	for i, step := range s.Steps {
		schema := transcript.Get(fmt.Sprintf("steps.0.result.tools.#(name==%q).outputSchema", step.Params["name"]))
		result := transcript.Get(fmt.Sprintf("steps.%d.result", i))
		if !schema.Exists() || result.Get("isError").Bool() {
			continue
		}
		checked++
		if err := gosdk.Validate(t, []byte(schema.Raw), []byte(result.Get("structuredContent").Raw)); err != nil {
			t.Errorf("step %d breaks its outputSchema: %v", i, err)
		}
	}
	if checked == 0 {
		t.Error("no step had an outputSchema to check")
	}
	return transcript
}

// serverTime matches the two ways in which the reference servers tell the time.
var serverTime = regexp.MustCompile(`\w{3} \w{3} \d\d \d{4} [\d:]{8} GMT[+-]\d{4} \([^)]+\)|\d+:\d\d:\d\d[ \x{202f}][AP]M`)

// wantEquivalent checks that two transcripts are the same bytes but for the server's clock.
func wantEquivalent(t *testing.T, live, replayed gjson.Result) {
	t.Helper()
	want, got := serverTime.ReplaceAllString(live.Raw, "TIME"), serverTime.ReplaceAllString(replayed.Raw, "TIME")
	if got == want {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-200, 0)
	t.Errorf("from the cassette, the client saw\n…%.400s\nand from the server\n…%.400s", got[from:], want[from:])
}
