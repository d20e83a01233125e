//go:build interop

package interop

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/testkit"
)

// A stack is the Collector on the shipped config, with Jaeger and Prometheus.
type stack struct {
	t          *testing.T
	jaeger     *jaeger
	prometheus string // URLs
	grpc, http string
	env        []string // the Collector's
	collector  *testkit.Process
	// backendsDown makes Jaeger and Prometheus answer the Collector with 503.
	backendsDown atomic.Bool
}

func shipped(name string) string { return filepath.Join(testkit.Root(), "deploy", name) }

func readShipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(shipped(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func startStack(t *testing.T) *stack {
	t.Helper()
	// Other tests use 127.0.0.1, so on this one nothing takes a port during a restart.
	const host = "127.0.0.2"
	at := freeAddresses(t, 5)
	for i := range at {
		at[i] = strings.Replace(at[i], "127.0.0.1", host, 1)
	}
	s := &stack{t: t, jaeger: startJaeger(t), grpc: "http://" + at[0], http: "http://" + at[1], prometheus: "http://" + at[4]}
	_, telemetryPort, _ := net.SplitHostPort(at[3])
	s.env = testkit.Env(t, "QUEUE_DIR="+t.TempDir(), "OTLP_GRPC_ADDRESS="+at[0], "OTLP_HTTP_ADDRESS="+at[1],
		"QUEUED_METRICS_ADDRESS="+at[2], "TELEMETRY_HOST="+host, "TELEMETRY_PORT="+telemetryPort,
		"JAEGER_URL="+s.unreliable(s.jaeger.http), "PROMETHEUS_URL="+s.unreliable(s.prometheus))
	s.startPrometheus(at[4], at[3])
	s.startCollector()
	return s
}

// startPrometheus runs the shipped config, which cannot read the environment,
// with another target and at a quicker pace.
func (s *stack) startPrometheus(address, target string) {
	s.t.Helper()
	config := readShipped(s.t, "prometheus/prometheus.yaml")
	for from, to := range map[string]string{
		"collector:8888":       target,
		"scrape_interval: 15s": "scrape_interval: 1s",
		"alerts.yaml":          shipped("prometheus/alerts.yaml"),
	} {
		if !strings.Contains(config, from) {
			s.t.Fatalf("prometheus.yaml lacks %q", from)
		}
		config = strings.ReplaceAll(config, from, to)
	}
	path := filepath.Join(s.t.TempDir(), "prometheus.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		s.t.Fatal(err)
	}
	p := testkit.Start(s.t, testkit.Env(s.t), program(s.t, "prometheus"), "--config.file="+path,
		"--storage.tsdb.path="+s.t.TempDir(), "--web.listen-address="+address, "--web.enable-remote-write-receiver")
	testkit.Eventually(s.t, "Prometheus to start", func() bool { return strings.Contains(p.Stderr(), "ready to receive web requests") })
}

func (s *stack) startCollector() {
	s.t.Helper()
	s.collector = testkit.Start(s.t, s.env, program(s.t, "otelcol"), "--config", shipped("collector.yaml"))
	testkit.Eventually(s.t, "the Collector to start", func() bool { return strings.Contains(s.collector.Stderr(), "Everything is ready") })
}

// unreliable returns a way to a backend that loses every fourth acknowledgement,
// so that the Collector sends again what has been stored.
func (s *stack) unreliable(backend string) string {
	target, err := url.Parse(backend)
	if err != nil {
		s.t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.backendsDown.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case requests.Add(1)%4 == 0:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(server.Close)
	return server.URL
}

// A vector is the answer to a query. Each key is a series' label values, in the
// order of their names: "echo fleet".
type vector map[string]float64

// query evaluates an expression at this moment.
func (s *stack) query(expr string) vector {
	s.t.Helper()
	answer := vector{}
	for _, series := range s.ask("query", url.Values{"query": {expr}}) {
		answer[labelValues(series)] = series.Get("value.1").Float()
	}
	return answer
}

// plot evaluates an expression at each step of the last hour, as a graph does.
func (s *stack) plot(expr string, step time.Duration) map[string][]float64 {
	s.t.Helper()
	now := time.Now().Truncate(step)
	answer := map[string][]float64{}
	for _, series := range s.ask("query_range", url.Values{
		"query": {expr}, "step": {step.String()},
		"start": {now.Add(-time.Hour).Format(time.RFC3339)}, "end": {now.Add(step).Format(time.RFC3339)},
	}) {
		for _, value := range series.Get("values.#.1").Array() {
			answer[labelValues(series)] = append(answer[labelValues(series)], value.Float())
		}
	}
	return answer
}

func labelValues(series gjson.Result) string {
	return strings.Join(stringsOf(series.Get("metric.@values")), " ")
}

func (s *stack) ask(api string, form url.Values) []gjson.Result {
	s.t.Helper()
	return gjson.Get(s.post(s.prometheus+"/api/v1/"+api, "application/x-www-form-urlencoded", form.Encode()), "data.result").Array()
}

func (s *stack) post(to, contentType, body string) string {
	s.t.Helper()
	client := http.Client{Timeout: testkit.Patience}
	response, err := client.Post(to, contentType, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("POST %s %s: %s, %v: %s", to, body, response.Status, err, answer)
	}
	return string(answer)
}

// await polls an expression until its answer is good.
func (s *stack) await(expr string, good func(vector) bool) {
	s.t.Helper()
	var got vector
	awaitSlowly(s.t, expr, func() bool { got = s.query(expr); return good(got) }, func() { s.t.Logf("last answer: %v", got) })
}

// awaitSlowly is [testkit.Eventually] for a costly condition. It calls explain if the wait fails.
func awaitSlowly(t *testing.T, what string, done func() bool, explain func()) {
	t.Helper()
	pace := time.NewTicker(200 * time.Millisecond)
	defer pace.Stop()
	ok := false
	defer func() {
		if !ok {
			explain()
		}
	}()
	testkit.Eventually(t, what, func() bool { <-pace.C; ok = done(); return ok })
}
