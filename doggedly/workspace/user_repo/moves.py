"""Follows a repository or folder that the user has moved since the run began."""

from pathlib import Path

from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.git import Env, Git
from doggedly.workspace.hub import Hub
from doggedly.workspace.ignore import HANDOFF_FOLDER

_RECORD = "moved"


def followed(origin: Origin, run: str) -> Origin:
    """The origin with the place that the repository was last seen at."""
    moved = files.read(Hub(origin, run, {}).folder / _RECORD)
    return origin.model_copy(update={"repo": moved}) if moved else origin


def is_gone(origin: Origin) -> bool:
    return not (Path(origin.repo, ".git") if origin.is_git else Path(origin.repo)).exists()


def gone(origin: Origin, run: str) -> str:
    return (
        f"there is no longer a {'repository' if origin.is_git else 'folder'} at {origin.repo}. "
        f"If it has moved, run `doggedly pull {run} --repo NEW-PLACE`."
    )


def find_around(origin: Origin, run: str, folder: Path, env: Env) -> Path | None:
    """The top of the project that holds `folder`, if that project has the run's base commit or its results."""
    for top in (folder, *folder.parents):
        if (top / HANDOFF_FOLDER / "runs" / run).is_dir():
            return top
        if (top / ".git").exists():
            return top if origin.is_git and Git.of_user(top, env).commit_of(origin.base) else None
    return None


def follow(origin: Origin, run: str, place: Path, env: Env) -> Origin:
    """Records the new place, for the run's workers and for later commands."""
    hub, old = Hub(origin, run, env), Path(origin.repo)
    if modules := hub.git_config.modules:
        for name, folder in modules.items():
            if Path(folder).is_relative_to(old):
                modules[name] = str(place / Path(folder).relative_to(old))
        hub.git_config.save(hub.folder / "profile.json")
    files.write(hub.folder / _RECORD, str(place))
    return followed(origin, run)
