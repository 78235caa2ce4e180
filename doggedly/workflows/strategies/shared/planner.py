"""Has a planner write goals, and where that is wanted, a person review them."""

import itertools

from doggedly.core import prompts
from doggedly.core.goals.attempts import renamed
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.plans import read_plan
from doggedly.model.errors import RunFailed
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal, Plan
from doggedly.workflows.primitives import Job, agent, ask, place, try_checks


async def plan_task(
    job: Job[object], prompt: str, *, review: bool = False, model: str | None = None, most: int | None = None
) -> list[Goal]:
    goals = await plan(job, prompt, name="plan", label="Plan the work", review=review, model=model, most=most)
    return renamed(goals, job.goal_id)


async def plan(
    job: Job[object],
    prompt: str,
    *,
    name: str,
    label: str,
    goal: str | None = None,
    review: bool = False,
    model: str | None = None,
    most: int | None = None,
) -> list[Goal]:
    """Returns a valid goal graph, each group before its children. The planner can only read."""

    def validate(plan: Plan) -> None:
        count = len(Graph(read_plan(plan.model_dump(exclude_defaults=True))).leaves)
        if most and count > most:
            raise ValueError(f"it has {count} goals to work on, and at most {most} are allowed. Join some")

    sent_back, rounds, warned = "", itertools.count(1), False
    while True:
        key = f"{place()} {name} {next(rounds)}"
        submitted = await agent(
            prompt + sent_back,
            schema=Plan,
            validate=validate,
            role="planner",
            model=model,
            access="read",
            handoff=True,
            label=label,
            key=key,
            goal=goal,
        )
        goals = list(Graph(submitted.goals).goals.values())
        tried = await try_checks(goals, job.workspace)
        if not warned and (faults := prompts.useless_checks(goals, tried)):
            sent_back, warned = sent_back + faults, True
            continue
        goals = [goal.model_copy(update={"check": None}) if _is_green(goal, tried) else goal for goal in goals]
        if not (review or "plan_review" in job.task.hitl.triggers):
            return goals
        choices = ["approve", "modify", "abort"]
        reply = await ask(prompts.plan_review(goals), key="plan", choices=choices, goal=goal, once=key)
        if reply == "approve":
            return goals
        if reply == "abort":
            raise RunFailed("the plan was turned down" + (f": {reply.text}" if reply.text else ""))
        sent_back += prompts.plan_sent_back(goals, reply.text or "Plan it differently.")


def _is_green(goal: Goal, tried: dict[str, Verdict]) -> bool:
    return goal.check in tried and tried[goal.check].passed
