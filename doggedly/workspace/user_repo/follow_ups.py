"""Brings what has happened in the user's repository since a run ended into its hub."""

from pathlib import Path

from doggedly.model.errors import InputError
from doggedly.model.payloads.run import Origin, PendingUpdate
from doggedly.workspace.cluster_sync import share_profile
from doggedly.workspace.git import Env, Git, readable
from doggedly.workspace.hub import Hub, hub_lock
from doggedly.workspace.user_repo.branches import branch_named, take_branches
from doggedly.workspace.user_repo.delivery import delivered_tips, note_taken
from doggedly.workspace.user_repo.import_repo import RepoImport, Source


def users_git(origin: Origin, env: Env) -> Git | None:
    """None for a plain folder, and for a repository that is not on this machine."""
    repo = Path(origin.repo)
    return Git.of_user(repo, env) if origin.is_git and (repo / ".git").exists() else None


def own_tip(origin: Origin, run: str, head: str, env: Env) -> str | None:
    """The tip of the run's branch, if a person has moved it."""
    user = users_git(origin, env)
    tip = user.commit_of(f"refs/heads/doggedly/{run}") if user else None
    return None if tip in (head, *delivered_tips(Hub(origin, run, env))) else tip


def take_tip(origin: Origin, run: str, head: str, env: Env) -> str:
    """The commit at which more work on the run's branch starts."""
    if (tip := own_tip(origin, run, head, env)) is None:
        return head
    hub = Hub(origin, run, env)
    take_commit(origin, hub, tip, env)
    note_taken(hub, tip)
    # A person who was given all the work may also have dropped or rewritten some.
    return tip if delivered_tips(hub) == [head] else joined(hub, head, tip, f"doggedly/{run}")


def joined(hub: Hub, head: str, tip: str, name: str) -> str:
    merged = hub.merge(head, tip, f"Merge the commits on {name}")
    if merged.conflicts:
        raise InputError(
            f"the commits on {name} conflict with accepted work that it lacks, in {', '.join(merged.conflicts[:5])}. "
            f"Merge that work by hand: git pull --no-rebase {hub.path} {head}"
        )
    return merged.commit


def base_ref(origin: Origin, user: Git) -> str | None:
    """The branch that the run started on. Where that is not known, the one that is checked out."""
    ref = origin.branch or user.maybe("symbolic-ref", "-q", "HEAD")
    return None if not ref or ref.startswith("refs/heads/doggedly/") else ref


def short_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")


def base_moves(origin: Origin, head: str, env: Env) -> tuple[str, int] | None:
    """The base branch, and how many commits it has that the work lacks. None if the work is merged."""
    user = users_git(origin, env)
    if not (user and origin.branch and user.commit_of(origin.branch) and user.commit_of(head)):
        return None
    ahead, behind = map(int, user.text("rev-list", "--left-right", "--count", f"{head}...{origin.branch}").split())
    return (short_name(origin.branch), behind) if ahead and behind else None


def take_base(origin: Origin, run: str, start: str, onto: str | None, env: Env) -> PendingUpdate:
    if (user := users_git(origin, env)) is None:
        raise InputError(f"only a run on a git repository can be updated, and {origin.repo} is none.")
    if (ref := onto or base_ref(origin, user)) is None:
        raise InputError(f"run {run} did not start on a branch. Name its new base with --onto.")
    if (base := user.commit_of(ref)) is None:
        raise InputError(f"{short_name(ref)!r} is no branch, tag or commit in {origin.repo}. Name one with --onto.")
    hub, name = Hub(origin, run, env), short_name(ref)
    take_commit(origin, hub, base, env)
    if not (common := hub.git.maybe("merge-base", start, base)):
        raise InputError(f"{name} shares no history with run {run}. Name another base with --onto.")
    if common == start and start != origin.base:
        raise InputError(f"{name} has all the work of run {run} already, so there is nothing to update.")
    branch = branch_named(user, ref) or origin.branch
    return PendingUpdate(base=base, name=name, branch=branch, originals=_plain_merge(hub, start, base))


def take_commit(origin: Origin, hub: Hub, commit: str, env: Env) -> None:
    """Copies a commit of the user's repository with its submodules and large files, and today's branches."""
    repo = Path(origin.repo)
    source = Source.at(repo, Git.of_user(repo, env))
    with hub_lock(hub.path):
        RepoImport(hub, env).take(source, commit)
        take_branches(hub, source.git(env), env)
        hub.store(commit)
        hub.git_config.save(hub.folder / "profile.json")
    if hub.remote:
        share_profile(hub)


def _plain_merge(hub: Hub, start: str, base: str) -> str:
    """The merge as git makes it, with the base's side of each file that conflicts."""
    merged = hub.merge(start, base, "The tests of both sides")
    if not merged.conflicts:
        return merged.commit
    listed = hub.git.using(GIT_LITERAL_PATHSPECS="1").records("ls-tree", "-r", "-z", base, "--", *merged.conflicts)
    found = {readable(entry.partition("\t")[2]) for entry in listed}
    removed = [f"0 {'0' * len(base)}\t{path}" for path in merged.conflicts if path not in found]
    commit = hub.make_commit(hub.edited_tree(merged.commit, [*removed, *listed]), [start, base], "The tests of both")
    hub.store(commit)
    return commit
