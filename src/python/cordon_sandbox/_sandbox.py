"""The blocking interface and the one for asyncio, both made of the same calls."""

import asyncio
import contextlib
import functools
import weakref
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _calls
from ._calls import Option
from ._connection import Call, Connection, Json
from ._results import Closed

P = ParamSpec("P")
T = TypeVar("T")


class _Handle:
    id: str
    warnings: list[str]
    image_workdir: str | None
    """The image's own WORKDIR. Commands start in the workspace unless they name it."""

    def _connect(self) -> None:
        self._connection = Connection()
        self._disconnect = weakref.finalize(self, self._connection.close)
        self._closed: Closed | None = None

    def _note(self, opened: Json) -> None:
        self.id, self.warnings = opened["id"], opened["warnings"]
        self.image_workdir = opened["image_workdir"]

    def _own(self, call: Call[T]) -> Call[T]:
        if not hasattr(self, "id"):
            raise RuntimeError("the sandbox is not open yet: await it, or use async with")
        call.params["sandbox"] = self.id
        return call

    def _begin_closing(self, discard: bool) -> Call[Closed]:
        call = self._own(_calls.close(discard))
        if discard and self._closed and self._closed.kept:
            self._connect()
        return call

    def _source(self, checkpoint: str | None) -> str:
        return self.id if checkpoint is None else f"{self.id}@{checkpoint}"


def _method(make: Callable[P, Call[T]]) -> Callable[Concatenate[_Handle, P], T]:
    def method(self: _Handle, /, *args: P.args, **named: P.kwargs) -> T:
        return self._connection.call(self._own(make(*args, **named)))

    method.__name__, method.__doc__ = make.__name__, make.__doc__
    return method


def _async_method(
    make: Callable[P, Call[T]],
) -> Callable[Concatenate[_Handle, P], Coroutine[Any, Any, T]]:
    async def method(self: _Handle, /, *args: P.args, **named: P.kwargs) -> T:
        call = self._own(make(*args, **named))
        return await self._connection.call_async(call)

    method.__name__, method.__doc__ = make.__name__, make.__doc__
    return method


class Sandbox(_Handle):
    """As `cordon open`. It closes with this object or this process. Threads may share it."""

    def __init__(self, **options: Option) -> None:
        self._connect()
        try:
            self._connection.call(_calls.hello())
            self._note(self._connection.call(_calls.open_(options)))
        except BaseException:
            self._disconnect()
            raise

    run = _method(_calls.run)
    read_file = _method(_calls.read_file)
    read_bytes = _method(_calls.read_bytes)
    write_file = _method(_calls.write_file)
    copy_in = _method(_calls.copy_in)
    copy_out = _method(_calls.copy_out)
    diff = _method(_calls.diff)
    apply = _method(_calls.apply)
    update = _method(_calls.update)
    checkpoint = _method(_calls.checkpoint)
    restore = _method(_calls.restore)
    checkpoints = _method(_calls.checkpoints)

    def fork(self, checkpoint: str | None = None, **options: Option) -> "Sandbox":
        """A new sandbox with this one's files, as they are now or at a checkpoint."""
        return Sandbox(from_=self._source(checkpoint), **options)

    def close(self, *, discard: bool = False) -> Closed:
        """Changes and checkpoints are kept unless `discard` is set. It is safe to call again."""
        call = self._begin_closing(discard)
        try:
            self._closed = self._closed or self._connection.call(call)
            return self._closed
        finally:
            self._disconnect()

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSandbox(_Handle):
    """As Sandbox. It opens with `async with` or `await`. Cancelling a task cancels its call."""

    def __init__(self, **options: Option) -> None:
        self._options = options

    run = _async_method(_calls.run)
    read_file = _async_method(_calls.read_file)
    read_bytes = _async_method(_calls.read_bytes)
    write_file = _async_method(_calls.write_file)
    copy_in = _async_method(_calls.copy_in)
    copy_out = _async_method(_calls.copy_out)
    diff = _async_method(_calls.diff)
    apply = _async_method(_calls.apply)
    update = _async_method(_calls.update)
    checkpoint = _async_method(_calls.checkpoint)
    restore = _async_method(_calls.restore)
    checkpoints = _async_method(_calls.checkpoints)

    def fork(self, checkpoint: str | None = None, **options: Option) -> "AsyncSandbox":
        return AsyncSandbox(from_=self._source(checkpoint), **options)

    async def close(self, *, discard: bool = False) -> Closed:
        call = self._begin_closing(discard)
        try:
            self._closed = self._closed or await self._connection.call_async(call)
            return self._closed
        finally:
            await asyncio.to_thread(self._disconnect)

    def __await__(self) -> Generator[Any, None, "AsyncSandbox"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "AsyncSandbox":
        if hasattr(self, "id"):
            return self
        self._connect()
        try:
            await self._connection.call_async(_calls.hello())
            self._note(await self._connection.call_async(_calls.open_(self._options)))
        except BaseException:
            await asyncio.to_thread(self._disconnect)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _function(make: Callable[P, Call[T]]) -> Callable[P, T]:
    @functools.wraps(make)
    def function(*args: P.args, **named: P.kwargs) -> T:
        with contextlib.closing(Connection()) as connection:
            return connection.call(make(*args, **named))

    return function


def _async_function(make: Callable[P, Call[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(make)
    async def function(*args: P.args, **named: P.kwargs) -> T:
        with contextlib.closing(Connection()) as connection:
            return await connection.call_async(make(*args, **named))

    return function


verify = _function(_calls.verify)
review = _function(_calls.review)
verify_async = _async_function(_calls.verify)
review_async = _async_function(_calls.review)
