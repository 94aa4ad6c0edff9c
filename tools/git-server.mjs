// `git http-backend` over HTTPS. It logs each login, and accepts any whose token does not start with "bad".
// Usage: node git-server.mjs ADDRESS FOLDER, where FOLDER has cert.pem, key.pem and the repositories.

import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { answerApi } from "./gitlab-api.mjs";

const [address, folder] = process.argv.slice(2);
const tls = { cert: readFileSync(`${folder}/cert.pem`), key: readFileSync(`${folder}/key.pem`) };

createServer(tls, async (request, response) => {
  const [input, url] = [await buffer(request), new URL(request.url, "https://host")];
  if (request.headers.host === "api.example.com") return response.end("{}");
  if (url.pathname.startsWith("/api")) return answerApi(folder, request, url, input, response);
  const login = Buffer.from(request.headers.authorization?.split(" ")[1] ?? "", "base64").toString();
  if (login) appendFileSync(`${folder}/logins`, `${login}@${request.headers.host}\n`);
  if (login ? login.includes(":bad") : !/^\/(issue|project)\//.test(url.pathname)) {
    return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
  }
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: folder,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: login && "user",
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  };
  const output = spawnSync("git", ["http-backend"], { env, input }).stdout;
  const end = output.indexOf("\r\n\r\n");
  const fields = output.subarray(0, end).toString().split("\r\n");
  const { Status, ...headers } = Object.fromEntries(fields.map((field) => field.split(": ")));
  response.writeHead(Number.parseInt(Status ?? "200", 10), headers).end(output.subarray(end + 4));
}).listen(443, address, () => console.log("ready"));
