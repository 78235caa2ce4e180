"""The routes that act on runs. Like the commands, they start the local stack if it is down."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter

from doggedly.client import arguments
from doggedly.client.errors import TooLate
from doggedly.core.sessions.budget import KEYS
from doggedly.host.secrets.shell_env import load_env
from doggedly.model.views.run import RunSummary
from doggedly.web.queries import Dashboard, RunId
from doggedly.web.schemas import Continue, Fork, Receipt, Reply, Resume, Signed, Steer

_STOP_SECONDS = 5

router = APIRouter(prefix="/runs/{run}", tags=["act"])


@router.post("/reply")
async def reply(run: RunId, dashboard: Dashboard, body: Reply) -> Receipt:
    """Answers a question. The first valid answer wins, and a later one gets 409."""
    found = await dashboard.client.get(run)
    sent = await found.answer(body.choice, body.text, question=body.question, by=body.by, via="web")
    return Receipt(taken=all(question.id != sent.question for question in (await found.view()).questions))


@router.post("/steer")
async def steer(run: RunId, dashboard: Dashboard, body: Steer) -> Receipt:
    """Tells the running sessions, or one of them, and those to come."""
    return Receipt(taken=await (await dashboard.client.get(run)).steer(body.text, session=body.session, by=body.by))


@router.post("/pause")
async def pause(run: RunId, dashboard: Dashboard, body: Signed | None = None) -> Receipt:
    return Receipt(taken=await (await dashboard.client.get(run)).pause(by=body.by if body else None))


@router.post("/resume")
async def resume(run: RunId, dashboard: Dashboard, body: Resume | None = None) -> Receipt:
    """Lifts a pause, sets new limits, or starts a stopped or failed run again. The run keeps its variables."""
    found = await dashboard.client.get(run)
    body = body or Resume()
    view = await found.view()
    cursor = view.cursor
    if body.status and body.status != view.status and (view.ended or body.status in ("stopped", "failed")):
        raise TooLate(f"run {run} is now {view.status}, and no longer {body.status}. Nothing was resumed.")
    await found.resume(limits=body.limits, by=body.by, env=load_env(dashboard.reader.settings, run))
    return Receipt(taken=(await found.view()).cursor > cursor)


@router.post("/continue")
async def continue_(run: RunId, dashboard: Dashboard, body: Continue) -> Receipt:
    """Starts more work on a finished run's branch. One that has succeeded gets the server's variables."""
    found = await dashboard.client.get(run)
    await found.continue_(body.prompt, limits=body.limits, env=load_env(dashboard.reader.settings, run))
    return Receipt(taken=True)


@router.post("/stop")
async def stop(run: RunId, dashboard: Dashboard) -> Receipt:
    """Ends the run. Accepted work stays on its branch."""
    found = await dashboard.client.get(run)
    with suppress(TimeoutError):
        await found.stop(_STOP_SECONDS)
    return Receipt(taken=(await found.view()).ended)


@router.post("/fork", status_code=201)
async def fork(run: RunId, dashboard: Dashboard, body: Fork | None = None) -> RunSummary:
    """Starts a new run from an accepted point, with this run's variables, or once that has succeeded the server's."""
    body = body or Fork()
    env = load_env(dashboard.reader.settings, run)
    found = await dashboard.client.get(run)
    return await (await found.fork(body.at, _with_limits(body), env=env)).view()


def _with_limits(body: Fork) -> dict[str, Any]:
    if not (limits := arguments.limits(body.limits)):
        return body.mutation
    resources = {KEYS[total]: int(limit) if limit.is_integer() else limit for total, limit in limits.items()}
    given = body.mutation.get("resources")
    return body.mutation | {"resources": (given if isinstance(given, dict) else {}) | resources}
