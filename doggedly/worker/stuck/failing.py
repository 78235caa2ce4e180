"""Fails the run that made a workflow worker stuck, before the next worker can take it up again."""

import asyncio
from contextlib import suppress

import structlog
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from doggedly.client.control import resume_input
from doggedly.host.settings import Settings
from doggedly.model.payloads.run import TASK_QUEUE, TASK_WORKFLOW, RunOptions
from doggedly.store.runs import Store
from doggedly.worker.stuck.workflows import Stuck, stuck_before

log = structlog.get_logger(__name__)


async def fail_stuck_runs(client: Client, settings: Settings) -> None:
    for stuck in stuck_before(settings.home):
        log.error("workflow code was stuck", workflow=stuck.workflow, trace=stuck.trace)
        await _fail(client, Store(settings.store_url), stuck)


async def _fail(client: Client, store: Store, stuck: Stuck) -> None:
    """A new execution replaces the stuck one and ends at once, so that there is a report and a notification."""
    run, _, part = stuck.workflow.partition("/")
    is_run = (not part or part.startswith("sub-")) and await asyncio.to_thread(store.exists, run)
    if is_run and not (view := await asyncio.to_thread(store.view, run)).ended:
        task, options = await asyncio.to_thread(resume_input, store, view, RunOptions(failure=stuck.reason))
        await client.start_workflow(
            TASK_WORKFLOW,
            args=[task, options.model_dump(mode="json", exclude_defaults=True)],
            id=run,
            task_queue=TASK_QUEUE,
            id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
        )
    with suppress(RPCError):  # It has been replaced.
        await client.get_workflow_handle(stuck.workflow, run_id=stuck.execution).terminate(reason=stuck.reason)
