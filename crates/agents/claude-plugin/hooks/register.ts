// Hands every text on its way into the conversation to the hushgate binary.
//
// The client skips a hook that throws or runs out of time, so each has a `catch` that withholds the text instead.
// A text that is missing, or is no string, goes to the binary as it is, which then does what `on_error` says.

import type { EngineInterface, On, SessionAppendInput } from "claude-code";
import { PROGRAM } from "./program.ts";

type Reply = { texts?: string[]; withheld?: string; notice?: string; input?: object; deny?: string };

const UNREACHABLE =
  `[hushgate withheld this, because ${PROGRAM} did not answer in time or could not be run. ` +
  "The user can run `hushgate init` again.]";

/** The client cuts a preview from longer output, perhaps through a secret. */
const UNCUT_LENGTH = 2000;
const MOST_CALLS = 200;
/** The fields of a row that name it, and those of a block that the client does not let a mod change. */
const PINNED = new Set(["type", "name", "role", "door", "origin", "uuid", "agentId", "id", "tool_use_id"]);
const PINNED_BLOCKS = new Set(["image", "document", "thinking", "redacted_thinking", "tool_use", "tool_reference"]);

/** Recent tool calls by id. The files that a call names are sources for masking its result. */
const calls = new Map<string, { input: object; isRestored: boolean }>();

async function ask($: EngineInterface, request: object): Promise<Reply> {
  const stdin = JSON.stringify({ session: await $.session.id(), root: await $.session.root(), ...request });
  const run = await $.process.run([PROGRAM, "hook", "claude", "mod"], { stdin, timeoutMs: 9000 });
  const reply: Reply = JSON.parse(run.stdout);
  const notice = reply.notice ?? reply.withheld;
  // The client puts the mod's name in front of what it logs.
  if (notice) $.ui.log(notice.replace(/^(\[?)hushgate:? /, "$1"));
  return reply;
}

async function maskAll($: EngineInterface, texts: string[], input?: unknown): Promise<string[]> {
  if (texts.every((text) => text === "")) return texts;
  const reply = await ask($, { texts, input });
  return texts.map((text, index) => reply.withheld ?? reply.texts?.[index] ?? text);
}

async function mask($: EngineInterface, text: string, input?: unknown): Promise<string> {
  return (await maskAll($, [text], input))[0] ?? text;
}

/** Masks the `text` of what a hook has made. Null says that it has none. */
async function maskText<T extends { text: string | null }>($: EngineInterface, made: T): Promise<T | { text: string }> {
  if (made.text === null) return made;
  const text = await mask($, made.text);
  if (text === made.text) return made;
  return typeof made.text === "string" ? { ...made, text } : { text };
}

/** Changes every string in `value` that is not pinned, so a text is found whatever its field is called. */
function mapTexts(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((element) => mapTexts(element, change));
  if (typeof value !== "object" || value === null) return value;
  if ("type" in value && PINNED_BLOCKS.has(String(value.type))) return value;
  const isPinned = (key: string) => PINNED.has(key) || key === "cache_control";
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, isPinned(key) ? it : mapTexts(it, change)]));
}

function withTexts(row: SessionAppendInput, change: (text: string) => string): SessionAppendInput {
  return mapTexts(row, change) as SessionAppendInput;
}

/** A notice with no role is never sent, and the model's own words are bound by its thinking signatures. */
function needsMasking(row: SessionAppendInput): boolean {
  const isNotice = row.message?.type === "system" && row.message.role === undefined;
  return !isNotice && row.door !== "response";
}

export function register(on: On): void {
  on("session.append", async ($, row, next) => {
    if (!needsMasking(row)) return next(row);
    const texts: string[] = [];
    mapTexts(row, (text) => texts[texts.push(text) - 1] ?? text);
    const inputs = row.message.content.map((block) => calls.get(String(block.tool_use_id))?.input);
    const masked = await maskAll($, texts, inputs.find(Boolean));
    return next(withTexts(row, () => masked.shift() ?? UNREACHABLE));
  }).catch((_, row, next) => next(needsMasking(row) ? withTexts(row, () => UNREACHABLE) : row));

  // Edit checks its old text before any settings hook runs, so markers are restored here.
  on("tool.call", { tool: /^(Bash|Read|Grep|Edit|Write|NotebookEdit)$/ }, async ($, call, next) => {
    const reply = call.tool === "Read" ? {} : await ask($, { tool: call.tool, input: call });
    const refusal = reply.deny ?? reply.withheld;
    if (refusal) return { deny: refusal };
    calls.set(call.tool_use_id, { input: call, isRestored: reply.input !== undefined });
    for (const id of [...calls.keys()].slice(0, -MOST_CALLS)) calls.delete(id);

    if (call.tool !== "Bash") return next({ ...call, ...reply.input });
    const done = await next(call);
    if (done.deny !== undefined || done.isError || done.result.stdout.length <= UNCUT_LENGTH) return done;
    const stdout = await mask($, done.result.stdout, call);
    return stdout === done.result.stdout ? done : { result: { ...done.result, stdout } };
  }).catch(() => ({ deny: UNREACHABLE }));

  // Auto mode would show the restored values to the model that judges calls.
  on("tool.judge", (_, call, next) =>
    calls.get(call.tool_use_id)?.isRestored ? { decision: "ask" } : next(call),
  ).catch(() => ({ decision: "ask" }));

  on("prompt.submit", async ($, prompt, next) => {
    const reply = await ask($, { texts: [prompt.text] });
    return reply.withheld ? { drop: reply.withheld } : next({ ...prompt, text: reply.texts?.[0] ?? prompt.text });
  }).catch((_, prompt, next) => (next.called ? next(prompt) : { drop: UNREACHABLE }));

  on("command.run", async ($, command, next) => {
    const args = await mask($, command.args);
    return typeof command.args === "string" || args === command.args ? next({ ...command, args }) : { text: args };
  }).catch((_, command, next) => (next.called ? next(command) : { text: UNREACHABLE }));

  on("prompt.attachment", async ($, attachment, next) => {
    const made = await next(attachment);
    return maskText($, made);
  }).catch(() => ({ text: UNREACHABLE }));

  on("prompt.section", async ($, section, next) => {
    const made = await next(section);
    return maskText($, made);
  }).catch(() => ({ text: UNREACHABLE }));

  on("skill.prompt", async ($, skill, next) => ({ text: await mask($, (await next(skill)).text) })).catch(() => ({
    text: UNREACHABLE,
  }));

  on("prompt.context", async ($, context, next) => {
    const made = await next(context);
    const paths = made.instructionFiles?.map((file) => file.path);
    const texts = await maskAll(
      $,
      made.blocks.map((block) => block.text),
      paths,
    );
    const blocks = made.blocks.map((block, index) => {
      const text = texts[index] ?? block.text;
      return typeof block.text === "string" || text === block.text ? { ...block, text } : { name: block.name, text };
    });
    return { ...made, blocks };
  }).catch(() => ({ blocks: [{ name: "hushgate", text: UNREACHABLE }] }));

  // Tells hushgate's settings hook that attachments will be masked, so that it need not stop the prompt.
  on("classic.UserPromptSubmit", (_, payload, next) => next(Object.assign({ hushgate_mod: true }, payload)));

  // A managed settings hook runs ahead of every mod, so it has to be told earlier.
  on("classic.SessionStart", async ($, payload, next) => {
    await $.env.set("HUSHGATE_MOD_SESSION", payload.session_id);
    return next(payload);
  });
}
