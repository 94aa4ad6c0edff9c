// A program on the Agent SDK that loads the user's settings. It prints each message as the CLI would.
import { readFileSync } from "node:fs";
import { query } from "@anthropic-ai/claude-agent-sdk";

const options = { settingSources: ["user", "project"], ...JSON.parse(process.argv[2]) };
for await (const message of query({ prompt: readFileSync(0, "utf8"), options })) {
  console.log(JSON.stringify(message));
}
