// Tells OpenCode's model that it is in hushgate's shield, and what the shield has refused.
// The shield writes this file into its sandbox.

import { execFile } from "node:child_process";

const PROGRAM = "hushgate";

/**
 * @typedef {{ input?: unknown, output?: string, error?: string }} State
 * @typedef {{ type: string, callID?: string, state?: State }} Part
 */

/** @param {{ directory: string }} session */
export async function HushgateShield({ directory }) {
  /** The whole conversation passes before each request, so each call's note is remembered. @type {Map<unknown, string>} */
  const notes = new Map();

  /** @type {(event: string, payload: object) => Promise<string>} */
  const ask = (event, payload) =>
    new Promise((resolve) => {
      const child = execFile(PROGRAM, ["shield-hook", "opencode", event], { timeout: 10_000 }, (_, output) => {
        try {
          resolve(JSON.parse(output).text);
        } catch {
          resolve("");
        }
      });
      child.stdin?.on("error", () => {}).end(JSON.stringify({ cwd: directory, ...payload }));
    });

  const opening = await ask("start", {});

  return {
    /** @type {(input: unknown, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async (_, { system }) => {
      if (opening) system[0] += `\n\n${opening}`;
    },

    // No other hook sees a tool's error.
    /** @type {(input: unknown, output: { messages: { parts: Part[] }[] }) => Promise<void>} */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const calls = messages.flatMap(({ parts }) => parts).filter(({ type }) => type === "tool");
      const last = calls.at(-1);
      if (last?.state && !notes.has(last.callID)) {
        const { input, output, error } = last.state;
        notes.set(last.callID, await ask("result", { tool_input: input, tool_response: output, error }));
      }
      for (const { callID, state } of calls) {
        const note = notes.get(callID);
        const field = typeof state?.error === "string" ? "error" : "output";
        if (note && state && !state[field]?.endsWith(note)) state[field] = `${state[field] ?? ""}\n\n${note}`;
      }
    },
  };
}
