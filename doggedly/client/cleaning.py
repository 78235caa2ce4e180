"""`clean`: frees an ended run's lanes, and on request forgets the run. Neither drops the only copy of its work."""

import asyncio
import os

from doggedly.client import waiting
from doggedly.client.reader import RunReader
from doggedly.host.e2b_account import remove_run_sandboxes
from doggedly.host.secrets.answers import drop_secrets
from doggedly.host.secrets.shell_env import drop_env
from doggedly.host.transcripts import delete_transcripts
from doggedly.model.errors import InputError
from doggedly.model.views.run import RunView
from doggedly.workspace import files
from doggedly.workspace.hub import Hub
from doggedly.workspace.outputs.ignored import names_in, remove_lanes
from doggedly.workspace.results import free_lanes, is_handed_over


async def clean(reader: RunReader, run: str, *, forget: bool, force: bool) -> bool:
    if force and not forget:
        raise InputError("--force goes with --forget.")
    view = await asyncio.to_thread(reader.view, run)
    if not view.ended:
        raise InputError(f"run {run} is still {view.status}. To end it first: doggedly stop {run}")
    await waiting.let_close(reader, view)
    view = await asyncio.to_thread(reader.follow_move, view)
    found = await asyncio.to_thread(_free, reader, view)
    if forget:
        if not force:
            await asyncio.to_thread(_require_handed_over, reader, view)
        await (await waiting.reach(reader)).delete(run)
        await asyncio.to_thread(_forget, reader, view)
    return found or forget


def _free(reader: RunReader, view: RunView) -> bool:
    run_dir = reader.settings.run_dir(view.id)
    found = (run_dir / "lanes").exists()
    task, _ = reader.store.definition(view.id)
    if not view.mock and (failure := remove_run_sandboxes(reader.settings, view.id, task, os.environ)):
        reader.warn(failure)
    drop_secrets(reader.settings, view.id)
    drop_env(reader.settings, view.id)
    if found and (folder := free_lanes(reader.with_commits(view), run_dir, os.environ)):
        reader.warn(f"run {view.id} made ignored files, which are kept in {folder}: {', '.join(names_in(folder)[:20])}")
    return found


def _require_handed_over(reader: RunReader, view: RunView) -> None:
    run_dir = reader.settings.run_dir(view.id)
    if not is_handed_over(reader.with_commits(view), run_dir, os.environ) and (obstacles := reader.hand_over(view)):
        raise InputError(
            f"run {view.id} has the only copy of its work, so it is not forgotten. {obstacles[0]}\n"
            f"To drop that work for good: doggedly clean {view.id} --forget --force"
        )


def _forget(reader: RunReader, view: RunView) -> None:
    run_dir = reader.settings.run_dir(view.id)
    for failure in delete_transcripts(run_dir):
        reader.warn(f"an agent's transcript of run {view.id} was not deleted: {failure}")
    for folder in (run_dir, *(lanes.parent for lanes in run_dir.glob("*/lanes"))):
        remove_lanes(folder)
    files.remove(run_dir)
    if origin := reader.with_commits(view).origin:
        Hub(origin, view.id, os.environ).forget()
    reader.store.delete(view.id)
