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
        settings = _settings()
        self.ignore_failures: bool = settings["ignore_failures"]
        self._lane, self._added = os.path.realpath(settings["lane"]), settings["added"]
        self._hidden: dict[str, str] = {}
        self._file = os.open(Path(settings["journals"], os.urandom(8).hex()), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._write, self._dumps = os.write, json.dumps  # Tests patch such things.

    def note(self, fact: str, subject: str) -> None:
        self._write(self._file, (self._dumps([fact, subject]) + "\n").encode())

    def relative(self, path: Any) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self._lane)

    def hide(self) -> None:
        """Takes the hooks out of the environment, which keeps out the runners that the tests themselves start."""
        for name, (text, separator) in self._added.items():
            value = os.environ.get(name, "")
            if text in value:
                self._hidden[name] = value
                os.environ[name] = value.replace(text + separator, "").replace(separator + text, "").replace(text, "")
                if not os.environ[name]:
                    del os.environ[name]

    def close(self) -> None:
        os.environ.update(self._hidden)
        os.close(self._file)


def _settings() -> Any:
    return json.loads(Path(os.environ[_VARIABLE]).read_bytes())


_starting: list[Journal] = []


def pytest_load_initial_conftests() -> None:
    """A conftest.py that fails to load ends pytest before any hook is called."""
    if _VARIABLE in os.environ and not _starting:
        _starting.append(Journal())
        _starting[0].note("stopped", "conftest")


def pytest_configure(config: Any) -> None:
    manager = config.pluginmanager
    if _VARIABLE in os.environ and str(config.getoption("confcutdir", None)) == str(Path(_settings()["lane"]).parent):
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
    worker = hasattr(config, "workerinput")
    outcomes: dict[str, str] = {}
    raised: set[str] = set()

    def note(fact: str, node: str) -> None:
        # With xdist the controller hears every outcome.
        if not worker or fact in ("forged", "deselected"):
            journal.note(fact, prefix + node)

    class Plugin:
        failures = 0
        """Counted as pytest counts them."""

        @pytest.hookimpl(hookwrapper=True, trylast=True)
        def pytest_runtestloop(self, session: Any) -> Any:
            yield
            # The wrappers around this one, such as that of pytest-cov's floor, can still fail the session.
            if journal.ignore_failures and not worker:
                session.testsfailed = max(0, session.testsfailed - self.failures)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_collection(self) -> Any:
            journal.hide()
            note("stopped", "collection")
            yield
            note("loaded", "collection")

        def pytest_collectreport(self, report: Any) -> None:
            self.failures += report.failed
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
            self.failures += report.failed and not hasattr(report, "wasxfail")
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
            journal.close()

    return Plugin()


def watch_unittest(runner: Any) -> None:
    """Wraps the `run` of unittest's TextTestRunner."""
    run = runner.run

    def recorded(self: Any, test: Any) -> Any:
        if _VARIABLE not in os.environ:
            return run(self, test)
        journal, self.failfast = Journal(), False
        names = {case.id(): _name(case, journal) for case in _cases(test)}
        for name in names.values():
            journal.note("not run", name)
        journal.hide()
        try:
            result = run(self, test)
            outcomes = _outcomes(result, names)
            for name, outcome in outcomes.items():
                journal.note(outcome, name)
            if journal.ignore_failures and not result.shouldStop:
                result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            return result
        finally:
            journal.close()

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
            affected = [names[id]] if id in names else [names[key] for key in names if key.startswith(scope)]
            for name in affected or [id]:
                outcomes[name] = "broken" if outcome == "failed" and "::" not in name else outcome
    return outcomes
