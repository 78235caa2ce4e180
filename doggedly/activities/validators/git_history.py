"""The gates that read commits and run no command: the `git` validator, and a task's `protected_paths`."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from doggedly.activities.context import blocking
from doggedly.activities.lanes.lease import LaneLease
from doggedly.core.paths import matching
from doggedly.core.text import counted
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.validators import GitConfig, GitValidator, Protection
from doggedly.workspace.git import Git, readable
from doggedly.workspace.hub import Hub

_REVERT = re.compile(r"\Arevert\b(?!.*^Doggedly-Session: )|^This reverts commit ", re.I | re.M | re.S)
"""The runtime's own commits are named after goals, and a goal may well be to revert something."""
_FROM_HEAD = re.compile(r"HEAD((?:[~^][0-9]*)*)")
_MARKER = "^(<{7}|>{7}) "
_LEFTOVERS = ("*.orig", "*.rej", "*.swp", "*~")
_NAMED, _LISTED = 5, 50


async def judge_protected(lease: LaneLease, gate: Gate, validator: Protection, request: CheckRequest) -> Verdict:
    return await blocking(_protected_verdict, lease, gate.id, gate.base, validator.paths, request.commit)


async def judge_history(lease: LaneLease, gate: Gate, validator: GitValidator, request: CheckRequest) -> Verdict:
    return await blocking(_history_verdict, lease, gate, validator.config, request)


def _protected_verdict(lease: LaneLease, gate: str, originals: str, patterns: list[str], commit: str) -> Verdict:
    hub, base = _hub(lease), originals or lease.site.origin.base
    touched = matching(hub.changed(base, commit), patterns)
    if not touched:
        return Verdict(gate=gate, commit=commit, passed=True, summary="unchanged")
    added = _added(hub, base, commit)
    restore = f"git --literal-pathspecs checkout {base[:12]} --"
    lines = [
        "These paths may not change, and no approval can allow it. To restore them:",
        *(f"{'rm --' if path in added else restore} {shlex.quote(path)}" for path in touched[:_LISTED]),
    ]
    if len(touched) > _LISTED:
        lines.append(f"And {len(touched) - _LISTED:,} more: git diff --name-status {base[:12]}")
    return Verdict(
        gate=gate, commit=commit, passed=False, summary=f"changed {_first_paths(touched)}", output="\n".join(lines)
    )


def _history_verdict(lease: LaneLease, gate: Gate, config: GitConfig, request: CheckRequest) -> Verdict:
    """With `require_clean`, the lane must be at the commit and set up."""
    hub, commit = _hub(lease), request.commit
    start = _start(lease, hub, config.base_ref, commit)
    if start is None:
        problem = f"base_ref `{config.base_ref}` names no commit in the history of the work"
        if request.stage == "baseline" and not _FROM_HEAD.fullmatch(config.base_ref or ""):
            raise SetupError(f"validator {gate.id}: {problem}. Correct it, or leave it out.")
        return Verdict(gate=gate.id, commit=commit, passed=False, summary=problem)
    commits, changed = len(_messages(hub, start, commit)), len(hub.changed(start, commit))
    # What a person has overridden is not held against the work again.
    forgiven = gate.base if gate.base not in ("", lease.site.origin.base) else start
    reverts = sum(bool(_REVERT.search(message)) for message in _messages(hub, forgiven, commit))
    faults = []
    if commits < config.min_commits:
        faults.append(f"{counted(commits, 'commit')}, and needs at least {config.min_commits}")
    if changed < config.min_files_changed:
        faults.append(f"{counted(changed, 'file')} changed, and needs at least {config.min_files_changed}")
    if reverts > config.max_revert_commits:
        faults.append(f"{counted(reverts, 'revert')}, and may have at most {config.max_revert_commits}")
    if config.require_clean:
        faults += _cleanliness_faults(lease, hub, forgiven, commit)
    summary = "; ".join(faults) or f"{counted(commits, 'commit')}, {counted(changed, 'file')} changed"
    return Verdict(gate=gate.id, commit=commit, passed=not faults, summary=summary)


def _hub(lease: LaneLease) -> Hub:
    return Hub(lease.site.origin, lease.context.run, lease.shell_env)


def _start(lease: LaneLease, hub: Hub, ref: str | None, commit: str) -> str | None:
    origin = lease.site.origin
    if ref is None:
        return origin.base
    if relative := _FROM_HEAD.fullmatch(ref):
        return hub.git.commit_of(commit + relative[1])
    user = Git.of_user(Path(origin.repo), lease.shell_env)
    if not origin.is_git or (named := user.commit_of(ref)) is None:
        return None
    # The user's branch may have moved on to commits that the hub lacks.
    objects = user.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    return hub.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=objects).maybe("merge-base", named, origin.base)


def _messages(hub: Hub, start: str, commit: str) -> list[str]:
    return hub.git.records("log", "-z", "--no-merges", "--format=%B", f"{start}..{commit}", "--")


def _differing(hub: Hub, start: str, commit: str, option: str) -> set[str]:
    paths = hub.git.records("diff-tree", "-r", "-z", "--name-only", "--no-renames", option, start, commit, "--")
    return set(map(readable, paths))


def _added(hub: Hub, start: str, commit: str) -> set[str]:
    return _differing(hub, start, commit, "--diff-filter=A")


def _cleanliness_faults(lease: LaneLease, hub: Hub, start: str, commit: str) -> Iterator[str]:
    if suspects := _differing(hub, start, commit, f"-G{_MARKER}"):
        found = readable(hub.git.run("grep", "-I", "-l", "-z", "-E", _MARKER, commit, "--", ok=(0, 1)).stdout)
        if marked := sorted(suspects & {entry.partition(":")[2] for entry in found.split("\0")}):
            yield f"conflict markers in {_first_paths(marked)}"
    if leftovers := matching(sorted(_added(hub, start, commit)), _LEFTOVERS):
        yield f"leftover files: {_first_paths(leftovers)}"
    if stale := hub.changed(commit, lease.lane.snapshot(commit, f"set-up-{lease.path.name}")):
        yield f"set-up changes {_first_paths(stale)}"


def _first_paths(paths: list[str]) -> str:
    rest = len(paths) - _NAMED
    return ", ".join(paths[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
