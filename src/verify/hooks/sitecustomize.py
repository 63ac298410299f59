"""Loaded into each Python program of a command.

In the first that turns out to be pytest or unittest, it listens beside the project's own reporters.
names/records.hpp has the format. Run as a program, it makes itself independent of PYTHONPATH.
"""
from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

VARIABLE = "CORDON_TEST_REPORT"
FOLDER = os.path.dirname(__file__)


class Report:
    """While a runner has it, the programs that its tests start get none of its variables."""

    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.path = os.environ.pop(VARIABLE)
        self.pid, self.getpid = os.getpid(), os.getpid
        # Tests may replace the functions of `os`, but not those of this object.
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.file = open(descriptor, "ab", 0, closefd=False)
        others = [one for one in os.environ.pop("PYTHONPATH", FOLDER).split(":") if one != FOLDER]
        if others:
            os.environ["PYTHONPATH"] = ":".join(others)

    def start(self) -> None:
        self.write("start", 0, "python", "%d.%d.%d" % sys.version_info[:3])

    def write(self, outcome: str, seconds: float, suite: str, name: str, message: str = "", trace: str = "") -> None:
        fields = [self.runner, outcome, str(max(int(seconds * 1000), 0)), suite, name, message, trace]
        text = "".join(field[:16000].replace("\0", " ") + "\0" for field in fields)
        if self.getpid() == self.pid:
            self.file.write(text.encode("utf-8", "replace"))

    def release(self) -> None:
        os.environ[VARIABLE] = self.path


def after(owner: type, method: str, listen: Callable[..., None]) -> None:
    """Calls `listen` after each call of the method. It may not raise into the runner."""
    original = getattr(owner, method)

    def both(*given: Any, **named: Any) -> Any:
        result = original(*given, **named)
        try:
            listen(*given)
        except Exception:
            pass
        return result

    both.__wrapped__ = original  # type: ignore[attr-defined]
    setattr(owner, method, both)


class PytestPlugin:
    def __init__(self) -> None:
        self.report = Report("pytest")
        self.root = ""
        self.phases: dict[str, list[Any]] = {}

    def pytest_sessionstart(self, session: Any) -> None:
        self.root = str(session.config.rootdir)
        if os.environ.pop("CORDON_TEST_GOES_ON", ""):
            session.config.option.maxfail = 0
            session.config.option.continue_on_collection_errors = True
        if not session.config.getoption("collectonly"):
            self.report.start()

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.write([report])

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.phases.setdefault(report.nodeid, []).append(report)
        if report.when not in ("setup", "call"):
            self.write(self.phases.pop(report.nodeid))

    def pytest_unconfigure(self) -> None:
        self.report.release()

    def write(self, phases: list[Any]) -> None:
        try:
            path, _, name = phases[0].nodeid.partition("::")
            suite = self.root + "/" + path
            failed = [one for one in phases if one.failed]
            ran = any(one.passed and one.when == "call" for one in phases)
            trace = failed[0].longreprtext if failed else ""
            lines = trace.splitlines()
            message = "\n".join(line[1:].strip() for line in lines if line.startswith("E "))
            # Its places come after much source text.
            places = "\n".join(line for line in lines if ".py:" in line)
            seconds = sum(getattr(one, "duration", 0) for one in phases)
            outcome = "failed" if failed else "passed" if ran else "skipped"
            self.report.write(outcome, seconds, suite, name or suite, message or trace, places)
        except Exception:
            pass


def watch_pytest(module: Any) -> None:
    def register(manager: Any) -> None:
        if VARIABLE in os.environ:
            manager.register(PytestPlugin(), "cordon")

    after(module.PytestPluginManager, "__init__", register)


class UnittestRun:
    """Django's runners, and most others, add to a TestResult too."""

    def __init__(self) -> None:
        from time import perf_counter

        self.clock = perf_counter
        self.result: Any = None
        self.test: Any = None
        self.began = 0.0
        self.outcome = self.trace = ""

    def start_run(self, result: Any) -> None:
        if VARIABLE in os.environ and self.result is None:
            self.result, self.report = result, Report("unittest")
            self.report.start()

    def stop_run(self, result: Any) -> None:
        if result is self.result:
            self.result = None
            self.report.release()

    def start(self, result: Any, test: Any) -> None:
        if result is self.result:
            self.test, self.began, self.outcome, self.trace = test, self.clock(), "skipped", ""

    def note(self, result: Any, test: Any, outcome: str, error: Any = None) -> None:
        if result is not self.result:
            return
        if self.test is not None and self.outcome == "failed":
            if outcome != "failed":
                return
            self.write(self.test)  # Each subtest that fails counts.
        self.outcome = outcome
        self.trace = result._exc_info_to_string(error, test) if error else ""
        if self.test is None and outcome == "failed":  # It is the setup of a class or a module.
            self.began = self.clock()
            self.write(test)

    def stop(self, result: Any, test: Any) -> None:
        if result is self.result:
            self.test = None
            self.write(test)

    def write(self, test: Any) -> None:
        name = test.id()
        module = type(test).__module__
        if module == "unittest.loader":
            module = name = test._testMethodName
        elif name.startswith(module + "."):
            name = name[len(module) + 1:]
        elif module == "unittest.suite":
            step, _, place = name.rstrip(")").partition(" (")
            module = name = place.rpartition(".")[0] if step.endswith("Class") else place
        else:
            module = ""
        module, name = (os.path.abspath(sys.argv[0]) if one == "__main__" else one for one in (module, name))
        # The exception follows the last frame, whose lines are indented.
        lines = self.trace.rpartition('\n  File "')[2].splitlines()[1:]
        while lines and lines[0].startswith(" "):
            del lines[0]
        self.report.write(self.outcome, self.clock() - self.began, module, name, "\n".join(lines), self.trace)


def watch_unittest(module: Any) -> None:
    run = UnittestRun()
    listeners: dict[str, Callable[..., None]] = {
        "startTestRun": run.start_run,
        "stopTestRun": run.stop_run,
        "startTest": run.start,
        "stopTest": run.stop,
        "addSuccess": lambda result, test: run.note(result, test, "passed"),
        "addSkip": lambda result, test, _: run.note(result, test, "skipped"),
        "addError": lambda result, test, error: run.note(result, test, "failed", error),
        "addFailure": lambda result, test, error: run.note(result, test, "failed", error),
        "addUnexpectedSuccess": lambda result, test: run.note(result, test, "failed"),
        "addSubTest": lambda result, test, _, error: run.note(result, test, "failed" if error else "passed", error),
    }
    for method, listen in listeners.items():
        after(module.TestResult, method, listen)


def watch_tox(_: Any) -> None:
    """It starts its commands with only the variables that it knows."""
    import subprocess

    original: Any = subprocess.Popen.__init__

    def start(*given: Any, **named: Any) -> None:
        if VARIABLE in os.environ and named.get("env") is not None:
            path = ":".join(filter(None, [named["env"].get("PYTHONPATH"), FOLDER]))
            named["env"] = {**named["env"], VARIABLE: os.environ[VARIABLE], "PYTHONPATH": path}
        original(*given, **named)

    setattr(subprocess.Popen, "__init__", start)


class CordonFinder:
    """Lets the other finders load a runner's module, and then watches it."""

    watchers = {"_pytest.config": watch_pytest, "unittest.result": watch_unittest, "tox": watch_tox}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.watchers:
            return None
        watch = self.watchers.pop(name)
        from importlib.machinery import SourceFileLoader
        from importlib.util import find_spec

        spec = find_spec(name)
        if spec is not None and type(spec.loader) is SourceFileLoader:
            loader: Any = spec.loader

            def execute(module: Any) -> None:
                del loader.exec_module
                loader.exec_module(module)
                watch(module)

            loader.exec_module = execute
        return spec


def install(may_change_environment: bool) -> None:
    import site

    in_environment = sys.prefix != sys.base_prefix and may_change_environment
    folder = site.getsitepackages()[0] if in_environment else site.getusersitepackages()
    if not in_environment and not folder.startswith(os.path.expanduser("~/")):
        return
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, "cordon-tests.pth"), "w") as file:
        file.write(
            f"import os, importlib.machinery as m; p = {__file__!r}; {VARIABLE!r} in os.environ and "
            "exec(m.SourceFileLoader('cordon', p).get_code('cordon'), {'__name__': 'cordon', '__file__': p})\n"
        )


def load_other_sitecustomize() -> None:
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own


if __name__ == "__main__":
    install("--may-change-environment" in sys.argv)
else:
    if VARIABLE in os.environ and not any(type(one).__name__ == "CordonFinder" for one in sys.meta_path):
        sys.meta_path.insert(0, CordonFinder())
    if __name__ == "sitecustomize" and FOLDER in sys.path:
        sys.path[:] = [one for one in sys.path if one != FOLDER]
        load_other_sitecustomize()
