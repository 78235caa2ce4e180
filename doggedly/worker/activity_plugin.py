"""The activity worker's Temporal wiring, as one plugin."""

from temporalio.plugin import SimplePlugin

from doggedly.activities.definitions import Activities
from doggedly.activities.slots import WorkerSlots
from doggedly.automation.activity import AutomationActivities
from doggedly.host.secrets.encryption import data_converter
from doggedly.host.secrets.seal import Seal
from doggedly.host.secrets.sealed_converter import sealed_converter
from doggedly.host.settings import Settings
from doggedly.worker.interceptor import TelemetryInterceptor


def activity_plugin(settings: Settings, slots: WorkerSlots | None, seal: Seal | None) -> SimplePlugin:
    """The workers of the local stack have a `seal`."""
    return SimplePlugin(
        "doggedly",
        data_converter=sealed_converter(seal) if seal else data_converter(),
        activities=[*Activities(settings, slots or WorkerSlots(settings)).all(), AutomationActivities(settings).step],
        interceptors=[TelemetryInterceptor(settings)],
    )
