"""Finds and repairs damage in a hub: objects and refs that a power cut or a failing disk has left unreadable."""

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.git import Env, Git
from doggedly.workspace.hub import hub_lock

_LOOSE = "objects/[0-9a-f][0-9a-f]/[0-9a-f]*"
_REF = re.compile(r"[0-9a-f]{40,64}\n?")
_CHUNK_BYTES = 2**20


@dataclass
class Repair:
    objects: int = 0
    """How many unreadable objects were set aside."""
    lost_refs: list[str] = field(default_factory=list)
    """The refs that were dropped, as they were unreadable or led to objects of which there is no other copy."""
    damaged_repos: list[Path] = field(default_factory=list)
    """The user's git folders that hold empty objects. They are not ours to change."""

    @property
    def changed(self) -> bool:
        return bool(self.objects or self.lost_refs)


def repair_hub(hub: Path, env: Env) -> Repair:
    """Leaves the hub sound. What is missing is copied from the user's repositories, if they have it."""
    git, sources = Git.of_hub(hub, env), _sources(hub, env)
    repair = Repair(damaged_repos=[folder for folder in sources if _has_empty_objects(folder)])
    with hub_lock(hub):
        for path in hub.glob(_LOOSE):
            if not _is_whole(path):
                (hub / "damaged").mkdir(exist_ok=True)
                path.replace(hub / "damaged" / f"{path.parent.name}{path.name}")
                repair.objects += 1
        for path in files.walk(hub / "refs"):
            if path.suffix != ".lock" and not _REF.fullmatch(files.read(path)):
                path.unlink(missing_ok=True)
                repair.lost_refs.append(path.relative_to(hub).as_posix())
        if git.maybe("rev-list", "--objects", "--quiet", "--all") is None:
            _copy_missing(git, [Git.of_user(folder, env).using(GIT_DIR=folder) for folder in sources])
            repair.lost_refs += _drop_incomplete(git)
    return repair


def _sources(hub: Path, env: Env) -> list[Path]:
    origins = filter(None, map(files.read, hub.glob("doggedly/*/origin.json")))
    repos = {Path(Origin.model_validate_json(text).repo) for text in origins}
    ask = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    folders = {Git.of_user(repo, env).maybe(*ask) for repo in repos if (repo / ".git").exists()}
    return sorted(Path(folder) for folder in folders if folder)


def _has_empty_objects(git_folder: Path) -> bool:
    return any(stamp and not stamp[1] for stamp in map(files.stamp, git_folder.glob(_LOOSE)))


def _is_whole(loose: Path) -> bool:
    """Zlib's checksum covers the whole object."""
    stream = zlib.decompressobj()
    try:
        with loose.open("rb") as file:
            while not stream.eof and (chunk := stream.unconsumed_tail or file.read(_CHUNK_BYTES)):
                stream.decompress(chunk, _CHUNK_BYTES)
            stream.flush()
    except FileNotFoundError:  # Git has packed it meanwhile.
        return True
    except zlib.error:
        return False
    return stream.eof


def _copy_missing(git: Git, sources: list[Git]) -> None:
    """A copied commit or tree can lead to further missing objects, so this goes on until nothing more is found."""
    tried: set[str] = set()
    while missing := _missing(git) - tried:
        tried |= missing
        for oid in missing:
            for source in sources:
                kind = source.maybe("cat-file", "-t", oid)
                if kind and not (content := source.run("cat-file", kind, oid, ok=None)).returncode:
                    git.run("hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=content.stdout)
                    break


def _missing(git: Git) -> set[str]:
    done = git.run("fsck", "--connectivity-only", "--no-dangling", ok=None)
    return set(
        re.findall(r"(?:missing \w+|invalid sha1 pointer) ([0-9a-f]{40,64})", (done.stdout + done.stderr).decode())
    )


def _drop_incomplete(git: Git) -> list[str]:
    """A ref that is left would make git skip the fetch of what is missing below it."""
    lost, sound = [], set[str]()
    for line in git.text("for-each-ref", "--format=%(objectname) %(refname)").splitlines():
        oid, ref = line.split(" ")
        known = "".join([f"{oid}\n", *(f"^{each}\n" for each in sound)]).encode()
        if git.run("rev-list", "--objects", "--quiet", "--stdin", stdin=known, ok=None).returncode:
            git.run("update-ref", "-d", ref)
            lost.append(ref)
        else:
            sound.add(oid)
    return lost
