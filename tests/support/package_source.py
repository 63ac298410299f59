"""Serves one tiny package each for npm, pip, go and cargo over TLS on loopback, below a secret path.

Usage: package_source.py FOLDER. Writes FOLDER/ca.pem and a project for each ecosystem into
FOLDER/NAME-VERSION, prints its URL, and serves until its stdin closes.
"""

import base64
import hashlib
import http.server
import io
import json
import pathlib
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile

FOLDER = pathlib.Path(sys.argv[1])
SECRET = "dummy-mirror-secret"
VERSIONS = ["1.0.0", "1.0.1"]
served: dict[str, bytes] = {}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = served.get(self.path.removeprefix(f"/{SECRET}")) if SECRET in self.path else None
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def project(name, version, files):
    for path, text in files.items():
        target = FOLDER / f"{name}-{version}" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)


def npm(url):
    # The install script records what it could see.
    look = (
        "const fs = require('fs'); fs.writeFileSync('installed.json', JSON.stringify({"
        "interfaces: Object.keys(require('os').networkInterfaces()).filter(n => n != 'lo'),"
        "operator: fs.existsSync('/operator'), env: JSON.stringify(process.env).includes('dummy')}))"
    )
    test = (
        "require('assert').deepStrictEqual(require('greet/installed.json'),"
        "{interfaces: [], operator: false, env: false}); require('lib');"
        "if (!process.argv[2]) require('fs').mkdirSync('node_modules/.cache')"
    )
    releases = {}
    for version, script in zip(VERSIONS, [look, "process.exit(3)"]):
        manifest = {"name": "greet", "version": version, "scripts": {"install": "node install.js"}}
        tarball = tarred({
            "package/package.json": json.dumps(manifest),
            "package/install.js": script,
            "package/index.js": "module.exports = require('./package.json')",
        })
        served[f"/npm/greet-{version}.tgz"] = tarball
        releases[version] = manifest | {
            "dist": {"tarball": f"{url}/npm/greet-{version}.tgz", "shasum": hashlib.sha1(tarball).hexdigest()}}
        own = {"name": "p", "dependencies": {"greet": version}, "workspaces": ["own/lib"]}
        library = {"name": "lib", "version": "1.0.0"}
        packages = {
            "": own,
            "node_modules/greet": {"version": version, "hasInstallScript": True},
            "node_modules/lib": {"resolved": "own/lib", "link": True},
            "own/lib": library,
        }
        project("npm", version, {
            "package.json": json.dumps(own | {"scripts": {"test": "node test.js", "postinstall": "exit 1"}}),
            "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages}),
            "test.js": test,
            "own/lib/package.json": json.dumps(library),
            "own/lib/index.js": "",
        })
    served["/npm/greet"] = json.dumps(
        {"name": "greet", "versions": releases, "dist-tags": {"latest": VERSIONS[-1]}}).encode()


def pip():
    links = ""
    for version in VERSIONS:
        info = f"greet-{version}.dist-info"
        name = f"greet-{version}-py3-none-any.whl"
        served[f"/pip/greet/{name}"] = zipped({
            "greet.py": f"VERSION = '{version}'\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: greet\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        })
        links += f'<a href="{name}">{name}</a>'
        project("pip", version, {
            "requirements.txt": f"greet=={version}\n",
            "test_greet.py": "import greet, unittest\nclass T(unittest.TestCase):\n"
                             f"  def test(self): self.assertEqual(greet.VERSION, '{version}')\n",
        })
    served["/pip/greet/"] = f"<!DOCTYPE html><html><body>{links}</body></html>".encode()


def go_sum(files):
    lines = "".join(f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n" for name, text in sorted(files.items()))
    return "h1:" + base64.b64encode(hashlib.sha256(lines.encode()).digest()).decode()


def go():
    module = "example.invalid/greet"
    manifest = f"module {module}\n"
    for version in VERSIONS:
        files = {
            f"{module}@v{version}/go.mod": manifest,
            f"{module}@v{version}/greet.go": f'package greet\nconst Version = "{version}"\n',
        }
        served[f"/go/{module}/@v/v{version}.info"] = json.dumps({"Version": f"v{version}"}).encode()
        served[f"/go/{module}/@v/v{version}.mod"] = manifest.encode()
        served[f"/go/{module}/@v/v{version}.zip"] = zipped(files)
        project("go", version, {
            "go.mod": f"module p\ngo 1.19\nrequire {module} v{version}\n",
            "go.sum": f"{module} v{version} {go_sum(files)}\n"
                      f"{module} v{version}/go.mod {go_sum({'go.mod': manifest})}\n",
            "p_test.go": f'package p\nimport ("testing"; "{module}")\n'
                         f'func TestVersion(t *testing.T) {{ if greet.Version != "{version}" {{ t.Fail() }} }}\n',
        })


def cargo(url):
    index = ""
    for version in VERSIONS:
        crate = tarred({
            f"greet-{version}/Cargo.toml": f'[package]\nname = "greet"\nversion = "{version}"\n',
            f"greet-{version}/src/lib.rs": f'pub const VERSION: &str = "{version}";\n',
        })
        checksum = hashlib.sha256(crate).hexdigest()
        served[f"/cargo/files/greet/{version}/download"] = crate
        index += json.dumps({"name": "greet", "vers": version, "deps": [], "cksum": checksum, "features": {}}) + "\n"
        project("cargo", version, {
            "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\ngreet = "1"\n',
            "Cargo.lock": f'version = 3\n\n[[package]]\nname = "greet"\nversion = "{version}"\n'
                          'source = "registry+https://github.com/rust-lang/crates.io-index"\n'
                          f'checksum = "{checksum}"\n\n'
                          '[[package]]\nname = "p"\nversion = "0.1.0"\ndependencies = [\n "greet",\n]\n',
            "src/lib.rs": f'#[test]\nfn version() {{ assert_eq!(greet::VERSION, "{version}"); }}\n',
        })
    served["/cargo/config.json"] = json.dumps({"dl": f"{url}/cargo/files"}).encode()
    served["/cargo/gr/ee/greet"] = index.encode()


def main():
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-days", "2",
         "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE",
         "-keyout", FOLDER / "key.pem", "-out", FOLDER / "ca.pem"],
        check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "ca.pem", FOLDER / "key.pem")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = f"https://127.0.0.1:{server.server_port}/{SECRET}"
    npm(url)
    pip()
    go()
    cargo(url)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(url, flush=True)
    sys.stdin.read()


main()
