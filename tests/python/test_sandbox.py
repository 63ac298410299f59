import asyncio
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import engine, eventually
from cordon_sandbox import AsyncSandbox, Refusal, Sandbox, _connection, review, verify
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

DOCS = Path(__file__).parents[2] / "docs"
SCHEMAS = Registry().with_resources(
    (file.name, Resource.from_contents(json.loads(file.read_text())))
    for file in DOCS.glob("schemas/*")
)
ALL_BYTES = bytes(range(256))


@pytest.fixture(autouse=True)
def held_to_the_schema(monkeypatch):
    outcome = _connection.Call.outcome

    def hold(name, document):
        schema = {"$ref": f"serve.schema.json#/$defs/{name}"}
        Draft202012Validator(schema, registry=SCHEMAS).validate(document)

    def checked(call, message):
        if "error" in message:
            hold("error", message["error"])
        else:
            hold(f"{call.method}-params", json.loads(json.dumps(call.params, default=os.fspath)))
            hold(f"{call.method}-result", message["result"])
        return outcome(call, message)

    monkeypatch.setattr(_connection.Call, "outcome", checked)


def test_the_example_of_the_docs_runs_with_the_installed_command():
    Path(".cordon.yml").write_text("verification: {default: {commands: ['true']}}")
    example = (DOCS / "python.md").read_text().split("```python\n")[1].split("```")[0]
    printed = subprocess.check_output([sys.executable, "-c", example], text=True)
    assert "+print(1)" in printed and printed.endswith("pass\n")
    assert "changes  kept" in subprocess.check_output(
        [Path(sys.prefix, "bin/cordon"), "ps"], text=True
    )


def test_a_refusal_is_an_exception_and_a_failure_is_not():
    with pytest.raises(Refusal, match="'--colour' is not an option"):
        Sandbox(colour=True)
    with pytest.raises(Refusal) as refused:
        Sandbox(image="localhost/absent")
    assert refused.value.code == "image-missing"
    with Sandbox(env={"A": "b c"}) as box:
        result = box.run("echo $A; echo é >&2; exit 125")
        assert (result.outcome, result.exit_code, result.stdout, result.stderr) == (
            "exited",
            125,
            "b c\n",
            "é\n",
        )
        assert box.run("sleep 600", timeout=0.1).outcome == "timed_out"
        for wrong in (lambda: box.run(["absent"]), lambda: box.run("id", user="root"), box.diff):
            with pytest.raises(Refusal):
                wrong()
    with pytest.raises(Refusal, match="has closed"):
        box.run("true")


def test_bytes_pass_whole_and_output_comes_while_the_command_runs(tmp_path):
    with Sandbox(mode="scratch") as box:
        box.write_file("a/b", ALL_BYTES * 30_000)
        assert box.read_bytes("a/b") == ALL_BYTES * 30_000
        pieces = []
        result = box.run(
            ["cat"], stdin=ALL_BYTES * 9_000, on_output=lambda _, piece: pieces.append(piece)
        )
        assert b"".join(pieces) == ALL_BYTES * 9_000 and result.dropped_bytes > 0

        waits = "echo waiting; until [ -e go ]; do sleep 0.01; done"
        assert box.run(waits, on_output=lambda *_: box.write_file("go", "")).exit_code == 0
        box.copy_out("a", tmp_path / "out")
        box.copy_in(tmp_path / "out/b", "c")
        assert box.run("cmp a/b c").exit_code == 0


def test_work_is_saved_forked_merged_and_judged():
    Path("lines").write_text("1\n2\n3\n4\n5\n")
    Path(".cordon.yml").write_text("verification: {default: {commands: ['! grep broken lines']}}")
    with Sandbox(mode="scratch") as box:
        box.run("sed -i s/1/one/ lines")
        assert box.checkpoint("good").name == "good"
        assert b"\n+one\n" in box.diff().patch_bytes
        box.write_file("latin", b"caf\xe9\n")
        assert box.diff("latin").patch_bytes.endswith(b"\n+caf\xe9\n")

        box.run("echo broken >> lines")
        assert review(in_=box.id).status == "fail"
        with box.fork("good") as other:
            other.run("sed -i s/5/five/ lines")
            assert other.apply().written == ["lines"]
        box.restore("good")
        assert [one.name for one in box.checkpoints()] == ["good", "before-restore"]
        assert box.update().merged == ["lines"]
        assert box.read_file("lines") == "one\n2\n3\n4\nfive\n" and not box.diff().files
    assert box.close().kept and not box.close(discard=True).kept
    assert verify().status == "pass"
    assert verify("absent").status == "not_run"


def test_only_a_command_that_asks_leaves_its_processes():
    with Sandbox() as box:
        for keeps in (False, True):
            pid = box.run("sleep 600 > /dev/null & echo $!", keep_processes=keeps).stdout
            box.run("true")
            assert (box.run(f"kill -0 {pid}").exit_code == 0) == keeps


def test_cancelling_a_task_ends_its_command():
    async def main():
        async with AsyncSandbox() as box:
            began = asyncio.Event()
            task = asyncio.create_task(box.run("echo; sleep 600", on_output=lambda *_: began.set()))
            await began.wait()
            task.cancel()
            results = await asyncio.gather(*(box.run(["echo", str(n)]) for n in range(20)))
            assert [int(result.stdout) for result in results] == list(range(20))
            assert task.cancelled()

    asyncio.run(main())


def test_nothing_outlives_a_killed_interpreter_though_its_fork_lives(containers):
    script = """
import os, sys, cordon_sandbox
box = cordon_sandbox.Sandbox(mode="scratch")
if os.fork() == 0:
    sys.exit(sys.stdin.read())
box.run("echo work > file; echo; sleep 600", on_output=lambda *_: print(box.id, flush=True))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as python:
        sandbox = python.stdout.readline().strip()
        python.send_signal(signal.SIGKILL)
        eventually(lambda: not containers())
    assert "+work" in subprocess.check_output(["cordon", "diff", sandbox], text=True)


@pytest.fixture(scope="session")
def testbed(debian, tmp_path_factory):
    """An image with a repository of root's in /testbed, and with pytest."""
    name = "localhost/cordon-test-testbed"
    folder = tmp_path_factory.mktemp("testbed")
    with Sandbox(root=True, image=debian, allow_read="registries", workspace=folder) as box:
        box.write_file("/testbed/own.py", "def answer():\n    return None\n")
        cases = "".join(f"def test_{n}(): assert answer() == {n}\n" for n in range(3))
        box.write_file("/testbed/test_own.py", f"from own import answer\n{cases}")
        made = box.run(
            "apt-get update && apt-get install -y --no-install-recommends python3-pytest patch && "
            "tar -C / -cf /workspace/root.tar bin etc lib lib64 root testbed usr"
        )
        assert made.exit_code == 0, made.stderr
        box.copy_out("root.tar", folder)
        box.close(discard=True)
    engine("import", folder / "root.tar", name)
    return name


@pytest.mark.slow
def test_fifty_sandboxes_each_patch_a_testbed_and_name_its_tests(testbed):
    def attempt(number):
        box = Sandbox(image=testbed, root=True)
        patch = (
            f"--- a/own.py\n+++ b/own.py\n@@ -2 +2 @@\n-    return None\n+    return {number % 3}\n"
        )
        assert box.run("patch -p1", stdin=patch, workdir="/testbed").exit_code == 0
        named = "python3 -m pytest test_own.py::test_0 test_own.py::test_1"
        return box, box.run(named, workdir="/testbed", tests=True).tests

    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(attempt, range(50)))
        list(pool.map(lambda one: one[0].close(), done))
    for number, (_, tests) in enumerate(done):
        expected = [(f"test_{n}", "passed" if n == number % 3 else "failed") for n in range(2)]
        assert [(test.name, test.outcome) for test in tests] == expected


def test_a_command_names_its_tests_anew_each_time():
    Path("test_a.py").write_text("def test_a(): pass\ndef test_b(): assert 0\n")
    with Sandbox(mode="scratch") as box:
        for name, outcome in (("test_a", "passed"), ("test_b", "failed")):
            tests = box.run(["python3", "-m", "pytest", f"test_a.py::{name}"], tests=True).tests
            assert [(test.name, test.outcome) for test in tests] == [(name, outcome)]
        assert box.run("true", tests=True).tests == []
