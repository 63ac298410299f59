"""Cordon as an environment of Harbor, which takes CordonEnvironment by its import path."""

import os
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import (
    EnvironmentCapabilities,
    EnvironmentResourceCapabilities,
)

from ._calls import Option
from ._harness import Machine

_GRANTS = ("network", "allow_host", "allow_read", "secret")
_OPTIONS = (*_GRANTS, "engine", "image", "label", "pids", "pull")


class CordonEnvironment(BaseEnvironment):
    """The network is the operator's to give, with `--ek`. A task can only do without it."""

    def __init__(self, *args: Any, **named: Any) -> None:
        self._given: dict[str, Option] = {key: named.pop(key) for key in _OPTIONS if key in named}
        self._machine: Machine | None = None
        super().__init__(*args, **named)

    @staticmethod
    def type() -> str:
        return "cordon"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(disable_internet=True)

    @classmethod
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(cpu_limit=True, memory_limit=True)

    def _validate_definition(self) -> None:
        if not self.task_env_config.docker_image and "image" not in self._given:
            raise ValueError(
                "Cordon builds no Dockerfile: set docker_image in the task's [environment], or "
                "build the image and pass --ek image=NAME"
            )

    @property
    def _started(self) -> Machine:
        if self._machine is None:
            raise RuntimeError("the environment has not been started")
        return self._machine

    async def start(self, force_build: bool) -> None:
        memory, disk = self._effective_memory_mb, self._effective_storage_mb
        options: dict[str, Option] = {
            "image": self.task_env_config.docker_image,
            "cpus": self._effective_cpus,
            "memory": memory and f"{memory}M",
            "disk": disk and f"{disk}M",
            **self._given,
        }
        if self._network_disabled:
            options.update(dict.fromkeys(_GRANTS), network="none")
        self._machine = Machine(options, self.task_env_config.workdir)
        await self._machine.start()
        await self._machine.sandbox.run(["mkdir", "-p", self._machine.path("")])
        await self.ensure_dirs(self._mount_targets(writable_only=True))
        await self._upload_environment_dir_after_start()

    async def stop(self, delete: bool) -> None:
        if self._machine:
            await self._machine.stop()

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        user = self._resolve_user(user)
        status, out, err = await self._started.run(
            ["bash", "-c", command],
            cwd,
            self._merge_env(env),
            timeout_sec,
            None if user is None else str(user),
        )
        return ExecResult(stdout=out, stderr=err, return_code=status)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await self._started.sandbox.copy_in(source_path, self._started.path(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await self.upload_file(os.path.join(source_dir, "."), target_dir)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        path = self._started.path(source_path)
        for warning in await self._started.sandbox.copy_out(path, target_path):
            self.logger.warning(warning)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        await self.download_file(f"{source_dir}/.", target_dir)
