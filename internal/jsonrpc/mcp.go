package jsonrpc

// The MCP methods that tooltap treats specially.
const (
	MethodInitialize   = "initialize"
	MethodInitialized  = "notifications/initialized"
	MethodDiscover     = "server/discover"
	MethodPing         = "ping"
	MethodCancelled    = "notifications/cancelled"
	MethodProgress     = "notifications/progress"
	MethodListen       = "subscriptions/listen"
	MethodAcknowledged = "notifications/subscriptions/acknowledged"
	MethodListTools    = "tools/list"
	MethodCallTool     = "tools/call"
	MethodGetPrompt    = "prompts/get"
	MethodReadResource = "resources/read"
)

// Keys of _meta. From revision 2026-07-28 on, the prefixed ones take the place
// of the initialize handshake.
const (
	MetaProtocolVersion = "io.modelcontextprotocol/protocolVersion"
	MetaServerInfo      = "io.modelcontextprotocol/serverInfo"
	MetaSubscriptionID  = "io.modelcontextprotocol/subscriptionId"
	MetaProgressToken   = "progressToken"
)

// LatestLegacyRevision is the newest revision that opens with initialize.
const LatestLegacyRevision = "2025-11-25"

// The methods of tasks, in revision 2025-11-25 and in the later extension.
const (
	MethodGetTask     = "tasks/get"
	MethodTaskResult  = "tasks/result"
	MethodCancelTask  = "tasks/cancel"
	MethodListTasks   = "tasks/list"
	MethodTaskStatus  = "notifications/tasks/status"
	MethodTaskChanged = "notifications/tasks"
)

// The statuses that a task ends with.
const (
	TaskCompleted = "completed"
	TaskFailed    = "failed"
	TaskCancelled = "cancelled"
)

// TaskEnded reports whether a task's status is its last.
func TaskEnded(status string) bool {
	return status == TaskCompleted || status == TaskFailed || status == TaskCancelled
}
