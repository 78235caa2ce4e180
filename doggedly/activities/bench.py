"""A bench is a lane while one attempt holds it: locked, set up, and cleared of processes before and after."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

from filelock import FileLock, Timeout

from doggedly.activities.clock import Clock
from doggedly.activities.context import Context, blocking
from doggedly.activities.environments.container import Container
from doggedly.activities.environments.local import Finished, Local, lane_env, run_command
from doggedly.activities.environments.venue import Launch, Needs, Venue
from doggedly.host.awake import awake
from doggedly.host.containers import end_attempts
from doggedly.host.files import write_private
from doggedly.host.processes import new_tag
from doggedly.host.secret_answers import load_secrets
from doggedly.model.base import Record
from doggedly.model.errors import EngineDown, SetupError
from doggedly.model.requests import LaneRequest
from doggedly.rules.handoff import file_names
from doggedly.rules.text import clip
from doggedly.workspace.files import remove
from doggedly.workspace.git import Git
from doggedly.workspace.lane import Lane

T = TypeVar("T")

SETUP_SECONDS = 3600
_MAX_PRODUCTS = 200
_MAX_PRODUCT_BYTES = 5_000_000


class SetupFailed(SetupError):
    """A set-up command failed. On the base commit that is the user's to repair, and later the agent's."""


class Memory(Record):
    """What a lane remembers between attempts. It is kept beside the lane, out of the agent's way."""

    session: str | None = None
    """The unfinished session whose files the lane holds."""
    laid: dict[str, str] = {}
    """The handoff files as that session got them."""
    goals: str = ""
    """A digest of `goals.json` as that session got it."""
    polled: str | None = None
    """The commit that it was readied at for polls, if nothing else has used it since."""
    set_up: str | None = None
    """A fingerprint of what the last set-up depended on."""
    products: list[str] = []
    """Files that set-up made and that nothing ignores. They stay, and stay out of commits."""
    untouched: dict[str, str] = {}
    """Digests of those that are text, as the unfinished session got them."""
    taken: list[str] = []
    """Those that a session has changed, which made them its work."""


class Bench:
    def __init__(self, context: Context, request: LaneRequest) -> None:
        self.context, self.site = context, request.site
        self.path = context.folder / "lanes" / request.lane
        self.cwd = self.path / request.site.origin.folder
        """Where agents, set-up and checks start."""
        self.scratch = self.path.with_name(f"{request.lane}.scratch")
        self.home = self.path.with_name(f"{request.lane}.home")
        """HOME in a container."""
        self.clock = Clock(context)
        self.tag = new_tag(context.settings, context.run, request.lane)
        self.shell_env = context.shell_env() | self.tag.env()
        self._secrets = load_secrets(context.settings, context.run)
        self._redactor = context.redactor(request)
        self._memory_file = self.path.with_name(f"{request.lane}.json")
        stored = self._memory_file.read_bytes() if self._memory_file.exists() else b""
        self.memory = Memory.model_validate_json(stored or b"{}")

    @property
    def lane(self) -> Lane:
        site = self.site
        private = [*(file_names(site.handoff_files) if site.handoff_files else ()), *self.memory.products]
        return Lane(
            self.path, site.origin, self.context.run, self.shell_env, copy=site.workspace.copy_in, private=private
        )

    @property
    def venue(self) -> Venue:
        if self.site.environment.type == "local":
            return Local(lane_env(self.shell_env, self._variables, self.path))
        return self._container

    @property
    def env(self) -> dict[str, str]:
        return self.venue.env

    @property
    def _variables(self) -> dict[str, str]:
        return self.site.environment.env | self._secrets | self.tag.env()

    @cached_property
    def _container(self) -> Container:
        return Container(
            self.site.environment,
            self.tag,
            self.shell_env,
            self._variables,
            lane=self.path,
            scratch=self.scratch,
            home=self.home,
            objects=Path(self.site.origin.hub, "objects"),
            checkout=Path(self.site.origin.repo),
        )

    def redacted(self, value: T) -> T:
        """Text, or a JSON value, without the run's secret answers and the values of its secret variables."""
        return cast(T, self._redactor.json(value))

    def remember(self, **facts: object) -> None:
        memory = self.memory.model_copy(update=facts)
        if memory != self.memory:
            self.memory = memory
            write_private(self._memory_file, memory.model_dump_json().encode())

    async def run(
        self, command: str, timeout: float, env: Mapping[str, str] | None = None, files: Sequence[Path] = ()
    ) -> Finished:
        """`files` are those of the worker's that the command reads."""
        venue = self.venue.granting(Needs(files=files))

        def launch() -> Launch:
            return venue.launch(venue.shell(command), self.cwd, venue.env | dict(env or {}))

        done = await run_command(await blocking(launch), self.cwd, timeout, self.end_processes)
        return replace(done, output=self.redacted(done.output), stdout=self.redacted(done.stdout))

    async def end_processes(self) -> None:
        mine = self.tag
        if not await blocking(end_attempts, Path(mine.home), lambda tag: (tag.run, tag.lane) == (mine.run, mine.lane)):
            engine = self.site.environment.type
            raise EngineDown(f"{engine} did not remove the lane's container. Repair it until `{engine} ps` works.")

    async def check_out(self, commit: str) -> None:
        self.remember(session=None, laid={}, polled=None)
        if not self.path.exists():
            self.remember(set_up=None, products=[])
        if await blocking(self.lane.checkout, commit):
            self.remember(set_up=None, products=[])

    async def set_up(self) -> None:
        """Runs the set-up commands if the lane is new or a lock file has changed."""
        await blocking(lambda: self.env)  # A missing engine or image is not for the agent to mend.
        commands = self.site.environment.setup_commands
        if not commands or self.memory.set_up == await blocking(self._fingerprint):
            return
        self.remember(set_up=None)
        for command in commands:
            done = await self.run(command, SETUP_SECONDS)
            if done.code != 0:
                how = f"ran for more than {SETUP_SECONDS} s" if done.code is None else f"failed with exit {done.code}"
                raise SetupFailed(f"the set-up command `{command}` {how}:\n{clip(done.output.strip(), 3000)}")
        self.remember(products=[*self.memory.products, *await blocking(self._untracked)])
        self.remember(set_up=await blocking(self._fingerprint))

    async def prepare_session(self, commit: str) -> list[str]:
        """Checks out and sets up the lane for a new session. Returns what the agent must be told of it."""
        await self.check_out(commit)
        try:
            await self.set_up()
        except SetupFailed as error:
            return [f"Your folder is not fully set up, and the checks will fail until that is mended: {error}"]
        return []

    def product_digests(self) -> dict[str, str]:
        texts = {name: _small_text(self.path / name) for name in self.memory.products}
        return {name: digest(text) for name, text in texts.items() if text is not None}

    def release_edited_products(self) -> None:
        """Lets the next commit have the files of set-up that the session has changed, such as a lock file."""
        before, products = self.memory.untouched, self.memory.products
        if edited := [name for name, now in self.product_digests().items() if before.get(name, now) != now]:
            kept = [name for name in products if name not in edited]
            self.remember(products=kept, taken=sorted({*self.memory.taken, *edited}))

    async def discard(self) -> None:
        await blocking(self.lane.remove)
        await blocking(remove, self.home)
        self.remember(session=None, laid={}, set_up=None, products=[])

    def _fingerprint(self) -> str:
        parts = [self.site.environment.model_dump_json(), self.lane.fingerprint_lock_files()]
        # A checkout removes these along with the work that they are part of.
        return digest(" ".join([*parts, *(name for name in self.memory.taken if not (self.path / name).exists())]))

    def _untracked(self) -> list[str]:
        git, listing = Git.of_user(self.path, self.shell_env), ("ls-files", "-z", "--others", "--exclude-standard")
        paths = git.records(*listing)
        if len(paths) > _MAX_PRODUCTS:
            paths = git.records(*listing, "--directory", "--no-empty-directory")
        return [path for path in paths if path.isprintable() and path not in self.memory.products]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _small_text(path: Path) -> str | None:
    with suppress(OSError, UnicodeDecodeError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size <= _MAX_PRODUCT_BYTES:
            return None if "\0" in (text := path.read_bytes().decode()) else text
    return None


@asynccontextmanager
async def hold(context: Context, request: LaneRequest) -> AsyncIterator[Bench]:
    """Waits for the lane's last holder to let go, and ends whatever that left running."""
    lanes = context.folder / "lanes"
    lanes.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lanes / f"{request.lane}.lock", thread_local=False)
    while not _acquire(lock):
        await asyncio.sleep(0.1)
    try:
        bench = Bench(context, request)
        held = lanes / f"{request.lane}.held"
        if held.exists():  # The last attempt died, perhaps with its processes running.
            await bench.end_processes()
        held.touch()
        await blocking(remove, bench.scratch)
        bench.scratch.mkdir(mode=0o700)
        try:
            with awake.held() if context.settings.keep_awake else nullcontext():
                async with bench.clock.running():
                    yield bench
        except BaseException:
            await bench.end_processes()
            raise
        held.unlink(missing_ok=True)
    finally:
        lock.release()


def _acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
