// The part of GitLab's API that `publish` uses, over the bare repositories in a folder.
// It logs each call to `calls`. A file `fault` with "N STATUS" makes the Nth POST from now fail.

import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const PARENT = { id: 1, path_with_namespace: "project/demo" };
const FORK = { id: 2, default_branch: "main", forked_from_project: PARENT };
// Other people's, from branches of the same name. They fill more than a page.
const requests = Array.from({ length: 120 }, (_, n) => ({ source_project_id: 100 + n, web_url: "other" }));

export function answerApi(folder, request, url, input, response) {
  const token = request.headers["private-token"];
  appendFileSync(
    `${folder}/calls`,
    `${request.method} ${request.headers.host}${request.url} ${token ?? "anonymous"}\n`,
  );
  const fault = request.method === "POST" && takeFault(`${folder}/fault`);
  if (fault) return response.writeHead(fault, { location: "/api/elsewhere" }).end(fault === 403 ? "<html>" : "{}");
  let reply;
  try {
    reply = request.method === "POST" && !token ? [401, {}] : route(folder, url, input.length && JSON.parse(input));
  } catch (error) {
    reply = [400, { message: error.message }];
  }
  response.writeHead(reply[0], { "content-type": "application/json" }).end(JSON.stringify(reply[1]));
}

function takeFault(path) {
  if (!existsSync(path)) return 0;
  const [count, status] = readFileSync(path, "utf8").split(" ").map(Number);
  writeFileSync(path, `${count - 1} ${status}`);
  return count === 1 && status;
}

function route(folder, url, body) {
  if (url.pathname === "/api-d7/node/7.json") {
    return [200, { type: "project_issue", title: "Fix it", field_project: { machine_name: "demo" } }];
  }
  const [project, ...rest] = url.pathname.split("/").slice(4).map(decodeURIComponent);
  const [repository, query] = [`${folder}/${project}.git`, Object.fromEntries(url.searchParams)];
  if (!existsSync(repository)) return [404, { message: "404 Project Not Found" }];
  const git = (words, input, env) =>
    execFileSync("git", ["--literal-pathspecs", ...words], {
      input,
      env: { ...process.env, GIT_DIR: repository, ...env },
    }).toString();
  const tip = (branch) => git(["for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`]).trim();
  const size = Math.min(query.per_page ?? 20, 100);
  const page = (items) => [200, items.slice(((query.page ?? 1) - 1) * size).slice(0, size)];
  if (rest.length === 0) return [200, FORK];
  if (rest[1] === "branches") return tip(rest[2]) ? [200, { commit: { id: tip(rest[2]) } }] : [404, {}];
  if (rest[0] === "merge_requests" && !body) return page(requests);
  if (rest[0] === "merge_requests") {
    if (requests.some((open) => open.source_project_id === FORK.id)) return [409, { message: ["Another open"] }];
    writeFileSync(`${folder}/merge-request`, JSON.stringify(body));
    requests.push({
      source_project_id: FORK.id,
      web_url: "https://git.drupalcode.org/project/demo/-/merge_requests/9",
    });
    return [201, requests.at(-1)];
  }
  if (body) return commit(git, tip, body, `${folder}/index`);
  const log = git([
    "log",
    "-z",
    "--format=%H%n%an%n%ae%n%B",
    query.ref_name,
    "--",
    ...(query.path ? [query.path] : []),
  ]);
  const entries = log.split("\0").filter(Boolean);
  return page(
    entries.map((entry) => {
      const [id, author_name, author_email, ...lines] = entry.split("\n");
      return { id, author_name, author_email, message: lines.join("\n") };
    }),
  );
}

function commit(git, tip, body, index) {
  if (Boolean(tip(body.branch)) === Boolean(body.start_branch)) throw Error("start_branch is for a new branch");
  const parent = tip(body.start_branch ?? body.branch);
  const env = { GIT_INDEX_FILE: index, GIT_AUTHOR_NAME: body.author_name, GIT_AUTHOR_EMAIL: body.author_email };
  const put = (mode, blob, path) => git(["update-index", "-z", "--index-info"], `${mode} ${blob}\t${path}\0`, env);
  rmSync(index, { force: true });
  git(["read-tree", parent], "", env);
  for (const {
    action,
    file_path,
    previous_path,
    content,
    encoding,
    last_commit_id,
    execute_filemode,
  } of body.actions) {
    const old = previous_path ?? file_path;
    const [mode, blob] = git(["ls-files", "-s", "--", old], "", env).split(" ");
    if (Boolean(blob) === (action === "create")) throw Error("A file with this name exists, or does not");
    if (last_commit_id && last_commit_id !== git(["log", "-1", "--format=%H", parent, "--", old]).trim()) {
      throw Error("The file has changed since you started editing it");
    }
    if (action === "delete" || action === "move") put(0, blob, old);
    if (action === "chmod") put(execute_filemode ? 100755 : 100644, blob, file_path);
    else if (action !== "delete") {
      const bytes = Buffer.from(content, encoding === "base64" ? "base64" : "utf8");
      put(mode || 100644, git(["hash-object", "-w", "--stdin"], bytes).trim(), file_path);
    }
  }
  const tree = git(["write-tree"], "", env).trim();
  const id = git(["commit-tree", tree, "-p", parent], body.commit_message, { ...env, GIT_COMMITTER_NAME: "GitLab" });
  git(["update-ref", `refs/heads/${body.branch}`, id.trim()]);
  return [201, { id: id.trim() }];
}
