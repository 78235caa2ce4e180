"""The task and the state with which an ended run is continued or updated."""

from collections.abc import Sequence

from doggedly.core.checks.verification import is_proven
from doggedly.core.forks.requests import with_earlier
from doggedly.core.goals.graph import Graph
from doggedly.model.payloads.forks import Joining
from doggedly.model.payloads.run import Conclusion, FollowUp, FollowUpKind, PendingUpdate, RunState
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import Single, SingleConfig


def continued(
    task: Task, saved: RunState, *, name: str, start: str, prompt: str, feedback: Sequence[str] = ()
) -> tuple[Task, RunState]:
    """`start` is the tip of the branch. The request is planned only if the first one was."""
    state = _next_state(saved, "continue", name, start, feedback)
    assert state.follow_up
    state.follow_up.text = prompt
    state.prefix = f"r{state.follow_up.number}."
    state.goal_checks += [goal for goal in Graph(task.goals or ()).goals.values() if goal.check]
    strategy = task.strategy
    if task.goals or feedback or not strategy.runs_goal_loop:
        strategy = Single(agent=task.strategy.agent)
        if task.strategy.runs_goal_loop:
            config = task.strategy.config
            given = {key: getattr(config, key) for key in config.model_fields_set & SingleConfig.model_fields.keys()}
            strategy = Single(prompt=task.strategy.prompt, agent=task.strategy.agent, config=SingleConfig(**given))
    changed = {"prompt": with_earlier(prompt, task.prompt), "name": "", "id": None, "goals": None, "strategy": strategy}
    return task.model_copy(update=changed), state


def updated(saved: RunState, *, name: str, start: str, onto: PendingUpdate, feedback: Sequence[str] = ()) -> RunState:
    """The run's gates judge the merge against the new base. All else changes only once they have passed."""
    state = _next_state(saved, "update", name, start, feedback)
    assert state.follow_up
    assert state.origin
    state.follow_up.text = onto.name
    state.update = onto if state.originals == start else onto.model_copy(update={"originals": onto.base})
    state.origin.base = onto.base
    state.green = None
    goal = Goal(id=f"g.r{state.follow_up.number}.update", name=f"Merge {onto.name}")
    goal.description = (
        f"The work on the task is done, and {onto.name} has since moved on. The two are merged here. "
        "Keep what each of them does, and make the checks pass."
    )
    state.joining = Joining(goal=goal, commit=onto.base)
    return state


def without_update(saved: RunState) -> RunState:
    """The state without an update that never passed its gates. The caller puts the base back."""
    if not (saved.update and saved.joining):
        return saved
    goals = {id: status for id, status in saved.goals.items() if id != saved.joining.goal.id}
    return saved.model_copy(update={"update": None, "joining": None, "goals": goals})


def _next_state(saved: RunState, kind: FollowUpKind, name: str, start: str, feedback: Sequence[str]) -> RunState:
    state, before = saved.model_copy(deep=True), saved.follow_up
    if is_proven(saved) or saved.originals == saved.head:
        # What was handed over, and what a person has committed on it, is no longer held against the agent.
        state.originals, state.bases = start, {}
    earlier = saved.conclusion or (before.conclusion if before else Conclusion())
    conclusion = Conclusion(settled_doubts=earlier.settled_doubts)
    if kind == "update":
        undone = [f"Not done: {before.text}"] if before and before.kind == "continue" and not saved.conclusion else []
        conclusion.reviewed, conclusion.caveats = earlier.reviewed, [*earlier.caveats, *undone]
    number = before.number + 1 if before else 2
    state.follow_up = FollowUp(number=number, kind=kind, name=name, feedback=list(feedback), conclusion=conclusion)
    state.head = start
    state.proof = state.conclusion = state.joining = state.update = None
    state.progress, state.commits, state.decided, state.scores = {}, {}, {}, {}
    state.open_questions, state.early_answers, state.inbox = [], [], []
    state.paused = False
    return state
