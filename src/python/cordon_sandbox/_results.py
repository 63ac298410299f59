"""Views of Cordon's JSON. Each has all of its document in `json`; docs/schemas describes those."""

import base64
from collections.abc import Callable
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ._connection import Json

T = TypeVar("T")


class _Field(Generic[T]):
    """The member of the document that has this attribute's name."""

    def __init__(self, read: Callable[[Json], T] | None = None) -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, document: "_Document", owner: type | None = None) -> T:
        value: T = self._read(document.json) if self._read else document.json[self._name]
        return value


class _Document:
    warnings = _Field[list[str]]()

    def __init__(self, json: Json) -> None:
        self.json = json

    def __repr__(self) -> str:
        names = [name for name, item in vars(type(self)).items() if isinstance(item, _Field)]
        shown = ", ".join(f"{name}={getattr(self, name)!r:.200}" for name in names)
        return f"{type(self).__name__}({shown})"


class TestCase(NamedTuple):
    suite: str
    name: str
    outcome: Literal["passed", "failed", "skipped"]


def _cases(json: Json) -> list[TestCase]:
    cases = (json.get("tests") or {}).get("cases", [])
    return [TestCase(case["suite"], case["name"], case["outcome"]) for case in cases]


class Result(_Document):
    """A command that ran. Past `max_output`, each stream lacks its middle."""

    outcome = _Field[
        Literal[
            "exited", "signaled", "timed_out", "output_limit", "out_of_memory", "cancelled", "lost"
        ]
    ]()
    exit_code = _Field[int | None]()
    signal = _Field[str | None]()
    stdout = _Field[str](lambda json: json["stdout"]["text"])
    stderr = _Field[str](lambda json: json["stderr"]["text"])
    dropped_bytes = _Field[int](lambda json: json["stdout"]["dropped"] + json["stderr"]["dropped"])
    detail = _Field[str]()
    duration_ms = _Field[int]()
    tests = _Field(_cases)


def _exact_patch(json: Json) -> bytes:
    text: str = json["patch"]
    return base64.b64decode(json["patch_base64"]) if "patch_base64" in json else text.encode()


class Diff(_Document):
    """`patch` is for reading. `patch_bytes` is exact, also for a file that is not UTF-8."""

    files = _Field[list[Json]]()
    patch = _Field[str]()
    patch_bytes = _Field(_exact_patch)


class Applied(_Document):
    written = _Field[list[str]]()
    merged = _Field[list[str]]()
    conflicts = _Field[list[str]]()
    lines = _Field[list[Json]]()
    withheld = _Field[list[str]]()
    refs = _Field[list[str]]()


class Checkpoint(_Document):
    name = _Field[str]()
    made = _Field[str]()


class Closed(_Document):
    cleanup = _Field[Literal["confirmed", "unconfirmed"]]()
    kept = _Field[bool]()


class Verdict(_Document):
    status = _Field[Literal["pass", "fail", "not_run"]]()
    basis = _Field[str | None](lambda json: json.get("basis"))
    detail = _Field[str]()
    tests = _Field(_cases)


class Review(_Document):
    status = _Field[Literal["pass", "fail", "attention", "not_run"]]()
    basis = _Field[str | None]()
    detail = _Field[str]()
    tests = _Field[dict[str, list[Any]]]()
