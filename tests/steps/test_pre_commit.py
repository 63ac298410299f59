"""The hooks, called by git through pre-commit."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT


@pytest.mark.parametrize("hook", ["cordon-review", "cordon-verify"])
def test_a_commit_that_breaks_a_test_is_refused(project, tmp_path, monkeypatch, hook):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    hooks = tmp_path / "hooks"
    project.git("init", "-q", "-b", "main", hooks)
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    project.git("add", "-A", folder=hooks)
    project.git("commit", "-qm", "hooks", folder=hooks)
    config = f"repos: [{{repo: {hooks}, rev: main, hooks: [{{id: {hook}}}]}}]"
    project.commit({".pre-commit-config.yaml": config})
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=project.origin, check=True)

    project.commit({"README": "harmless"})
    with pytest.raises(subprocess.CalledProcessError):
        project.commit({"add.js": "module.exports = () => 0;\n"})
