// Package gosdk drives the Go SDK's conformance server with the Go SDK's client.
package gosdk

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tooltap/tooltap/internal/testkit"
)

// The ends of the range of protocol revisions that the SDK speaks.
const (
	Oldest = "2024-11-05"
	Newest = "2026-07-28"
)

// ServerName is the name that the conformance server reports.
const ServerName = "mcp-conformance-test-server"

// Server returns the path of the conformance server, which speaks stdio by default.
func Server(tb testing.TB) string {
	tb.Helper()
	return testkit.Build(tb, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
}

// Over returns a transport to a running process. Closing the session closes its stdin.
// It takes the process's stdout for good, since the SDK reads on after a session's end.
func Over(p *testkit.Process) mcp.Transport {
	stdout := p.Stdout
	p.Stdout = bufio.NewReader(strings.NewReader(""))
	return &mcp.IOTransport{Reader: io.NopCloser(stdout), Writer: p.Stdin}
}

// Exercise holds one session at revision and checks each answer. It sends
// [testkit.Planted] as an argument, in a resource URI and in a prompt, and gets
// it back in results. It returns the tool calls that it made, in the form of
// [testkit.Outcomes].
//
//nolint:staticcheck // sampling is deprecated, and servers still use it
func Exercise(tb testing.TB, transport mcp.Transport, revision string) []string {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), testkit.Patience)
	defer cancel()
	progress := make(chan struct{}, 16)
	client := mcp.NewClient(&mcp.Implementation{Name: "gosdk", Version: "1.0.0"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progress <- struct{}{} },
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "none", Content: &mcp.TextContent{Text: testkit.Planted}}, nil
		},
	})
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		tb.Fatal(err)
	}
	defer session.Close()
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		tb.Fatalf("the session speaks %s, want %s", got, revision)
	}
	if listed, err := session.ListTools(ctx, nil); err != nil || len(listed.Tools) == 0 {
		tb.Fatalf("tools/list = %v, %v", listed, err)
	}

	var calls []string
	call := func(params *mcp.CallToolParams, outcome, text string) {
		tb.Helper()
		calls = append(calls, params.Name+" "+outcome)
		result, err := session.CallTool(ctx, params)
		if err != nil {
			tb.Fatalf("%s: %v", params.Name, err)
		}
		if got := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(got, text) || result.IsError != (outcome == "failed") {
			tb.Errorf("%s = %q with isError %t, want %q and %s", params.Name, got, result.IsError, text, outcome)
		}
	}
	call(&mcp.CallToolParams{Name: "test_simple_text"}, "ok", "simple text")
	call(&mcp.CallToolParams{Name: "test_x_mcp_header", Arguments: map[string]string{"region": testkit.Planted}}, "ok", testkit.Planted)
	call(&mcp.CallToolParams{Name: "test_error_handling"}, "failed", "error")
	call(&mcp.CallToolParams{Name: "test_tool_with_progress", Meta: mcp.Meta{"progressToken": testkit.Planted}}, "ok", testkit.Planted)
	testkit.Eventually(tb, "3 progress notifications", func() bool { return len(progress) == 3 })
	if revision != Newest { // which has no requests from the server
		call(&mcp.CallToolParams{Name: "test_sampling", Arguments: map[string]string{"prompt": testkit.Planted}}, "ok", testkit.Planted)
	}
	if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "no_such_tool"}); err == nil {
		tb.Error("a call of an unknown tool succeeded")
	}
	calls = append(calls, "no_such_tool error -32602")

	resource, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "test://template/" + testkit.Planted + "/data"})
	if err != nil || !strings.Contains(resource.Contents[0].Text, testkit.Planted) {
		tb.Errorf("resources/read = %v, %v", resource, err)
	}
	// The error's message and data quote the URI.
	if _, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "test://" + testkit.Planted}); err == nil {
		tb.Error("a read of an unknown resource succeeded")
	}
	prompt, err := session.GetPrompt(ctx, &mcp.GetPromptParams{
		Name: "test_prompt_with_arguments", Arguments: map[string]string{"arg1": testkit.Planted, "arg2": "b"},
	})
	if err != nil || !strings.Contains(prompt.Messages[0].Content.(*mcp.TextContent).Text, testkit.Planted) {
		tb.Errorf("prompts/get = %v, %v", prompt, err)
	}
	return calls
}
