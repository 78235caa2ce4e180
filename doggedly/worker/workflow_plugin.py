"""The workflow worker's Temporal wiring, as one plugin."""

from temporalio.plugin import SimplePlugin

from doggedly.activities.local_definitions import StoreActivities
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


def workflow_plugin(settings: Settings, seal: Seal | None) -> SimplePlugin:
    """The workers of the local stack have a `seal`."""
    exporters = ExporterPool(settings)
    guards = [SealedSignals(seal)] if seal else []
    return SimplePlugin(
        "doggedly",
        data_converter=sealed_converter(seal) if seal else data_converter(),
        workflows=WORKFLOWS,
        workflow_runner=runner(),
        activities=StoreActivities(settings).all(),
        interceptors=[*guards, TelemetryInterceptor(settings, exporters.register), ResetInterceptor()],
        run_context=exporters.running,
    )
