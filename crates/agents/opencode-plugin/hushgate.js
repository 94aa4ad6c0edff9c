// Hands OpenCode's tool calls, and every text on its way to the model, to the hushgate binary.
// `hushgate init` writes this file.

import { execFile } from "node:child_process";

const PROGRAM = "hushgate";
const UNREACHABLE = `[hushgate withheld this, because ${PROGRAM} did not answer. The user can run \`hushgate doctor\`.]`;
const MOST_REMEMBERED = 20_000;
/** They name or carry no text for the model. */
const SKIPPED = new Set(["type", "status", "mime", "mimeType", "attachments", "data", "blob"]);

/**
 * @typedef {Record<string, unknown>} Fields
 * @typedef {{ texts?: string[], withheld?: string, args?: Fields, deny?: string, notice?: string, systemMessage?: string }} Reply
 * @typedef {{ tool: string, sessionID: string, args?: Fields }} Call
 * @typedef {{ type: string, tool?: string, state?: Fields, text?: string }} Part
 * @typedef {{ holder: Fields, key: string, text: string }} Slot
 * @typedef {{ tui: { showToast(toast: { body: Fields }): Promise<unknown> } }} Client
 */

/**
 * Every string under the `keys` of `holder`.
 * @param {Fields} holder
 * @returns {Slot[]}
 */
function slots(holder, keys = Object.keys(holder)) {
  return keys.flatMap((key) => {
    const value = holder[key];
    if (SKIPPED.has(key)) return [];
    if (typeof value === "string") return [{ holder, key, text: value }];
    return value && typeof value === "object" ? slots(/** @type {Fields} */ (value)) : [];
  });
}

/** @param {{ directory: string, client: Client }} session */
export async function Hushgate({ directory, client }) {
  /** The whole conversation passes before each request, so what was masked once is remembered. @type {Map<string, string>} */
  const masked = new Map();

  /** @type {(event: string, request: Fields) => Promise<Reply>} */
  const ask = (event, request) =>
    new Promise((resolve) => {
      const options = { timeout: 60_000, maxBuffer: 2 ** 30 };
      const child = execFile(PROGRAM, ["hook", "opencode", event], options, (error, output) => {
        resolve(error ? { withheld: UNREACHABLE, deny: UNREACHABLE } : JSON.parse(output || "{}"));
      });
      child.stdin?.on("error", () => {}).end(JSON.stringify({ cwd: directory, ...request }));
    });

  /** @type {(found: Slot[], call?: Partial<Call>) => Promise<void>} */
  const mask = async (found, call = {}) => {
    if (found.length === 0) return;
    const texts = found.map((slot) => slot.text);
    const reply = await ask("mask", { tool: call.tool, args: call.args, session: call.sessionID, texts });
    if (masked.size > MOST_REMEMBERED) masked.clear();
    for (const [index, { holder, key, text }] of found.entries()) {
      const shown = reply.withheld ?? reply.texts?.[index] ?? text;
      holder[key] = shown;
      if (!reply.withheld) masked.set(text, shown).set(shown, shown);
    }
    const message = reply.systemMessage ?? reply.withheld;
    if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
  };

  /** Masks what is remembered, and returns the rest. @type {(found: Slot[]) => Slot[]} */
  const unseen = (found) =>
    found.filter(({ holder, key, text }) => {
      holder[key] = masked.get(text) ?? text;
      return text !== "" && !masked.has(text);
    });

  const { notice } = await ask("start", {});

  return {
    /** @type {(call: Call, output: { args: Fields }) => Promise<void>} */
    "tool.execute.before": async ({ tool }, { args }) => {
      const reply = await ask("before", { tool, args });
      if (reply.deny) throw new Error(reply.deny);
      Object.assign(args, reply.args);
    },

    /** @type {(call: Call, result?: Fields) => Promise<void>} */
    "tool.execute.after": (call, result) => mask(slots(result ?? {}), call),

    /** @type {(input: Partial<Call>, message: { parts: Part[] }) => Promise<void>} */
    "chat.message": ({ sessionID }, { parts }) =>
      mask(
        parts.flatMap((part) => slots(part, ["text"])),
        { sessionID },
      ),

    // No other hook sees a tool's error, or the output of a command that was interrupted.
    /** @type {(input: unknown, output: { messages: { info: { role: string }, parts: Part[] }[] }) => Promise<void>} */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const typed = messages.filter(({ info }) => info.role === "user").flatMap(({ parts }) => parts);
      await mask(unseen(typed.flatMap((part) => slots(part, ["text"]))));
      for (const { tool, state } of messages.flatMap(({ parts }) => parts)) {
        if (!state) continue;
        const args = /** @type {Fields} */ (state.input);
        await mask(unseen(slots(state, ["input", "output", "error", "metadata"])), { tool, args });
      }
    },

    /** @type {(input: unknown, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async (_, output) => {
      await mask(unseen(slots(output, ["system"])));
      if (notice) output.system[0] += `\n\n${notice}`;
    },
  };
}
