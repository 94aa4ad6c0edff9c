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
 * @typedef {{ texts?: string[], withheld?: string, args?: Fields, deny?: string, notice?: string, note?: string, systemMessage?: string }} Reply
 * @typedef {{ tool: string, sessionID: string, args?: Fields }} Call
 * @typedef {{ type: string, tool?: string, sessionID?: string, state?: Fields, text?: string }} Part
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

/** @type {(output: string) => Reply | undefined} */
function parsed(output) {
  try {
    return JSON.parse(output);
  } catch {
    return undefined;
  }
}

/** Whether `parts` has its texts where they are looked for. @type {(parts: Part[]) => boolean} */
function areWellFormed(parts) {
  /** @type {(part: Part) => boolean} */
  const isWellFormed = (part) =>
    typeof part?.type === "string" &&
    (part.type !== "text" || typeof part.text === "string") &&
    (part.type !== "tool" || (typeof part.state === "object" && part.state !== null));
  return Array.isArray(parts) && parts.every(isWellFormed);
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
        resolve((error ? undefined : parsed(output || "{}")) ?? { withheld: UNREACHABLE, deny: UNREACHABLE });
      });
      child.stdin?.on("error", () => {}).end(JSON.stringify({ cwd: directory, ...request }));
    });

  /** @type {(found: Slot[], call?: Partial<Call>) => Promise<string | undefined>} */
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
    return reply.note;
  };

  /** Masks what is remembered, and returns the rest. @type {(found: Slot[]) => Slot[]} */
  const unseen = (found) =>
    found.filter(({ holder, key, text }) => {
      holder[key] = masked.get(text) ?? text;
      return text !== "" && !masked.has(text);
    });

  /** Does what `on_error` says, unless OpenCode's arguments are as expected. @type {(holds: boolean) => Promise<boolean>} */
  const expect = async (holds) => {
    const { withheld } = holds ? {} : await ask("mask", { texts: null });
    if (withheld) throw new Error(withheld);
    return holds;
  };

  const { notice } = await ask("start", {});

  return {
    /** @type {(call: Call, output: { args: Fields }) => Promise<void>} */
    "tool.execute.before": async ({ tool }, { args }) => {
      const reply = await ask("before", { tool, args });
      if (reply.deny) throw new Error(reply.deny);
      if (reply.args) Object.assign(args, reply.args);
    },

    /** @type {(call: Call, result?: Fields) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      if (!(await expect(typeof (result ?? {}) === "object"))) return;
      const note = await mask(slots(result ?? {}), call);
      if (note && typeof result?.output === "string") result.output += `\n\n${note}`;
    },

    /** @type {(input: Partial<Call>, message: { parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!(await expect(areWellFormed(parts)))) return;
      const texts = parts.flatMap((part) => slots(part, ["text"]));
      await mask(texts, { sessionID });
    },

    // No other hook sees a tool's error, or the output of a command that was interrupted.
    /** @type {(input: unknown, output: { messages: { info: { role: string }, parts: Part[] }[] }) => Promise<void>} */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      if (!(await expect(Array.isArray(messages) && messages.every(({ parts }) => areWellFormed(parts))))) return;
      const typed = messages.filter(({ info }) => info?.role !== "assistant").flatMap(({ parts }) => parts);
      const sessionID = typed[0]?.sessionID;
      await mask(unseen(typed.flatMap((part) => slots(part, ["text"]))), { sessionID });
      for (const { tool, state } of messages.flatMap(({ parts }) => parts)) {
        if (!state) continue;
        const args = /** @type {Fields} */ (state.input);
        await mask(unseen(slots(state)), { tool, args, sessionID });
      }
    },

    /** @type {(input: unknown, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async (_, output) => {
      if (!(await expect(Array.isArray(output.system)))) return;
      await mask(unseen(slots(output, ["system"])));
      if (notice) output.system[0] += `\n\n${notice}`;
    },
  };
}
