"""Each test has a folder, a state and a label of its own, on the engine of scripts/on-engine.sh."""

import os
import subprocess
import time
import uuid

import pytest

ENGINE = os.environ["CORDON_ENGINE"]


def engine(*arguments):
    return subprocess.run(
        [ENGINE, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="session")
def debian():
    """As Debian's own image is."""
    name = "localhost/cordon-test-python"
    if not engine("images", "--quiet", name):
        engine("import", os.environ["CORDON_TEST_BARE"], name)
    return name


@pytest.fixture(autouse=True)
def containers(tmp_path, monkeypatch):
    """Lists the test's own. It must leave none."""
    label = uuid.uuid4().hex
    (tmp_path / "config/cordon").mkdir(parents=True)
    (tmp_path / "config/cordon/config.yml").write_text(f"labels: {{test: '{label}'}}")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    for kind in ("config", "state", "data"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(tmp_path / kind))

    def own():
        return engine("ps", "--all", "--quiet", f"--filter=label=test={label}").split()

    yield own
    assert own() == []


@pytest.fixture
def anyio_backend():
    return "asyncio"
