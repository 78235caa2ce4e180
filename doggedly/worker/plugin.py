"""All of Doggedly's Temporal wiring, as one plugin."""

from typing import Literal

from temporalio.plugin import SimplePlugin

from doggedly.activities.definitions import Activities, StoreActivities
from doggedly.activities.slots import WorkerSlots
from doggedly.automation.activity import AutomationActivities
from doggedly.host.secrets.encryption import data_converter
from doggedly.host.secrets.seal import Seal
from doggedly.host.secrets.sealed_converter import sealed_converter
from doggedly.host.settings import Settings
from doggedly.worker.exporter_pool import ExporterPool
from doggedly.worker.interceptor import TelemetryInterceptor
from doggedly.worker.resets import ResetInterceptor
from doggedly.worker.sealed_signals import SealedSignals
from doggedly.workflows.automation_workflows import PollingWorkflow, ScheduledWorkflow
from doggedly.workflows.check_workflow import CheckWorkflow
from doggedly.workflows.subrun_workflow import SubrunWorkflow
from doggedly.workflows.task_workflow import TaskWorkflow
from doggedly.workflows.user_code.sandbox import runner

WORKFLOWS = (TaskWorkflow, SubrunWorkflow, CheckWorkflow, PollingWorkflow, ScheduledWorkflow)


def replay_plugin() -> SimplePlugin:
    """The workflows alone, for `temporalio.worker.Replayer`."""
    return SimplePlugin(
        "doggedly",
        data_converter=data_converter(),
        workflows=WORKFLOWS,
        workflow_runner=runner(),
        interceptors=[ResetInterceptor()],
    )


def doggedly_plugin(
    settings: Settings, role: Literal["workflow", "activity"], slots: WorkerSlots | None = None, *, sealed: bool = False
) -> SimplePlugin:
    """`sealed` is for the workers of the local stack."""
    seal = Seal.of(settings.stack_dir) if sealed else None
    converter = sealed_converter(seal) if seal else data_converter()
    if role == "activity":
        activities = [*Activities(settings, slots or WorkerSlots(settings)).all(), AutomationActivities(settings).step]
        return SimplePlugin(
            "doggedly",
            data_converter=converter,
            activities=activities,
            interceptors=[TelemetryInterceptor(settings)],
        )
    exporters = ExporterPool(settings)
    guards = [SealedSignals(seal)] if seal else []
    return SimplePlugin(
        "doggedly",
        data_converter=converter,
        workflows=WORKFLOWS,
        workflow_runner=runner(),
        activities=StoreActivities(settings).all(),
        interceptors=[*guards, TelemetryInterceptor(settings, exporters.register), ResetInterceptor()],
        run_context=exporters.running,
    )
