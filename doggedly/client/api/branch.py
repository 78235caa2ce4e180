"""What a run's handle does with the run's branch and lanes."""

import asyncio
import os
from collections.abc import Mapping
from typing import TypedDict, Unpack

from doggedly.client import arguments
from doggedly.client.api.loop import Loop
from doggedly.client.arguments import Answers, Limits, only_for_people
from doggedly.client.attaching import OpenSession, open_sessions
from doggedly.client.follow_ups import FollowUps
from doggedly.client.reader import RunReader
from doggedly.model.payloads.run import RunOptions


class FollowUpOptions(TypedDict, total=False):
    """As for `resume`."""

    limits: Limits | None
    answers: Answers | None
    unattended: bool
    attended: bool
    yolo: bool
    env: Mapping[str, str] | None


class AsyncBranch:
    _reader: RunReader
    id: str

    async def continue_(self, prompt: str, **options: Unpack[FollowUpOptions]) -> None:
        """Starts more work on the branch of a finished run, from its tip. Returns once the run is open again."""
        await self._follow_ups("continue a run", **options).carry_on(prompt)

    async def update(self, onto: str | None = None, **options: Unpack[FollowUpOptions]) -> bool:
        """Starts to merge the base, or `onto`, into a finished run's branch. False if that is up to date."""
        return await self._follow_ups("update a run", **options).update(onto)

    async def pull_request(self, *, follow: bool = False, **options: Unpack[FollowUpOptions]) -> str | None:
        """Pushes, opens or updates the pull request, and returns its address. The token comes from `env`.

        With `follow`, its failed jobs, reviews and conflicts are worked on. An open run then gets one when it ends.
        The other options are for that work.
        """
        from doggedly.client import automation, pull_requests  # Most commands need no HTTP client.

        only_for_people(self._reader, "open a pull request")
        reader, (for_rounds, env) = self._reader, options_and_env(**options)
        if follow:
            automation.require_local(reader.settings, "following a pull request")
        url = await asyncio.to_thread(pull_requests.open_pull_request, reader, self.id, env, may_wait=follow)
        if for_rounds.model_dump(exclude_defaults=True, exclude={"attended", "caller"}):
            automation.set_round_options(reader, self.id, for_rounds.model_copy(update={"attended": False}))
        if follow:
            await automation.follow_pull_request(reader, self.id, env)
        return url

    async def open_sessions(self) -> list[OpenSession]:
        """The unfinished sessions on this machine, each with its folder and its conversation."""
        return await asyncio.to_thread(lambda: open_sessions(self._reader, self._reader.view(self.id)))

    def _follow_ups(self, action: str, **options: Unpack[FollowUpOptions]) -> FollowUps:
        only_for_people(self._reader, action)
        return FollowUps(self._reader, self.id, *options_and_env(**options))


def options_and_env(
    *,
    limits: Limits | None = None,
    answers: Answers | None = None,
    unattended: bool = False,
    attended: bool = False,
    yolo: bool = False,
    env: Mapping[str, str] | None = None,
) -> tuple[RunOptions, Mapping[str, str]]:
    options = arguments.run_options(
        answers, limits=arguments.limits(limits), unattended=unattended, attended=attended, yolo=yolo
    )
    return options, os.environ if env is None else env


class Branch:
    """See `AsyncBranch`."""

    _loop: Loop
    _run: AsyncBranch

    def continue_(self, prompt: str, **options: Unpack[FollowUpOptions]) -> None:
        self._loop.call(self._run.continue_(prompt, **options))

    def update(self, onto: str | None = None, **options: Unpack[FollowUpOptions]) -> bool:
        return self._loop.call(self._run.update(onto, **options))

    def pull_request(self, *, follow: bool = False, **options: Unpack[FollowUpOptions]) -> str | None:
        return self._loop.call(self._run.pull_request(follow=follow, **options))

    def open_sessions(self) -> list[OpenSession]:
        return self._loop.call(self._run.open_sessions())
