//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/testkit"
)

func TestNewUserWrapsReportsAndUnwraps(t *testing.T) {
	t.Parallel()
	env := testkit.Without(testkit.Env(t, testkit.PatientClose), "TOOLTAP_STATE_DIR")
	home := testkit.Getenv(env, "HOME")
	everything, files := referenceServer(t, "everything"), referenceServer(t, "filesystem")
	config, original := filepath.Join(home, ".claude.json"), fmt.Appendf(nil, `{
  "numStartups": 3,
  "mcpServers": {
    "everything": { "command": %q, "args": [%q, "stdio"] },
    "files": {
      "type": "stdio",
      "command": %q,
      "args": [
        %q,
        %q
      ]
    },
    "hosted": { "type": "http", "url": %q }
  }
}
`, everything[0], everything[1], files[0], files[1], home, testkit.DeadURL)
	if err := os.WriteFile(config, original, 0o600); err != nil {
		t.Fatal(err)
	}

	wrap := testkit.Tooltap(t, env, "wrap")
	wrap.Send("y")
	wrap.Finish()

	unused := map[string][]string{}
	for name, use := range map[string]step{
		"everything": call("echo", object{"message": "hello"}),
		"files":      call("read_text_file", object{"path": config}),
	} {
		entry := gjson.GetBytes(testkit.ReadAll(t, config), "mcpServers."+name)
		command := append([]string{entry.Get("command").Str}, stringsOf(entry.Get("args"))...)
		transcript := drive(t, env, script{Command: command, Steps: []step{listTools(), use}})
		if result := transcript.Get("steps.1.result"); !result.Exists() || result.Get("isError").Bool() {
			t.Fatalf("the call to %s gave %s", name, transcript.Get("steps.1").Raw)
		}
		unused[name] = slices.DeleteFunc(stringsOf(transcript.Get("steps.0.result.tools.#.name")), func(tool string) bool { return tool == use.Params["name"] })
		slices.Sort(unused[name])
	}

	table, report := testkit.Tooltap(t, env, "report").Finish(), testkit.Tooltap(t, env, "report", "--json").Finish()
	for name, want := range unused {
		got := stringsOf(gjson.Get(report, `servers.#(name=="`+name+`").tools.#(calls==0)#.name`))
		if slices.Sort(got); len(want) < 5 || !slices.Equal(got, want) {
			t.Errorf("unused tools of %s = %q, want %q", name, got, want)
		}
		for _, tool := range want {
			if !strings.Contains(table, tool) {
				t.Errorf("the report does not name %s:\n%s", tool, table)
			}
		}
	}

	testkit.Tooltap(t, env, "unwrap", "--yes").Finish()
	if got := testkit.ReadAll(t, config); !bytes.Equal(got, original) {
		t.Errorf("after unwrap the config is\n%s\nwant\n%s", got, original)
	}
}

func stringsOf(list gjson.Result) (texts []string) {
	for _, item := range list.Array() {
		texts = append(texts, item.Str)
	}
	return texts
}
