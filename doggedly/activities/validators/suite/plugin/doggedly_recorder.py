"""Records each test of pytest and unittest. It runs in the project's Python, so it needs only the standard library.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

_VARIABLE = "DOGGEDLY_JOURNALS"


class Journal:
    """One runner's record, written line by line so that it survives a sudden exit."""

    def __init__(self) -> None:
        self._folder = os.environ[_VARIABLE]
        self._lane = os.path.realpath(os.environ["DOGGEDLY_JOURNALS_LANE"])
        self._file = os.open(Path(self._folder, os.urandom(8).hex()), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._write, self._dumps = os.write, json.dumps  # Tests patch such things.

    def note(self, fact: str, subject: str) -> None:
        self._write(self._file, (self._dumps([fact, subject]) + "\n").encode())

    def relative(self, path: Any) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self._lane)

    def hide(self) -> None:
        """Keeps out the runners that the tests themselves start."""
        os.environ.pop(_VARIABLE, None)
        if "PYTEST_ADDOPTS" in os.environ:
            ours = os.environ.get("DOGGEDLY_JOURNALS_OPTION", "")
            os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(ours, "")

    def close(self, options: str | None = None) -> None:
        os.environ[_VARIABLE] = self._folder
        if options is not None:
            os.environ["PYTEST_ADDOPTS"] = options
        os.close(self._file)


_starting: list[Journal] = []


def pytest_load_initial_conftests() -> None:
    """A conftest.py that fails to load ends pytest before any hook is called."""
    if _VARIABLE in os.environ and not _starting:
        _starting.append(Journal())
        _starting[0].note("broken", "conftest")


def pytest_configure(config: Any) -> None:
    manager = config.pluginmanager
    if str(config.getoption("confcutdir", None)) == os.environ.get("DOGGEDLY_JOURNALS_ABOVE"):
        # The option has done its job. Left as it is, it would make the lane's name a keyword of every test.
        ini = getattr(config, "inipath", None)
        manager._confcutdir = type(manager._confcutdir)(ini.parent if ini else config.rootdir)
    if _VARIABLE in os.environ and not manager.has_plugin("doggedly-journal"):
        journal = _starting.pop() if _starting else Journal()
        journal.note("loaded", "conftest")
        # A run that stops at the first failure would hide the other tests.
        config.option.maxfail, config.option.continue_on_collection_errors = 0, True
        manager.register(_plugin(journal, config), "doggedly-journal")


def _plugin(journal: Journal, config: Any) -> object:  # noqa: C901 (pytest may be imported only now)
    import pytest

    root = journal.relative(config.rootdir)
    prefix = "" if root == "." or root.startswith("..") else root + "/"
    worker, options = hasattr(config, "workerinput"), os.environ.get("PYTEST_ADDOPTS")
    outcomes: dict[str, str] = {}
    raised: set[str] = set()

    def note(fact: str, node: str) -> None:
        # With xdist the controller hears every outcome.
        if not worker or fact in ("forged", "deselected"):
            journal.note(fact, prefix + node)

    class Plugin:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_collection(self) -> Any:
            journal.hide()
            note("broken", "collection")
            yield
            note("loaded", "collection")

        def pytest_collectreport(self, report: Any) -> None:
            if not report.passed:
                note("broken" if report.failed else "skipped", report.nodeid)

        def pytest_itemcollected(self, item: Any) -> None:
            note("deselected", item.nodeid)
            if isinstance(item, pytest.Function):
                journal.note("file", prefix + item.nodeid.partition("::")[0])

        def pytest_collection_finish(self, session: Any) -> None:
            for item in () if config.option.collectonly else session.items:
                note("not run", item.nodeid)

        @pytest.hookimpl(optionalhook=True)
        def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
            for node in set(ids) - set(outcomes):
                note("not run", node)

        @pytest.hookimpl(hookwrapper=True, trylast=True)
        def pytest_runtest_call(self, item: Any) -> Any:
            (raised.add if (yield).excinfo else raised.discard)(item.nodeid)

        def pytest_runtest_logreport(self, report: Any) -> None:
            node = report.nodeid
            if report.when == "setup":
                outcomes[node] = "not run"
            if report.failed:
                outcomes[node] = "failed"
            elif outcomes.get(node) != "failed" and report.skipped:
                outcomes[node] = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            elif outcomes.get(node) != "failed" and report.passed and report.when == "call":
                outcomes[node] = "passed"
            if report.failed or report.when == "teardown":
                note(outcomes.get(node, "not run"), node)
                if node in raised and outcomes.get(node) == "passed":
                    note("forged", node)

        def pytest_unconfigure(self) -> None:
            config.pluginmanager.unregister(self)
            journal.close(options)

    return Plugin()


def watch_unittest(runner: Any) -> None:
    """Wraps the `run` of unittest's TextTestRunner."""
    run = runner.run

    def recorded(self: Any, test: Any) -> Any:
        if _VARIABLE not in os.environ:
            return run(self, test)
        journal, options = Journal(), os.environ.get("PYTEST_ADDOPTS")
        names = {case.id(): _name(case, journal) for case in _cases(test)}
        for name in names.values():
            journal.note("not run", name)
        journal.hide()
        try:
            result = run(self, test)
            for name, outcome in _outcomes(result, names).items():
                journal.note(outcome, name)
            return result
        finally:
            journal.close(options)

    runner.run = recorded


def _cases(test: Any) -> list[Any]:
    return [case for part in test for case in _cases(part)] if hasattr(test, "__iter__") else [test]


def _name(case: Any, journal: Journal) -> str:
    module = type(case).__module__
    if module == "unittest.loader":
        return str(case._testMethodName)
    file = getattr(sys.modules.get(module), "__file__", None)
    if module in ("doctest", "unittest.case") or not file:
        return f"{module}::{case.id()}"
    journal.note("file", journal.relative(file))
    return f"{journal.relative(file)}::{type(case).__name__}::{case.id().rpartition('.')[2]}"


def _outcomes(result: Any, names: dict[str, str]) -> dict[str, str]:
    outcomes = dict.fromkeys(names.values(), "not run" if result.shouldStop else "passed")
    failed = [*result.failures, *result.errors, *((case, "") for case in result.unexpectedSuccesses)]
    for outcome, cases in (("skipped", result.skipped), ("xfailed", result.expectedFailures), ("failed", failed)):
        for case, _ in cases:
            id = getattr(case, "test_case", case).id()
            # A failure in setUpClass or setUpModule is reported once, as `setUpClass (module.Class)`.
            scope = id.rpartition("(")[2].rstrip(")") + "."
            for name in [names[id]] if id in names else [names[key] for key in names if key.startswith(scope)]:
                outcomes[name] = "broken" if outcome == "failed" and "::" not in name else outcome
    return outcomes
