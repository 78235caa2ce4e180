"""All that a strategy may use. The built-in strategies and machines import nothing else from the runtime."""

from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.goals.attempts import GoalProgress, Rejection, rejection_of
from doggedly.model.errors import AgentFailed, CommandFailed, Spinning, Unanswered
from doggedly.model.payloads.machines import Visit
from doggedly.model.payloads.requests import Evidence
from doggedly.model.task.scripts import Checked
from doggedly.workflows.primitives.agents import agent, judge, turn
from doggedly.workflows.primitives.base_workspace import Conflict
from doggedly.workflows.primitives.branches import Branches
from doggedly.workflows.primitives.checkpoints import checkpoint, restored
from doggedly.workflows.primitives.checks import allow_failing, review, try_checks
from doggedly.workflows.primitives.commands import check, poll, shell
from doggedly.workflows.primitives.events import emit, flush, idle, log
from doggedly.workflows.primitives.goals import mark_goal, note_measurement, note_progress, reject_attempt, show_goals
from doggedly.workflows.primitives.jobs import Job, follow, work
from doggedly.workflows.primitives.merge_queue import MergeQueue, Offer
from doggedly.workflows.primitives.questions import Reply, ask
from doggedly.workflows.primitives.results import set_result, write_artifact
from doggedly.workflows.primitives.run_info import (
    has_judge,
    is_mock,
    must_show_work,
    now,
    rate_limits,
    room,
    run_id,
    spent,
)
from doggedly.workflows.primitives.scope import place
from doggedly.workflows.primitives.sessions.call import AgentOptions
from doggedly.workflows.primitives.sessions.retries import Outcome
from doggedly.workflows.primitives.waits import receive, rest, sleep
from doggedly.workflows.primitives.warm_up import warming_lanes
from doggedly.workflows.primitives.workspace import Workspace

__all__ = [
    "AgentFailed",
    "AgentOptions",
    "Branches",
    "Checked",
    "CommandFailed",
    "Conflict",
    "Evidence",
    "GateDecision",
    "GoalProgress",
    "Job",
    "MergeQueue",
    "Offer",
    "Outcome",
    "Rejection",
    "Reply",
    "Spinning",
    "Unanswered",
    "Visit",
    "Workspace",
    "agent",
    "allow_failing",
    "ask",
    "check",
    "checkpoint",
    "emit",
    "flush",
    "follow",
    "has_judge",
    "idle",
    "is_mock",
    "judge",
    "log",
    "mark_goal",
    "must_show_work",
    "note_measurement",
    "note_progress",
    "now",
    "place",
    "poll",
    "rate_limits",
    "receive",
    "reject_attempt",
    "rejection_of",
    "rest",
    "restored",
    "review",
    "room",
    "run_id",
    "set_result",
    "shell",
    "show_goals",
    "sleep",
    "spent",
    "try_checks",
    "turn",
    "warming_lanes",
    "work",
    "write_artifact",
]
