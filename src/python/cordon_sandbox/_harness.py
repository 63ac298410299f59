"""What the adapters for Inspect and Harbor share."""

import posixpath
import signal
import tempfile
from collections.abc import Mapping, Sequence

from ._calls import Option
from ._connection import Refusal
from ._results import Result
from ._sandbox import AsyncSandbox


class Machine:
    """A sandbox as harnesses expect one: root, no file of the host's, and the image's folder."""

    def __init__(self, options: Mapping[str, Option], workdir: str | None) -> None:
        self._empty = tempfile.TemporaryDirectory(prefix="cordon-")
        usual: dict[str, Option] = {
            "workspace": self._empty.name,
            "mode": "scratch",
            "root": True,
            "pull": "missing",
            "timeout": "24h",
            "max_output": "10M",
        }
        self.sandbox = AsyncSandbox(**{**usual, **options})
        self._has_workspace = "workspace" in options
        self._workdir = workdir

    async def start(self) -> None:
        await self.sandbox
        if not self._workdir and not self._has_workspace:
            self._workdir = self.sandbox.image_workdir

    async def stop(self) -> None:
        with self._empty:
            if hasattr(self.sandbox, "id"):
                await self.sandbox.close(discard=True)

    def path(self, path: str | None) -> str:
        return posixpath.join(self._workdir or "/workspace", path or "")

    async def run(
        self,
        argv: Sequence[str],
        cwd: str | None,
        env: Mapping[str, str] | None,
        timeout: float | None,
        user: str | None,
        stdin: str | bytes | None = None,
    ) -> tuple[int, str, str]:
        """Returns a shell's status, stdout and stderr. Raises TimeoutError, or a Refusal."""
        result = await self.sandbox.run(
            argv,
            workdir=self.path(cwd),
            env=env,
            timeout=timeout or None,
            user=user,
            stdin=stdin,
            keep_processes=True,
        )
        said = "" if result.outcome in ("exited", "signaled") else f"cordon: {result.detail}\n"
        return _status_of(result), result.stdout, result.stderr + said


def _status_of(result: Result) -> int:
    if result.outcome == "timed_out":
        raise TimeoutError(result.detail)
    if result.outcome in ("lost", "cancelled"):
        raise Refusal("start-failed", result.detail, "open a new sandbox")
    if result.exit_code is not None:
        return result.exit_code
    return 128 + signal.Signals.__members__.get(result.signal or "", signal.SIGKILL)
