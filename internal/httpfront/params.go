package httpfront

import (
	"strings"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/mcphttp"
)

// maxMirroring is how many tools' params are remembered.
const maxMirroring = 100_000

// toolParams holds the arguments that each tool wants repeated as headers, as
// the lists that have passed say. A stdio server never sees those headers, and
// a gateway before us may have acted on them.
type toolParams map[string][]mcphttp.Param

func (t toolParams) learn(list jsonrpc.Object) {
	for _, tool := range list.Get("tools").ForEach {
		name := tool.Get("name").Str
		delete(t, name)
		if params := mcphttp.ParamsOf(tool); len(params) > 0 && len(t) < maxMirroring {
			t[strings.Clone(name)] = params
		}
	}
}

func (t toolParams) check(r *request) *refusal {
	m := r.only()
	if m.Method != jsonrpc.MethodCallTool {
		return nil
	}
	for _, p := range t[m.Params.Get("name").Str] {
		if !p.Agrees(r.Header, m.Params.Member("arguments")) {
			return mismatch(p.Header)
		}
	}
	return nil
}
