"""The task and the state that the merge of two runs starts with."""

from collections.abc import Container
from itertools import count

from doggedly.core.forks.fork import ForkPoint, finished, inherited_state, strategy_at, with_goals
from doggedly.core.goals.attempts import renamed
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.validate import FINAL_GOAL, graph_faults
from doggedly.model.errors import InputError
from doggedly.model.payloads.forks import Joining
from doggedly.model.payloads.run import RunState
from doggedly.model.task.goals import MAX_ID_LENGTH, Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import Sequential, SequentialConfig


def merged_task(ours: Task, theirs: Task) -> Task:
    """Our task, with their prompt, gates and set-up too. It works through goals, whatever the two did."""
    task = ours.model_copy(deep=True)
    if theirs.prompt not in ours.prompt:
        task.prompt = f"{ours.prompt}\n\n{theirs.prompt}"
    gates = task.milestone_validators
    for gate in theirs.milestone_validators:
        if all(gate.model_copy(update={"id": own.id}).model_dump() != own.model_dump() for own in gates):
            gates.append(gate.model_copy(update={"id": _unused_id(gate.id, [own.id for own in gates])}))
            task.judge = task.judge or (None if ours.judging_agent else theirs.judging_agent)
    if (more := theirs.environment.setup_commands) is not None:
        setup = task.environment.setup_commands or []
        task.environment.setup_commands = setup + [command for command in more if command not in setup]
    task.environment.env = theirs.environment.env | ours.environment.env
    workspace = task.workspace
    workspace.copy_in = list(dict.fromkeys(workspace.copy_in + theirs.workspace.copy_in))
    workspace.keep = list(dict.fromkeys(workspace.keep + theirs.workspace.keep))
    strategy = task.strategy
    task.strategy = Sequential(agent=strategy.agent)
    if strategy.runs_goal_loop:
        shared = {key: value for key, value in strategy.config if key in SequentialConfig.model_fields}
        task.strategy = Sequential(prompt=strategy.prompt, agent=strategy.agent, inner=strategy.inner)
        task.strategy.config = SequentialConfig(**shared)
    return task


def merged(ours: ForkPoint, theirs: ForkPoint) -> tuple[Task, RunState]:
    """The merge's task and state.

    A goal is done if either run did it. Two different goals with one id are both kept.
    """
    for point in (ours, theirs):
        if inherited_state(point).joining:
            raise InputError(f"run {point.parent.run} has not finished its own merge. Wait for it, or resume it.")
    task = merged_task(ours.task, theirs.task)
    state = inherited_state(ours)
    goals, written = _goals(ours)
    others, also_written = _goals(theirs)
    names: dict[str, str] = {}
    taken = {*goals, *others}
    for id, goal in others.items():
        same = id not in goals or _content(goal) == _content(goals[id])
        names[id] = id if same else _unused_id(id, taken)
        taken.add(names[id])
    for goal in renamed(others.values(), names.__getitem__):
        goals.setdefault(goal.id, goal)
    written |= {names[id] for id in also_written}
    if faults := graph_faults(list(goals.values())):
        raise InputError(f"the goals of the two runs do not fit together: {faults[0].message}.")

    join = Goal(id=_unused_id("g.merge", goals), name=f"Merge {theirs.parent.run}")
    join.description = "The work of two runs is merged here. Keep what each of them does, and make the checks pass."
    graph = Graph([*goals.values(), join])
    done = finished(graph, ours.done | {names[id] for id in theirs.done if id in names})
    task.goals = [goal for goal in graph.goals.values() if goal.id in written] or None
    checkpoint = task.strategy.state_with(
        added=[goal for goal in graph.goals.values() if goal.id not in written],
        done=[id for id in graph.leaves if id in done or id == join.id],
    )
    state.progress = {f"/{task.strategy.kind}": checkpoint}
    state.joining = Joining(goal=join, commit=theirs.parent.commit)
    state.overridden |= theirs.saved.overridden
    state.test_changes += [change for change in theirs.saved.test_changes if change not in state.test_changes]
    state.waived += [gate for gate in theirs.saved.waived if gate not in state.waived]
    state.bases = theirs.saved.bases | state.bases
    for goal in theirs.saved.goal_checks:
        if all(goal.check != own.check for own in state.goal_checks):
            state.goal_checks.append(goal.model_copy(update={"id": names.get(goal.id, goal.id)}))
    return task, with_goals(state, task, [ours, theirs], list(graph.goals.values()), done)


def _goals(point: ForkPoint) -> tuple[dict[str, Goal], set[str]]:
    """Every goal as fully as it is known, and the ids of those that the user wrote."""
    written = Graph(point.task.goals or ()).goals
    goals = {goal.id: goal for goal in point.goals if goal.id != FINAL_GOAL}
    # The one goal of a strategy with no plan stands for the whole prompt.
    whole = f"g.{point.saved.prefix}task"
    if whole in goals and not goals[whole].description:
        goals[whole] = goals[whole].model_copy(update={"description": point.task.prompt})
    for place, checkpoint in point.progress.items():
        goals |= {goal.id: goal for goal in strategy_at(place).added_goals(checkpoint)}
    return goals | written, set(written)


def _content(goal: Goal) -> tuple[str, str, str | None]:
    return goal.name, goal.description, goal.check


def _unused_id(id: str, taken: Container[str]) -> str:
    names = (id if n == 1 else f"{id[: MAX_ID_LENGTH - 6]}-{n}" for n in count(1))
    return next(name for name in names if name not in taken)
