"""The file to include, run by gitlab-ci-local with a shell in place of its two containers."""

import os
import subprocess

import pytest
from conftest import ROOT, VERSION


@pytest.fixture
def pipeline(project, forge, tmp_path):
    project.commit(
        {
            "cordon.yml": (ROOT / ".gitlab/cordon.yml").read_text(),
            ".gitlab-ci.yml": "include: [{local: cordon.yml}]\ncordon: {services: []}\n",
        }
    )
    for branch in ("good", "bad"):
        project.git("rebase", "-q", "main", branch)
    project.git("switch", "-q", "main")

    def run(branch, **variables):
        project.check_out(branch)
        variables = {
            "CORDON_RELEASE": f"{forge}/maker/cordon/releases/download/v{VERSION}",
            "DOCKER_HOST": os.environ.get("DOCKER_HOST", ""),
            "CI_DEFAULT_BRANCH": "main",
            **variables,
        }
        return subprocess.run(
            [
                ROOT / "tests/clients/node_modules/.bin/gitlab-ci-local",
                "--force-shell-executor",
                "--shell-isolation",
                "--state-dir=../state",
                *(f"--variable={name}={value}" for name, value in variables.items()),
            ],
            cwd=project.checkout,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


def test_a_merge_request_is_reviewed_with_the_targets_config(pipeline, tmp_path):
    done = pipeline(
        "bad",
        CI_PIPELINE_SOURCE="merge_request_event",
        CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main",
        CORDON_ARGS=f"--env=A=`touch {tmp_path}/ran`",
    )
    assert done.returncode != 0
    assert "fail: 1 test is broken" in done.stdout
    assert not (tmp_path / "ran").exists()


def test_a_forks_request_is_compared_with_the_targets_branch(pipeline, project, tmp_path):
    project.git("clone", "-q", "--bare", ".", tmp_path / "target.git")
    project.git("merge", "-q", "bad")
    done = pipeline(
        "bad",
        CI_PIPELINE_SOURCE="merge_request_event",
        CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main",
        CI_MERGE_REQUEST_PROJECT_PATH="maker/target",
        CI_MERGE_REQUEST_PROJECT_URL=tmp_path / "target",
    )
    assert "fail: 1 test is broken" in done.stdout


def test_only_the_default_branch_saves_its_packages(pipeline):
    for branch, fetches in [("good", True), ("main", True), ("good", False)]:
        done = pipeline(branch)
        assert done.returncode == 0, done.stdout
        assert ("fetching" in done.stdout) == fetches, done.stdout
