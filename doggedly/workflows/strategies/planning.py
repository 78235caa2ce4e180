"""Has a planner write goals, and where that is wanted, a person review them."""

import itertools

from doggedly.model.errors import RunFailed
from doggedly.model.goals import Goal, Plan
from doggedly.rules import prompts
from doggedly.rules.goals import Graph, read_plan
from doggedly.workflows.primitives import Job, agent, ask


async def plan(job: Job[object], prompt: str, *, key: str, label: str, goal: str | None = None) -> list[Goal]:
    """Returns a valid goal graph. The planner can only read."""
    sent_back, rounds = "", itertools.count(1)
    while True:
        name = f"{key} {next(rounds)}"
        submitted = await agent(
            prompt + sent_back,
            schema=Plan,
            validate=lambda plan: read_plan(plan.model_dump(exclude_defaults=True)),
            role="planner",
            access="read",
            handoff=True,
            label=label,
            key=name,
            goal=goal,
        )
        if "plan_review" not in job.task.hitl.triggers:
            return submitted.goals
        flat = list(Graph(submitted.goals).goals.values())
        choices = ["approve", "modify", "abort"]
        reply = await ask(prompts.plan_review(flat), key="plan", choices=choices, goal=goal, once=name)
        if reply == "approve":
            return submitted.goals
        if reply == "abort":
            raise RunFailed("the plan was turned down" + (f": {reply.text}" if reply.text else ""))
        sent_back += prompts.plan_sent_back(flat, reply.text or "Plan it differently.")
