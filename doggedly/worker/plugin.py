"""All of Doggedly's Temporal wiring, as one plugin."""

from typing import Literal

from temporalio.plugin import SimplePlugin

from doggedly.activities.definitions import Recording, Work
from doggedly.activities.slots import Hosting
from doggedly.host.secrets.encryption import data_converter
from doggedly.host.settings import Settings
from doggedly.worker.exporter_pool import Exporters
from doggedly.worker.interceptor import Observer
from doggedly.worker.resets import ResetWatch
from doggedly.workflows.check_workflow import CheckWorkflow
from doggedly.workflows.subrun_workflow import SubrunWorkflow
from doggedly.workflows.task_workflow import TaskWorkflow
from doggedly.workflows.user_code.sandbox import runner


def replay_plugin() -> SimplePlugin:
    """The workflows alone, for `temporalio.worker.Replayer`."""
    return SimplePlugin(
        "doggedly",
        data_converter=data_converter(),
        workflows=[TaskWorkflow, SubrunWorkflow],
        workflow_runner=runner(),
        interceptors=[ResetWatch()],
    )


def doggedly_plugin(
    settings: Settings, role: Literal["workflow", "activity"], hosting: Hosting | None = None
) -> SimplePlugin:
    if role == "activity":
        activities = Work(settings, hosting or Hosting(settings)).all()
        return SimplePlugin(
            "doggedly", data_converter=data_converter(), activities=activities, interceptors=[Observer(settings)]
        )
    exporters = Exporters(settings)
    return SimplePlugin(
        "doggedly",
        data_converter=data_converter(),
        workflows=[TaskWorkflow, SubrunWorkflow, CheckWorkflow],
        workflow_runner=runner(),
        activities=Recording(settings).all(),
        interceptors=[Observer(settings, exporters.meet), ResetWatch()],
        run_context=exporters.running,
    )
