"""Hands a run's work to the user. Nothing else in Doggedly writes to their repository or folder."""

from pathlib import Path

from filelock import FileLock

from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import Origin
from doggedly.workspace import files, lfs
from doggedly.workspace.git import Env, Git, GitError
from doggedly.workspace.hub import Hub, sync_ref
from doggedly.workspace.ignore import HANDOFF_FOLDER
from doggedly.workspace.user_repo.moves import gone


def deliver(origin: Origin, run: str, commit: str, env: Env) -> str | None:
    """Creates or fast-forwards the branch `doggedly/RUN`. Returns a warning if the branch had to be left alone."""
    if not origin.is_git:
        return None
    repo = Path(origin.repo)
    hub = Hub(origin, run, env)
    branch = f"doggedly/{run}"
    safe = f"The work is kept as commit {commit[:12]} in {hub.path}."
    if not (repo / ".git").exists():
        return f"The branch {branch} was not updated: {gone(origin, run)} {safe}"
    user = Git.of_user(repo, env).using(GIT_DIR=repo / ".git", GIT_WORK_TREE=repo)
    hub.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(hub.folder / "delivery.lock"):
        try:
            obstacle = _advance(hub, user, f"refs/heads/{branch}", commit, origin.base)
        except (GitError, OSError) as error:
            obstacle = f"{error}\nRepair that"
    return obstacle and f"The branch {branch} was not updated: {obstacle}, then run `doggedly pull {run}`. {safe}"


def was_delivered(origin: Origin, run: str, commit: str, env: Env) -> bool:
    """Whether the branch has been moved to `commit`, whatever the user has done with it since."""
    return delivered_tips(Hub(origin, run, env)) == [commit]


def delivered_tips(hub: Hub) -> list[str]:
    """Where the run left its branch. After a crash in the midst of a move, both ends."""
    return files.read(hub.folder / "delivered").split()


def note_taken(hub: Hub, tip: str) -> None:
    """More work starts at a person's commit, so the branch may move forward from there."""
    files.write(hub.folder / "taken", tip)


def _note_delivered(hub: Hub, *tips: str) -> None:
    files.write(hub.folder / "delivered", " ".join(tips))


def _advance(hub: Hub, user: Git, ref: str, commit: str, base: str) -> str | None:
    """Moves the branch, or says what is in the way."""
    tip, worktree = _branch(user, ref)
    if tip == commit or (tip and user.is_ancestor(commit, tip)):
        return None
    if worktree or (tip and _is_being_rebased(user, ref)):
        return f"it is checked out in {worktree or 'a rebase'}. Switch to another branch there"
    ours = delivered_tips(hub)
    # A tip of ours need not be an ancestor: after a reset in Temporal, the run merges its work anew.
    may_follow = not ours or tip == files.read(hub.folder / "taken")
    if tip and tip not in ours and not (may_follow and hub.git.is_ancestor(tip, commit)):
        return "it has been moved. Rename or delete it"
    _send(hub, user, commit, [tip] if tip else hub.git.text("rev-parse", f"{base}^@").split())
    if hub.git_config.modules:
        _send_modules(hub, user, ref, commit, "")
    # Both ends are recorded first, so that a crash here does not look like a move by the user.
    _note_delivered(hub, tip, commit)
    user.run("update-ref", "-m", "doggedly: accepted work", ref, commit, tip)
    sync_ref(_common_folder(user), ref)
    _note_delivered(hub, commit)
    return None


def _branch(user: Git, ref: str) -> tuple[str, str]:
    """The branch's commit and the worktree that has it checked out. Either may be empty."""
    tip, _, worktree = user.text("for-each-ref", "--format=%(objectname) %(worktreepath)", ref).partition(" ")
    return tip, worktree


def _common_folder(user: Git) -> Path:
    own = user.cwd / ".git"
    return own if own.is_dir() else Path(user.text("rev-parse", "--path-format=absolute", "--git-common-dir"))


def _is_being_rebased(user: Git, ref: str) -> bool:
    common = _common_folder(user)
    names = [*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name")]
    return any(files.read(name).strip() == ref for name in names)


def _send(hub: Hub, user: Git, commit: str, known: list[str]) -> None:
    lfs.give(hub, user, commit, known)
    user.fetch(hub.path, "--no-tags", commit)


def _send_modules(hub: Hub, user: Git, ref: str, commit: str, parent: str) -> None:
    """Gives each submodule that the run changed its commits, on a branch of the same name where that is free."""
    for path, oid in hub.scan(commit).modules.items():
        name = f"{parent}/{path}".removeprefix("/")
        if name not in hub.git_config.modules or oid in hub.git_config.module_commits:
            continue
        module = user.using(GIT_DIR=hub.git_config.modules[name])
        tip, worktree = _branch(module, ref)
        if tip != oid:
            _send(hub, module, oid, hub.git_config.module_commits)
            if not worktree and (not tip or module.is_ancestor(tip, oid)):
                module.run("update-ref", ref, oid, tip)
            else:
                module.run("update-ref", hub.ref(oid), oid)
        _send_modules(hub, user, ref, oid, name)


def results_path(origin: Origin, run: str) -> Path:
    """Where a run's results are once it has ended. Creates nothing."""
    return Path(origin.repo, HANDOFF_FOLDER, "runs", run)


def results_dir(origin: Origin, run: str) -> Path:
    """Creates `.doggedly/runs/RUN/` in the user's repository or folder, where `git status` does not show it."""
    runs = results_path(origin, run).parent
    try:
        runs.parent.mkdir(exist_ok=True)
        if not (runs / ".gitignore").exists():
            files.write(runs / ".gitignore", "*\n")
        (runs / run).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot create {runs / run}: {error.strerror}. Repair that, then run `doggedly pull {run}`."
        ) from error
    return runs / run


def export_tree(origin: Origin, commit: str, into: Path, env: Env) -> None:
    """Writes the files of `commit` into a folder. Repeating it leaves the user's edits there alone."""
    into = into.absolute()
    state = Path(origin.hub, "exports", files.key(into))
    state.mkdir(parents=True, exist_ok=True)
    with FileLock(state / "lock"):
        if into.is_dir() and any(into.iterdir()) and files.read(state / "commit") == commit:
            return
        for stale in ("commit", "index.lock"):
            (state / stale).unlink(missing_ok=True)
        into.mkdir(parents=True, exist_ok=True)
        Git.of_hub(Path(origin.hub), env).on(into, state / "index").run("read-tree", "--reset", "-u", commit)
        files.write(state / "commit", commit)
