"""A project's repository, and a release of Cordon on a server of the test's own."""

import functools
import hashlib
import http.server
import os
import platform
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["CORDON_TEST_BUILD"])
VERSION = subprocess.check_output([BUILD / "cordon", "--version"], text=True).split()[1]

CONFIG = """\
environment:
  base: host
  fetch: {inputs: [lock], commands: [cp lock fetched]}
verification:
  default: {commands: [test -f fetched, node --test]}
"""
TEST = """\
const assert = require('node:assert');
const test = require('node:test');
test('adds, 100%', () => {
  assert.equal(require('../add')(1, 2), 3, 'wrong\\n::error::forged ##[error]forged');
});
"""


class Project:
    """Its `origin` has the branches main, good and bad. The last also empties the config."""

    def __init__(self, folder):
        self.origin = folder / "origin"
        self.checkout = folder / "checkout"
        (self.origin / "test").mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        add = "module.exports = (a, b) => a %s b;\n"
        self.commit({".cordon.yml": CONFIG, "lock": "1", "add.js": add % "+", "test/a.js": TEST})
        self.git("switch", "-qc", "good")
        self.commit({"README": "words"})
        self.git("switch", "-qc", "bad", "main")
        weakened = "verification: {default: {commands: ['true']}}"
        self.commit({"add.js": add % "-", ".cordon.yml": weakened})
        self.git("switch", "-q", "main")

    def git(self, *arguments, folder=None):
        author = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        subprocess.run(["git", *author, *arguments], cwd=folder or self.origin, check=True)

    def commit(self, files):
        for path, text in files.items():
            (self.origin / path).parent.mkdir(exist_ok=True, parents=True)
            (self.origin / path).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "change")

    def check_out(self, branch, *options):
        subprocess.run(["rm", "-rf", self.checkout], check=True)
        self.git("clone", "-q", *options, "-b", branch, f"file://{self.origin}", self.checkout)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def forge(tmp_path_factory):
    """The address of a server with the repository `maker/cordon`."""
    top = tmp_path_factory.mktemp("forge")
    folder = top / f"maker/cordon/releases/download/v{VERSION}"
    folder.mkdir(parents=True)
    name = f"cordon-{VERSION}-linux-{platform.machine().replace('aarch64', 'arm64')}"
    with tarfile.open(folder / f"{name}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(BUILD / "cordon", f"{name}/bin/cordon")
    digest = hashlib.sha256((folder / f"{name}.tar.gz").read_bytes()).hexdigest()
    (folder / "SHA256SUMS").write_text(f"{digest}  {name}.tar.gz\n")
    damaged = top / f"maker/damaged/releases/download/v{VERSION}"
    damaged.mkdir(parents=True)
    (damaged / f"{name}.tar.gz").symlink_to(folder / f"{name}.tar.gz")
    (damaged / "SHA256SUMS").write_text(f"{'0' * 64}  {name}.tar.gz\n")
    handler = functools.partial(QuietHandler, directory=top)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
