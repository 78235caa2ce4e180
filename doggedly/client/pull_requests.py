"""Pushes a run's branch, and opens or updates its pull request. Each write is looked up first."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from doggedly.client.reader import RunReader
from doggedly.core.forges.address import Address, address_of, issue_of
from doggedly.core.forges.feedback import HISTORY_TYPES, History
from doggedly.core.forges.text import defused, marked, marker_in
from doggedly.core.tasks.parse import parse_task
from doggedly.core.text import one_line
from doggedly.forges.connect import opened, require_access, token_for
from doggedly.forges.protocol import Forge
from doggedly.model.errors import InputError
from doggedly.model.events import CommitsSigned, PullRequestChanged
from doggedly.model.forges import Pull
from doggedly.model.task.forge import ForgeSpec
from doggedly.model.views.run import RunView
from doggedly.views.outcome import outcome
from doggedly.workspace.hub import Hub
from doggedly.workspace.user_repo.follow_ups import own_tip, take_commit
from doggedly.workspace.user_repo.publishing import UsersRemote

_TITLE_CHARS = 200


@dataclass(frozen=True)
class Connection:
    forge: Forge
    remote: UsersRemote
    address: Address
    spec: ForgeSpec
    env: Mapping[str, str]


@contextmanager
def connected(repo: str | Path, spec: ForgeSpec, env: Mapping[str, str]) -> Iterator[Connection]:
    remote = UsersRemote(Path(repo), spec.remote, env)
    address = address_of(remote.url, spec)
    token = token_for(address, env)
    remote.log_in(address, token)
    with opened(address, token) as forge:
        yield Connection(forge, remote, address, spec, env)


@contextmanager
def as_only_writer(reader: RunReader, run: str, env: Mapping[str, str]) -> Iterator[Connection]:
    """Some forges take the same write twice if both come at once."""
    origin = reader.follow_move(reader.view(run)).origin
    if not (origin and origin.is_git):
        raise InputError(f"run {run} has no branch, so it can have no pull request.")
    (folder := reader.settings.run_dir(run)).mkdir(parents=True, exist_ok=True)
    spec = parse_task(reader.store.definition(run)[0]).forge
    with FileLock(folder / "pull-request.lock"), connected(origin.repo, spec, env) as connection:
        yield connection


def history_of(reader: RunReader, run: str) -> History:
    return History.of(reader.store.events(run, types=HISTORY_TYPES))


def publish(reader: RunReader, run: str, connection: Connection) -> Pull:
    view, forge = reader.with_commits(reader.view(run)), connection.forge
    if not view.ended:
        raise InputError(f"run {run} is still {view.status}. To open it once the run ends: doggedly pr {run} --follow")
    if not (view.has_changes and view.origin and view.branch):
        raise InputError(f"run {run} has changed nothing, so there is no pull request to open.")
    published = history_of(reader, run).published
    found = [forge.pull(published.number)] if published else forge.pulls_of(view.branch)
    pull = min(found, key=lambda each: each.state != "open", default=None)
    if pull and pull.state != "open":
        note_state(reader, run, pull, published.commit if published else "")
        raise InputError(f"the pull request {pull.url} has been {pull.state}, and is left so.")
    base = pull.base if pull else connection.remote.branch_of(view.origin.branch) or forge.default_branch()
    commit = _push(reader, view, connection, base, is_first=pull is None)

    key = f"{commit}/{'verified' if view.verified else 'unverified'}"
    closes = f"Closes #{issue}\n\n" if (issue := issue_of(view.tags)) else ""
    body = marked(reader.report(run), key, closes)
    if pull is None:
        title = defused(one_line(view.name, _TITLE_CHARS))
        pull = forge.open_pull(view.branch, base, title, body, draft=not view.verified)
    elif marker_in(pull.body) != key:
        forge.edit_pull(pull, body, draft=not view.verified)
    wanted = connection.spec.status
    if connection.address.type != "gitlab" if wanted is None else wanted:
        forge.set_status(commit, outcome(view), passed=view.verified)
    note_state(reader, run, pull, commit, verified=view.verified)
    return pull


def open_pull_request(reader: RunReader, run: str, env: Mapping[str, str], *, may_wait: bool) -> str | None:
    """With `may_wait`, a run that is still open only has its forge and token tried."""
    with as_only_writer(reader, run, env) as connection:
        if may_wait and not reader.view(run).ended:
            require_access(connection.forge)
            return None
        return publish(reader, run, connection).url


def note_state(reader: RunReader, run: str, pull: Pull, commit: str, *, verified: bool = False) -> None:
    last = history_of(reader, run).published
    if last is None or (last.state, last.commit, last.verified) != (pull.state, commit, verified):
        facts = {"url": pull.url, "number": pull.number, "state": pull.state, "commit": commit, "verified": verified}
        event = PullRequestChanged.model_validate({"at": datetime.now(UTC), **facts})
        reader.store.append(run, {f"pull-request:{last.cursor if last else 0}": event})


def _push(reader: RunReader, view: RunView, connection: Connection, base: str, *, is_first: bool) -> str:
    """Returns the commit that was pushed, which differs from the run's if it had to be signed."""
    origin, branch, remote, env = view.origin, view.branch, connection.remote, connection.env
    assert origin
    assert branch
    assert view.commit
    hub = Hub(origin, view.id, env)
    if (base_tip := remote.fetch(base)) is None:
        raise InputError(f"{remote.name} has no branch {base} to merge into. First: git push {remote.name} {base}")
    if own_tip(origin, view.id, view.commit, env):
        reader.warn(f"your own commits on {branch} are not pushed. To verify and add them: doggedly update {view.id}")
    tip = remote.fetch(branch)
    remote.take(hub, view.commit, origin.base)
    if is_first and not remote.git.is_ancestor(origin.base, base_tip):
        reader.warn(f"the run started from commits that {remote.name}/{base} lacks, so the pull request has those too.")
    known = [origin.base, base_tip, *filter(None, [tip])]
    commit = remote.signed(hub, view.commit, known, sign_off=connection.spec.sign_off)
    if commit != view.commit:
        take_commit(origin, hub, commit, env)
        reader.store.append(view.id, {f"signed:{view.cursor}": CommitsSigned(at=datetime.now(UTC), commit=commit)})
        for warning in reader.hand_over(reader.view(view.id)):
            reader.warn(warning)
    remote.push(hub, commit, branch, tip)
    return commit
