"""Serves the packages one, two and three to npm's, Python's and Rust's tools, on loopback."""

import base64
import gzip
import hashlib
import http.server
import io
import json
import tarfile
import zipfile

FILES = {}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        kind, body = FILES.get(self.path, ("text/plain", b""))
        self.send_response(200 if body else 404)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.send_header("cache-control", "max-age=3600")
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue())


def add_json(path, value):
    FILES[path] = ("application/json", json.dumps(value).encode())


def add_to_npm(name):
    manifest = {"name": name, "version": "1.0.0"}
    files = {"package/package.json": json.dumps(manifest), "package/index.js": f"console.log('{name}')"}
    body = tarball(files)
    path = f"/npm/{name}/-/{name}-1.0.0.tgz"
    FILES[path] = ("application/octet-stream", body)
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(body).digest()).decode()
    manifest["dist"] = {"tarball": URL + path, "integrity": integrity, "shasum": hashlib.sha1(body).hexdigest()}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
    add_json(f"/npm/{name}", listing | {"time": {"1.0.0": "2020-01-01T00:00:00.000Z"}})


def add_to_python(name):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        about = f"{name}-1.0.dist-info"
        wheel.writestr(f"{name}.py", f"print('{name}')\n")
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "".join(f"{file},,\n" for file in [*wheel.namelist(), f"{about}/RECORD"]))
    file = f"{name}-1.0-py3-none-any.whl"
    FILES[f"/python/{file}"] = ("application/octet-stream", packed.getvalue())
    FILES[f"/python/{name}/"] = ("text/html", f'<a href="../{file}">{file}</a>'.encode())


def add_to_cargo(name):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    code = f'pub const NAME: &str = "{name}";'
    body = tarball({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": code})
    FILES[f"/crates/{name}/1.0.0/download"] = ("application/octet-stream", body)
    folder = f"3/{name[0]}" if len(name) == 3 else f"{name[:2]}/{name[2:4]}"
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}}
    add_json(f"/cargo/{folder}/{name}", entry | {"cksum": hashlib.sha256(body).hexdigest()})


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
URL = f"http://127.0.0.1:{server.server_port}"
add_json("/cargo/config.json", {"dl": f"{URL}/crates"})
for package in ["one", "two", "three"]:
    add_to_npm(package)
    add_to_python(package)
    add_to_cargo(package)
print(URL, flush=True)
server.serve_forever()
