"""Every validator is decided in the workflow, or has a runner."""

from typing import get_args

from doggedly.activities.validators.registry import RUNNERS
from doggedly.model.task.validators import Protection, Validator

CLASSES = [*get_args(get_args(Validator)[0]), Protection]


def test_exactly_the_validators_that_the_workflow_does_not_decide_have_a_runner():
    assert set(RUNNERS) == {validator for validator in CLASSES if not validator.in_workflow}


def test_a_validator_runs_a_command_exactly_if_it_takes_hidden_files():
    for validator in CLASSES:
        config = validator.model_fields.get("config")
        assert validator.runs_command == bool(config and "hidden_files" in config.annotation.model_fields), validator
