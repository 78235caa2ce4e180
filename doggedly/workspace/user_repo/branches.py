"""Brings the user's branches and remote-tracking refs into the hub, so that a lane has them as of the start."""

from contextlib import suppress

from doggedly.workspace.git import Env, Git, GitError
from doggedly.workspace.hub import Hub
from doggedly.workspace.worktree.clone import BRANCH

MAX_BRANCHES = 5000


def take_branches(hub: Hub, user: Git, env: Env) -> list[str]:
    """Copies the branches, and notes them in the run's `GitConfig`. Returns the names that a lane will lack."""
    listing = ("for-each-ref", "--sort=-committerdate", "--format=%(refname) %(objectname) %(symref)")
    lines = [
        line for prefix in ("refs/heads", "refs/remotes") for line in (user.maybe(*listing, prefix) or "").split("\n")
    ]
    refs = [line.split(" ") for line in lines if line and not f"{line.partition(' ')[0]}/".startswith(f"{BRANCH}/")]
    wanted = {oid for _, oid, _ in refs[:MAX_BRANCHES]}
    # With the user's configuration, which says whose repositories are safe to read.
    fetching = Git.of_user(hub.path, env).using(GIT_DIR=hub.path)
    if wanted:
        with suppress(GitError):  # A partial clone lacks the files of most branches.
            fetching.fetch(user.env["GIT_DIR"], "--no-tags", "--update-shallow", "--stdin", stdin="\n".join(wanted))
    whole = _complete(hub, wanted)
    taken = [(name, oid, target) for name, oid, target in refs if oid in whole]
    if whole:
        # One commit keeps them all from garbage collection, where a ref each would slow every listing.
        hub.store(hub.make_commit(hub.git.text("mktree"), sorted(whole), "The branches at the start"), "branches")
    hub.git_config.branches = "".join(f"{oid} {name}\n" for name, oid, target in taken if not target)
    hub.git_config.symbolic_refs = {name: target for name, _, target in taken if target}
    hub.git_config.upstream = user.maybe("rev-parse", "--symbolic-full-name", "@{upstream}") or ""
    return [name.split("/", 2)[2] for name, oid, _ in refs if oid not in whole]


def branch_named(user: Git, ref: str) -> str:
    """The full name of the local or remote-tracking branch that `ref` stands for. Empty if it is none."""
    full = user.maybe("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", ref) or ""
    return full if full.startswith(("refs/heads/", "refs/remotes/")) else ""


def _complete(hub: Hub, commits: set[str]) -> set[str]:
    """The commits that the hub has with all their history. A failed fetch may have left one without its files."""

    def connected(some: set[str]) -> bool:
        walk = ("rev-list", "--objects", "--quiet", "--stdin", "--not", f"--glob={hub.refs}*")
        return not hub.git.run(*walk, stdin="\n".join(some).encode(), ok=None).returncode

    if not commits or connected(commits):
        return commits
    found = hub.git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join(commits).encode())
    return {commit for commit in commits.intersection(found.split("\n")) if connected({commit})}
