"""Runs one agent session in a lane: starts or resumes it, takes checkpoints, and commits the result."""

import asyncio
import math
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from doggedly.activities.agents.common.limits import MAX_TEXT_CHARS
from doggedly.activities.agents.common.sandbox import sandbox_for
from doggedly.activities.agents.protocol import Session
from doggedly.activities.agents.registry import load_agent
from doggedly.activities.context import Context, blocking, fresh_key, log, now, retry_outages, uninterrupted
from doggedly.activities.lanes.handoff import Handoff
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.lanes.locking import lease_lane
from doggedly.activities.lanes.screening import commit_screened
from doggedly.activities.lanes.writable import writable_paths
from doggedly.activities.session.agent_runtime import SessionRuntime
from doggedly.activities.session.control import SessionControl
from doggedly.activities.session.preflight import snapshot_settings
from doggedly.activities.session.prompt import build_prompt
from doggedly.activities.session.refusals import earlier_refusals, explain_refusals
from doggedly.activities.session.spin_judge import run_spin_judge
from doggedly.core import prompts
from doggedly.core.checks.verification import commit_message, merge_key
from doggedly.core.goals.handoff import SUMMARY
from doggedly.core.sessions import agent_report, budget
from doggedly.core.sessions.recovery import INTERRUPTIONS, ROLLOVERS, is_monthly_limit, is_usage_limit
from doggedly.core.text import bounded
from doggedly.host.power_cuts import flag_of
from doggedly.host.transcripts import record_transcript
from doggedly.model.agents import Ending, EndingKind
from doggedly.model.errors import DoggedlyError, InputError
from doggedly.model.events import SessionEnded, SessionStarted
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.requests import SessionRequest, SessionResult, Submission
from doggedly.model.task.limits import BudgetThreshold, SessionUsage, Spent
from doggedly.store.ledger import Ledger
from doggedly.store.sessions import SessionRow
from doggedly.views import evidence
from doggedly.workspace.git import GitError
from doggedly.workspace.hub import Hub

CHECKPOINT_SECONDS = 60
_GRACE_SECONDS = 3
"""The time that a cancelled driver gets to have its agent save the conversation."""


@dataclass(frozen=True)
class _Opening:
    """How a session begins: its start commit, and the conversation to resume."""

    start: str
    conversation: str | None
    messages: list[str]
    """What the agent must be told besides its prompt."""


async def run_session(context: Context, request: SessionRequest) -> SessionResult:
    sessions, ledger = context.sessions, Ledger(context.store.db, context.run)
    resources = request.guards.resources
    async with lease_lane(context, request) as lease:
        row = await blocking(sessions.get, request.id)
        spent = await blocking(ledger.spent)
        if row and row.result:
            return row.result
        if threshold := budget.exhausted(spent, resources, starting=not row, early=request.guards.early):
            return _not_started(request, "over_budget", threshold)
        control = await blocking(SessionControl, context, request.id)
        if await blocking(control.paused):
            return _not_started(request, "paused")
        handoff = Handoff(lease)
        opening = await _prepare_lane(lease, handoff, request, row)
        opening.messages.append(await lease.start_services() or "")
        used = row.used if row and row.used.heard else SessionUsage(heard=control.cursor)
        session = await blocking(_build_session, lease, handoff, request, opening, control, spent, used)
        started = _started(request, session, opening.start, resumed=bool(row))
        started.prompt, started.label = lease.redacted([started.prompt, started.label])
        if not await blocking(sessions.begin, fresh_key(), started, resources.max_sessions):
            most = resources.max_sessions
            return _not_started(
                request, "over_budget", BudgetThreshold(total="sessions", limit=most, spent=most, percent=100)
            )
        if row and row.conversation != opening.conversation:
            await blocking(sessions.set_conversation, request.id, opening.conversation)
        runtime = SessionRuntime(lease, request, opening.conversation, spent, used)
        try:
            ending = await _run_agent(lease, session, runtime, control, request, opening.start)
        except asyncio.CancelledError:
            await uninterrupted(_suspend(lease, request, opening.start, Ending(kind="crashed"), "stopped"))
            raise
        if ending.kind == "errored":
            ending = ending.model_copy(
                update={"detail": await lease.sandboxes.with_refusals(session.venue, ending.detail)}
            )
        result = _result(lease, ending, request, runtime, opening.start)
        if result.ending.kind in INTERRUPTIONS:
            result.snapshot = await _suspend(lease, request, opening.start, result.ending, result.ending.kind)
        else:
            await retry_outages(_commit_and_finish, lease, handoff, request, runtime, result)
        return result


def _not_started(request: SessionRequest, why: EndingKind, threshold: BudgetThreshold | None = None) -> SessionResult:
    report = AgentReport() if request.reports else None
    return SessionResult(
        ending=Ending(kind=why), start=request.commit, commit=request.commit, mark=threshold, report=report
    )


def _result(
    lease: LaneLease, ending: Ending, request: SessionRequest, runtime: SessionRuntime, start: str
) -> SessionResult:
    ending = Ending.model_validate(bounded(ending.model_dump(), MAX_TEXT_CHARS))
    ending.text, ending.detail = lease.redacted([ending.text, ending.detail])
    if is_monthly_limit(ending, now().timestamp()):
        ending.kind = "account_empty"
    if request.agent.fallback and is_usage_limit(ending, now().timestamp()):
        ending.kind = "handed_over"
    result = SessionResult(
        ending=ending,
        start=start,
        commit=start,
        conversation=runtime.conversation_id,
        seconds=runtime.watchdog.used.seconds,
    )
    if request.reports:
        used = runtime.watchdog.used
        result.report = used.report or AgentReport(summary=agent_report.last_words(ending.text) or used.last_words)
    if ending.kind == "over_budget":
        result.mark = budget.exhausted(runtime.events.spent, request.guards.resources, early=request.guards.early)
        ending.kind = "over_budget" if result.mark else "session_limit"  # The agent has a cap of its own.
    if ending.kind == "deferred":
        result.plea = runtime.permissions.pending
    if ending.kind in (*ROLLOVERS, "handed_over"):
        result.digest = evidence.digest(list(runtime.recent))
    return result


async def _prepare_lane(
    lease: LaneLease, handoff: Handoff, request: SessionRequest, row: SessionRow | None
) -> _Opening:
    """A conversation holds the lane's paths and latest edits, so it is resumed only in the same lane."""
    messages = [request.follow_up]
    same_host = row and row.holder.startswith(f"{lease.context.host}/")
    hub = Hub(lease.site.origin, lease.context.run, lease.shell_env)
    if row and same_host and lease.state.session == request.id and lease.path.is_dir():
        messages.append(prompts.RESUMED)
        if flag_of(lease.path).exists():
            messages.append(await blocking(_restore_after_power_cut, lease, handoff, hub, request, row.start))
        return _Opening(row.start, row.conversation or request.conversation, [*messages, request.decision])
    start = commit = row.start if row else request.commit
    if row and (checkpoint := await blocking(hub.resolve, request.id)):
        commit = checkpoint
        messages += [prompts.CARRIED_OVER, request.decision]
    messages += await lease.prepare_session(commit)
    if request.role == "worker":
        messages.append(await blocking(earlier_refusals, lease.context))
    notes, goals_digest = await blocking(handoff.lay, request.summary)
    product_digests = await blocking(lease.product_digests)
    with lease.edit_state() as state:
        state.session = request.id
        state.laid = notes
        state.goals = goals_digest
        state.untouched = product_digests
    return _Opening(start, None if row else request.conversation, messages)


def _restore_after_power_cut(lease: LaneLease, handoff: Handoff, hub: Hub, request: SessionRequest, start: str) -> str:
    """Returns what the agent must be told of it."""
    restored = lease.lane.restore_damaged(start, hub.resolve(request.id) or start)
    handoff.restore(lease.state.laid)
    flag_of(lease.path).unlink()
    return prompts.after_power_cut(restored.put_back, restored.removed, restored.unsure)


def _build_session(
    lease: LaneLease,
    handoff: Handoff,
    request: SessionRequest,
    opening: _Opening,
    control: SessionControl,
    spent: Spent,
    used: SessionUsage,
) -> Session:
    follow_up = "\n\n".join(filter(None, opening.messages))
    prompt = build_prompt(lease, handoff, request, follow_up, control.steers)
    visit = request.visit
    settings = snapshot_settings(lease, request.agent)
    approvals = [approval for approval in request.grants if approval.serial not in used.grants]
    sandbox = sandbox_for(lease.sandbox, request.agent, settings, approvals)
    seconds = min(request.guards.resources.max_minutes_per_session * 60, request.guards.timeout or math.inf)
    approved = [path for approval in approvals for path in approval.writes]
    return Session(
        id=request.id,
        run_id=lease.context.run,
        spec=request.agent,
        prompt=prompt,
        cwd=_folder(lease.path, visit.folder) if visit and visit.folder else lease.cwd,
        lane=lease.path,
        start=settings,
        seconds_left=seconds - used.seconds,
        state=visit.state if visit else None,
        env=sandbox.env,
        venue=sandbox,
        scratch=lease.scratch,
        handoff_dir=handoff.folder,
        role=request.role,
        goal=request.goal,
        attempt=request.attempt,
        access=request.access,
        schema=request.result_schema,
        reports=request.reports,
        writable=writable_paths(sandbox.env, request.guards.permissions.allow, approved),
        conversation=opening.conversation,
        follow_up=prompt if visit else follow_up,
        usd_left=request.guards.resources.max_total_usd - spent.usd,
    )


def _folder(lane: Path, name: str) -> Path:
    if not ((lane / name).is_dir() and (lane / name).resolve().is_relative_to(lane.resolve())):
        raise InputError(
            f"the state's folder {name!r} is not a folder in the workspace. Have an earlier state make it."
        )
    return lane / name


async def _run_agent(
    lease: LaneLease,
    session: Session,
    runtime: SessionRuntime,
    control: SessionControl,
    request: SessionRequest,
    start: str,
) -> Ending:
    """Runs the agent. When this returns or raises, its processes are gone and its steps are stored."""
    agent = await blocking(load_agent, session.spec.type)
    if (locate := getattr(agent, "transcript", None)) and not session.venue.isolated:
        run_dir = lease.context.settings.run_dir(lease.context.run)
        runtime.on_conversation = lambda conversation: record_transcript(run_dir, locate(session, conversation))
    working = asyncio.create_task(runtime.await_turn(agent.run(session, runtime)))
    background: list[Coroutine[Any, Any, Any]] = [
        runtime.run_watchdog(),
        runtime.events.keep_writing(runtime.watchdog.spent),
        control.follow(runtime.watchdog.used.heard, runtime.apply_order),
        runtime.run_after_tool_hooks(),
        explain_refusals(
            lease, session.venue, runtime.outputs, None if getattr(agent, "explains_refusals", False) else runtime.steer
        ),
    ]
    if judge := request.guards.onlooker:
        background.append(run_spin_judge(session, runtime, judge, request.guards.spin.semantic_check_every_n_steps))
    if session.access == "write":
        background.append(_keep_checkpointing(lease, start, session.id))
    tasks = [working, *map(asyncio.create_task, background)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ending: Ending = (working if working in done else done.pop()).result()
        return ending
    finally:
        await uninterrupted(_stop_agent(lease, runtime, tasks))


async def _stop_agent(lease: LaneLease, runtime: SessionRuntime, tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks[:1], timeout=_GRACE_SECONDS)
    await lease.end_processes()
    await asyncio.gather(*tasks, return_exceptions=True)
    await runtime.close()


async def _keep_checkpointing(lease: LaneLease, start: str, name: str) -> None:
    while True:
        await asyncio.sleep(CHECKPOINT_SECONDS)
        await _checkpoint(lease, start, name)


async def _checkpoint(lease: LaneLease, start: str, name: str) -> str | None:
    try:
        return await blocking(lease.lane.snapshot, start, name)
    except (DoggedlyError, OSError) as error:  # The lane itself still has the work.
        log.warning("checkpoint failed", error=str(error))
        return None


async def _suspend(lease: LaneLease, request: SessionRequest, start: str, ending: Ending, outcome: str) -> str | None:
    """Leaves the lane as it is, for the same session to carry on."""
    commit = await _checkpoint(lease, start, request.id) if request.access == "write" else None
    await blocking(lease.context.sessions.set_aside, fresh_key(), _ended(request, outcome, ending.detail, commit))
    return commit


def _commit_and_finish(
    lease: LaneLease, handoff: Handoff, request: SessionRequest, runtime: SessionRuntime, result: SessionResult
) -> None:
    result.submission, result.refusal = runtime.submission, runtime.refusal
    if request.role == "planner" and result.submission is None:
        written = handoff.written_plan()
        result.submission = written if isinstance(written, Submission) else None
        result.refusal = written if isinstance(written, str) else result.refusal
    added = ({SUMMARY: request.summary} if request.summary else {}) | handoff.additions(lease.state.laid)
    added = {name: lease.redacted(text) for name, text in added.items()}
    if request.access == "write":
        message = f"{request.label}\n\nDoggedly-Run: {lease.context.run}\nDoggedly-Session: {request.id}"
        lease.release_edited_products()
        try:
            screened = commit_screened(lease, result.start, message, request.id, request.screened)
            result.commit, result.unfit = screened.commit, screened.reasons
        except GitError as error:  # Such as for a .gitattributes that git cannot apply.
            result.ending = Ending(kind="errored", detail=f"its files could not be committed, and are lost: {error}")
            result.commit = request.screened or result.start
    if request.reports and request.attempt == 1 and result.commit != result.start and not result.unfit:
        result.merges = _squashed(lease, request, result)
    commit = result.commit if request.access == "write" else None
    ended = _ended(request, result.ending.kind, result.ending.detail, commit)
    lease.context.sessions.finish(ended, result, added)


def _squashed(lease: LaneLease, request: SessionRequest, result: SessionResult) -> dict[str, str]:
    """A goal's first attempt has the goal's title as its label."""
    message = commit_message(request.label, result.report, lease.context.run)
    hub = Hub(lease.site.origin, lease.context.run, lease.shell_env)
    return {
        merge_key(result.start, result.commit, message): hub.squash(
            result.start, result.commit, lease.redacted(message)
        )
    }


def _started(request: SessionRequest, session: Session, start: str, *, resumed: bool) -> SessionStarted:
    return SessionStarted(
        at=now(),
        session=request.id,
        role=request.role,
        label=request.label,
        goal=request.goal,
        attempt=request.attempt,
        agent=request.agent.type,
        model=request.agent.model,
        commit=start,
        phase=request.phase,
        prompt=session.follow_up if resumed else session.prompt,
        resumed=resumed,
    )


def _ended(request: SessionRequest, outcome: str, detail: str, commit: str | None) -> SessionEnded:
    return SessionEnded(
        at=now(),
        session=request.id,
        outcome=outcome,
        detail=detail,
        commit=commit,
        goal=request.goal,
        attempt=request.attempt,
    )
