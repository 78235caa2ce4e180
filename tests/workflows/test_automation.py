"""The workflows of followed pull requests, trackers and schedules, with a stand-in for their step."""

import os

import pytest
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from doggedly.model.payloads.automation import POLLING_WORKFLOW, SCHEDULED_WORKFLOW, STEP_ACTIVITY, Step
from doggedly.worker.workflow_plugin import replay_plugin
from tests.support.histories import record

FOLLOWED = Step(kind="pull-request", name="run-a")
NIGHTLY = Step(kind="schedule", name="nightly", due="20270102-030000")


@pytest.mark.parametrize(
    ("workflow", "id", "arguments", "expected"),
    [
        (POLLING_WORKFLOW, FOLLOWED.key, [FOLLOWED], [FOLLOWED] * 2),
        (SCHEDULED_WORKFLOW, f"{NIGHTLY.key}-2027-01-02T03:00:00Z", [], [NIGHTLY] * 2),
        (SCHEDULED_WORKFLOW, f"{NIGHTLY.key}-2027-13-40T03:00:00Z", [], []),
    ],
    ids=["polling", "scheduled", "no such time"],
)
async def test_steps_repeat_until_none_is_due(dev_server, request, workflow, id, arguments, expected):
    taken = []

    @activity.defn(name=STEP_ACTIVITY)
    async def step(given: Step) -> float | None:
        taken.append(given)
        return 0.01 if len(taken) == 1 else None

    plugin = replay_plugin()
    client = await Client.connect(dev_server.address, data_converter=plugin.data_converter)
    # Without the deadlock limit, which a busy machine can reach.
    async with Worker(client, task_queue=id, activities=[step], plugins=[plugin], debug_mode=True):
        await client.execute_workflow(workflow, args=arguments, id=id, task_queue=id)
    assert taken == expected
    if os.environ.get("RECORD_HISTORIES"):
        await record(client, id, request.node.name.removeprefix("test_"))
