"""Runs unvetted commands in throwaway, hardened containers, through `cordon serve`.

Options are the names of Cordon's flags, as in ``Sandbox(mode="scratch", allow_read="registries")``.
"""

from ._connection import Refusal
from ._results import (
    Applied,
    Checkpoint,
    Closed,
    Diff,
    Result,
    Review,
    TestCase,
    Verdict,
)
from ._sandbox import AsyncSandbox, Sandbox, review, review_async, verify, verify_async

__all__ = [
    "Applied",
    "AsyncSandbox",
    "Checkpoint",
    "Closed",
    "Diff",
    "Refusal",
    "Result",
    "Review",
    "Sandbox",
    "TestCase",
    "Verdict",
    "review",
    "review_async",
    "verify",
    "verify_async",
]
