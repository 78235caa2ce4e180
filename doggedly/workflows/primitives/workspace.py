"""The `Workspace` primitive: a line of work, held as a commit id."""

from contextvars import ContextVar

from doggedly.core import prompts
from doggedly.model.errors import AgentFailed
from doggedly.model.payloads.requests import Merged
from doggedly.workflows.primitives.base_workspace import BaseWorkspace, follow_head
from doggedly.workflows.primitives.gates import check_before_action
from doggedly.workflows.primitives.scope import scope
from doggedly.workflows.primitives.sessions.call import AgentOptions, call_agent
from doggedly.workflows.runtime.kernel import current

REHEARSED_ROOT: ContextVar["Workspace | None"] = ContextVar("rehearsed_root", default=None)
"""Stands in for the root where a test runs a script with no workflow."""


class Workspace(BaseWorkspace):
    """`Workspace.root()` is the run's own: what it adopts is delivered. `Workspace(commit)` is a fork at any commit."""

    @staticmethod
    def root() -> "Workspace":
        return REHEARSED_ROOT.get() or current().singleton(_new_root)

    async def _run_resolver(self, merged: Merged, sides: tuple[str, str], about: str, goal: str | None) -> bool:
        prompt = prompts.resolve(current().task.prompt, about, merged.conflicts, *sides)
        options: AgentOptions = {
            "workspace": self,
            "role": "resolver",
            "goal": goal,
            "handoff": True,
            "label": "Resolve a conflict",
        }
        try:
            await call_agent(prompt, self, check_before_action, options)
        except AgentFailed:
            return False
        return True


def default_workspace() -> BaseWorkspace:
    """The workspace of the strategy that is running."""
    return scope().workspace or Workspace.root()


def _new_root() -> Workspace:
    root = Workspace("")
    follow_head(root)
    return root
