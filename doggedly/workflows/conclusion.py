"""The end of a run whose gates have passed: the final review, and one question on changed tests and doubts."""

from doggedly.core.checks import final_review, verification
from doggedly.core.checks.final_review import Review
from doggedly.core.sessions import budget
from doggedly.core.text import headline
from doggedly.model.errors import AgentFailed, RunFailed, Unanswered
from doggedly.model.payloads.requests import Evidence, QuestionContext, QuestionContextRequest
from doggedly.model.payloads.run import Conclusion
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import SingleConfig
from doggedly.workflows.primitives.checkpoints import log, restored
from doggedly.workflows.primitives.goals import mark_goal
from doggedly.workflows.primitives.jobs import Job
from doggedly.workflows.primitives.questions import Reply, ask
from doggedly.workflows.primitives.run_info import has_judge, spent
from doggedly.workflows.primitives.sessions.call import judge
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress

_REVIEW_SECONDS = 1800


async def conclude(kernel: Kernel) -> None:
    """Either step may add a goal, after which both look at the new result."""
    saved = kernel.saved
    conclusion = saved.conclusion = saved.conclusion or Conclusion()
    while True:
        kernel.recorder.save(saved)
        if conclusion.goal:
            await _work_on(kernel, conclusion, conclusion.goal)
        conclusion.changed = await _has_changed(kernel)
        if verification.why_unproven(saved, mock=kernel.launch.mock):
            return
        conclusion.goal = await _review(kernel, conclusion) or await _decide_on_changes(kernel, conclusion)
        if conclusion.goal is None:
            return


async def _has_changed(kernel: Kernel) -> bool:
    origin, head = kernel.site.origin, kernel.saved.head
    if head == origin.base:
        return False
    request = QuestionContextRequest(origin=origin, head=origin.base, commit=head)
    return bool((await kernel.call("standing", request, QuestionContext, "sum up the changes")).changes)


async def _work_on(kernel: Kernel, conclusion: Conclusion, goal: Goal) -> None:
    """Work that nobody can get done leaves the result as it was, with a caveat."""
    config = kernel.task.strategy.config
    job = Job(kernel.task, config if isinstance(config, SingleConfig) else SingleConfig(), kernel.root)
    with restored(goal.id, GraphProgress) as state:
        try:
            await GoalLoop(state, job, [goal]).run()
        except Unanswered:
            mark_goal(goal.id, "skipped")
            conclusion.caveats += [f"Not done: {item}" for item in conclusion.missing]
            conclusion.accepted = kernel.saved.head
    conclusion.goal = None


async def _review(kernel: Kernel, conclusion: Conclusion) -> Goal | None:
    task, saved = kernel.task, kernel.saved
    assert saved.proof
    if conclusion.accepted == saved.head or not final_review.is_wanted(task):
        return None
    if saved.proof.kind == "fixed" and not conclusion.rounds:
        return None
    found = await _ask_judge(kernel, final_review.review_prompt(task), "Final review", f"review {conclusion.rounds}")
    conclusion.reviewed = found is not None
    conclusion.missing, conclusion.caveats = (found.missing, found.caveats) if found else ([], [])
    advice = None
    if conclusion.missing and conclusion.rounds >= final_review.MAX_ROUNDS:
        reply = await _ask_person(kernel, final_review.missing_question(conclusion.missing), "review")
        if reply == "modify":
            advice = reply.text
        else:
            conclusion.caveats, conclusion.missing = (
                [*conclusion.caveats, *(f"Not done: {i}" for i in conclusion.missing)],
                [],
            )
    if not conclusion.missing:
        conclusion.accepted = saved.head
        return None
    conclusion.rounds += 1
    return final_review.goal_for_missing(conclusion.missing, advice, saved.goals)


async def _decide_on_changes(kernel: Kernel, conclusion: Conclusion) -> Goal | None:
    saved, objections = kernel.saved, []
    if doubts := verification.open_doubts(saved):
        found = await _ask_judge(
            kernel, final_review.doubts_prompt(kernel.task, doubts), "Look for shortcuts", "doubts"
        )
        if found and not (objections := found.missing):
            conclusion.settled_doubts, conclusion.caveats = (
                conclusion.settled_doubts + doubts,
                conclusion.caveats + found.caveats,
            )
            doubts = []
    changes = verification.undecided_changes(saved)
    if not (changes or doubts):
        return None
    reply = await _ask_person(kernel, final_review.changes_question(changes, doubts, objections), "changes")
    if reply == "approve":
        conclusion.settled_doubts += doubts
        for change in changes:
            change.approved = True
    elif reply == "modify":
        # The tests as they were count again, and the head has not passed those.
        for change in reversed(changes):
            saved.bases[change.gate] = change.before
        saved.test_changes, saved.proof = [change for change in saved.test_changes if change.approved], None
        return final_review.goal_for_changes(changes, doubts, objections, reply.text, saved.goals)
    return None


async def _ask_judge(kernel: Kernel, prompt: str, label: str, name: str) -> Review | None:
    """None if there is no judge, no budget for one, or no answer. None of these may cost the run its result."""
    if not has_judge() or budget.exhausted(await spent(), kernel.resources, starting=True):
        return None
    try:
        found = await judge(
            prompt,
            schema=Review,
            workspace=kernel.root.fork(),
            label=label,
            key=f"{name} {kernel.saved.head}",
            timeout=_REVIEW_SECONDS,
            evidence=Evidence(diff_from=kernel.site.origin.base),
        )
    except (AgentFailed, Unanswered) as error:
        log(f"{label}: the judge gave no answer: {headline(str(error), 200)}", level="warning")
        return None
    return found.bounded()


async def _ask_person(kernel: Kernel, text: str, key: str) -> Reply | None:
    """None if nobody can be asked."""
    choices = ["approve", "modify", "abort"]
    try:
        reply = await ask(text, key=key, choices=choices, commit=kernel.saved.head, trigger="validator_paused")
    except Unanswered:
        return None
    if reply == "abort":
        raise RunFailed("the result was turned down" + (f": {reply.text}" if reply.text else ""))
    return reply
