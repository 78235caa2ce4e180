"""The runner of each type of validator that an activity decides."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators import git_history, metric, python_function, shell, suite
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task import validators

V = TypeVar("V", bound=validators.ValidatorBase)
Runner = Callable[[LaneLease, Gate, V, CheckRequest], Awaitable[Verdict]]
"""Judges `request.commit` by the gate's validator. The lane is checked out and set up, if that `needs_checkout`."""


def _entry(validator: type[V], runner: Runner[V]) -> tuple[type[validators.ValidatorBase], Runner[Any]]:
    """Pairs a class with its runner, so that mypy refuses a runner that is for another class."""
    return validator, runner


RUNNERS = dict(
    [
        _entry(validators.SuiteValidator, suite.judge_suite),
        _entry(validators.ShellValidator, shell.judge_shell),
        _entry(validators.MetricValidator, metric.judge_metric),
        _entry(validators.GitValidator, git_history.judge_history),
        _entry(validators.PythonValidator, python_function.judge_function),
        _entry(validators.Protection, git_history.judge_protected),
    ]
)
