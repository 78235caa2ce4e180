"""Keeps a lane's folders the same on the worker and in its e2b sandbox. Commits go there as bundles."""

import os
import shlex
import shutil
import stat
import tarfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from doggedly.activities.environments.e2b.machine import FOLDER, Machine
from doggedly.core.sandbox.mirroring import Winner, differences
from doggedly.workspace import files
from doggedly.workspace.git import Git, nul_joined

_DEPENDENCIES = ("node_modules", ".venv", "__pycache__")
_IN_HOME = (".cache", ".npm", ".local", ".cargo", ".rustup", "go", ".m2", ".gradle")
_FOLDER_STAMP = "d"


class Folders(BaseModel):
    lane: Path
    scratch: Path
    home: Path
    hub: Path


class _Record(BaseModel):
    stamps: dict[str, str] = {}
    """Of each path as it was on both sides at the last exchange, by the hex of its name."""
    commits: list[str] = []
    """Those that the sandbox has, with their history."""


class Mirror:
    """Installed dependencies and caches stay in the sandbox."""

    def __init__(self, machine: Machine, folders: Folders) -> None:
        self._machine, self._folders = machine, folders
        self._git = Git.of_user(folders.lane, {"PATH": os.environ.get("PATH", os.defpath)})

    def exchange(self, winner: Winner = "changed", *, with_lane: bool = True) -> None:
        folders = self._folders
        skipped = {folders.scratch: (), folders.home: (*_DEPENDENCIES, *_IN_HOME)}
        if with_lane:
            listed = self._git.run("ls-files", "-z", ok=None).stdout
            skipped[folders.lane] = tuple(name for name in _DEPENDENCIES if f"{name}/".encode() not in listed)
        with self._record() as record:
            here = {path: stamp for root, names in skipped.items() for path, stamp in _stamps_here(root, names)}
            there = self._stamps_there(skipped)
            last = {path: record.stamps.get(_key(path), "") for path in here.keys() | there.keys()}
            last = {path: stamp for path, stamp in last.items() if stamp}
            send, fetch = differences(here, there, last, winner)
            if with_lane and (winner == "here" or not record.commits):
                self._send_commits([Path(path) for path in here if path.endswith("/.git")], record)
            self._send(send, here, there)
            self._fetch(fetch, there)
            now = here | {path: _stamp(Path(path)) for path in fetch}
            others = {key: stamp for key, stamp in record.stamps.items() if not _is_within(key, skipped)}
            record.stamps = others | {_key(path): stamp for path, stamp in now.items() if stamp}

    def send_programs(self, paths: Sequence[Path]) -> None:
        """Files and folders of the worker's that a process reads. They never come back."""
        if paths:
            with self._record():
                real = {Path(path): _DEPENDENCIES[2:] for path in paths}
                here = {path: stamp for root, names in real.items() for path, stamp in _stamps_here(root, names)}
                there = self._stamps_there(real)
                self._send([path for path in here if here[path] != there.get(path)], here, there)

    @contextmanager
    def _record(self) -> Iterator[_Record]:
        file = self._machine.state / "mirror.json"
        with FileLock(file.with_suffix(".lock")):
            record = _Record()
            with suppress(ValidationError):
                record = _Record.model_validate_json(files.read(file))
            yield record
            files.write(file, record.model_dump_json(), durable=False)

    def _stamps_there(self, skipped: Mapping[Path, Sequence[str]]) -> dict[str, str]:
        lines = []
        for root, names in skipped.items():
            tests = [f"-name {name} -o" for name in names]
            pruned = f"-type d \\( {' '.join(tests)} -name target -exec test -e {{}}/CACHEDIR.TAG \\; \\) -prune"
            listing = r"-printf '%p\0%y\0%s\0%T@\0%m\0%l\0'"
            lines.append(f"! [ -e {_quoted(root)} ] || find {_quoted(root)} -ignore_readdir_race {pruned} -o {listing}")
        with self._machine.output_of(" &&\n".join(f"{{ {line}; }}" for line in lines)) as file:
            fields = iter(os.fsdecode(file.read_bytes()).split("\0")[:-1])
        stamps = {}
        for path, kind, size, time, mode, link in zip(*[fields] * 6, strict=True):
            seconds, _, fraction = time.partition(".")
            file_stamp = _file_stamp(int(size), int(f"{seconds}{fraction[:9]:0<9}"), int(mode, 8))
            inside = ".." not in path.split("/") and any(Path(path).is_relative_to(root) for root in skipped)
            if inside and (kind in "df" or (kind == "l" and Path(path).is_relative_to(self._folders.lane))):
                stamps[path] = {"d": _FOLDER_STAMP, "l": f"l {_key(link)}", "f": file_stamp}[kind]
        return stamps

    def _send(self, paths: Sequence[str], here: dict[str, str], there: dict[str, str]) -> None:
        if not paths:
            return
        archive = files.scratch(self._machine.state)
        try:
            with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
                for path in filter(here.__contains__, paths):
                    with suppress(FileNotFoundError):
                        _add(tar, path, here[path])
            self._machine.write(f"{FOLDER}/archive", archive)
        finally:
            archive.unlink(missing_ok=True)
        gone = [path for path in paths if path in there and there[path][0] != here.get(path, "-")[0]]
        self._machine.write(f"{FOLDER}/names", nul_joined(gone))
        self._machine.run(f"xargs -0 rm -rf -- < {FOLDER}/names && tar -xzf {FOLDER}/archive -C / --no-same-owner")

    def _fetch(self, paths: Sequence[str], there: dict[str, str]) -> None:
        for path in paths:
            stamp = there.get(path, "-")
            if stamp[0] != "f" or _stamp(Path(path))[:1] != "f":
                self._clear(Path(path))
            if stamp == _FOLDER_STAMP:
                Path(path).mkdir()
            elif stamp[0] == "l":
                Path(path).symlink_to(os.fsdecode(bytes.fromhex(stamp[2:])))
        if not (wanted := {path for path in paths if there.get(path, "-")[0] == "f"}):
            return
        self._machine.write(f"{FOLDER}/names", nul_joined(wanted))
        # Exit 1 says that a file changed meanwhile. The next exchange fetches that again.
        pack = f"tar -czPf - --hard-dereference --ignore-failed-read --null -T {FOLDER}/names || [ $? = 1 ]"
        with self._machine.output_of(pack) as archive, tarfile.open(archive, "r|gz") as tar:
            for member in tar:
                if member.name in wanted and (content := member.isfile() and tar.extractfile(member)):
                    _, _, time, mode = there[member.name].split()
                    with (draft := files.scratch(self._machine.state)).open("wb") as file:
                        shutil.copyfileobj(content, file)
                    draft.chmod(0o755 if mode == "x" else 0o644)
                    os.utime(draft, ns=(int(time), int(time)))
                    draft.replace(member.name)

    def _clear(self, path: Path) -> None:
        """No link that the sandbox has sent may lead a write or a delete out of the folders."""
        if Path(os.path.realpath(path.parent)) == path.parent:
            files.remove(path)

    def _send_commits(self, git_folders: Iterable[Path], record: _Record) -> None:
        """Into a repository at the hub's path, from which the lane's `.git` borrows its objects."""
        hub, bundle = _quoted(self._folders.hub), files.scratch(self._machine.state)
        self._machine.write(f"{FOLDER}/shallow", files.read(self._folders.hub / "shallow").encode())
        for folder in git_folders:
            git = self._git.using(GIT_DIR=folder)
            tips = set((git.maybe("rev-parse", "--all", "HEAD") or "").split()) - set(record.commits)
            known = "".join(f"^{commit}\n" for commit in record.commits).encode()
            # It refuses to make a bundle that would be empty.
            if (
                tips
                and not git.run("bundle", "create", str(bundle), "--all", "--stdin", stdin=known, ok=None).returncode
            ):
                self._machine.write(f"{FOLDER}/bundle", bundle)
                bundle.unlink()
                kind = git.text("rev-parse", "--show-object-format")
                self._machine.run(
                    f"git init -q --bare --object-format={kind} {hub} && "
                    f"{{ ! [ -s {FOLDER}/shallow ] || cp {FOLDER}/shallow {hub}; }} && "
                    f"git -C {hub} bundle unbundle {FOLDER}/bundle"
                )
                record.commits += tips


def _stamps_here(root: Path, skipped: Sequence[str]) -> Iterator[tuple[str, str]]:
    found = [root]
    for top, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not _is_skipped(Path(top, name), skipped)]
        found += [Path(top, name) for name in (*folders, *names)]
    return ((str(path), stamp) for path in found if (stamp := _stamp(path.resolve() if path == root else path)))


def _is_skipped(folder: Path, names: Sequence[str]) -> bool:
    is_build = folder.name == "target" and (folder / "CACHEDIR.TAG").exists()
    return (folder.name in names or is_build) and not folder.is_symlink()


def _stamp(path: Path) -> str:
    """Empty for what is missing, or is neither a file, a folder nor a link."""
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISLNK(found.st_mode):
            return f"l {_key(os.readlink(path))}"  # noqa: PTH115
        if stat.S_ISREG(found.st_mode):
            return _file_stamp(found.st_size, found.st_mtime_ns, found.st_mode)
        return _FOLDER_STAMP if stat.S_ISDIR(found.st_mode) else ""
    return ""


def _file_stamp(size: int, nanoseconds: int, mode: int) -> str:
    return f"f {size} {nanoseconds} {'x' if mode & 0o100 else '-'}"


def _add(tar: tarfile.TarFile, path: str, stamp: str) -> None:
    member = tarfile.TarInfo(path.lstrip("/"))
    member.mode = 0o755
    if stamp[0] != "f":
        member.type = tarfile.DIRTYPE if stamp == _FOLDER_STAMP else tarfile.SYMTYPE
        member.linkname = os.fsdecode(bytes.fromhex(stamp[2:]))
        tar.addfile(member)
        return
    _, size, time, mode = stamp.split()
    with Path(path).open("rb") as file:
        member.size, member.mode = min(int(size), os.fstat(file.fileno()).st_size), 0o755 if mode == "x" else 0o644
        member.pax_headers = {"mtime": f"{int(time) // 10**9}.{int(time) % 10**9:09}"}
        tar.addfile(member, file)


def _key(name: str) -> str:
    """A name need not be UTF-8."""
    return os.fsencode(name).hex()


def _is_within(key: str, roots: Iterable[Path]) -> bool:
    return any(key == _key(str(root)) or key.startswith(_key(f"{root}/")) for root in roots)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
