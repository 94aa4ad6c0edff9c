// An HTTPS API, over HTTP/1.1 and HTTP/2, that logs each request to `requests`. Port 3128 is a proxy that logs too.
// Usage: node api-server.mjs ADDRESS FOLDER, where FOLDER has cert.pem, key.pem, and perhaps `aws-secret`.

import { createHash, createHmac } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import zlib from "node:zlib";

const [address, folder] = process.argv.slice(2);
const tls = {
  maxHeaderSize: 1 << 20,
  cert: readFileSync(`${folder}/cert.pem`),
  key: readFileSync(`${folder}/key.pem`),
  allowHTTP1: true,
};
const log = (line) => appendFileSync(`${folder}/requests`, `${line}\n`);
const hostOf = (request) => request.headers.host ?? request.headers[":authority"];
const compressors = { gzip: zlib.createGzip, br: zlib.createBrotliCompress, zstd: zlib.createZstdCompress };
const waiting = [];

function encoded(response, encoding) {
  if (!compressors[encoding]) return response;
  const stream = compressors[encoding]();
  stream.pipe(response);
  return stream;
}

function isSignedRightly(request, url, body) {
  const [, scope, names, signature] = request.headers.authorization.match(/=\w+\/(.*), \w+=(.*), \w+=(.*)/);
  const sha = (text) => createHash("sha256").update(text).digest("hex");
  const path = scope.includes("/s3/") ? url.pathname : url.pathname.replaceAll("%", "%25");
  const headers = names.split(";").map((name) => `${name}:${request.headers[name] ?? hostOf(request)}\n`);
  const query = url.search.slice(1).split("&").sort().join("&");
  const payload = request.headers["x-amz-content-sha256"] ?? sha(body);
  const canonical = [request.method, path, query, headers.join(""), names, payload].join("\n");
  const text = ["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, sha(canonical)].join("\n");
  const sign = (key, part) => createHmac("sha256", key).update(part).digest();
  return (
    [...scope.split("/"), text].reduce(sign, `AWS4${readFileSync(`${folder}/aws-secret`)}`).toString("hex") ===
    signature
  );
}

const server = createSecureServer(tls, async (request, response) => {
  const [body, url] = [await buffer(request), new URL(request.url, "https://host")];
  const { as, encoding, type, count } = Object.fromEntries(url.searchParams);
  const given = request.headers.authorization ?? "";
  if (url.pathname === "/quiet") return response.end("ok");
  const login = given.startsWith("Basic ") ? Buffer.from(given.slice(6), "base64") : given;
  const keys = [request.headers["x-key"], request.headers["x-amz-security-token"]].filter(Boolean).join(" ");
  log(`${hostOf(request)} ${request.url} ${login} ${keys} ${body}`.trim());
  if (given.startsWith("AWS4")) return response.writeHead(isSignedRightly(request, url, body) ? 200 : 403).end();
  if (url.pathname === "/silent") return;
  if (url.pathname === "/part") response.statusCode = 206;
  if (url.pathname === "/trailers") {
    response.writeHead(200, { "content-length": 2 }).addTrailers({ "x-last": given });
    return response.end("ok");
  }
  if (encoding) response.setHeader("content-encoding", encoding);
  if (url.pathname === "/redirect")
    return response.writeHead(302, { location: `https://other.test/?k=${given.slice(7)}` }).end();
  if (url.pathname === "/big") {
    const piece = Buffer.from(Array.from({ length: 1 << 20 }, () => Math.random() * 256));
    return Readable.from(Array(Number(count)).fill(piece)).pipe(response);
  }
  const out = encoded(response, encoding);
  if (url.pathname === "/events") {
    response.setHeader("content-type", type ?? "text/event-stream");
    out.write(`data: ${given}\n\n`);
    out.flush?.();
    if (count) response.on("close", () => log("left"));
    return waiting.push(out);
  }
  if (url.pathname === "/signal") for (const stream of waiting.splice(0)) stream.end("data: last\n\n");
  if (url.pathname === "/sized") response.setHeader("content-length", given.length + 1);
  response.setHeader("x-echo", given);
  out.end(`${as ? Buffer.from(given).toString(as) : given}\n`);
});

// Greets with the Authorization header, in two frames, and logs the first message.
server.on("upgrade", (request, socket) => {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.write(
    `HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
  );
  const given = request.headers.authorization;
  const frame = (first, text) => socket.write(Buffer.from([first, text.length, ...Buffer.from(text)]));
  frame(0x01, given.slice(0, 15));
  frame(0x80, given.slice(15));
  socket.on("error", () => {});
  socket.once("data", (data) => {
    log(`websocket ${given} ${data.subarray(6).map((byte, at) => byte ^ data[2 + (at % 4)])}`);
    frame(0x81, "logged");
  });
});

createServer((request, response) => response.writeHead(502).end(request.headers["proxy-authorization"]))
  .on("connect", (request, client) => {
    log(`proxy ${request.url} ${request.headers["proxy-authorization"]}`);
    const target = connect(443, address, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client
      .on("error", () => {})
      .pipe(target.on("error", () => {}))
      .pipe(client);
  })
  .listen(3128, address);
server.listen(443, address, () => console.log("ready"));
