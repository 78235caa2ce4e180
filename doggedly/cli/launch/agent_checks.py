"""Checks that a task's agents can do its work, and that the budget can see what they spend."""

from doggedly.activities.agents.registry import capabilities_of, load_agent
from doggedly.core.tasks.walk import parts
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task


def check_agents(task: Task) -> list[str]:
    """Refuses an agent with no tools as a worker, and returns a warning for each that the caps cannot see."""

    unseen = set()
    for path, spec in parts(task, AgentSpec):
        agent = load_agent(spec.type)
        path = path[:-2] if path[-2:-1] == ("fallback",) else path
        replaced = path == ("agent",) and task.strategy.agent is not None
        works = path[-1] == "agent" and not replaced and not task.strategy.runs_user_code
        if works and getattr(agent, "text_only", False):
            raise InputError(
                f"{'.'.join(map(str, path))}: {spec.type} has no tools, so it cannot do a task's work. "
                "Use it as the `judge` or in a script, and choose an agent such as claude_code here."
            )
        if "usage" not in capabilities_of(agent) and spec.type != "mock":
            unseen.add(spec.type)
    return [
        f"the agent {name} does not report all its usage, so the money and token caps cannot see what it spends. "
        "Limit it with --max-hours or --max-sessions."
        for name in sorted(unseen)
    ]
