"""Builds the prompt with which a session starts."""

import os
from collections.abc import Sequence

from doggedly.activities.agents.registry import load_agent, report_instruction_of
from doggedly.activities.lanes.handoff import Handoff
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators.baseline import baseline_of
from doggedly.core import prompts
from doggedly.core.sessions import agent_report
from doggedly.model.agents import Step
from doggedly.model.events import SessionStarted
from doggedly.model.payloads.requests import Evidence, SessionRequest
from doggedly.store.sessions import Sessions
from doggedly.views import evidence
from doggedly.workspace.hub import Hub

_SESSIONS_SEARCHED = 500


def build_prompt(
    lease: LaneLease, handoff: Handoff, request: SessionRequest, follow_up: str, steers: Sequence[str]
) -> str:
    parts = [request.prompt]
    if wanted := request.evidence:
        hub = Hub(lease.site.origin, lease.context.run, lease.shell_env)
        diff = wanted.diff_from and hub.diff(wanted.diff_from, request.commit, limit=evidence.MAX_DIFF_BYTES)
        parts.append(evidence.appendix(lease.redacted(diff), _steps(lease, wanted) if wanted.steps else None))
    if request.handoff:
        context, services = lease.context, [service.name for service in lease.site.environment.services]
        baseline = baseline_of(context.store, context.run, context.execution)
        parts.append(prompts.surroundings(lease.site.origin.folder, lease.state.setup_commands, services, baseline))
        folder = f"{os.path.relpath(handoff.folder, lease.cwd)}/"
        parts.append(prompts.handoff(folder, lease.state.laid, writable=request.access == "write"))
    elif request.summary:
        parts.append(f"\n\n# Summary of the work so far\n{request.summary}")
    if request.reports:
        parts.append(agent_report.request(report_instruction_of(load_agent(request.agent.type))))
    if steers and request.role != "judge":
        parts.append(prompts.steers(steers))
    return "".join(parts) + (f"\n\n{follow_up}" if follow_up else "")


def _steps(lease: LaneLease, wanted: Evidence) -> list[Step]:
    store, run = lease.context.store, lease.context.run
    ids = [wanted.session] if wanted.session else []
    if not ids:
        started = store.latest(run, "session.started", _SESSIONS_SEARCHED)
        workers = [e for e in started if isinstance(e, SessionStarted) and e.role == "worker"]
        ids = [event.session for event in workers if wanted.goal in (None, event.goal)][-20:]
    return Sessions(store.db, run).steps(ids, wanted.steps)
