"""A task of Harbor's, through its command line."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

SOLUTION = "echo solved > /app/answer"


def reward_of(image, *options):
    files = {
        "instruction.md": "Write the answer.",
        "task.toml": f'[environment]\ndocker_image = "{image}"\nworkdir = "/app"\n',
        "environment/given": "given\n",
        "solution/solve.sh": f"#!/bin/sh\n{SOLUTION}\n",
        "tests/test.sh": "#!/bin/sh\n"
        '[ "$(cat given answer; ls /sys/class/net)" = "given\nsolved\nlo" ]\n'
        "echo $((1 - $?)) > /logs/verifier/reward.txt\n",
    }
    for name, content in files.items():
        Path("task", name).parent.mkdir(parents=True, exist_ok=True)
        Path("task", name).write_text(content)
    harbor = [sys.executable, "-c", "from harbor.cli.main import app; app()", "run", "--yes"]
    environment = "cordon_sandbox.harbor_environment:CordonEnvironment"
    subprocess.run([*harbor, "--path", "task", "--env", environment, *options], check=True)
    (result,) = (json.loads(file.read_text()) for file in Path("jobs").glob("*/*/result.json"))
    assert result["exception_info"] is None
    return result["verifier_result"]["rewards"]["reward"]


def test_the_oracle_solves_a_task_without_a_network(debian):
    assert reward_of(debian, "--agent", "oracle") == 1


class MockModel(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        commands = [{"keystrokes": f"{SOLUTION}\n", "duration": 1}]
        said = {"analysis": "-", "plan": "-", "commands": commands, "task_complete": True}
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": json.dumps(said)},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "1", "model": "mock", "choices": [choice]}).encode())


@pytest.mark.slow
def test_an_agent_with_a_mock_model_installs_its_terminal_and_solves_it(debian, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with HTTPServer(("127.0.0.1", 0), MockModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        agent = [
            "--agent",
            "terminus-2",
            "--model",
            "openai/gpt-4o",
            "--ak",
            "record_terminal_session=false",
        ]
        base = f"api_base=http://127.0.0.1:{server.server_port}"
        assert reward_of(debian, *agent, "--ak", base, "--ek", "allow_read=registries") == 1
        server.shutdown()
