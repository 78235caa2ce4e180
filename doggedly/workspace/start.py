"""The start of a run: finds the user's repository or folder, and pins the base commit in a hub."""

import os
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from doggedly.host import durability
from doggedly.model.errors import InputError, SetupError
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files
from doggedly.workspace.cluster_sync import share
from doggedly.workspace.git import Env, Git, readable
from doggedly.workspace.git_config import GitConfig
from doggedly.workspace.hub import Hub, create_hub, hub_lock
from doggedly.workspace.ignore import DEPENDENCIES, Private
from doggedly.workspace.user_repo.branches import branch_named, take_branches
from doggedly.workspace.user_repo.import_repo import RepoImport, Source
from doggedly.workspace.worktree.stage import differences, stage

MAX_FOLDER_FILES = 100_000
MAX_FOLDER_BYTES = 2 * 1024**3
MAX_LISTING_SECONDS = 20
_NAMED_FILES = 10


def pin(
    repo: Path,
    *,
    run: str,
    ref: str,
    dirty: bool,
    copy: Sequence[str],
    hubs: Path,
    env: Env,
    remote: str | None = None,
    folder: str | None = None,
) -> Origin:
    """Fixes the commit that a run starts from, and pushes it to the `remote` of a cluster.

    A second call for the same run gives the same answer.
    """
    if remote and copy:
        raise InputError(
            "workspace.copy files stay out of git, so they cannot reach a cluster's workers. "
            "Have a set-up command fetch them, or give the workers variables."
        )
    origin = _pin_here(repo, folder, run, ref, dirty, copy, hubs, env)
    return share(origin, run, remote, env) if remote else origin


def working_folder(repo: Path, folder: str | None, env: Env) -> tuple[Path, str]:
    """The top of the repository or plain folder that `repo` is in, and the path from there to the working folder."""
    repo = repo.resolve()
    source = _find(repo, env)
    top = source.folder if source else repo
    return top, _relative(top, repo, folder)


def _relative(top: Path, repo: Path, folder: str | None) -> str:
    path = repo if folder is None else (top / folder).resolve()
    if not (path.is_relative_to(top) and path.is_dir()):
        raise InputError(f"workspace.folder: {folder!r} is not a folder in {top}. Give its path from there, or `.`")
    return "/".join(path.relative_to(top).parts)


def _pin_here(
    repo: Path, folder: str | None, run: str, ref: str, dirty: bool, copy: Sequence[str], hubs: Path, env: Env
) -> Origin:
    repo = repo.resolve()
    if not repo.is_dir():
        raise InputError(f"{repo} is not a folder. Name the project's folder with --repo or workspace.repo.")
    source = _find(repo, env)
    top = source.folder if source else repo
    user = source.git(env) if source else Git.of_user(repo, env)
    object_format = user.text("rev-parse", "--show-object-format") if source else "sha1"
    path = hubs.resolve() / f"{files.key(f'{source.common if source else repo}:{object_format}')}.git"
    origin = Origin(repo=str(top), is_git=source is not None, hub=str(path), base="")
    hub = Hub(origin, run, env)
    hubs.mkdir(parents=True, exist_ok=True)
    with hub_lock(path):
        if pinned := files.read(hub.folder / "origin.json"):
            return Origin.model_validate_json(pinned)
        origin.folder = _relative(top, repo, folder)
        for entry in copy:
            _check_copy(top, entry)
        create_hub(path, object_format, env)
        hub.git_config = GitConfig.of_user(user, env)
        if source:
            importer = RepoImport(hub, env)
            origin.base = _pin_repository(importer, source, ref, dirty, copy)
            origin.notices = importer.notices
            origin.branch = branch_named(user, ref)
        else:
            origin.base = _pin_folder(hub, repo, ref, Private.of(copy), env)
        if (path / "shallow").exists():
            durability.sync(path / "shallow")
        hub.store(origin.base, "base")
        tags = ("for-each-ref", "--format=%(objectname) %(refname)", f"--merged={origin.base}", "refs/tags")
        hub.git_config.tags = os.fsdecode(hub.git.run(*tags).stdout)
        hub.git_config.save(hub.folder / "profile.json")
        files.write(hub.folder / "origin.json", origin.model_dump_json())
    return origin


def _find(folder: Path, env: Env) -> Source | None:
    git = Git.of_user(folder, env)
    git.require_version()
    done = git.run("rev-parse", "--show-toplevel", ok=None)
    if done.returncode:
        reason = readable(done.stderr).strip()
        if "not a git repository (or any" in reason and not (folder / ".git").exists():
            return None
        raise SetupError(f"{folder} is not a working tree that git can use. Repair it or name another. {reason}")
    top = Path(os.fsdecode(done.stdout).removesuffix("\n"))
    # A folder that the repository around it ignores, as a dotfiles repository does, is a project of its own.
    if top != folder and git.maybe("check-ignore", "-q", str(folder)) is not None and not git.text("ls-files"):
        return None
    return Source.at(top, git)


def _check_copy(top: Path, entry: str) -> None:
    path = Path(entry)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise InputError(f"workspace.copy: {entry!r} must be a path inside {top} and relative to it, such as .env.")
    if not (top / path).exists():
        raise InputError(f"workspace.copy: {entry!r} does not exist in {top}. Create it, or take it off the list.")
    if (top / path.parent).resolve() != top / path.parent:
        raise InputError(f"workspace.copy: {entry!r} lies behind a symbolic link. Name the link itself.")


def _pin_repository(importer: RepoImport, source: Source, ref: str, dirty: bool, copy: Sequence[str]) -> str:
    hub = importer.hub
    user = source.git(importer.env)
    if user.commit_of("refs/heads/doggedly"):
        raise SetupError(
            f"The branch `doggedly` in {source.folder} keeps git from creating doggedly/{hub.run}. "
            "Rename it with `git branch -m doggedly NEW-NAME`."
        )
    head = user.commit_of("HEAD")
    base = head if ref == "HEAD" else user.commit_of(ref)
    if base is None and ref != "HEAD":
        raise InputError(f"workspace.ref: {ref!r} is no branch, tag or commit in {source.folder}.")
    if dirty and base != head:
        raise InputError(f"Uncommitted files belong to HEAD, not to {ref!r}. Drop --dirty or workspace.ref.")
    at_head = base == head
    if base:
        for entry in copy:
            if user.using(GIT_LITERAL_PATHSPECS="1").text("ls-tree", base, "--", Path(entry).as_posix()):
                raise InputError(
                    f"workspace.copy: {entry!r} is tracked or holds tracked files, which every lane has already. "
                    "Name only files and folders that git ignores."
                )
        importer.take(source, base)
    else:
        base = hub.make_commit(hub.git.text("mktree"), [], "Start from an empty repository")
        importer.note_rules(source)
    if lacking := take_branches(hub, user, importer.env):
        importer.notices.append(f"These branches could not be copied, so the run does not see them: {_some(lacking)}.")
    private = Private.of(copy)
    paths = importer.uncommitted(source, private) if at_head else []
    if paths and dirty:
        base = importer.commit_uncommitted(source, base, paths, private)
        importer.notices.append(f"Uncommitted files are included as a first commit: {_some(paths)}.")
    elif paths:
        importer.notices.append(f"Uncommitted files are left out: {_some(paths)}. Pass --dirty to include them.")
    return base


def _some(paths: list[str]) -> str:
    names = [name if name.isprintable() else ascii(name) for name in map(readable, paths[:_NAMED_FILES])]
    return ", ".join(names) + (f" and {len(paths) - len(names)} more" if len(paths) > len(names) else "")


def _pin_folder(hub: Hub, folder: Path, ref: str, private: Private, env: Env) -> str:
    if ref != "HEAD":
        raise InputError(f"workspace.ref is {ref!r}, but {folder} is not a git repository. Remove the key.")

    def refuse(reason: str) -> InputError:
        return InputError(
            f"{folder} is not a git repository and {reason}. "
            "Name the project's own folder with --repo, or list what is not source in a .gitignore."
        )

    def guard(paths: Collection[str]) -> None:
        if len(paths) > MAX_FOLDER_FILES:
            raise refuse(f"holds more than {MAX_FOLDER_FILES:,} files")
        if sum((folder / path).lstat().st_size for path in paths) > MAX_FOLDER_BYTES:
            raise refuse(f"holds more than {MAX_FOLDER_BYTES // 1024**3} GiB")

    if folder == folder.parent or ("HOME" in env and folder == Path(env["HOME"]).resolve()):
        raise InputError(f"{folder} is a home or root folder, not a project. Name the project's folder with --repo.")
    if hub.path.is_relative_to(folder):
        private = Private((*private.paths, hub.path.parent.relative_to(folder).as_posix()))
    index, excludes = files.scratch(hub.folder), files.scratch(hub.folder)
    files.write(excludes, f"{DEPENDENCIES}/\n{hub.git_config.ignores}", durable=False)
    git = hub.git.on(folder, index).setting(f"core.excludesFile={excludes}")
    try:
        paths = differences(git, private, timeout=MAX_LISTING_SECONDS)
        stage(git, paths, private, oid=hub.git.text("mktree"), guard=guard)
        tree = git.text("write-tree")
    except subprocess.TimeoutExpired:
        raise refuse(f"takes more than {MAX_LISTING_SECONDS} s to list") from None
    finally:
        index.unlink(missing_ok=True)
        excludes.unlink()
    base = hub.make_commit(tree, [], "Start from the folder's files")
    hub.git_config.excludes[""] = hub.scan(base, tree).ignores
    return base
