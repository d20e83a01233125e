//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/testkit"
)

// A jaeger is a real Jaeger with its traces in memory, on loopback.
type jaeger struct {
	t                 *testing.T
	grpc, http, query string // URLs
}

const jaegerConfig = `
receivers:
  otlp:
    protocols:
      grpc: {endpoint: %q}
      http: {endpoint: %q}
exporters:
  jaeger_storage_exporter: {trace_storage: memory}
extensions:
  jaeger_storage:
    backends:
      memory: {memory: {max_traces: 100000}}
  jaeger_query:
    storage: {traces: memory}
    http: {endpoint: %q}
    grpc: {endpoint: %q}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}
  telemetry:
    metrics: {level: none}
`

func startJaeger(t *testing.T) *jaeger {
	t.Helper()
	// Another process may take a port between our look and Jaeger's start.
	for range 5 {
		at := freeAddresses(t, 4)
		config := filepath.Join(t.TempDir(), "jaeger.yaml")
		if err := os.WriteFile(config, fmt.Appendf(nil, jaegerConfig, at[0], at[1], at[2], at[3]), 0o600); err != nil {
			t.Fatal(err)
		}
		p := testkit.Start(t, testkit.Env(t), program(t, "jaeger"), "--config", config)
		said := func(text string) bool { return strings.Contains(p.Stderr(), text) }
		const ready = "Everything is ready"
		testkit.Eventually(t, "Jaeger to start", func() bool { return said(ready) || said("address already in use") })
		if said(ready) {
			return &jaeger{t, "http://" + at[0], "http://" + at[1], "http://" + at[2]}
		}
	}
	t.Fatal("Jaeger found its ports taken each time")
	return nil
}

// freeAddresses returns n different loopback addresses that were free just now.
func freeAddresses(t *testing.T, n int) []string {
	t.Helper()
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// env returns the settings that export to Jaeger by protocol: grpc or http/protobuf.
func (j *jaeger) env(protocol string) []string {
	endpoint := j.http
	if protocol == "grpc" {
		endpoint = j.grpc
	}
	return []string{"OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint}
}

// get returns the "data" of an answer of the query API.
func (j *jaeger) get(path string) gjson.Result {
	j.t.Helper()
	client := http.Client{Timeout: testkit.Patience}
	response, err := client.Get(j.query + path)
	if err != nil {
		j.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		j.t.Fatalf("GET %s: %s, %v: %s", path, response.Status, err, body)
	}
	return gjson.GetBytes(body, "data")
}

// traces returns all that Jaeger holds of a service.
func (j *jaeger) traces(service string) gjson.Result {
	j.t.Helper()
	return j.get("/api/traces?limit=100000&service=" + url.QueryEscape(service))
}

// A span is one in Jaeger's JSON.
type span struct{ gjson.Result }

// spans returns a service's spans whose names start with prefix, oldest first.
func (j *jaeger) spans(service, prefix string) []span {
	j.t.Helper()
	var spans []span
	for _, s := range j.traces(service).Get("#.spans|@flatten").Array() {
		if strings.HasPrefix(s.Get("operationName").Str, prefix) {
			spans = append(spans, span{s})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.Get("startTime").Int(), b.Get("startTime").Int()) })
	return spans
}

func (s span) tag(key string) string {
	return s.Get(fmt.Sprintf(`tags.#(key==%q).value`, key)).String()
}

// events returns the names of the span's events.
func (s span) events() []string {
	var names []string
	for _, name := range s.Get(`logs.#.fields.#(key=="event").value`).Array() {
		names = append(names, name.Str)
	}
	return names
}
