// A stdio MCP server whose tools return a file's text: as a result, as a failed result, or as a protocol error.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const tools = ["show", "fail", "crash"].map((name) => ({ name, inputSchema: { type: "object" } }));

function answer({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "files", version: "1" };
    return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") return { result: { tools } };
  if (method !== "tools/call") return { error: { code: -32601, message: "no such method" } };
  const text = readFileSync(params.arguments.path, "utf8");
  if (params.name === "crash") return { error: { code: -32603, message: text } };
  return { result: { content: [{ type: "text", text }], isError: params.name === "fail" } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (request.id !== undefined) console.log(JSON.stringify({ ...answer(request), jsonrpc: "2.0", id: request.id }));
}
