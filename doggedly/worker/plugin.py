"""All of Doggedly's Temporal wiring, as one plugin."""

from typing import Literal

from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.plugin import SimplePlugin
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from doggedly.activities.catalog import Recording, Work
from doggedly.host.settings import Settings
from doggedly.workflows.on_demand import CheckWorkflow
from doggedly.workflows.shell import TaskWorkflow

# Importing these afresh for every run would cost more than the run's own steps. Their modules hold no state of a run.
_PASSED_THROUGH = ("doggedly", "jinja2", "markupsafe", "pydantic_core", "annotated_types", "typing_inspection")


def replay_plugin() -> SimplePlugin:
    """The workflows alone, for `temporalio.worker.Replayer`."""
    return SimplePlugin(
        "doggedly", data_converter=pydantic_data_converter, workflows=[TaskWorkflow], workflow_runner=_runner()
    )


def doggedly_plugin(settings: Settings, role: Literal["workflow", "activity"]) -> SimplePlugin:
    if role == "activity":
        return SimplePlugin("doggedly", data_converter=pydantic_data_converter, activities=Work(settings).all())
    return SimplePlugin(
        "doggedly",
        data_converter=pydantic_data_converter,
        workflows=[TaskWorkflow, CheckWorkflow],
        workflow_runner=_runner(),
        activities=Recording(settings).all(),
    )


def _runner() -> SandboxedWorkflowRunner:
    return SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules(*_PASSED_THROUGH))
