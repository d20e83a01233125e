//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tooltap/tooltap/internal/testkit"
)

// awkwardCity would end the frame if it were put in unescaped.
const awkwardCity = "Oslo\"}]}}\n\\ é🍐"

func TestDevProxyMocks(t *testing.T) {
	files := filepath.Join(testkit.Root(), "test", "e2e", "testdata", "devproxy")
	withEachClient(t, func(t *testing.T, client driver) {
		for name, flags := range map[string][]string{
			"published": {"-c", filepath.Join(files, "devproxyrc.json")},
			"fixed id":  {"--stdio-mocks-file", filepath.Join(files, "from-files.yaml"), "--latency", "1-20"},
		} {
			for resource, server := range map[string][]string{
				"no mock matches": {"--block-unmocked-requests"},
				"Resource 1":      referenceServer(t, "everything", "stdio"),
			} {
				t.Run(name, func(t *testing.T) {
					transcript := client(t, testkit.Env(t), script{
						Command: slices.Concat([]string{testkit.Binary(t), "stdio"}, flags, server),
						Steps: []step{
							listTools(), call("weather", object{"city": "Lima"}), call("weather", object{"city": awkwardCity}),
							read("demo://resource/dynamic/text/1"),
						},
					})
					wantIn(t, transcript, map[string]string{
						"server.name":                   "Mock Server",
						"steps.0.result.tools.0.name":   "weather",
						"steps.1.result.content.0.text": "Sunny in Lima.",
						"steps.2.result.content.0.text": "Sunny in " + awkwardCity + ".",
						"steps.3":                       resource,
					})
				})
			}
		}
	})
}

func TestMockServerFromAManifest(t *testing.T) {
	manifest := filepath.Join(t.TempDir(), "weather.yaml")
	if err := os.WriteFile(manifest, []byte(`mock_server:
  name: forecast
  tools:
    - name: weather
      response:
        content: [{ type: text, text: "Sunny in ${args.city}." }]
  resources:
    - { uri: "forecast://hours", mime_type: text/plain, text: "9-17" }
  prompts:
    - name: greet
      arguments: [{ name: who, required: true }]
      text: "Say hello to ${args.who}."
`), 0o600); err != nil {
		t.Fatal(err)
	}
	withEachClient(t, func(t *testing.T, client driver) {
		transcript := client(t, testkit.Env(t), script{
			Command: []string{testkit.Binary(t), "mock", "--tools-from", manifest},
			Steps: []step{
				listTools(), call("weather", object{"city": awkwardCity}), read("forecast://hours"),
				prompt("greet", object{"who": "Lima"}), call("absent", object{}),
			},
		})
		wantIn(t, transcript, map[string]string{
			"server.name":                            "forecast",
			"steps.0.result.tools.0.name":            "weather",
			"steps.1.result.content.0.text":          "Sunny in " + awkwardCity + ".",
			"steps.2.result.contents.0.text":         "9-17",
			"steps.3.result.messages.0.content.text": "Say hello to Lima.",
			"steps.4.error.message":                  "absent",
		})
	})
}
