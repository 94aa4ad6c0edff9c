// Runs one turn of Cursor's SDK, with its real tools and hook runtime, against a scripted stand-in for its backend.
//
// Standard input has `prompt` and `steps`. The output's last line has `prompt`, all that was sent before the first
// step, and `results`, all that was sent for each step. Both are protobuf, read as text.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

/** Encodes a protobuf message, given as its fields by number. A field that repeats is an array. */
function encode(message) {
  const fields = Object.entries(message).flatMap(([number, value]) => [value ?? []].flat().map((it) => [number, it]));
  const parts = fields.map(([number, value]) => {
    if (typeof value === "number") return Buffer.from([...varint(number << 3), ...varint(value)]);
    const bytes = typeof value === "string" ? Buffer.from(value) : encode(value);
    return Buffer.concat([Buffer.from([...varint((number << 3) | 2), ...varint(bytes.length)]), bytes]);
  });
  return Buffer.concat(parts);
}

/** Decodes one level of a message that has only numbers and bytes. */
function decode(bytes) {
  const message = {};
  let at = 0;
  const number = () => (bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * number());
  while (at < bytes.length) {
    const tag = number();
    const value = number();
    const isBytes = (tag & 7) === 2;
    message[tag >> 3] = isBytes ? bytes.subarray(at, at + value) : value;
    at += isBytes ? value : 0;
  }
  return message;
}

function frame(flags, bytes) {
  const head = Buffer.from([flags, 0, 0, 0, 0]);
  head.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([head, bytes]);
}

const shell = ({ command, timeout = 60_000 }) => ({ 1: command, 2: process.cwd(), 3: timeout, 8: { 1: 1 } });

/** Each kind of step, as the backend asks for it. */
const REQUESTS = {
  shell: (step) => ({ 14: shell(step) }),
  write: ({ path, content }) => ({ 3: { 1: path, 2: content } }),
  delete: ({ path }) => ({ 4: { 1: path } }),
  grep: ({ pattern, path, glob, mode, context }) => ({ 5: { 1: pattern, 2: path, 3: glob, 4: mode, 7: context } }),
  read: ({ path }) => ({ 7: { 1: path } }),
  fetch: ({ url }) => ({ 20: { 1: url } }),
  prompt: ({ text }) => ({ 27: { 1: { 7: { 1: text } } } }),
  mcp: ({ server, name, input }) => {
    const entries = Object.entries(input).map(([key, text]) => ({ 1: key, 2: { 3: text } }));
    return { 11: { 1: `${server}-${name}`, 2: entries, 4: server, 5: name, 9: server } };
  },
};

const { prompt, steps } = await json(process.stdin);
const sent = [""];
let stream;

function takeNextStep() {
  const step = steps[sent.length - 1];
  if (step === undefined) {
    const turnEnded = frame(0, encode({ 1: { 14: {} } }));
    return stream.end(Buffer.concat([turnEnded, frame(2, Buffer.from("{}"))]));
  }
  sent.push("");
  stream.write(frame(0, encode({ 2: { 1: sent.length, 15: `step-${sent.length}`, ...REQUESTS[step.tool](step) } })));
}

function receive(bytes) {
  sent[sent.length - 1] += bytes.toString();
  const { 1: start, 5: control } = decode(bytes);
  const { 1: closed, 2: thrown } = control ? decode(control) : {};
  if (start ?? closed ?? thrown) takeNextStep();
}

/** The client's messages by their numbers, because they can overtake each other. */
const arrived = new Map();
let received = 0;
const opened = Promise.withResolvers();
const backend = createServer(async (request, response) => {
  const raw = await buffer(request);
  if (request.url.endsWith("/exchange_user_api_key")) return response.end('{"accessToken": "made-up"}');
  if (request.url.endsWith("/RunSSE")) {
    stream = response.writeHead(200, { "content-type": "application/connect+proto" });
    stream.flushHeaders();
    return opened.resolve();
  }
  response.writeHead(200, { "content-type": "application/proto" }).end();
  if (!request.url.endsWith("/BidiAppend")) return;
  const appended = decode(request.headers["content-encoding"] === "gzip" ? gunzipSync(raw) : raw);
  await opened.promise;
  arrived.set(appended[3] ?? 0, appended[4] ?? Buffer.from(String(appended[1]), "hex"));
  while (arrived.has(received)) receive(arrived.get(received++));
});
await once(backend.listen(0, "127.0.0.1"), "listening");

process.env.CURSOR_BACKEND_URL = `http://127.0.0.1:${backend.address().port}`;
process.env.CURSOR_SDK_LOCAL_MODEL_CATALOG_JSON = '[{"id": "mock"}]';
const { Agent } = await import("@cursor/sdk");
const local = { cwd: process.cwd(), settingSources: ["user", "project"] };
const agent = await Agent.create({ apiKey: "made-up", model: { id: "mock" }, local });
const outcome = await (await agent.send(prompt)).wait();
if (sent.length <= steps.length) throw new Error(`steps were left over: ${JSON.stringify(outcome)}`);
process.stdout.write(JSON.stringify({ prompt: sent[0], results: sent.slice(1) }), () => process.exit(0));
