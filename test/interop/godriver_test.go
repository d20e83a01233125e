//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/testkit"
	"github.com/tooltap/tooltap/internal/testkit/gosdk"
)

// driveGo is [drive] with the Go SDK's client, for a script with a command.
//
//nolint:staticcheck // sampling is deprecated, and servers still use it
func driveGo(t *testing.T, env []string, s script) gjson.Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var mu sync.Mutex // the handlers have goroutines of their own
	var progress []*mcp.ProgressNotificationParams
	var sampling []*mcp.CreateMessageParams
	options := &mcp.ClientOptions{
		// With roots, server-everything asks for them on a timer, during whichever call is open.
		Capabilities: &mcp.ClientCapabilities{},
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			mu.Lock()
			defer mu.Unlock()
			progress = append(progress, r.Params)
		},
	}
	if s.Sample != "" {
		options.CreateMessageHandler = func(_ context.Context, r *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			mu.Lock()
			defer mu.Unlock()
			sampling = append(sampling, r.Params)
			return &mcp.CreateMessageResult{Role: "assistant", Model: "none", Content: &mcp.TextContent{Text: s.Sample}}, nil
		}
	}
	p := testkit.Start(t, env, s.Command...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "tooltap-interop", Version: "1.0.0"}, options).Connect(ctx, gosdk.Over(p), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, p.Stderr())
	}

	var steps []object
	for _, step := range s.Steps {
		result, err := sendGo(ctx, session, step.Method, marshal(t, step.Params))
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
			steps = append(steps, object{"error": object{"code": refusal.Code, "message": refusal.Message}})
		} else if err != nil {
			t.Fatalf("%s: %v\n%s", step.Method, err, p.Stderr())
		} else {
			steps = append(steps, object{"result": result})
		}
	}
	testkit.Eventually(t, "the progress notifications", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(progress) >= s.Progress
	})
	if err := session.Close(); err != nil {
		t.Error(err)
	}
	if status := p.Wait(); status != 0 {
		t.Errorf("exit status %d, want 0\n%s", status, p.Stderr())
	}
	return gjson.ParseBytes(marshal(t, object{"server": session.InitializeResult().ServerInfo, "steps": steps, "progress": progress, "sampling": sampling}))
}

func sendGo(ctx context.Context, session *mcp.ClientSession, method string, params []byte) (mcp.Result, error) {
	switch method {
	case "tools/list":
		return typed(ctx, session.ListTools, params)
	case "tools/call":
		return typed(ctx, session.CallTool, params)
	case "resources/read":
		return typed(ctx, session.ReadResource, params)
	case "prompts/get":
		return typed(ctx, session.GetPrompt, params)
	}
	return nil, fmt.Errorf("the Go driver has no %s", method)
}

func typed[P any, R mcp.Result](ctx context.Context, send func(context.Context, *P) (R, error), params []byte) (mcp.Result, error) {
	var p P
	if err := json.Unmarshal(params, &p); err != nil {
		return nil, err
	}
	return send(ctx, &p)
}

func marshal(t *testing.T, value object) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
