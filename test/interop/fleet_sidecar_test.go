//go:build interop

package interop

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/testkit"
)

// runSidecar runs the manifest's arguments and environment, with this test's
// addresses, and does to the process what a kubelet would.
func (f *fleet) runSidecar() {
	t := f.t
	pod := shippedYAML(t, "kubernetes/sidecar.yaml").Get("spec.template.spec")
	container := pod.Get(`containers.#(name=="tooltap")`)

	const drain = 5 // seconds that open calls get
	leave := container.Get("lifecycle.preStop.sleep.seconds").Int()
	flush := container.Get(`env.#(name=="TOOLTAP_CLOSE_TIMEOUT_MS").value`).Int() / 1000
	if grace := pod.Get("terminationGracePeriodSeconds").Int(); flush == 0 || leave+drain+flush >= grace {
		t.Errorf("%d s to leave, %d s to drain and %d s to flush do not fit in %d s", leave, drain, flush, grace)
	}
	if stays := pod.Get(`containers.#(name=="server").lifecycle.preStop.sleep.seconds`).Int(); stays < leave+drain {
		t.Errorf("the server stops after %d s, while calls may be open", stays)
	}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"content":[]}}`, gjson.GetBytes(request, "id").Int())
	}))
	defer server.Close()
	args := stringsOf(container.Get("args"))
	args[len(args)-1] = server.URL + "/mcp"

	const token = "from-the-secret"
	var env []string
	for _, variable := range container.Get("env").Array() {
		value := variable.Get("value").Str
		if variable.Get("valueFrom.secretKeyRef").Exists() {
			value = token
		}
		env = append(env, variable.Get("name").Str+"="+value)
	}
	p := testkit.Tooltap(t, testkit.Env(t, append(env, "TOOLTAP_ADDRESS=127.0.0.1", "TOOLTAP_PORT=0",
		"TOOLTAP_STATE_DIR="+t.TempDir(), "OTEL_EXPORTER_OTLP_ENDPOINT="+f.http, testkit.PatientClose)...), args...)
	var front string
	testkit.Eventually(t, "the sidecar to listen", func() (listens bool) {
		_, rest, _ := strings.Cut(p.Stderr(), "listening on ")
		front, _, listens = strings.Cut(rest, "/mcp")
		return listens
	})

	want := func(status int, method, path, authorization, body string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, front+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/json"}}
		response, err := (&http.Client{Timeout: testkit.Patience}).Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if answer, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status {
			t.Errorf("%s %s: %s, %v: %s, want %d", method, path, response.Status, err, answer, status)
		}
	}
	for _, probe := range []string{"readinessProbe", "livenessProbe"} {
		want(http.StatusOK, http.MethodGet, container.Get(probe+".httpGet.path").Str, "", "")
	}
	want(http.StatusUnauthorized, http.MethodPost, "/mcp", "", testkit.CallLine("-1", "echo", "{}"))
	want(http.StatusOK, http.MethodPost, "/mcp", "Bearer "+token, testkit.CallLine(f.note("mcp-server", "echo"), "echo", "{}"))
	f.sessions++
	p.Signal(syscall.SIGTERM)
	if status := p.Wait(); status != 0 {
		t.Errorf("the sidecar's exit status = %d, want 0", status)
	}
}
