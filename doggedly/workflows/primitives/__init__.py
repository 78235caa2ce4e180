"""All that a strategy may use. The built-in strategies import nothing else from the runtime."""

from doggedly.model.errors import AgentFailed, Spinning, Unanswered
from doggedly.workflows.primitives.checkpoints import Branches, checkpoint, log, place, sleep
from doggedly.workflows.primitives.checks import allow_failing, check, review, try_checks
from doggedly.workflows.primitives.goals import mark_goal, note_progress, note_setback, show_goals
from doggedly.workflows.primitives.jobs import Job, follow, work
from doggedly.workflows.primitives.measurements import note_measurement, poll
from doggedly.workflows.primitives.messages import receive, rest
from doggedly.workflows.primitives.questions import Reply, ask
from doggedly.workflows.primitives.run_info import has_judge, is_mock, must_show_work, now, run_id, spent
from doggedly.workflows.primitives.sessions.call import AgentOptions, agent, judge
from doggedly.workflows.primitives.workspace import Conflict, Workspace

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
