"""Puts the cordon program into the wheel.

CORDON_PROGRAM may name one that is built already. If that is for another machine, CORDON_PLATFORM
is its wheel's tag, and CORDON_LIBRARIES any folder of libraries that it loads from ../lib/cordon.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        program = os.environ.get("CORDON_PROGRAM") or self.compile(self.folder.name)
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        platform = os.environ.get("CORDON_PLATFORM", platform)
        if libraries := os.environ.get("CORDON_LIBRARIES"):
            build_data["shared_data"][libraries] = "lib/cordon"
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["shared_scripts"][os.path.abspath(program)] = "cordon"

    def compile(self, folder: str) -> Path:
        if not shutil.which("cmake"):
            raise RuntimeError(
                "building cordon needs cmake and the packages in docs/development.md"
            )
        source = Path(self.root).parents[1]
        options = ["-DCORDON_WERROR=OFF", "-DCORDON_INSTALL=OFF", "-DCMAKE_EXE_LINKER_FLAGS=-s"]
        subprocess.run(["cmake", "-S", source, "-B", folder, *options], check=True)
        jobs = f"--parallel={os.cpu_count() or 1}"
        subprocess.run(["cmake", "--build", folder, "--target", "cordon_cli", jobs], check=True)
        return Path(folder, "cordon")
