"""All of Doggedly's Temporal wiring, as one plugin."""

from typing import Literal

from temporalio.plugin import SimplePlugin

from doggedly.activities.catalog import Recording, Work
from doggedly.activities.hosting import Hosting
from doggedly.host.encryption import data_converter
from doggedly.host.settings import Settings
from doggedly.worker.exporters import Exporters
from doggedly.worker.observer import Observer
from doggedly.worker.resets import ResetWatch
from doggedly.workflows.on_demand import CheckWorkflow
from doggedly.workflows.scripts.child import SubrunWorkflow
from doggedly.workflows.shell import TaskWorkflow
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
