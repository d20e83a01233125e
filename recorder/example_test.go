package recorder_test

import (
	"context"
	"fmt"

	"github.com/tooltap/tooltap/recorder"
	"github.com/tooltap/tooltap/sink"
)

// printer is a sink of one's own. It runs on its own goroutine, so it may be slow.
type printer struct{}

func (printer) Send(_ context.Context, batch []sink.Event) error {
	for _, e := range batch {
		switch payload := e.Payload.(type) {
		case *sink.ToolStarted:
			fmt.Println("started:", payload.Tool, payload.ArgKeys)
		case *sink.ToolCompleted:
			fmt.Println("completed:", payload.Tool, "ok:", payload.OK)
		case *sink.Report:
			fmt.Println("never called:", payload.Coverage.NeverCalled)
		}
	}
	return nil
}

func (printer) Close(context.Context) error { return nil }

func Example() {
	rec := recorder.New(recorder.Config{Sinks: map[string]sink.Sink{"printer": printer{}}})
	defer rec.Close(context.Background())

	// A relay calls Observe with each chunk, just before it forwards it.
	session := rec.Open(sink.Stdio)
	session.Observe(sink.ToServer, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`+"\n"))
	session.Observe(sink.ToClient, []byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"search"},{"name":"erase"}]}}`+"\n"))
	session.Observe(sink.ToServer, []byte(`{"jsonrpc":"2.0","id":2,"method":"tools/call",`))
	session.Observe(sink.ToServer, []byte(`"params":{"name":"search","arguments":{"query":"private"}}}`+"\n"))
	session.Observe(sink.ToClient, []byte(`{"jsonrpc":"2.0","id":2,"result":{"content":[]}}`+"\n"))
	session.Close()

	// Output:
	// started: search [query]
	// completed: search ok: true
	// never called: [erase]
}
