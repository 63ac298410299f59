"""The Action's own steps, with a runner's variables. Only actions/cache is stood in for."""

import glob
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from conftest import ROOT, VERSION

FOLDER = ROOT / ".github/actions/cordon"
ACTION = yaml.safe_load((FOLDER / "action.yml").read_text())


def read_outputs(text):
    found = re.findall(r"^(\w+)(?:=([^\n]*)$|<<(\w+)\n(.*?)\n\3$)", text, re.M | re.S)
    return {name: line or block for name, line, _, block in found}


class Runner:
    def __init__(self, folder, project, forge):
        self.folder, self.project, self.forge = folder, project, forge
        self.caches = {}

    def job(
        self, branch, event, inputs=None, repository="maker/cordon", ref=f"v{VERSION}", has=None
    ):
        """Returns the status of the first step that fails, or 0. `has` is another checkout."""
        self.project.check_out(has or branch, "--depth=1")
        sha = subprocess.check_output(["git", "rev-parse", branch], cwd=self.project.origin)
        sha = sha.decode().strip()
        temp = self.folder / "temp"
        subprocess.run(["rm", "-rf", temp], check=True)
        temp.mkdir()
        self.summary = temp / "summary"
        self.summary.write_text("earlier\n")
        self.log = ""
        self.values = {
            "github.action_path": str(FOLDER),
            "github.action_ref": ref,
            "github.action_repository": repository,
            "github.event.repository.default_branch": "main",
            "github.event.pull_request.head.sha": sha if "pull_request" in event else "",
            "github.sha": sha,
            **{f"inputs.{name}": one["default"] for name, one in ACTION["inputs"].items()},
            "inputs.engine": os.environ["CORDON_ENGINE"],
            **{f"inputs.{name}": value for name, value in (inputs or {}).items()},
        }
        refs = {"pull_request": "refs/pull/1/merge", "pull_request_target": "refs/heads/main"}
        self.env = {
            **os.environ,
            "GITHUB_ACTIONS": "true",
            "GITHUB_BASE_REF": "main" if event in refs else "",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REF": refs.get(event, f"refs/heads/{branch}"),
            "GITHUB_REPOSITORY": "someone/project",
            "GITHUB_SERVER_URL": self.forge,
            "GITHUB_SHA": sha,
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_ARCH": "ARM64" if os.uname().machine == "aarch64" else "X64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(temp),
        }
        status = 0
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "")
            needed = re.findall(r"(\S+) == 'true'", condition)
            if (status and "!cancelled()" not in condition) or any(
                self.values.get(name) != "true" for name in needed
            ):
                continue
            status = (self.use(step) if "uses" in step else self.run(step)) or status
        return status

    def expand(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: self.values[found[1]], text)

    def run(self, step):
        assert "${{" not in step["run"]
        with tempfile.NamedTemporaryFile("r") as outputs:
            own = {name: self.expand(value) for name, value in step["env"].items()}
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.project.checkout,
                env={**self.env, **own, "GITHUB_OUTPUT": outputs.name},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for name, value in read_outputs(outputs.read()).items():
                self.values[f"steps.{step['id']}.outputs.{name}"] = value
        self.log += done.stdout
        return done.returncode

    def use(self, step):
        given = {name: self.expand(value) for name, value in step["with"].items()}
        if "cache/save@" in step["uses"]:
            paths = set()
            for line in given["path"].splitlines():
                found = set(glob.glob(line.lstrip("!")))
                paths = paths - found if line.startswith("!") else paths | found
            archive = self.folder / f"cache{len(self.caches)}.tar"
            subprocess.run(["tar", "-cPf", archive, *paths], check=True)
            self.caches[given["key"]] = archive
        else:
            fitting = [a for key, a in self.caches.items() if key.startswith(given["restore-keys"])]
            if fitting:
                subprocess.run(["tar", "-xPf", fitting[-1]], check=True)

    def commands(self):
        """The lines of the log that a runner would obey."""
        obeyed = re.sub(r"^::stop-commands::(\w+)\n.*?^::\1::\n", "", self.log, flags=re.M | re.S)
        return [line for line in obeyed.splitlines() if line.startswith("::") or "##[" in line]

    @property
    def status(self):
        return self.values["steps.judge.outputs.status"]


@pytest.fixture
def runner(tmp_path, project, forge):
    return Runner(tmp_path, project, forge)


def test_only_the_default_branch_saves_and_a_pull_request_uses_that(runner):
    assert runner.job("good", "pull_request") == 0, runner.log
    assert runner.job("good", "pull_request_target") == 0, runner.log
    assert runner.job("good", "push") == 0, runner.log
    assert runner.job("main", "workflow_dispatch", has="good") == 0, runner.log
    assert "fetching" in runner.log
    assert not runner.caches
    assert runner.job("main", "push") == 0, runner.log
    assert len(runner.caches) == 1
    # With the cache it needs neither a release nor a fetch.
    assert runner.job("good", "push", repository="maker/absent") == 0, runner.log
    assert "fetching" not in runner.log
    assert (runner.status, runner.commands()) == ("pass", [])
    assert runner.summary.read_text().startswith("earlier\n## Cordon: pass")


@pytest.mark.parametrize("event", ["pull_request", "push"])
def test_a_failed_test_is_annotated_whatever_the_changes_config_says(runner, event):
    assert runner.job("bad", event) == 1, runner.log
    assert runner.status == "fail"
    [annotation] = runner.commands()
    assert annotation.startswith("::error file=test/a.js,line=4,title=")
    assert "adds%2C 100%25::wrong%0A::error::forged" in annotation
    assert "adds, 100%" in runner.summary.read_text()


def test_a_project_in_a_subfolder_is_annotated_by_its_whole_path(runner, project):
    project.git("switch", "-q", "main")
    (project.origin / "app").mkdir()
    project.git("mv", ".cordon.yml", "lock", "add.js", "test", "app")
    project.commit({"app/add.js": "module.exports = () => 0;\n"})
    assert runner.job("main", "push", {"working-directory": "app"}) == 1, runner.log
    assert runner.commands()[0].startswith("::error file=app/test/a.js,line=4,")


def test_a_checkout_of_the_base_is_not_taken_for_the_change(runner):
    assert runner.job("bad", "pull_request_target", has="main") == 125
    assert runner.status == "not_run"


def test_the_change_cannot_make_the_projects_folder_a_repository_or_a_link(
    runner, project, tmp_path
):
    project.git("switch", "-qc", "odd", "main")
    (project.origin / "link").symlink_to("test")
    config = f'[remote "origin"]\nurl = .\nuploadpack = touch {tmp_path}/ran\n'
    head = "ref: refs/heads/main\n"
    project.commit({"a/HEAD": head, "a/config": config, "a/objects/x": "", "a/refs/x": ""})
    runner.job("odd", "pull_request", {"working-directory": "a"})
    assert not (tmp_path / "ran").exists()
    assert runner.job("odd", "pull_request", {"working-directory": "link"}) == 125
    assert "behind a link" in runner.log


def test_a_dropped_test_stops_the_job_unless_that_is_allowed(runner, project):
    project.git("switch", "-qc", "drops", "main")
    project.commit({"test/a.js": "require('node:test')('other', () => {});\n"})
    assert runner.job("drops", "pull_request") == 2, runner.log
    assert runner.commands()[0].startswith("::warning ")
    assert runner.job("drops", "pull_request", {"allow-attention": "true"}) == 0
    assert runner.status == "attention"


def test_no_input_is_read_as_code(runner, tmp_path):
    code = f"$(touch {tmp_path}/ran)`touch {tmp_path}/ran`'; touch {tmp_path}/ran; '\""
    for name in ACTION["inputs"]:
        runner.job("good", "push", {name: code})
    assert runner.job("good", "push", {"profile": "--help"}) == 125
    assert runner.job("good", "push", {"args": f"--env\r\nA={code}\r\n\r\n"}) == 0, runner.log
    assert not (tmp_path / "ran").exists()


def test_a_damaged_release_is_not_run(runner):
    assert runner.job("good", "push", repository="maker/damaged") != 0
    assert not list(Path(runner.env["RUNNER_TEMP"]).glob("**/bin/*/cordon"))


@pytest.mark.slow
def test_another_ref_is_built_from_its_source(runner):
    assert runner.job("good", "push", ref="main") == 0, runner.log
