"""One `cordon serve`, and the calls that wait for it."""

import asyncio
import base64
import contextlib
import functools
import importlib.metadata
import itertools
import json
import os
import queue
import subprocess
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, Generic, Literal, TypeVar, cast

PROTOCOL = 1

Json = dict[str, Any]
OnOutput = Callable[[Literal["stdout", "stderr"], bytes], object]
T = TypeVar("T")


class Refusal(Exception):
    """Cordon did not do what was asked. `code` is a reason's, such as "image-missing"."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(code, message, remedy)
        self.code, self.message, self.remedy = code, message, remedy

    def __str__(self) -> str:
        return f"{self.message}; {self.remedy} [{self.code}]"


@dataclass
class Call(Generic[T]):
    method: str
    params: Json
    read: Callable[[Json], T]
    on_output: OnOutput | None = None

    def is_output(self, message: Json) -> bool:
        if "method" in message and self.on_output:
            output = message["params"]
            self.on_output(output["stream"], base64.b64decode(output["data"]))
        return "method" in message

    def outcome(self, message: Json) -> T:
        if error := message.get("error"):
            reason = error.get("data") or {"code": "invalid-request", "remedy": "correct the call"}
            raise Refusal(reason["code"], error["message"], reason["remedy"])
        return self.read(message["result"])


@functools.cache
def _installed_program() -> str:
    files = importlib.metadata.files("cordon-sandbox") or []
    return next(str(file.locate()) for file in files if file.name == "cordon")


_GONE: Json = {
    "error": {
        "code": -32000,
        "message": "the connection to cordon has closed",
        "data": {
            "code": "start-failed",
            "message": "the connection to cordon has closed",
            "remedy": "open a new sandbox; from_ resumes one whose changes were kept",
        },
    }
}
_LARGEST_MESSAGE = 256 << 20
_ENCODER = json.JSONEncoder(default=os.fspath, ensure_ascii=False, allow_nan=False)


class Connection:
    """The server ends when its stdin closes, and so with this process, however that ends."""

    def __init__(self) -> None:
        # In a session of its own, a Ctrl-C cancels a call and leaves the sandbox open.
        self._process = subprocess.Popen(
            [os.environ.get("CORDON_PROGRAM") or _installed_program(), "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._is_open = True
        self._writing = threading.Lock()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[Json], object]] = {}
        _connections.add(self)
        threading.Thread(target=self._read, name="cordon", daemon=True).start()

    def call(self, call: Call[T]) -> T:
        messages: queue.SimpleQueue[Json] = queue.SimpleQueue()
        number = self._start(call, messages.put)
        try:
            while call.is_output(message := messages.get()):
                pass
        finally:
            self._cancel_if_waiting(number)
        return call.outcome(message)

    async def call_async(self, call: Call[T]) -> T:
        messages: asyncio.Queue[Json] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        number = self._start(call, lambda one: loop.call_soon_threadsafe(messages.put_nowait, one))
        try:
            while call.is_output(message := await messages.get()):
                pass
        finally:
            self._cancel_if_waiting(number)
        return call.outcome(message)

    def close(self) -> None:
        """Returns once the server has closed its sandboxes."""
        self._is_open = False
        with contextlib.suppress(OSError):
            self._input.close()
        self._process.wait()

    def forget(self) -> None:
        """For a fork of this process, which must not keep the server alive."""
        self._is_open = False
        self._writing = threading.Lock()
        self._process.returncode = 0
        if not self._input.closed:
            with open(os.devnull, "wb") as nothing:
                os.dup2(nothing.fileno(), self._input.fileno(), inheritable=False)

    def _start(self, call: Call[T], deliver: Callable[[Json], object]) -> int:
        number = next(self._ids)
        request = {"jsonrpc": "2.0", "id": number, "method": call.method, "params": call.params}
        line = _ENCODER.encode(request).encode()
        if len(line) > _LARGEST_MESSAGE:
            raise Refusal("invalid-request", "the call is larger than 256 MiB", "use copy_in")
        self._waiting[number] = deliver
        if not self._send(line):
            self._waiting.pop(number, None)
            deliver(_GONE)
        return number

    def _cancel_if_waiting(self, number: int) -> None:
        if self._waiting.pop(number, None):
            notice = {"jsonrpc": "2.0", "method": "cancel", "params": {"id": number}}
            self._send(json.dumps(notice).encode())

    def _send(self, line: bytes) -> bool:
        with self._writing, contextlib.suppress(OSError, ValueError):
            if self._is_open:
                self._input.write(line + b"\n")
                self._input.flush()
                return True
        return False

    def _read(self) -> None:
        with cast(IO[bytes], self._process.stdout) as lines, contextlib.suppress(ValueError):
            for line in lines:
                message = json.loads(line)
                if "method" in message:
                    self._deliver(self._waiting.get(message["params"]["id"]), message)
                else:
                    self._deliver(self._waiting.pop(message["id"], None), message)
        self._is_open = False
        for number in list(self._waiting):
            self._deliver(self._waiting.pop(number, None), _GONE)

    @staticmethod
    def _deliver(deliver: Callable[[Json], object] | None, message: Json) -> None:
        with contextlib.suppress(RuntimeError):  # Its event loop has closed.
            if deliver:
                deliver(message)


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _forget_all() -> None:
    for connection in _connections:
        connection.forget()


os.register_at_fork(after_in_child=_forget_all)
