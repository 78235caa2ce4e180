"""The end of a run whose gates have passed: the final review, and one question on changed tests and doubts."""

from doggedly.core.checks import final_review
from doggedly.core.checks.final_review import Review
from doggedly.core.sessions import budget
from doggedly.core.text import headline
from doggedly.model.errors import AgentFailed, RunFailed, Unanswered
from doggedly.model.payloads.activities import QUESTION_CONTEXT
from doggedly.model.payloads.requests import Evidence, QuestionContextRequest
from doggedly.model.task.goals import Goal
from doggedly.workflows.primitives import Job, Reply, Workspace, ask, has_judge, judge, log, mark_goal, restored, spent
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress, goal_loop_config

_REVIEW_SECONDS = 1800


async def conclude(kernel: Kernel) -> None:
    """Either step may add a goal, after which both look at the new result."""
    review = kernel.review
    review.begin()
    while True:
        kernel.events.save_state()
        if review.goal:
            await _work_on(kernel, review.goal)
        review.note_changed(await _has_changed(kernel))
        if not kernel.acceptance.can_become_verified():
            return
        review.set_goal(await _review(kernel) or await _decide_on_changes(kernel))
        if review.goal is None:
            return


async def _has_changed(kernel: Kernel) -> bool:
    origin, head = kernel.start.origin, kernel.acceptance.head
    if head == origin.base:
        return False
    request = QuestionContextRequest(origin=origin, head=origin.base, commit=head)
    return bool((await kernel.activities.run(QUESTION_CONTEXT, request, "sum up the changes")).changes)


async def _work_on(kernel: Kernel, goal: Goal) -> None:
    """Work that nobody can get done leaves the result as it was, with a caveat."""
    job = Job(kernel.task, goal_loop_config(kernel.task), Workspace.root())
    with restored(goal.id, GraphProgress) as state:
        try:
            await GoalLoop(state, job, [goal]).run()
        except Unanswered:
            mark_goal(goal.id, "skipped")
            kernel.review.accept_head()
    kernel.review.set_goal(None)


async def _review(kernel: Kernel) -> Goal | None:
    """Returns a goal for what the judge finds missing."""
    task, review, proof = kernel.task, kernel.review, kernel.acceptance.proof_of_head
    assert proof
    if review.is_done_with_head or kernel.start.is_update or not final_review.is_wanted(task):
        return None
    # A check that was red before the first request says nothing of a later one.
    if proof.kind == "fixed" and not (review.rounds or kernel.start.follow_up):
        return None
    review.note_review(
        await _ask_judge(kernel, final_review.review_prompt(task), "Final review", f"review {review.rounds}")
    )
    goes_on, advice = bool(review.missing), None
    if goes_on and review.rounds >= final_review.MAX_ROUNDS:
        reply = await _ask_person(kernel, final_review.missing_question(review.missing), "review")
        goes_on = reply == "modify"
        advice = reply.text if reply else None
    if not goes_on:
        review.accept_head()
        return None
    review.count_round()
    return final_review.goal_for_missing(review.missing, advice, kernel.goals.statuses)


async def _decide_on_changes(kernel: Kernel) -> Goal | None:
    """Returns a goal for the changed tests and doubts that a person sends back."""
    acceptance = kernel.acceptance
    objections: list[str] = []
    if doubts := acceptance.open_doubts():
        prompt = final_review.doubts_prompt(kernel.task, doubts)
        if found := await _ask_judge(kernel, prompt, "Look for shortcuts", "doubts"):
            objections = found.missing
            if not objections:
                kernel.review.settle_doubts(doubts, found.caveats)
                doubts = []
    changes = acceptance.undecided_test_changes()
    if not (changes or doubts):
        return None
    reply = await _ask_person(kernel, final_review.changes_question(changes, doubts, objections), "changes")
    if reply == "approve":
        kernel.review.settle_doubts(doubts)
        acceptance.approve_test_changes()
    elif reply == "modify":
        acceptance.revoke_test_changes()
        return final_review.goal_for_changes(changes, doubts, objections, reply.text, kernel.goals.statuses)
    return None


async def _ask_judge(kernel: Kernel, prompt: str, label: str, name: str) -> Review | None:
    """None if there is no judge, no budget for one, or no answer. None of these may cost the run its result."""
    if not has_judge() or budget.exhausted(await spent(), kernel.halts.resources, starting=True):
        return None
    try:
        found = await judge(
            prompt,
            schema=Review,
            workspace=Workspace.root().fork(),
            label=label,
            key=f"{name} {kernel.acceptance.head}",
            timeout=_REVIEW_SECONDS,
            evidence=Evidence(diff_from=kernel.start.origin.base),
        )
    except (AgentFailed, Unanswered) as error:
        log(f"{label}: the judge gave no answer: {headline(str(error), 200)}", level="warning")
        return None
    return found.bounded()


async def _ask_person(kernel: Kernel, text: str, key: str) -> Reply | None:
    """None if nobody can be asked."""
    choices = ["approve", "modify", "abort"]
    try:
        reply = await ask(text, key=key, choices=choices, commit=kernel.acceptance.head, trigger="validator_paused")
    except Unanswered:
        return None
    if reply == "abort":
        raise RunFailed("the result was turned down" + (f": {reply.text}" if reply.text else ""))
    return reply
