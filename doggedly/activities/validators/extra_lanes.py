"""Second lanes for a check: one for earlier code, and one that hidden files are laid over."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from doggedly.activities.context import blocking
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.lanes.locking import lease_lane
from doggedly.host import durability
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.workspace import files
from doggedly.workspace.hub import Hub

_MAX_FILES, _MAX_BYTES = 20_000, 500_000_000
_LEFT_OUT = (".git", "__pycache__", ".pytest_cache")


@asynccontextmanager
async def second_lane(lease: LaneLease, request: CheckRequest, lane: str, *, discard: bool) -> AsyncIterator[LaneLease]:
    """Leases a second lane. `discard` leaves nothing of it, as reports and caches hold the names of tests too."""
    with lease.clock.paused():
        async with lease_lane(lease.context, request.model_copy(update={"lane": lane})) as second:
            try:
                if discard:
                    await second.discard()
                yield second
            finally:
                if discard:
                    await second.discard()
                    await blocking(files.remove, second.scratch)


@asynccontextmanager
async def lane_for(lease: LaneLease, gate: Gate, request: CheckRequest) -> AsyncIterator[tuple[LaneLease, Gate]]:
    """A gate with hidden files gets a lane of its own, and the run's copy of them."""
    if (source := hidden_folder(gate, request)) is None:
        yield lease, gate
        return
    gate = gate.model_copy(deep=True)
    copy = await blocking(_pinned, lease, gate.id, Path(source))
    gate.validator.move_hidden_files(str(copy))
    async with second_lane(lease, request, f"{request.lane}-hidden", discard=True) as second:
        yield second, gate


def hidden_folder(gate: Gate, request: CheckRequest) -> str | None:
    return None if request.mock else gate.validator.hidden_files


def lay_over(lane: Path, hidden: Path) -> None:
    """Copies hidden files into a lane. They are never committed, as every lane can read the hub's objects."""
    for file in files.walk(hidden):
        name = file.relative_to(hidden)
        files.make_folder(lane, name.parent)
        files.remove(lane / name)
        shutil.copy(file, lane / name)


def _pinned(lease: LaneLease, gate: str, source: Path) -> Path:
    """The copy that is made at the gate's first run, so that no later edit of the folder reaches the run."""
    copy = lease.context.folder / "hidden" / files.key(source)
    if copy.is_dir():
        return copy
    if why := _why_not_hidden(lease, source) or _why_too_large(source):
        raise SetupError(f"hidden_files of {gate}: {source} {why}.")
    draft = files.scratch(copy.parent)
    try:
        shutil.copytree(source, draft, ignore=shutil.ignore_patterns(*_LEFT_OUT))
        draft.chmod(0o700)
        durability.replace(draft, copy)
    except OSError as error:
        files.remove(draft)
        if not copy.is_dir():  # Another lane may have made it meanwhile.
            raise SetupError(f"hidden_files of {gate}: {source} cannot be copied: {str(error)[:500]}") from error
    return copy


def _why_not_hidden(lease: LaneLease, source: Path) -> str | None:
    origin = lease.site.origin
    move = "Move it out of the repository"
    repo = Path(origin.repo).resolve()
    if origin.shared:
        return "cannot reach a cluster's workers, as all that they share can be read by the agent. Run the task locally"
    if not source.is_dir():
        return "is not a folder. Restore it"
    if repo.is_relative_to(source):
        return "holds the repository itself. Give the hidden files a folder of their own"
    shared = [
        *(repo / entry for entry in lease.site.workspace.copy_in),
        *(Path(mount.src) for mount in lease.site.environment.mounts),
    ]
    if any(source.is_relative_to(path) or path.is_relative_to(source) for path in map(Path.resolve, shared)):
        return "overlaps with workspace.copy or a mount, which the agent gets. Move it elsewhere"
    if not source.is_relative_to(repo):
        return None
    git, path = Hub(origin, lease.context.run, lease.shell_env).git, source.relative_to(repo)
    if ".git" in path.parts:
        return f"is part of git's own folder. {move}"
    if git.text("rev-list", "-1", "--full-history", origin.base, "--", f":(literal){path}"):
        return f"is in the commit that the run starts from, or in its history, where the agent can read it. {move}"
    return None


def _why_too_large(source: Path) -> str | None:
    count = size = 0
    for file in files.walk(source):
        count += 1
        size += file.lstat().st_size
        if count > _MAX_FILES or size > _MAX_BYTES:
            return "has more than 20,000 files or 500 MB. Keep only the tests and their data in it"
    return None if count else "is empty. Put the tests in it, at the paths that they have in the repository"
