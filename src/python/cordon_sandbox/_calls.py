"""Each method of the protocol, as a call that either interface can make."""

import base64
import os
from collections.abc import Mapping, Sequence

from ._connection import PROTOCOL, Call, Json, OnOutput
from ._results import Applied, Checkpoint, Closed, Diff, Result, Review, Verdict

HostPath = str | os.PathLike[str]
_Value = str | int | float | os.PathLike[str]
Option = bool | _Value | Sequence[_Value] | Mapping[str, _Value] | None


def _encoded(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def _named(options: Mapping[str, Option]) -> Json:
    """`from_` stands for --from."""
    return {name.rstrip("_"): value for name, value in options.items()}


def _warnings(json: Json) -> list[str]:
    return list(json["warnings"])


def hello() -> Call[Json]:
    return Call("hello", {"protocol": PROTOCOL}, dict)


def open_(options: Mapping[str, Option]) -> Call[Json]:
    return Call("open", {"options": _named(options)}, dict)


def close(discard: bool) -> Call[Closed]:
    return Call("close", {"discard": discard}, Closed)


def run(
    command: str | Sequence[str],
    *,
    stdin: str | bytes | None = None,
    workdir: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | str | None = None,
    user: str | None = None,
    on_output: OnOutput | None = None,
    keep_processes: bool = False,
    tests: bool = False,
) -> Call[Result]:
    """Runs a string with /bin/sh, or a list as it is.

    `on_output` gets every byte as it comes. With `keep_processes` the command runs beside others,
    and what it leaves running goes on. With `tests` the result names each test that ran.
    """
    params = {
        "shell" if isinstance(command, str) else "argv": command,
        "stdin": None if stdin is None else _encoded(stdin),
        "workdir": workdir,
        "env": None if env is None else dict(env),
        "timeout": timeout,
        "user": user,
        "stream": on_output is not None,
        "keep_processes": keep_processes,
        "tests": tests,
    }
    return Call("run", {key: it for key, it in params.items() if it is not None}, Result, on_output)


def read_bytes(path: str, *, user: str | None = None, max_bytes: int | None = None) -> Call[bytes]:
    """A path inside is absolute, or relative to the workspace."""
    params = {"path": path, "user": user, "max_bytes": max_bytes}
    return Call("read_file", params, lambda json: base64.b64decode(json["data"]))


def read_file(path: str, *, user: str | None = None) -> Call[str]:
    """As UTF-8."""
    call = read_bytes(path, user=user)
    return Call(call.method, call.params, lambda json: call.read(json).decode())


def write_file(path: str, content: str | bytes, *, user: str | None = None) -> Call[None]:
    """Creates or replaces the file, and makes its folders."""
    params = {"path": path, "data": _encoded(content), "user": user}
    return Call("write_file", params, lambda _: None)


def copy_in(source: HostPath, path: str) -> Call[list[str]]:
    """As `cp -R`. Returns warnings on what was left out."""
    return Call(
        "copy_in", {"host_path": os.path.join(os.getcwd(), source), "path": path}, _warnings
    )


def copy_out(path: str, target: HostPath) -> Call[list[str]]:
    """As `cp -R`, for regular files and folders. Returns warnings on what was left out."""
    params = {"path": path, "host_path": os.path.join(os.getcwd(), target)}
    return Call("copy_out", params, _warnings)


def diff(*paths: str) -> Call[Diff]:
    """What has changed in the scratch copy."""
    return Call("diff", {"paths": paths}, Diff)


def apply(*paths: str, branch: str | None = None) -> Call[Applied]:
    """Merges the changes into the host's checkout: all of them, or none if there are conflicts."""
    return Call("apply", {"paths": paths, "branch": branch}, Applied)


def update() -> Call[Applied]:
    """Merges the host's newer files into the copy."""
    return Call("update", {}, Applied)


def checkpoint(name: str) -> Call[Checkpoint]:
    """Saves all of the sandbox's files."""
    return Call("checkpoint", {"name": name}, Checkpoint)


def restore(name: str) -> Call[Checkpoint]:
    """Ends the sandbox's processes, and goes back to a checkpoint."""
    return Call("restore", {"name": name}, Checkpoint)


def checkpoints() -> Call[list[Checkpoint]]:
    """The oldest first."""
    return Call("checkpoints", {}, lambda json: [Checkpoint(one) for one in json["checkpoints"]])


def verify(
    profile: str | None = None, *, args: Sequence[str] | None = None, **options: Option
) -> Call[Verdict]:
    """As `cordon verify`. A verdict of not_run is a result like any other."""
    return Call("verify", {"profile": profile, "args": args, "options": _named(options)}, Verdict)


def review(ref: str | None = None, **options: Option) -> Call[Review]:
    """As `cordon review`. `in_` names a sandbox whose changes are judged."""
    return Call("review", {"ref": ref, "options": _named(options)}, Review)
