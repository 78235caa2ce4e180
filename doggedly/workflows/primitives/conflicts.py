"""Has an agent resolve a merge conflict."""

from contextlib import suppress

from doggedly.core import prompts
from doggedly.model.errors import AgentFailed
from doggedly.model.payloads.requests import Merged
from doggedly.workflows.primitives.sessions.call import agent
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import current


async def resolve(work: Workspace, merged: Merged, sides: tuple[str, str], what: str, goal: str | None) -> bool:
    """Works on `work`, which is at the commit with the conflict markers. False if the agent failed."""
    kernel = current()
    prompt = prompts.resolve(kernel.task.prompt, what, merged.conflicts, *sides)
    with suppress(AgentFailed):
        await agent(prompt, workspace=work, role="resolver", goal=goal, handoff=True, label="Resolve a conflict")
        return True
    return False
