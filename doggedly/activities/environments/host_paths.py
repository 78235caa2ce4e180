"""Works out a sandbox's access to the paths of this machine, and makes those that it needs to exist."""

import glob
import os
import pwd
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import platformdirs

import doggedly
from doggedly.core.sandbox import credentials
from doggedly.core.sandbox.agents import FOLDERS, AgentFolder
from doggedly.core.sandbox.credentials import Credentials
from doggedly.core.sandbox.paths import Access, access_at, is_tighter
from doggedly.core.sandbox.writable import caches, opened_by
from doggedly.host.settings import HOME_ENTRIES

_MAX_SIBLINGS = 500
_MAX_LINKS = 40
_SHARED = ("/tmp", "/var/tmp", "/dev/shm")
_USUAL_CACHES = "pip uv node yarn pnpm pypoetry go-build pre-commit node-gyp claude-cli-nodejs copilot opencode deno"


@dataclass(frozen=True)
class LanePlaces:
    checkout: Path
    doggedly_home: Path
    lanes: Path
    """The folder of all the run's lanes."""
    own: Sequence[Path]
    """The lane, and the folders beside it that belong to it."""
    readable: Sequence[Path]
    hidden: Sequence[Path]
    allow: Sequence[str]
    """The rules of `permissions.allow`."""


@dataclass(frozen=True)
class AgentAccess:
    """What an agent's session gets, beyond what set-up and checks do."""

    kind: str
    login_settings: str = ""
    folders: Sequence[str] = ()
    approved_writes: Sequence[str] = ()
    approved_credentials: Sequence[str] = ()


def hidden_credentials(places: LanePlaces, agent: AgentAccess | None) -> list[Credentials]:
    opened = credentials.named_by(places.allow) + credentials.needed_by(agent.login_settings if agent else "")
    approved = agent.approved_credentials if agent else ()
    return [each for each in credentials.ALL if each not in opened and each.name not in approved]


def paths_of(hidden: Credentials, env: Mapping[str, str]) -> list[str]:
    env = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **env}
    found = [path for each in hidden.globs(env, _homes(env)) for path in (glob.glob(each) if "*" in each else [each])]  # noqa: PTH207
    return list(dict.fromkeys(filter(os.path.exists, found)))


def made_caches(env: Mapping[str, str]) -> list[str]:
    found = caches(env, lambda program: shutil.which(program, path=env.get("PATH")))
    return [path for path in found if _make_folder(path)]


@dataclass
class PathPlan:
    """Of two rules for one path, the later holds."""

    env: Mapping[str, str]
    """The variables of the user's shell, with the task's."""
    mounts: bool
    """False for a sandbox that cannot keep a part of a folder read-only while new files are made in the rest."""
    rules: dict[str, Access] = field(default_factory=dict)

    def add_lane(self, places: LanePlaces, agent: AgentAccess | None) -> None:
        self._add_machine(places.checkout)
        for hidden in hidden_credentials(places, agent):
            self.set("hidden", paths_of(hidden, self.env))
        self._add_doggedly(places)
        self._add_agent(agent)
        home = self.env.get("HOME", "/")
        for path in opened_by(places.allow, home, ["read"]):
            if access_at(self.rules, os.path.realpath(path)) == "hidden":
                self.set("read", [path])
        self.open([*opened_by(places.allow, home), *(agent.approved_writes if agent else ())])
        self.set("hidden", places.hidden)
        self.set("read", map(os.path.realpath, places.readable))
        self.set("write", map(os.path.realpath, places.own))

    def set(self, access: Access, paths: Iterable[str | Path]) -> None:
        for path in paths:
            if os.path.isabs(path) and os.path.exists(path):  # noqa: PTH110, PTH117
                real = os.path.realpath(path)
                if real == str(path) or is_tighter(access, access_at(self.rules, real)) or self._is_fixed(Path(path)):
                    self.rules[real] = access

    def _is_fixed(self, path: Path, links_left: int = _MAX_LINKS) -> bool:
        """Whether no link on the way lies where a sandboxed process could have made it, to open what it leads to."""
        link = next((each for each in reversed((path, *path.parents)) if os.path.islink(each)), None)  # noqa: PTH114
        if link is None:
            return True
        if not links_left or access_at(self.rules, os.path.realpath(link.parent)) == "write":
            return False
        return self._is_fixed(link.parent / link.readlink() / path.relative_to(link), links_left - 1)

    def open(self, paths: Sequence[str]) -> None:
        """To make, replace or delete a file takes its folder. What else that holds stays as it was."""
        real = [Path(os.path.realpath(path)) for path in paths]
        for path, place in sorted(zip(paths, real, strict=True)):
            if not self._is_fixed(Path(path)):
                continue
            if place.is_dir() or (path.endswith("/") and _make_folder(place)):
                self.set("write", [place])
            elif place.is_socket():
                self.set("read", [place])
            else:
                self._open_folder_of(place, real, "write")
                self.set("write", [place] if access_at(self.rules, str(place)) != "write" else [])

    def make_disposable(self, paths: Iterable[str]) -> None:
        """Lets these be written, without any change to the real files."""
        real = [Path(os.path.realpath(path)) for path in paths]
        for place in real:
            self._open_folder_of(place, real, "private")

    def _open_folder_of(self, place: Path, opened: Sequence[Path], access: Access) -> None:
        folder = next(parent for parent in place.parents if parent.is_dir())
        with suppress(OSError):
            others = [entry for entry in folder.iterdir() if entry not in opened]
            before = access_at(self.rules, str(folder))
            if before not in ("write", access) and folder != folder.parent and len(others) <= _MAX_SIBLINGS:
                kept = (entry for entry in others if access == "private" or not entry.is_symlink())
                self.rules = dict.fromkeys(map(str, kept), before) | self.rules | {str(folder): access}

    def _add_machine(self, checkout: Path) -> None:
        env, home = self.env, Path(self.env.get("HOME", "/"))
        cache = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
        ours = [cache / "doggedly", platformdirs.user_cache_path("doggedly")]
        for folder in [*ours, *(cache / name for name in _USUAL_CACHES.split() if not self.mounts)]:
            _make_folder(folder)
        programs = [*env.get("PATH", "").split(os.pathsep), env.get("VIRTUAL_ENV", ""), f"{cache}/pypoetry/virtualenvs"]
        self.set("write", _SHARED)  # First, so that a link in one of them opens nothing.
        self.set("read", [*programs, *ours, sys.prefix, sys.base_prefix, *doggedly.__path__])
        self.set("write", [env.get("TMPDIR", "")])
        self.set("read", [*_homes(env), env.get("XDG_CONFIG_HOME", "")])
        self.set("write", [*_SHARED, *made_caches(env)])
        self.set("read", map(os.path.realpath, [checkout, *_git_folder(checkout)]))
        pythons = Path(env.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python")
        if shutil.which("uv", path=env.get("PATH")) and _make_folder(pythons):  # It may add one, and change none.
            self.set("write", [pythons])
            self.set("read", pythons.glob("[!.]*") if self.mounts else ())

    def _add_doggedly(self, places: LanePlaces) -> None:
        """A home that is also another folder, such as the user's, is hidden entry by entry."""
        home = str(places.doggedly_home)
        entries = [entry for name in HOME_ENTRIES for entry in places.doggedly_home.glob(name)]
        self.set("hidden", entries if home in self.rules else [home])
        elsewhere = [Path(each, ".doggedly-lanes") for each in _homes(self.env)]
        self.set("hidden", [*elsewhere, platformdirs.user_data_path("doggedly"), places.lanes])
        if places.lanes.is_relative_to(shared := Path(f"/var/tmp/doggedly-{os.getuid()}")):
            self.set("hidden", [shared])

    def _add_agent(self, agent: AgentAccess | None) -> None:
        for kind, folders in FOLDERS.items():
            for folder in folders:
                path = Path(folder.path(self.env))
                if agent and (kind == agent.kind or (agent.kind not in FOLDERS and path.is_dir())):
                    self._add_agent_folder(path, folder)
                elif folder.login:
                    self.set("hidden", [path / folder.login])
        self.set("write", agent.folders if agent else ())

    def _add_agent_folder(self, path: Path, folder: AgentFolder) -> None:
        if not _make_folder(path):
            return
        self.set("write", [path])
        if not self.mounts:
            return
        for name in [*folder.settings.split(), *(f"{name}/" for name in folder.private.split())]:
            if name.endswith("/"):
                _make_folder(path / name)
            else:
                with suppress(OSError), (path / name).open("x") as file:
                    file.write("{}\n" if name.endswith(".json") else "")
        state = folder.state.split()
        self.set("read", [entry for entry in path.iterdir() if not any(fnmatchcase(entry.name, s) for s in state)])
        self.set("private", [path / name for name in folder.private.split()])


def _homes(env: Mapping[str, str]) -> list[str]:
    """SSH goes by the account's home, whatever HOME says."""
    homes = [env.get("HOME", "")]
    with suppress(KeyError):
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    return list(dict.fromkeys(filter(None, homes)))


def _git_folder(checkout: Path) -> list[Path]:
    """That of a checkout which `git worktree` made."""
    with suppress(OSError):
        return [(checkout / (checkout / ".git").read_text().removeprefix("gitdir:").strip()).parent.parent]
    return []


def _make_folder(path: str | Path) -> bool:
    with suppress(OSError):
        Path(path).mkdir(parents=True, exist_ok=True)
    return Path(path).is_dir()
