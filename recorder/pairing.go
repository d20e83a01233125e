package recorder

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/redact"
	"github.com/tooltap/tooltap/sink"
)

// maxValue caps opted-in arguments and results.
const maxValue = 16 << 10

func (o *observer) request(direction sink.Direction, m jsonrpc.Message, origin Origin) {
	if o.pending.inOrder.Len() >= maxPending {
		o.giveUp(o.pending.oldest(), sink.Abandoned)
	}
	// A discover probe only offers its revision.
	if m.Method != jsonrpc.MethodDiscover {
		o.protocol = clip(cmp.Or(m.Params.Meta(jsonrpc.MetaProtocolVersion).Str, o.protocol, origin.Protocol))
	}
	o.calls++
	r := &request{
		key:      key{origin.Scope, direction, short(m.ID)},
		progress: key{origin.Scope, direction, short(jsonrpc.IDOf(m.Params.Meta(jsonrpc.MetaProgressToken)))},
		number:   o.calls,
		call: &sink.Call{
			Number: o.calls, Method: clip(m.Method), RequestID: clip(m.ID.Text()), Start: o.now,
			FromServer: direction == sink.ToClient, Mocked: o.mocked || origin.Mocked,
		},
	}
	setTraceContext(r.call, m.Params, origin)
	o.pending.add(r)

	switch {
	case direction == sink.ToClient:
	case m.Method == jsonrpc.MethodCallTool:
		o.startTool(r, m)
	case m.Method == jsonrpc.MethodGetPrompt:
		r.prompt = clip(m.Params.Get("name").Str)
	case m.Method == jsonrpc.MethodListTools:
		r.cursor = cursorIn(m.Params.Get("cursor"))
	}
	o.show(direction, sink.Request, r, m.Method, m.Raw)
}

func (o *observer) startTool(r *request, m jsonrpc.Message) {
	name := m.Params.Get("name").Str
	if name == "" {
		return // no tool was named, so it is a request like any other
	}
	arguments := m.Params.Member("arguments")
	r.started = &sink.ToolStarted{Tool: clip(name), ArgKeys: o.keysOf(gjson.ParseBytes(arguments))}
	if o.recorder.config.RecordArgs {
		r.started.Arguments = o.scrubbed(arguments)
	}
	o.emit(r.call, r.started)
}

func (o *observer) response(direction sink.Direction, m jsonrpc.Message, origin Origin) {
	r := o.pending.find(key{origin.Scope, opposite(direction), short(m.ID)})
	if r == nil {
		o.show(direction, sink.Response, nil, "", m.Raw)
		return
	}
	o.pending.remove(r)
	if direction == sink.ToClient && !m.Failed() {
		o.learnServer(r, m.Result)
	}
	if r.started != nil {
		o.completeTool(r, m.Result, m.Error)
	} else {
		o.emit(r.call, &sink.RequestCompleted{Prompt: r.prompt, IsError: m.Failed(), ErrorCode: errorCode(m.Error)})
	}
	o.show(direction, sink.Response, r, r.call.Method, m.Raw)
}

func (o *observer) completeTool(r *request, result, failure jsonrpc.Object) {
	completed := &sink.ToolCompleted{Tool: r.tool(), DurationMS: o.now.Sub(r.call.Start).Milliseconds(), Started: r.started}
	if failure.Present() {
		completed.IsError, completed.ErrorCode = true, errorCode(failure)
	} else {
		completed.IsError, completed.ResultSize = string(result.Member("isError")) == "true", len(result.Raw)
		if o.recorder.config.RecordResults {
			completed.Result = o.scrubbed(result.Raw)
		}
	}
	completed.OK = !completed.IsError
	o.emit(r.call, completed)
}

func (o *observer) notification(direction sink.Direction, m jsonrpc.Message, origin Origin) {
	if direction == sink.ToServer && m.Method == jsonrpc.MethodCallTool {
		// With no id it cannot be paired, but a lax server may still run the tool.
		o.miss(direction, &o.missed.Unparsable, 1)
	}
	var about *request
	if m.Method == jsonrpc.MethodProgress {
		token := short(jsonrpc.IDOf(m.Params.Get(jsonrpc.MetaProgressToken)))
		about = o.pending.byProgress[key{origin.Scope, opposite(direction), token}]
	}
	o.show(direction, sink.Notification, about, m.Method, m.Raw)
	if m.Method != jsonrpc.MethodCancelled {
		return
	}
	id := short(jsonrpc.IDOf(m.Params.Get("requestId")))
	if r := o.pending.find(key{origin.Scope, direction, id}); r != nil {
		o.giveUp(r, sink.Cancelled)
	} else if r := o.pending.find(key{origin.Scope, sink.ToServer, id}); r != nil && r.call.Method == jsonrpc.MethodListen {
		o.giveUp(r, sink.Cancelled) // a server ends a listen by the client's id
	}
}

// giveUp ends a request that will get no response. A late one is ignored.
func (o *observer) giveUp(r *request, outcome sink.Outcome) {
	o.pending.remove(r)
	if r.started != nil {
		o.emit(r.call, r.started.Unanswered(outcome, o.now.Sub(r.call.Start)))
	} else {
		o.emit(r.call, &sink.RequestCompleted{Prompt: r.prompt, Outcome: outcome})
	}
	o.show(opposite(r.key.direction), sink.Unanswered, r, r.call.Method, nil)
}

func (o *observer) scrubbed(value []byte) []byte {
	if value == nil {
		return nil
	}
	return bytes.ToValidUTF8(redact.Cap(jsonrpc.Compact(o.recorder.config.Rules.JSON(value)), maxValue), []byte("\uFFFD"))
}

func errorCode(failure jsonrpc.Object) *int64 {
	if code := failure.Get("code"); code.Type == gjson.Number {
		return new(code.Int())
	}
	return nil
}
