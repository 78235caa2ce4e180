"""The validators that the workflow decides itself, because they read its state or need a session of the judge."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from temporalio import workflow

from doggedly.core.checks.llm_judge import Opinion, judge_prompt, verdict_from
from doggedly.core.text import clip, headline
from doggedly.model.errors import AgentFailed
from doggedly.model.events import CheckStage
from doggedly.model.payloads.requests import Evidence
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import GoalGraphValidator, JudgeValidator
from doggedly.workflows.primitives.base_workspace import BaseWorkspace
from doggedly.workflows.primitives.sessions.approvals import ActionCheck
from doggedly.workflows.primitives.sessions.call import AgentOptions, as_judge, call_agent
from doggedly.workflows.runtime.kernel import current


@dataclass(frozen=True)
class Subject:
    """The work that a gate is to decide on."""

    gate: str
    workspace: BaseWorkspace
    stage: CheckStage
    goals: Sequence[Goal]
    evidence: Sequence[Verdict]
    """The verdicts of the other gates."""
    whole: bool
    """Whether all of the run's changes count, or only those since the head."""
    check_action: ActionCheck

    @property
    def goal(self) -> str | None:
        return self.goals[0].id if self.goals else None


async def _goal_graph(validator: GoalGraphValidator, subject: Subject) -> Verdict:
    finishing = [goal.id for goal in subject.goals]
    return current().goals.judge(subject.gate, subject.workspace.commit, validator.config, finishing)


async def _llm_judge(validator: JudgeValidator, subject: Subject) -> Verdict:
    kernel, config, gate, commit = current(), validator.config, subject.gate, subject.workspace.commit
    prompt = judge_prompt(kernel.task.prompt, subject.goals, config.rubric, subject.evidence)
    since = kernel.start.origin.base if subject.whole else kernel.acceptance.head
    caller = workflow.info().workflow_id if subject.stage == "on_demand" else subject.goal
    options: AgentOptions = {
        "model": config.model,
        "label": f"Judge {gate}",
        # The key lets a commit that is offered again get its first opinion, at no cost.
        "key": f"judge {gate} {since} {commit} {caller}",
        "goal": subject.goal,
        "timeout": config.timeout_seconds,
        "evidence": Evidence(diff_from=since, steps=config.max_trajectory_steps, goal=subject.goal),
    }
    try:
        opinion = await call_agent(prompt, subject.workspace, subject.check_action, as_judge(options), Opinion)
    except AgentFailed as error:
        summary = f"the judge gave no score: {headline(str(error), 200)}"
        return Verdict(gate=gate, commit=commit, passed=False, summary=summary, output=clip(str(error), 4000))
    return verdict_from(gate, commit, config, opinion)


DECIDERS: dict[str, Callable[[Any, Subject], Awaitable[Verdict]]] = {
    "goal_graph": _goal_graph,
    "llm_judge": _llm_judge,
}
