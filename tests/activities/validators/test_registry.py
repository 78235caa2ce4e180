"""Every validator is decided in the workflow, or has a runner."""

import asyncio
from typing import get_args

from doggedly.activities.validators.registry import RUNNERS
from doggedly.activities.validators.run import run_checks
from doggedly.core.checks.ratchet import protection
from doggedly.core.tasks.parse import parse_task
from doggedly.host.secrets.shell_env import save_env
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.validators import Protection, Validator

CLASSES = [*get_args(get_args(Validator)[0]), Protection]


def test_exactly_the_validators_that_the_workflow_does_not_decide_have_a_runner():
    assert set(RUNNERS) == {validator for validator in CLASSES if not validator.in_workflow}


def test_a_validator_runs_a_command_exactly_if_it_takes_hidden_files():
    for validator in CLASSES:
        config = validator.model_fields.get("config")
        assert validator.runs_command == bool(config and "hidden_files" in config.annotation.model_fields), validator


def judged(court, *validators):
    task = parse_task({"prompt": "Go.", "milestone_validators": list(validators)})
    gates = [Gate(id=each.id, validator=each) for each in task.milestone_validators] + protection(["a.txt"])
    request = CheckRequest(site=court.site, lane="main", commit=court.base, gates=gates, stage="attempt")
    save_env(court.context.settings, "r", court.env)
    court.context.store.register("r", "e", {"prompt": "Go."}, RunOptions(), {})
    return asyncio.run(run_checks(court.context, request))


def test_each_type_is_judged_by_its_own_runner(court):
    court.start({"a.txt": "7"})
    hidden = court.root / "hidden"
    hidden.mkdir()
    (hidden / "b.txt").write_text("9")
    configs = {
        "shell": {"command": "cat b.txt", "hidden_files": str(hidden)},
        "metric": {"measurement": "cat a.txt", "threshold": 8},
        "git": {},
        "python": {"function": "a.py:f", "source": "def f(context): return True"},
        "test_suite": {"command": "test -f a.txt", "exit_code_fallback": True},
    }
    verdicts = judged(court, *({"id": type, "type": type, "config": config} for type, config in configs.items()))
    assert [(verdict.passed, verdict.by_exit_code, verdict.summary) for verdict in verdicts] == [
        (True, True, "passed"),
        (False, False, "measured 7, and needs at least 8"),
        (True, False, "0 commits, 0 files changed"),
        (True, False, "returned True"),
        (True, True, "exit 0"),
        (True, False, "unchanged"),
    ]
