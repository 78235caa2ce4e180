"""The task queues that one worker process polls."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from temporalio import worker
from temporalio.client import Client

from doggedly.activities.slots import WorkerSlots
from doggedly.core.placement import claim_queue, host_queue
from doggedly.model.payloads.run import TASK_QUEUE
from doggedly.worker.stuck.workflows import WatchedActivations

MOST_ACTIVITIES = 1000
"""Per queue. Those beyond the worker's slots only wait there, and heartbeat."""
_SECOND = timedelta(seconds=1)


def workflow_workers(client: Client, activations: WatchedActivations) -> list[worker.Worker]:
    created = _worker(
        client,
        TASK_QUEUE,
        no_remote_activities=True,
        # This long is lost on a dead worker's own queue before another worker gets the run.
        sticky_queue_schedule_to_start_timeout=_SECOND,
        workflow_task_executor=activations,
    )
    # The SDK's only public way to turn its deadlock detector off also runs workflows on the event loop.
    assert created._workflow_worker
    created._workflow_worker._deadlock_timeout_seconds = None
    return [created]


def activity_workers(
    client: Client, slots: WorkerSlots | None, interceptors: Sequence[worker.Interceptor] = ()
) -> list[worker.Worker]:
    """With `slots`, the process also claims the runs of a cluster, and gets their work on a queue of its own."""
    queues = [TASK_QUEUE, *([host_queue(slots.host.name)] if slots else [])]
    workers = [
        _worker(client, queue, max_concurrent_activities=MOST_ACTIVITIES, interceptors=interceptors) for queue in queues
    ]
    if slots:
        unused = worker.FixedSizeSlotSupplier(1)
        tuner = worker.WorkerTuner.create_composite(
            activity_supplier=_WhileFree(slots),
            workflow_supplier=unused,
            local_activity_supplier=unused,
            nexus_supplier=unused,
        )
        one_poll = worker.PollerBehaviorSimpleMaximum(1)
        for queue in (claim_queue(), *(claim_queue([need]) for need in slots.host.has)):
            workers.append(_worker(client, queue, tuner=tuner, activity_task_poller_behavior=one_poll))
    return workers


def _worker(client: Client, queue: str, **options: Any) -> worker.Worker:
    """The client's plugin brings the workflows and activities."""
    return worker.Worker(
        client,
        task_queue=queue,
        # A cancellation reaches an activity only with a heartbeat's reply.
        max_heartbeat_throttle_interval=_SECOND,
        default_heartbeat_throttle_interval=_SECOND,
        **options,
    )


class _WhileFree(worker.CustomSlotSupplier):
    """A slot supplier under which a full host does not poll. Waiting runs are then a backlog for an autoscaler."""

    def __init__(self, slots: WorkerSlots) -> None:
        self._slots = slots

    async def reserve_slot(self, ctx: worker.SlotReserveContext) -> worker.SlotPermit:
        await asyncio.sleep(0.05)  # Lets the last claim be counted, and other hosts have their turn.
        while self._slots.is_full:
            await asyncio.sleep(0.25)
        return worker.SlotPermit()

    def try_reserve_slot(self, ctx: worker.SlotReserveContext) -> None:
        return None

    def mark_slot_used(self, ctx: worker.SlotMarkUsedContext) -> None:
        pass

    def release_slot(self, ctx: worker.SlotReleaseContext) -> None:
        pass
