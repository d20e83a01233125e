// Holds one MCP session with the TypeScript SDK's client. It reads a script as
// JSON on stdin, and prints what came of it as JSON on stdout; driver_test.go
// describes both. A stdio server's stderr is passed on.
import { json } from "node:stream/consumers";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ProgressNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const script = await json(process.stdin);
const client = new Client(
  { name: "tooltap-interop", version: "1.0.0" },
  { capabilities: script.sample ? { sampling: {} } : {} },
);
const transcript = { steps: [], progress: [], sampling: [], problems: [] };

// Such as a line on the server's stdout that is no JSON-RPC.
client.onerror = (error) => transcript.problems.push(String(error));

// The SDK's own handler loses a notification that is read together with its response.
client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => {
  transcript.progress.push(params);
});

if (script.sample) {
  client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => {
    transcript.sampling.push(params);
    return { role: "assistant", model: "none", content: { type: "text", text: script.sample } };
  });
}

// These go through the SDK's typed methods, which check results against the
// protocol's schemas and a tool's outputSchema.
const methods = {
  "tools/list": (params) => client.listTools(params),
  "tools/call": (params) => client.callTool(params),
  "resources/list": (params) => client.listResources(params),
  "resources/read": (params) => client.readResource(params),
  "prompts/list": (params) => client.listPrompts(params),
  "prompts/get": (params) => client.getPrompt(params),
  ping: () => client.ping(),
};

const transport = script.url
  ? new StreamableHTTPClientTransport(new URL(script.url), { requestInit: { headers: script.headers } })
  : new StdioClientTransport({ command: script.command[0], args: script.command.slice(1), env: process.env });
await client.connect(transport);
transcript.server = client.getServerVersion();

for (const { method, params } of script.steps) {
  const send = methods[method];
  if (!send) throw new Error(`unknown method ${method}; the driver has ${Object.keys(methods).join(", ")}`);
  transcript.steps.push(
    await send(params).then(
      (result) => ({ result }),
      ({ code, message }) => ({ error: { code, message } }),
    ),
  );
}

client.onerror = undefined; // closing aborts an open HTTP stream, which is no problem
await transport.terminateSession?.();
await client.close();
console.log(JSON.stringify(transcript));
