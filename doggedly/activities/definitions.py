"""The activity worker's function for each activity that `model.payloads.activities` declares."""

import base64
import functools
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from doggedly.activities.commands import run_poll, run_shell
from doggedly.activities.context import Context, blocking, now, supervised
from doggedly.activities.finish import finish
from doggedly.activities.forks import inherit
from doggedly.activities.lanes.locking import lease_lane
from doggedly.activities.lanes.warm_up import warm_up
from doggedly.activities.merges import merge
from doggedly.activities.notifications.outages import announcing_outages
from doggedly.activities.notifications.send import notify
from doggedly.activities.registration import Method, Services, implements
from doggedly.activities.session.preflight import preflight
from doggedly.activities.session.run import run_session
from doggedly.activities.slots import WorkerSlots
from doggedly.activities.validators.run import run_checks
from doggedly.core.goals.parallel import room_on
from doggedly.core.setup import advice
from doggedly.host import durability
from doggedly.host.capacity import free_memory, usable_cores
from doggedly.host.settings import Settings
from doggedly.model.errors import InputError
from doggedly.model.events import Notice
from doggedly.model.payloads import activities as declared
from doggedly.model.payloads import requests as r
from doggedly.model.payloads.activities import Activity, Request, Result
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.requests import Claim
from doggedly.model.payloads.run import Host, Origin
from doggedly.model.payloads.verdicts import Verdict
from doggedly.store.ledger import Ledger
from doggedly.workspace import files, start
from doggedly.workspace.cluster_sync import send_artifacts
from doggedly.workspace.hub import Hub
from doggedly.workspace.outputs.ignored import remove_lanes
from doggedly.workspace.user_repo import delivery

_MAX_CHANGES = 10_000
_SLOW_SETUP_SECONDS = 2


def _on_host(
    declaration: Activity[Request, Result],
) -> Callable[[Method["Activities", Request, Result]], Method["Activities", Request, Result]]:
    """Defines an activity that heartbeats, and that needs a slot on the host which has the run's lanes."""

    def define(method: Method["Activities", Request, Result]) -> Method["Activities", Request, Result]:
        @functools.wraps(method)
        async def in_slot(self: "Activities", request: Request) -> Result:
            assert request is not None
            context = self._context()
            async with announcing_outages(context), self._slots.serving(context, request):
                return await method(self, request)

        return implements(declaration)(supervised(in_slot))

    return define


class Activities(Services):
    def __init__(self, settings: Settings, slots: WorkerSlots) -> None:
        super().__init__(settings)
        self._slots = slots

    def _context(self) -> Context:
        return replace(super()._context(), host=self._slots.host.name if self._settings.hub else "")

    @implements(declared.CLAIM)
    @supervised
    async def claim(self, request: Claim) -> Host:
        return await self._slots.take_on(self._context(), request)

    @implements(declared.PIN)
    @supervised
    async def pin(self, request: r.PinRequest) -> Origin:
        context, spec = self._context(), request.workspace
        if not (repo := Path(spec.repo or "")).is_absolute():
            raise InputError(f"workspace.repo must be an absolute path, not {spec.repo!r}.")
        self._settings.make_home()
        return await blocking(
            start.pin,
            repo,
            run=context.run,
            folder=spec.folder,
            ref=spec.ref,
            dirty=request.dirty,
            copy=spec.copy_in,
            hubs=self._settings.hubs,
            env=context.shell_env(),
            remote=self._settings.hub,
        )

    @_on_host(declared.INHERIT)
    async def inherit(self, request: r.InheritRequest) -> None:
        await blocking(inherit, self._context(), request)

    @_on_host(declared.SET_UP)
    async def set_up(self, request: r.SetUpRequest) -> r.SetUpResult:
        context = self._context()
        async with lease_lane(context, request) as lease:
            await lease.check_out(request.commit)
            await blocking(lease.sandbox.verify)
            began = time.monotonic()
            await context.emit(*lease.sandboxes.announcement())
            if ran := await lease.set_up(at_start=True):
                failures = lease.state.setup_failures
                await context.emit(*(Notice(at=now(), level="warning", text=advice.skipped(text)) for text in failures))
            is_here = request.site.environment.type == "local" and not request.site.origin.shared
            is_slow = is_here and ran and time.monotonic() - began > _SLOW_SETUP_SECONDS
            await lease.try_services()
            for spec in request.agents:
                await preflight(lease, spec)
            await lease.end_processes()
            room = min(room_on(usable_cores(), free_memory()), self._settings.most_at_once)
            return r.SetUpResult(fallbacks=lease.state.setup_fallbacks, is_slow=is_slow, room=room)

    @_on_host(declared.WARM_UP)
    async def warm_up(self, request: r.WarmUpRequest) -> None:
        await warm_up(self._context(), request)

    @_on_host(declared.SESSION)
    async def session(self, request: r.SessionRequest) -> r.SessionResult:
        return await run_session(self._context(), request)

    @_on_host(declared.SHELL)
    async def shell(self, request: r.ShellRequest) -> r.ShellOutcome:
        return await run_shell(self._context(), request)

    @_on_host(declared.CHECK)
    async def check(self, request: r.CheckRequest) -> list[Verdict]:
        return await run_checks(self._context(), request)

    @_on_host(declared.POLL)
    async def poll(self, request: r.PollRequest) -> Verdict:
        return await run_poll(self._context(), request)

    @_on_host(declared.VACATE)
    async def vacate(self, request: r.LaneRequest) -> None:
        """Removes the lane and the folder of work beside the run."""
        context = self._context()
        assert context.side_job
        async with lease_lane(context, request) as lease:
            await lease.discard()
        await blocking(remove_lanes, context.folder)
        await blocking(files.remove, context.folder)

    @_on_host(declared.MERGE)
    async def merge(self, request: r.MergeRequest) -> r.Merged:
        return await blocking(merge, self._context(), request)

    @_on_host(declared.CHANGES)
    async def changes(self, request: r.ChangesRequest) -> list[str]:
        context = self._context()
        hub = Hub(request.origin, context.run, context.shell_env())
        if len(paths := await blocking(hub.changed, request.since, request.commit)) > _MAX_CHANGES:
            raise InputError(f"the work changes {len(paths):,} files, and at most {_MAX_CHANGES:,} can be listed.")
        return paths

    @_on_host(declared.QUESTION_CONTEXT)
    async def question_context(self, request: r.QuestionContextRequest) -> r.QuestionContext:
        context = self._context()
        hub = Hub(request.origin, context.run, context.shell_env())
        changes = await blocking(hub.summary, request.head, request.commit) if request.commit else ""
        tree = request.commit and await blocking(hub.git.tree_of, request.commit)
        return r.QuestionContext(
            changes=changes, tree=tree, spent=await blocking(Ledger(self._store.db, context.run).spent)
        )

    @_on_host(declared.KEEP)
    async def keep(self, request: r.LaneRequest) -> list[str]:
        context = self._context()
        async with lease_lane(context, request) as lease:
            kept = await blocking(lease.lane.collect, request.site.workspace.keep, context.folder / "artifacts")
        await blocking(_send_artifacts, context, request.site.origin)
        return kept[:100]

    @_on_host(declared.ARTIFACTS)
    async def artifacts(self, request: r.Artifacts) -> None:
        context = self._context()
        await blocking(_write_artifacts, context.folder / "artifacts", request)
        await blocking(_send_artifacts, context, request.origin)

    @_on_host(declared.DELIVER)
    async def deliver(self, request: r.Delivery) -> str | None:
        context = self._context()
        return await blocking(delivery.deliver, request.origin, context.run, request.commit, context.shell_env())

    @implements(declared.NOTIFY)
    async def notify(self, request: Notification) -> None:
        await notify(self._context(), request)

    @implements(declared.FINISH)
    @supervised
    async def finish(self, _: None = None) -> None:
        await blocking(finish, self._context())


def _write_artifacts(folder: Path, request: r.Artifacts) -> None:
    for name, content in request.files.items():
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise InputError(f"the artifact {name!r} must have a relative path, without `..`.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(content))
        durability.sync(path)
        durability.sync(path.parent)


def _send_artifacts(context: Context, origin: Origin) -> None:
    send_artifacts(Hub(origin, context.run, context.shell_env()), context.folder / "artifacts")
