"""The gates that the workflow itself decides on, where the others go to an activity."""

from collections.abc import Sequence

from temporalio import workflow

from doggedly.core.checks.goal_graph import judge_goals
from doggedly.core.checks.llm_judge import Opinion, judge_prompt, verdict_from
from doggedly.core.checks.ratchet import mocked
from doggedly.core.text import clip, headline
from doggedly.model.errors import AgentFailed
from doggedly.model.events import CheckEnded, CheckStage, CheckStarted
from doggedly.model.payloads.requests import Evidence, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import GoalGraphValidator, JudgeConfig, JudgeValidator
from doggedly.workflows.primitives.sessions.call import judge
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import current


async def decide(
    gate: Gate,
    workspace: Workspace,
    stage: CheckStage,
    goals: Sequence[Goal] = (),
    evidence: Sequence[Verdict] = (),
    *,
    whole: bool = True,
) -> Verdict:
    """Rules on a `goal_graph` or `llm_judge` gate. With `whole`, a judge sees all of the run's changes."""
    kernel, validator = current(), gate.validator
    commit, goal, started = workspace.commit, goals[0].id if goals else None, workflow.time()
    kernel.emit(CheckStarted(at=workflow.now(), gate=gate.id, stage=stage, commit=commit, goal=goal))
    if kernel.launch.mock:
        verdict = mocked(gate.id, commit)
    elif isinstance(validator, GoalGraphValidator):
        verdict = judge_goals(gate.id, commit, validator.config, kernel.saved, [goal.id for goal in goals])
    else:
        assert isinstance(validator, JudgeValidator)
        prompt = judge_prompt(kernel.task.prompt, goals, validator.config.rubric, evidence)
        since = kernel.site.origin.base if whole else kernel.saved.head
        # The name lets a commit that is offered again get its first opinion, at no cost.
        key = f"judge {gate.id} {since} {commit} {workflow.info().workflow_id if stage == 'on_demand' else goal}"
        seen = Evidence(diff_from=since, steps=validator.config.max_trajectory_steps, goal=goal)
        verdict = await _ask_judge(gate.id, validator.config, prompt, workspace, key, seen)
    verdict.seconds = round(workflow.time() - started, 3)
    kernel.emit(CheckEnded(at=workflow.now(), stage=stage, goal=goal, verdict=verdict))
    return verdict


async def _ask_judge(
    gate: str, config: JudgeConfig, prompt: str, workspace: Workspace, key: str, seen: Evidence
) -> Verdict:
    try:
        opinion = await judge(
            prompt,
            schema=Opinion,
            model=config.model,
            workspace=workspace,
            label=f"Judge {gate}",
            key=key,
            goal=seen.goal,
            timeout=config.timeout_seconds,
            evidence=seen,
        )
    except AgentFailed as error:
        summary = f"the judge gave no score: {headline(str(error), 200)}"
        return Verdict(gate=gate, commit=workspace.commit, passed=False, summary=summary, output=clip(str(error), 4000))
    return verdict_from(gate, workspace.commit, config, opinion)
