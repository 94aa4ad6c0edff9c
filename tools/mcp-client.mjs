// Drives `hushgate mcp` with the official SDK client: the calls on standard input, in the given protocol revision.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const mode = process.argv[2] === "legacy" ? "legacy" : { pin: process.argv[2] };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command: "hushgate", args: ["mcp"], env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const call of JSON.parse(readFileSync(0, "utf8"))) results.push(await client.callTool(call));
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools, results }));
await client.close();
