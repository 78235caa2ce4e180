"""The `goal_graph` validator: limits on how the run's goals stand."""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from doggedly.model.payloads.run import RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.validators import GoalGraphConfig


def judge_goals(gate: str, commit: str, config: GoalGraphConfig, state: RunState, finished: Collection[str]) -> Verdict:
    """The verdict on the run's goals. The goals in `finished` count as done. Groups are not counted."""
    status = {id: "done" if id in finished else was for id, (was, _) in state.goals.items()}
    leaves = status.keys() - {parent for parent, _ in state.links.values()}
    needs = _needs(state)
    faults = []
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        order = list(needs)
        if config.require_no_cycles:
            faults.append(f"the goals form a cycle: {', '.join(error.args[1][:10])}")
    failed = {id for id in leaves if status[id] == "failed"}
    blocking = failed | {id for id in leaves if status[id] == "blocked"}
    for id in order:
        if status.get(id) != "done" and not blocking.isdisjoint(needs.get(id, ())):
            blocking.add(id)

    total = len(leaves)
    done = sum(status[id] == "done" for id in leaves)
    blocked = len(blocking & (leaves - failed))
    completion = done / total if total else 0
    tally = f"{done} of {total} goals done"
    if completion < (least := _fraction(config.min_completion_pct)):
        faults.append(f"{tally}, and {least:.0%} must be")
    if total and blocked / total > (most := _fraction(config.max_blocked_pct)):
        faults.append(f"{blocked} of {total} goals blocked, and at most {most:.0%} may be")
    if config.max_failed_goals is not None and len(failed) > config.max_failed_goals:
        faults.append(f"{len(failed)} of {total} goals failed, and at most {config.max_failed_goals} may")
    return Verdict(gate=gate, commit=commit, passed=not faults, summary="; ".join(faults) or tally, score=completion)


def _needs(state: RunState) -> dict[str, list[str]]:
    """What each goal waits for: its own and its groups' dependencies, and for a group its members."""
    needs: dict[str, list[str]] = {id: [] for id in state.goals}
    for id, (parent, depends_on) in state.links.items():
        needs[id] += depends_on
        if parent:
            needs[parent].append(id)
        while parent:
            parent, inherited = state.links.get(parent, (None, []))
            needs[id] += inherited
    return needs


def _fraction(pct: float) -> float:
    return pct if pct <= 1 else pct / 100
