"""The routes that start a saved task in a repository that the operator has listed."""

import asyncio

from fastapi import APIRouter

from doggedly.model.views.run import RunSummary
from doggedly.web.queries import Dashboard
from doggedly.web.schemas import Start

router = APIRouter(tags=["act"])


@router.get("/repos")
async def repos(dashboard: Dashboard) -> dict[str, list[str]]:
    """The names of the saved tasks, for each repository that `serve --repo` lists."""
    return await asyncio.to_thread(dashboard.repos.tasks)


@router.post("/runs", status_code=201)
async def start(dashboard: Dashboard, body: Start) -> RunSummary:
    """Starts a saved task, with the server's variables."""
    run = await dashboard.repos.start(
        dashboard.client, body.repo, body.task, body.prompt, pull_request=body.pull_request
    )
    return await run.view()
