"""All that a strategy may use. The built-in strategies import nothing else from the runtime."""

from doggedly.model.errors import AgentFailed, Spinning, Unanswered
from doggedly.workflows.board import mark_goal, note_progress, note_setback, show_goals
from doggedly.workflows.checks import check, review
from doggedly.workflows.flow import Branches, checkpoint, log, place, sleep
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
    "ask",
    "check",
    "checkpoint",
    "follow",
    "judge",
    "log",
    "mark_goal",
    "note_progress",
    "note_setback",
    "place",
    "review",
    "show_goals",
    "sleep",
    "work",
]
