package aer

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tooltap/tooltap/coverage"
	"github.com/tooltap/tooltap/sink"
)

const (
	// collectorReport is the type that AER's published schema has for a recorder's own news.
	collectorReport sink.Type = "collector.report"
	// timeLayout is the only one that AER takes: UTC, with exactly three decimals.
	timeLayout    = "2006-01-02T15:04:05.000Z"
	envelopeBytes = 256 // at most, around each payload
	maxToolName   = 512
	unrecordable  = "(unrecordable tool name)"
)

// mendText replaces invalid UTF-8 in place of failing on it.
var mendText = jsontext.AllowInvalidUTF8(true)

// detail says how much of an event is sent.
type detail int

const (
	whole     detail = iota
	lean             // no opted-in values, no per-tool lines in a report
	bare             // no lists either
	uncounted        // a report with no totals either, since they include mocked calls
)

// An entry is an event on its way to AER.
type entry struct {
	event   *sink.Event
	id      string
	detail  detail
	payload []byte
}

func (e *entry) isReport() bool { return e.event.Payload.Type() == sink.TypeReport }

// shrink leaves out the next largest part of the payload, if one is left.
func (e *entry) shrink() bool {
	if e.detail >= bare {
		return false
	}
	e.detail++
	e.encode()
	return true
}

func (e *entry) encode() {
	var err error
	switch payload := e.event.Payload.(type) {
	case *sink.ToolStarted:
		e.payload, err = json.Marshal(e.started(payload), mendText)
	case *sink.ToolCompleted:
		e.payload, err = json.Marshal(e.completed(payload), mendText)
	case *sink.Report:
		e.payload, err = json.Marshal(e.report(payload), mendText)
	}
	// Only an opted-in value can fail, such as one that repeats a name. The call matters more.
	if err != nil {
		e.shrink()
	}
}

// The payloads. AER's envelope has no room for more, so additions use keys that ingest stores.
type (
	callFields struct {
		ToolUseID string `json:"tool_use_id"`
		Reason    string `json:"reason,omitzero"`
	}
	startedPayload struct {
		Tool      string         `json:"tool"`
		ArgKeys   *[]string      `json:"arg_keys,omitzero"`
		Arguments jsontext.Value `json:"arguments,omitzero"`
		callFields
	}
	completedPayload struct {
		sink.ToolCompleted
		callFields
	}
	reportPayload struct {
		Collector  string        `json:"collector"`
		Phase      string        `json:"phase"`
		SessionRef string        `json:"session_ref"`
		Reason     string        `json:"reason,omitzero"`
		Recorder   sink.Software `json:"recorder"`
		Server     sink.Software `json:"server"`
		ToolsSeen  *[]string     `json:"tools_seen,omitzero"`
		Calls      *int          `json:"calls,omitzero"`
		Errors     *int          `json:"errors,omitzero"`
		Coverage   coveragePart  `json:"coverage"`
	}
	// coveragePart is a [coverage.Report] in which a list can be absent, which is not the same as empty.
	coveragePart struct {
		Catalog     coverage.Catalog `json:"catalog"`
		Advertised  *[]string        `json:"advertised,omitzero"`
		Called      *[]string        `json:"called,omitzero"`
		NeverCalled *[]string        `json:"never_called,omitzero"`
		NotRecorded *[]string        `json:"not_recorded,omitzero"`
		Tools       *[]coverage.Tool `json:"tools,omitzero"`
		Missed      coverage.Missed  `json:"missed"`
		Interrupted bool             `json:"interrupted,omitzero"`
	}
)

func (d detail) reason() string {
	switch d {
	case whole:
		return ""
	case uncounted:
		return "mocked_calls_left_out"
	default:
		return "trimmed"
	}
}

// callFields names the call by its number, since peers reuse JSON-RPC ids.
func (e *entry) callFields() callFields {
	return callFields{ToolUseID: e.event.Session + "-" + strconv.Itoa(e.event.Call.Number), Reason: e.detail.reason()}
}

func (e *entry) started(started *sink.ToolStarted) *startedPayload {
	payload := &startedPayload{Tool: toolName(started.Tool), callFields: e.callFields()}
	if e.detail < bare {
		payload.ArgKeys = &started.ArgKeys
	}
	if e.detail < lean {
		payload.Arguments = jsontext.Value(started.Arguments)
	}
	return payload
}

func (e *entry) completed(completed *sink.ToolCompleted) *completedPayload {
	payload := &completedPayload{*completed, e.callFields()}
	payload.Tool = toolName(completed.Tool)
	if e.detail >= lean {
		payload.Result = nil
	}
	return payload
}

func (e *entry) report(report *sink.Report) *reportPayload {
	all := &report.Coverage
	payload := &reportPayload{
		Collector: "tooltap", Phase: string(sink.TypeReport), SessionRef: e.event.Session, Reason: e.detail.reason(),
		Recorder: report.Recorder, Server: report.Server,
		Coverage: coveragePart{Catalog: all.Catalog, Missed: all.Missed, Interrupted: all.Interrupted},
	}
	part := &payload.Coverage
	if e.detail < uncounted {
		payload.Calls, payload.Errors = &report.Calls, &report.Errors
	}
	if e.detail < bare {
		payload.ToolsSeen = &report.ToolsSeen
		part.Advertised, part.Called = &all.Advertised, &all.Called
		part.NeverCalled, part.NotRecorded = &all.NeverCalled, &all.NotRecorded
	}
	if e.detail < lean {
		part.Tools = &all.Tools
	}
	return payload
}

// toolName replaces a name for which AER would refuse the event.
func toolName(name string) string {
	if name == "" || utf16Len(name) > maxToolName || strings.ContainsFunc(name, unicode.IsControl) {
		return unrecordable
	}
	return name
}

// encodeRequest wraps each payload in AER's envelope, none of whose values needs escaping.
func encodeRequest(entries []entry, sessionID string, reportType sink.Type) []byte {
	size := 0
	for _, e := range entries {
		size += envelopeBytes + len(e.payload)
	}
	body := append(make([]byte, 0, size), '[')
	for _, e := range entries {
		eventType := e.event.Payload.Type()
		if e.isReport() {
			eventType = cmp.Or(reportType, eventType)
		}
		body = append(append(body, `{"event_id":"`...), e.id...)
		body = append(append(body, `","agent_session_id":"`...), sessionID...)
		body = append(append(body, `","event_type":"`...), eventType...)
		body = append(body, `","source_type":"wrapper","severity_hint":"info","timestamp_observed":"`...)
		body = e.event.Time.UTC().AppendFormat(body, timeLayout)
		body = append(append(body, `","payload":`...), e.payload...)
		body = append(body, "},"...)
	}
	body[len(body)-1] = ']'
	return body
}
