"""Cordon as a sandbox of Inspect: `Task(sandbox="cordon")`."""

import errno
import os
from pathlib import Path
from typing import Any, Literal, overload

import yaml
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    sandboxenv,
)
from pydantic import BaseModel, ConfigDict

from ._connection import Refusal
from ._harness import Machine


class CordonConfig(BaseModel):
    """The options of a Sandbox, and the folder in which commands start."""

    model_config = ConfigDict(extra="allow", frozen=True)
    workdir: str | None = None

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


def _as_os_error(refusal: Refusal, file: str) -> Exception:
    number = next(
        (code for code in errno.errorcode if refusal.message.endswith(": " + os.strerror(code))),
        errno.EISDIR if refusal.message.endswith(": it is a folder") else None,
    )
    if number is not None:
        return OSError(number, os.strerror(number), file)
    if ": it is larger than" in refusal.message:
        return OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
    return refusal


@sandboxenv(name="cordon")
class CordonSandboxEnvironment(SandboxEnvironment):
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine = machine

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return CordonConfig(**config)

    @classmethod
    def default_concurrency(cls) -> int | None:
        return 2 * (os.cpu_count() or 1)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if isinstance(config, str):
            config = CordonConfig(**(yaml.safe_load(Path(config).read_bytes()) or {}))
        options = config.model_dump() if config else {}
        workdir = options.pop("workdir", None)
        machine = Machine(options, workdir)
        await machine.start()
        return {"default": cls(machine)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._machine.stop()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        try:
            status, out, err = await self._machine.run(cmd, cwd, env, timeout, user, input)
        except Refusal as refusal:
            if refusal.code == "command-not-executable":
                raise PermissionError(refusal.message) from refusal
            # Inspect takes a command that is wrong for one that has failed.
            if refusal.code not in ("command-not-found", "invalid-request"):
                raise
            status, out, err = 127, "", refusal.message
        return ExecResult(success=status == 0, returncode=status, stdout=out, stderr=err)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        try:
            await self._machine.sandbox.write_file(self._machine.path(file), contents, user=user)
        except Refusal as refusal:
            raise _as_os_error(refusal, file) from None

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        most = min(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE, 128 << 20)
        try:
            path = self._machine.path(file)
            content = await self._machine.sandbox.read_bytes(path, user=user, max_bytes=most)
        except Refusal as refusal:
            raise _as_os_error(refusal, file) from None
        return content.decode() if text else content
