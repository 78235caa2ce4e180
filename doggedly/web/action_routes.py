"""The routes that act on runs. Like the commands, they start the local stack if it is down."""

from contextlib import suppress

from fastapi import APIRouter

from doggedly.host.secrets.shell_env import load_env
from doggedly.model.views.run import RunSummary
from doggedly.web.queries import Dashboard, RunId
from doggedly.web.schemas import Fork, Receipt, Reply, Resume, Signed, Steer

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
    """Lifts a pause, sets new limits, or starts a stopped or failed run again with the server's variables."""
    found = await dashboard.client.get(run)
    body = body or Resume()
    cursor = (await found.view()).cursor
    await found.resume(limits=body.limits, by=body.by, env=load_env(dashboard.reader.settings, run))
    return Receipt(taken=(await found.view()).cursor > cursor)


@router.post("/stop")
async def stop(run: RunId, dashboard: Dashboard) -> Receipt:
    """Ends the run. Accepted work stays on its branch."""
    found = await dashboard.client.get(run)
    with suppress(TimeoutError):
        await found.stop(_STOP_SECONDS)
    return Receipt(taken=(await found.view()).ended)


@router.post("/fork", status_code=201)
async def fork(run: RunId, dashboard: Dashboard, body: Fork | None = None) -> RunSummary:
    """Starts a new run from an accepted point, with this run's variables while it is open, and else the server's."""
    body = body or Fork()
    env = load_env(dashboard.reader.settings, run)
    return await (await (await dashboard.client.get(run)).fork(body.at, body.mutation, env=env)).view()
