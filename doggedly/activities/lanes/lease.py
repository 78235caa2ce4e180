"""The lease of a lane by one activity attempt: its checkout, its set-up and the commands that run in it."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar, cast

from doggedly.activities.context import Context, blocking, now
from doggedly.activities.environments.e2b.sandbox import E2b
from doggedly.activities.environments.local import Finished, Local, lane_env, run_command
from doggedly.activities.environments.venue import Needs, ProcessSpec, Sandbox
from doggedly.activities.lanes import caches, setup
from doggedly.activities.lanes.paths import LanePaths
from doggedly.activities.lanes.ports import PORT_VARIABLE, claim_ports
from doggedly.activities.lanes.sandboxes import LaneSandboxes
from doggedly.activities.lanes.services import Services
from doggedly.activities.lanes.setup import SetupFailed
from doggedly.activities.lanes.virtualenvs import Virtualenvs
from doggedly.activities.lanes.work_clock import WorkClock
from doggedly.core.goals.handoff import file_names
from doggedly.core.setup.project import Project
from doggedly.core.setup.variables import relocated
from doggedly.core.text import clip
from doggedly.host.containers import end_attempts
from doggedly.host.durability import sync_file_system
from doggedly.host.files import write_private
from doggedly.host.power_cuts import flag_of
from doggedly.host.processes import new_tag
from doggedly.host.secrets.answers import load_secrets
from doggedly.model.errors import EngineDown
from doggedly.model.events import SetupRan
from doggedly.model.payloads.requests import LaneRequest
from doggedly.model.task.environment import Service
from doggedly.workspace.files import is_file, remove
from doggedly.workspace.git import Git
from doggedly.workspace.hub import Hub
from doggedly.workspace.lane import Lane
from doggedly.workspace.lane_state import ANY_COMMIT, LaneState
from doggedly.workspace.outputs.ignored import NotResults
from doggedly.workspace.setup import read_project

__all__ = ["LaneLease", "SetupFailed", "digest"]

T = TypeVar("T")

_MAX_PRODUCTS = 200
_MAX_PRODUCT_BYTES = 5_000_000


class LaneLease:
    def __init__(self, context: Context, request: LaneRequest, lanes: Path) -> None:
        self.context, self.site = context, request.site
        self.path = lanes / request.lane
        self.cwd = self.path / request.site.origin.folder
        """Where agents, set-up and checks start."""
        self.scratch = self.path.with_name(f"{request.lane}.scratch")
        self.home = self.path.with_name(f"{request.lane}.home")
        """HOME in a container."""
        self._virtualenv = self.path.with_name(f"{request.lane}.venv")
        self._build = self.path.with_name(f"{request.lane}.build")
        self._own_variables: dict[str, str] = {}
        self.clock = WorkClock(context)
        self.tag = new_tag(context.settings, context.run, request.lane)
        self.shell_env = context.shell_env() | self.tag.env()
        self._secrets = load_secrets(context.settings, context.run)
        self.redactor = context.redactor(request)
        self._state_file = self.path.with_name(f"{request.lane}.json")
        self.state = LaneState.load(self._state_file)
        self._services = Services(self.cwd, self.scratch, self._launch)
        self._commit = request.commit
        self.sandboxes = LaneSandboxes(context, self.site, self.path, self.tag, self.shell_env, self.redactor)
        self.serving = False
        """Whether the services have been started since the lane's processes were last ended."""

    @property
    def lane(self) -> Lane:
        site = self.site
        virtualenvs = self._listed_virtualenvs
        copy = [entry for entry in site.workspace.copy_in if entry not in virtualenvs]
        return Lane(self.path, site.origin, self.context.run, self.shell_env, copy=copy, private=self._private)

    @property
    def _private(self) -> list[str]:
        handoff = file_names(self.site.handoff_files) if self.site.handoff_files else ()
        return [*handoff, *self._left_out, *self._listed_virtualenvs]

    def note_not_results(self, set_up_since: float | None = None) -> None:
        noted = NotResults.of(self.path)
        noted.paths = self._private
        if set_up_since:
            noted.set_ups.append([set_up_since, time.time()])
        noted.save(self.path)

    @cached_property
    def _listed_virtualenvs(self) -> list[str]:
        entries = self.site.workspace.copy_in if self.site.environment.type == "local" else ()
        return [entry for entry in entries if Path(self.site.origin.repo, entry, "pyvenv.cfg").is_file()]

    @cached_property
    def _virtualenvs(self) -> Virtualenvs:
        checkout, paths, listed = Path(self.site.origin.repo), self._paths, self._listed_virtualenvs
        return Virtualenvs(
            checkout, self.path, self._virtualenv, self.shell_env, paths.everything, paths.commands, listed
        )

    @property
    def _left_out(self) -> list[str]:
        return [*self.state.products, *self.state.service_files]

    @property
    def sandbox(self) -> Sandbox:
        services = [self._relocated_service(service) for service in self.site.environment.services if self.serving]
        if self.site.environment.type != "local":
            return self.sandboxes.isolated(self._variables, services, self._commit)
        envs = self.shell_env, self._own_variables | self._variables
        shell, own = (relocated(env, self._paths.of_variables) for env in envs)
        return self.sandboxes.around(Local(lane_env(shell, own, self.path, self.cwd, self.state.virtualenvs)), services)

    @property
    def _remote(self) -> E2b | None:
        return sandbox if self.site.environment.type == "e2b" and isinstance(sandbox := self.sandbox, E2b) else None

    @property
    def env(self) -> dict[str, str]:
        return self.sandbox.env

    @property
    def _variables(self) -> dict[str, str]:
        port = {PORT_VARIABLE: str(self.state.port)} if self.state.port else {}
        return self.site.environment.env | self._secrets | self.tag.env() | port

    @cached_property
    def _paths(self) -> LanePaths:
        origin = self.site.origin
        git = Hub(origin, self.context.run, self.shell_env).git
        in_base = cache(lambda path: git.maybe("cat-file", "-e", f"{origin.base}:{path}") is not None)
        environment = self.site.environment
        commands = [*self.site.checks, *(environment.setup_commands or ()), *(s.command for s in environment.services)]
        return LanePaths(Path(origin.repo), self.path, origin.folder, self.shell_env, in_base, commands)

    def relocated(self, command: str) -> str:
        """A command of the user's, with its paths into their checkout and environment leading into the lane."""
        if self.site.environment.type != "local":
            return command
        command = self._paths.of_commands.shell(command)
        return self._virtualenvs.outside().shell(command) if self._virtualenv in self.state.virtualenvs else command

    def _relocated_service(self, service: Service) -> Service:
        ready = service.ready and self.relocated(service.ready)
        return service.model_copy(update={"command": self.relocated(service.command), "ready": ready})

    def project(self) -> Project:
        origin, local = self.site.origin, not self.sandbox.isolated
        return read_project(self.path, Path(origin.repo), origin.folder, self.site.checks, self.shell_env, local=local)

    def redacted(self, value: T) -> T:
        """Text, or a JSON value, without the run's secret answers and the values of its secret variables."""
        return cast(T, self.redactor.json(value))

    @contextmanager
    def edit_state(self) -> Iterator[LaneState]:
        """Yields a copy of the lane's state, and saves the copy if the block changed it. The block must not await."""
        state = self.state.model_copy(deep=True)
        yield state
        if state != self.state:
            self.state = state
            write_private(self._state_file, state.model_dump_json().encode(), durable=False)

    async def run(
        self,
        command: str,
        timeout: float,
        env: Mapping[str, str] | None = None,
        files: Sequence[Path] = (),
        before_end: Callable[[], Awaitable[None]] | None = None,
    ) -> Finished:
        """Runs a command, then ends all the lane's processes. `files` are the worker's files that the command reads."""

        async def end() -> None:
            try:
                if before_end:
                    await before_end()
            finally:
                await self.end_processes()

        done = await run_command(await self._launch(command, env, files), self.cwd, timeout, end)
        output = await self.sandboxes.with_refusals(self.sandbox, done.output) if done.code != 0 else done.output
        return replace(done, output=self.redacted(output), stdout=self.redacted(done.stdout))

    async def run_with_services(
        self, command: str, timeout: float, env: Mapping[str, str] | None = None, files: Sequence[Path] = ()
    ) -> Finished:
        """Runs a command with the services, which start anew so that they serve the same files as the command sees."""
        if failure := await self.start_services():
            await self.end_processes()
            return Finished(1, failure, "", 0)
        failures: list[str] = []

        async def ask_services() -> None:
            failures.extend(self._services.never_up())

        done = await self.run(command, timeout, env, files, before_end=ask_services)
        return Finished(1, self.redacted(failures[0]), "", done.seconds) if failures else done

    async def _launch(
        self, command: str, env: Mapping[str, str] | None = None, files: Sequence[Path] = ()
    ) -> ProcessSpec:
        def launch() -> ProcessSpec:
            sandbox = self.sandbox.granting(Needs(files=files))
            return sandbox.launch(sandbox.shell(command), self.cwd, sandbox.env | dict(env or {}))

        return await blocking(launch)

    async def start_services(self) -> str | None:
        """Starts the services, or returns why one failed. With no shared loopback each process has them."""
        services = self.site.environment.services
        self.serving = bool(services)
        if not services or not self.sandbox.shares_loopback:
            return None
        before = set(await blocking(self._untracked))
        try:
            for service in services:
                if failure := await self._services.start(self._relocated_service(service)):
                    return self.redacted(await self.sandboxes.with_refusals(self.sandbox, failure))
        finally:
            await self._record_service_files(before)
        return None

    async def try_services(self) -> None:
        if self.site.environment.services:
            before = set(await blocking(self._untracked))
            if (done := await self.run_with_services(":", setup.SETUP_SECONDS)).code != 0:
                raise SetupFailed(f"{clip(done.output.strip(), 4000)}\nCorrect it under environment.services.")
            await self._record_service_files(before)

    async def _record_service_files(self, untracked_before: set[str]) -> None:
        made = [path for path in await blocking(self._untracked) if path not in untracked_before]
        with self.edit_state() as state:
            state.service_files += made

    async def end_processes(self, *, here_only: bool = False) -> None:
        """`here_only` leaves what a dead worker had running at e2b, for the same command to pick up."""
        own = self.tag
        self.serving = False
        await self._services.stop()
        if not await blocking(end_attempts, Path(own.home), lambda tag: (tag.run, tag.lane) == (own.run, own.lane)):
            engine = self.site.environment.type
            raise EngineDown(f"{engine} did not remove the lane's container. Repair it until `{engine} ps` works.")
        if (remote := self._remote) and not here_only:
            await blocking(remote.end)

    def prepare(self) -> None:
        """Gives the lane its ports, an empty scratch folder, and variables that avoid shared package caches."""
        remove(self.scratch)
        self.scratch.mkdir(mode=0o700)
        if flag_of(self.path).exists():
            self.lane.distrust()
        self._own_variables = caches.own_variables(self.shell_env, self.scratch / "bin", self._build)
        if self.site.environment.type == "local" and self.sandboxes.means.kind != "none":
            self._own_variables |= caches.sandbox_variables(self.shell_env, self.scratch, self._build)
        with self.edit_state() as state:
            state.port = claim_ports(self.context.settings.home, self.path, state.port)

    async def check_out(self, commit: str) -> None:
        with self.edit_state() as state:
            state.forget_session()
            state.polled = None
            if not self.path.exists():
                state.forget_set_up()
        self._commit = commit
        if remote := self._remote:
            remote.note_checkout()
        if await blocking(self.lane.checkout, commit):
            with self.edit_state() as state:
                state.forget_set_up()
        flag_of(self.path).unlink(missing_ok=True)

    async def set_up(self, *, at_start: bool = False, again: bool = False) -> bool:
        """Sets the lane up if it is new or a lock file has changed, and says whether any command ran."""
        if self.site.environment.type != "local":
            await blocking(lambda: self.env)  # A missing engine or image is not for the agent to mend.
        if not again and self.state.set_up == await blocking(self._fingerprint):
            return False
        with self.edit_state() as state:
            state.set_up = None
        environment, began = self.site.environment, time.time()
        project, own = await self.make_virtualenvs(), environment.setup_commands or []
        detects = environment.detects_setup
        done = await (setup.run_detected(self, project) if detects else setup.run_own(self, own, at_start=at_start))
        if not self.sandbox.isolated:
            await blocking(caches.copy_hard_links, self.path, project.files)
        with self.edit_state() as state:
            state.setup_commands = done.ran
            state.setup_failures = done.failures
            state.setup_fallbacks = done.fallbacks
        if ran := bool(done.ran or done.failures):
            products = await blocking(self._untracked)
            with self.edit_state() as state:
                state.products += products
            if detects:  # An install may rewrite a lock file, and a check must see the commit's.
                await blocking(self.lane.checkout, self._commit)
        if ran or self.state.virtualenvs:
            self.note_not_results(set_up_since=began)
            # An installer takes a package whose files a power cut has emptied for installed.
            await blocking(sync_file_system, self.path)
            await self.context.emit(SetupRan(at=now(), commands=self.redacted(done.ran), seconds=time.time() - began))
        await self._record_set_up()
        return ran

    async def make_virtualenvs(self) -> Project:
        project = await blocking(self.project)
        if self.site.environment.type == "local":
            virtualenvs = await blocking(self._virtualenvs.make, project, self.site.environment.setup_commands or [])
            with self.edit_state() as state:
                state.virtualenvs = virtualenvs
        return project

    async def make_clean(self, commit: str) -> None:
        """Discards the lane, unless it was made ready for this commit and nothing has used it since."""
        is_ready = self.state.clean_for in (commit, ANY_COMMIT) and not flag_of(self.path).exists()
        with self.edit_state() as state:
            state.clean_for = None
        if not is_ready:
            await self.discard()

    async def _record_set_up(self) -> None:
        fingerprint = await blocking(self._fingerprint)
        with self.edit_state() as state:
            state.set_up = fingerprint

    async def prepare_session(self, commit: str) -> list[str]:
        """Checks out and sets up the lane for a new session. Returns what the agent must be told of it."""
        await self.check_out(commit)
        try:
            if await self.set_up():  # What set-up changes in committed files is not the session's work.
                await self.check_out(commit)
                await self._record_set_up()
        except SetupFailed as error:
            return [f"Your folder is not fully set up, and the checks will fail until that is mended: {error}"]
        return []

    def product_digests(self) -> dict[str, str]:
        texts = {name: _small_text(self.path / name) for name in self.state.products}
        return {name: digest(text) for name, text in texts.items() if text is not None}

    def release_edited_products(self) -> None:
        """Lets the next commit have the files of set-up that the session has changed, such as a lock file."""
        before = self.state.untouched
        if edited := [name for name, found in self.product_digests().items() if before.get(name, found) != found]:
            with self.edit_state() as state:
                state.products = [name for name in state.products if name not in edited]
                state.taken = sorted({*state.taken, *edited})

    async def discard(self) -> None:
        if remote := self._remote:
            await blocking(remote.discard)
        await blocking(self.lane.remove)
        await blocking(remove, self.home)
        await blocking(remove, self._virtualenv)
        if self._build.exists():  # A sandbox can open only a folder that exists.
            await blocking(remove, self._build)
            self._build.mkdir()
        with self.edit_state() as state:
            state.forget_session()
            state.forget_set_up()
            state.clean_for = None
            state.virtualenvs = []

    def _fingerprint(self) -> str:
        parts = [self.site.environment.model_dump_json(), self.lane.fingerprint_lock_files(), str(self.state.port)]
        parts += [remote.identity()] if (remote := self._remote) else []
        parts += [str(path.exists()) for path in self.state.virtualenvs]
        # A checkout removes these along with the work that they are part of.
        return digest(" ".join([*parts, *(name for name in self.state.taken if not (self.path / name).exists())]))

    def _untracked(self) -> list[str]:
        git = Git.of_user(self.path, self.shell_env)
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        paths = git.records(*listing)
        if len(paths) > _MAX_PRODUCTS:
            paths = git.records(*listing, "--directory", "--no-empty-directory")
        return [path for path in paths if path.isprintable() and path not in self._left_out]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _small_text(path: Path) -> str | None:
    with suppress(OSError, UnicodeDecodeError):
        if is_file(path) and path.stat().st_size <= _MAX_PRODUCT_BYTES:
            return None if "\0" in (text := path.read_bytes().decode()) else text
    return None
