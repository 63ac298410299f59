"""A registry on loopback, with a tiny package for each ecosystem, and a git repository.

Usage: package_source.py FOLDER. Writes FOLDER/ca.pem and a project for each ecosystem into
FOLDER/NAME-VERSION, prints its two ports, and serves until its stdin closes. The first port speaks
TLS. The second speaks plain HTTP, and is also a proxy that leads every tunnel to the first.
Everything is served at the root, below a secret path, below /private with a password, and below
/bearer with a token. /echo answers with the request's headers, and then with a WebSocket's bytes.
Each request is a line of FOLDER/requests.
"""

import base64
import gzip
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
import urllib.parse
import zipfile

FOLDER = pathlib.Path(sys.argv[1])
TOOLS = pathlib.Path(__file__).parent.parent / "clients/node_modules"
PASSWORD = "Basic " + base64.b64encode(b"user:dummy-password").decode()
CREDENTIALS = {"/private": ("Basic", PASSWORD), "/bearer": ("Bearer", "Bearer dummy-token")}
VERSIONS = ["1.0.0", "1.0.1"]
# In a text, the address that the client asked for.
BASE = "@BASE@"
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
served: dict[str, bytes | str] = {}
packing = threading.Lock()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def note(self):
        with open(FOLDER / "requests", "a") as log:
            print(self.command, self.headers["Host"], self.path, self.headers["Authorization"], file=log)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Type": "text/html", "Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_CONNECT(self):
        self.note()
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        Handler(tls.wrap_socket(self.connection, server_side=True), self.client_address, self.server)

    def echo(self, query):
        said = str(self.headers).encode()
        if self.headers["Upgrade"]:
            self.answer(101, Upgrade=self.headers["Upgrade"], Connection="Upgrade")
            self.close_connection = True
            self.wfile.write(said + self.rfile.readline())
        elif query == "gzip" or "gzip" in self.headers.get("Accept-Encoding", ""):
            self.answer(200, gzip.compress(said), Content_Encoding="gzip")
        else:
            self.answer(200, said, X_Echo=self.headers["Authorization"])

    def do_GET(self):
        self.note()
        url = urllib.parse.urlsplit(self.path)
        prefix = next(p for p in ["/dummy-mirror-secret", *CREDENTIALS, ""] if url.path.startswith(p))
        path = urllib.parse.unquote(url.path.removeprefix(prefix))
        if prefix in CREDENTIALS and self.headers["Authorization"] != CREDENTIALS[prefix][1]:
            return self.answer(401, WWW_Authenticate=CREDENTIALS[prefix][0] + ' realm="test"')
        if path.startswith("/npm/@corp") and prefix not in CREDENTIALS:
            return self.answer(404)
        if path == "/echo":
            return self.echo(url.query)
        if path == "/redirect":
            return self.answer(302, Location=url.query)
        if path.endswith(".git/info/refs"):
            return self.answer(200, b"001e# service=git-upload-pack\n0000" + upload_pack(b"", "--advertise-refs"),
                               Content_Type="application/x-git-upload-pack-advertisement")
        with packing:
            pack_tool(path.removeprefix("/npm/"))
        body = bytes(int(url.query)) if path == "/zeros" else served.get(path)
        if path == "/cargo/config.json" and prefix in CREDENTIALS:
            body = json.dumps({"dl": f"{BASE}/cargo/files", "auth-required": True})
        if isinstance(body, str):
            scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
            body = body.replace(BASE, f"{scheme}://{self.headers['Host']}{prefix}").encode()
        self.answer(404 if body is None else 200, body or b"")

    do_HEAD = do_GET

    def do_POST(self):
        self.note()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "/private/" in self.path and self.headers["Authorization"] != PASSWORD:
            return self.answer(401)
        if self.path.endswith("/git-upload-pack"):
            return self.answer(200, upload_pack(body), Content_Type="application/x-git-upload-pack-result")
        self.answer(200, body)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, *_):
        pass


def upload_pack(request, *options):
    return subprocess.run(["git", "upload-pack", "--stateless-rpc", *options, FOLDER / "git-1.0.0"],
                          input=request, capture_output=True).stdout


def publish(name, tarballs):
    releases = {}
    for manifest, tarball in tarballs:
        path = f"/npm/{name}/-/{name.split('/')[-1]}-{manifest['version']}.tgz"
        served[path] = tarball
        releases[manifest["version"]] = manifest | {
            "dist": {"tarball": BASE + path, "shasum": hashlib.sha1(tarball).hexdigest()}}
    served[f"/npm/{name}"] = json.dumps({"name": name, "versions": releases, "dist-tags": {"latest": max(releases)}})


def pack_tool(name):
    if name in ["pnpm", "yarn", "@yarnpkg/cli-dist"] and f"/npm/{name}" not in served:
        tarball = subprocess.check_output(
            f"tar -C {TOOLS / name} --transform s,^.,package, -c . | gzip -1", shell=True)
        publish(name, [(json.loads((TOOLS / name / "package.json").read_text()), tarball)])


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
            content = text.encode() if isinstance(text, str) else text
            entry.size, entry.mode = len(content), 0o644
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def project(name, version, files):
    for path, text in files.items():
        target = FOLDER / f"{name}-{version}" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)


def npm():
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
    releases = []
    for version, script in zip(VERSIONS, [look, "process.exit(3)"]):
        manifest = {"name": "greet", "version": version, "scripts": {"install": "node install.js"}}
        tarball = tarred({
            "package/package.json": json.dumps(manifest),
            "package/install.js": script,
            "package/index.js": "module.exports = require('./package.json')",
        })
        releases.append((manifest, tarball))
        own = {"name": "p", "dependencies": {"greet": version}, "workspaces": ["own/lib"]}
        library = {"name": "lib", "version": "1.0.0"}
        packages = {
            "": own,
            "node_modules/greet": {"version": version, "hasInstallScript": True},
            "node_modules/lib": {"resolved": "own/lib", "link": True},
            "own/lib": library,
        }
        project("npm", version, {
            "package.json": json.dumps(own | {"scripts": {"test": "node test.js"}}),
            "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages}),
            "test.js": test,
            "own/lib/package.json": json.dumps(library),
            "own/lib/index.js": "",
        })
    publish("greet", releases)
    scoped = {"name": "@corp/own", "version": "1.0.0"}
    publish("@corp/own", [(scoped, tarred({"package/package.json": json.dumps(scoped), "package/index.js": ""}))])


def wheel(name, version, code):
    info = f"{name}-{version}.dist-info"
    file = f"{name}-{version}-py3-none-any.whl"
    served[f"/pip/{name}/{file}"] = data = zipped({
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    })
    link = f'<a href="{file}#sha256={hashlib.sha256(data).hexdigest()}">{file}</a>'
    served[f"/pip/{name}/"] = str(served.get(f"/pip/{name}/", "<!DOCTYPE html>")) + link


# Builds the project "p", whose code is in its folder "src".
BACKEND = """
import os, zipfile
def build_editable(folder, *_, **__):
    with zipfile.ZipFile(folder + "/p-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("p.pth", os.getcwd() + "/src")
        wheel.writestr("p-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: p\\nVersion: 1\\n")
        wheel.writestr("p-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("p-1.dist-info/RECORD", "")
    return "p-1-py3-none-any.whl"
"""


def pip():
    wheel("backend", "1", BACKEND)
    wheel("helper", "1", "")
    served["/constraints.txt"] = "--no-binary :all:\nsix==1.15.0  # why\n"
    served["/pip/source/"] = '<!DOCTYPE html><a href="source-1.tar.gz">source-1.tar.gz</a>'
    served["/pip/source/source-1.tar.gz"] = tarred({
        "source-1/PKG-INFO": "Metadata-Version: 2.2\nName: source\nVersion: 1\n",
        "source-1/pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']\n",
        "source-1/own.py": "raise SystemExit('its code ' + 'has run')\n"})
    for version in VERSIONS:
        wheel("greet", version, f"VERSION = '{version}'\n")
        project("pip", version, {
            "requirements.txt": f"greet=={version}\n",
            "test_greet.py": "import greet, unittest\nclass T(unittest.TestCase):\n"
                             f"  def test(self): self.assertEqual(greet.VERSION, '{version}')\n",
        })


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


def cargo():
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
    served["/cargo/config.json"] = json.dumps({"dl": f"{BASE}/cargo/files"})
    served["/cargo/gr/ee/greet"] = index.encode()


def maven():
    names = "<groupId>test</groupId><artifactId>greet</artifactId><version>1.0.0</version>"
    start = "<project><modelVersion>4.0.0</modelVersion>"
    served["/maven/test/greet/1.0.0/greet-1.0.0.pom"] = f"{start}{names}<packaging>pom</packaging></project>"
    project("maven", "1.0.0", {"pom.xml": f"{start}<parent>{names}</parent><artifactId>p</artifactId></project>"})


def gem():
    """It has native code, whose build notes whether it had a proxy, and so a network."""
    info = "---\n"
    for version in VERSIONS:
        files = {"lib/greet.rb": f"require 'greet_native'\nGREET = '{version}'\n",
                 "ext/greet_native.c": "void Init_greet_native(void) {}\n",
                 "ext/extconf.rb": "require 'mkmf'\nabort 'a network' if ENV['HTTPS_PROXY']\n"
                                   "create_makefile 'greet_native'\n"}
        spec = (f"--- !ruby/object:Gem::Specification\nname: greet\nplatform: ruby\nsummary: s\nauthors: [a]\n"
                f"version: !ruby/object:Gem::Version\n  version: {version}\ndate: 2020-01-01 00:00:00 Z\n"
                f"dependencies: []\nrequire_paths: [lib]\nextensions: [ext/extconf.rb]\nfiles: {list(files)}\n"
                "rubygems_version: 3.0.0\nspecification_version: 4\n")
        data = gzip.decompress(tarred({"metadata.gz": gzip.compress(spec.encode()), "data.tar.gz": tarred(files)}))
        served[f"/gem/gems/greet-{version}.gem"] = data
        info += f"{version} |checksum:{hashlib.sha256(data).hexdigest()}\n"
    served["/gem/info/greet"] = info
    served["/gem/versions"] = f"---\ngreet {','.join(VERSIONS)} {hashlib.md5(info.encode()).hexdigest()}\n"


def composer():
    releases = {}
    for version in VERSIONS:
        served[f"/composer/{version}.zip"] = zipped({"greet/greet.php": f"<?php const GREET = '{version}';"})
        releases[version] = {"name": "test/greet", "version": version, "autoload": {"files": ["greet.php"]},
                             "dist": {"type": "zip", "url": f"{BASE}/composer/{version}.zip"}}
    served["/composer/packages.json"] = json.dumps({"packages": {"test/greet": releases}})


def nuget():
    """As the packages of a real test SDK do, it brings the target that `dotnet test` calls."""
    served["/nuget/index.json"] = json.dumps(
        {"version": "3.0.0", "resources": [{"@id": f"{BASE}/nuget/", "@type": "PackageBaseAddress/3.0.0"}]})
    served["/nuget/greet/index.json"] = json.dumps({"versions": VERSIONS})
    for version in VERSIONS:
        served[f"/nuget/greet/{version}/greet.{version}.nupkg"] = zipped({
            "greet.nuspec": f"<package><metadata><id>greet</id><version>{version}</version><authors>a</authors>"
                            "<description>d</description></metadata></package>",
            "build/Greet.cs": f'static class Greet {{ public static string Version = "{version}"; }}',
            "build/greet.targets": '<Project><ItemGroup><Compile Include="$(MSBuildThisFileDirectory)Greet.cs"/>'
                                   '</ItemGroup><Target Name="RunGreet" BeforeTargets="VSTest">'
                                   '<Exec Command="dotnet $(TargetPath)"/></Target></Project>'})


def git():
    project("git", "1.0.0", {"package.json": '{"name": "from-git", "version": "1.0.0"}', "index.js": ""})
    subprocess.run("git init -q && git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm one",
                   shell=True, check=True, cwd=FOLDER / "git-1.0.0")


def main():
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
         "-subj", "/CN=test", "-days", "2", "-addext", "basicConstraints=critical,CA:FALSE",
         "-addext", "subjectAltName=IP:127.0.0.1,DNS:packages.test,DNS:other.test",
         "-keyout", FOLDER / "key.pem", "-out", FOLDER / "ca.pem"],
        check=True, capture_output=True)
    tls.load_cert_chain(FOLDER / "ca.pem", FOLDER / "key.pem")
    (FOLDER / "requests").touch()
    served["/hello"] = "hello\n"
    for make in [npm, pip, go, cargo, maven, gem, composer, nuget, git]:
        make()
    secure, plain = Server(("127.0.0.1", 0), Handler), Server(("127.0.0.1", 0), Handler)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    for server in [secure, plain]:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(server.server_port, flush=True)
    sys.stdin.read()


main()
