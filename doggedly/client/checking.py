"""Runs a validator on demand, as a workflow beside the run."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from doggedly.client import waiting
from doggedly.client.records import Records
from doggedly.host.shell_env import drop_env, save_env
from doggedly.model.checks import Verdict
from doggedly.model.errors import InputError, SetupError
from doggedly.model.run import Launch, Saved
from doggedly.rules.faults import printable, quoted
from doggedly.rules.task_check import parse_task


async def check(records: Records, run: str, wanted: str, env: Mapping[str, str]) -> Verdict:
    task, launch = await asyncio.to_thread(_standing, records, run)
    validator = _validator(run, task, wanted.strip())
    server, name = await waiting.reach(records), f"{run}/check-{secrets.token_hex(4)}"
    save_env(records.settings, name, env)
    try:
        return await server.check(name, task, launch, validator)
    except BaseException:
        with suppress(SetupError):
            await server.cancel(name)
        drop_env(records.settings, name)
        raise


def _standing(records: Records, run: str) -> tuple[Any, Launch]:
    """The view is never behind the saved state, which is written only at checkpoints."""
    view = records.view(run)
    if view.origin is None or view.commit is None:
        raise InputError(f"run {run} has no commit to check: it has not pinned its base (status: {view.status}).")
    saved = records.store.saved(run) or Saved()
    saved.origin, saved.head, saved.progress, saved.open_questions = view.origin, view.commit, {}, []
    saved.goals = {goal.id: (goal.status, goal.attempts) for goal in view.goals}
    saved.links = {goal.id: (goal.parent_id, goal.depends_on) for goal in view.goals}
    return records.store.definition(run)[0], Launch(saved=saved, mock=view.mock, unattended=True)


def _validator(run: str, task: Any, wanted: str) -> str:
    ids = [validator.id for validator in parse_task(task).milestone_validators]
    alike = [wanted] if wanted in ids else [id for id in ids if id.casefold() == wanted.casefold()]
    if len(alike) != 1:
        known = f"Choose one of {quoted(*ids)}" if ids else "Its task has none"
        raise InputError(f"run {run} has no validator {printable(wanted)!r}. {known}.")
    return alike[0]
