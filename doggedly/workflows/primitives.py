"""All that a strategy may use. The built-in strategies import nothing else from the runtime."""

from doggedly.model.errors import AgentFailed, Spinning, Unanswered
from doggedly.workflows.board import mark_goal, note_progress, note_setback, show_goals
from doggedly.workflows.checks import allow_failing, check, review, try_checks
from doggedly.workflows.facts import has_judge, is_mock, must_show_work, now, run_id, spent
from doggedly.workflows.flow import Branches, checkpoint, log, place, sleep
from doggedly.workflows.inbox import receive, rest
from doggedly.workflows.measuring import note_measurement, poll
from doggedly.workflows.nesting import Job, follow, work
from doggedly.workflows.questions import Reply, ask
from doggedly.workflows.sessions import AgentOptions, agent, judge
from doggedly.workflows.workspace import Conflict, Workspace

__all__ = [
    "AgentFailed",
    "AgentOptions",
    "Branches",
    "Conflict",
    "Job",
    "Reply",
    "Spinning",
    "Unanswered",
    "Workspace",
    "agent",
    "allow_failing",
    "ask",
    "check",
    "checkpoint",
    "follow",
    "has_judge",
    "is_mock",
    "judge",
    "log",
    "mark_goal",
    "must_show_work",
    "note_measurement",
    "note_progress",
    "note_setback",
    "now",
    "place",
    "poll",
    "receive",
    "rest",
    "review",
    "run_id",
    "show_goals",
    "sleep",
    "spent",
    "try_checks",
    "work",
]
