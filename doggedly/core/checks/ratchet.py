"""The ratchet: which gates a commit must pass, and the decision that follows from their verdicts."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from doggedly.core.goals.graph import Graph
from doggedly.core.setup.unrunnable import leading_program
from doggedly.core.tasks.walk import commands_in
from doggedly.core.text import clip
from doggedly.model.base import StoredModel
from doggedly.model.payloads.proof import TestChange
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.run import RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.suite import SuiteConfig
from doggedly.model.task.validators import PROTECTED, Protection, ShellConfig, ShellValidator, SuiteValidator, Validator

Action = Literal["accept", "retry", "ask", "abort"]

_GOAL = "goal:"
_ACTIONS: dict[str, Action] = {"abort": "abort", "pause_for_hitl": "ask", "retry_with_modification": "retry"}
"""By `on_fail`, gravest first."""
_MAX_TRIALS, _TRIAL_SECONDS, _PLAN_SECONDS = 5, 60, 300
_CONTENTION = re.compile(
    r"already (in use|running|exists|allocated)|EADDRINUSE|AddrInUse|\bbind\b|\bports?\b|lock(ed)?\b|busy|File exists"
    r"|timed? ?out|ECONN|connection|too many|out of memory|Killed|localhost|127\.0\.0\.1",
    re.IGNORECASE,
)
_OWN_FAULT = re.compile(
    r"(Assertion|Syntax|Name|Type|Attribute|Import|ModuleNotFound|Reference|NotImplemented)Error|^E +assert "
    r"|assertion .*failed|error(\[E| TS)\d+|\[build failed\]|COMPILATION ERROR"
    r"|^\s*--- FAIL|AssertionFailedError|ComparisonFailure|^\s*Expected: ",
    re.MULTILINE,
)


class GateDecision(StoredModel):
    """The decision on one commit, from the verdicts of its gates."""

    commit: str
    action: Action
    failures: list[Verdict] = []
    """The verdicts that stand in the way."""
    green: list[str] = []
    """The validators that pass, as far as is known."""
    red: list[str] = []
    """The validators that fail and need not pass yet."""
    progress: bool = False
    """Whether something shows that work was done: a goal's check passes, or a red gate turned green."""
    score: float | None = None
    """The weighted mean of the gates' scores, from 0 to 1."""
    turned_green: bool = False
    """Whether a check shows that something was done, even if no committed file has changed."""
    test_changes: list[TestChange] = []
    """What it is accepted in spite of, until a person decides at the end of the run."""
    waived: list[str] | None = None
    """Set when a person approved the commit: the gates that it was excused from."""

    @property
    def accepted(self) -> bool:
        return self.action == "accept"


def goal_gates(goals: Iterable[Goal], validators: Iterable[Validator] = ()) -> list[Gate]:
    """The gates of goals' checks, each like `--check`. Tests that the task's suites let change may change here too."""
    given = [validator.suite.allow_test_changes for validator in validators if validator.suite]
    paths = [path for each in given if isinstance(each, list) for path in each]
    allowed: bool | list[str] = True in given
    if paths and not allowed:
        allowed = paths

    def gate(goal: Goal, command: str) -> Gate:
        seconds = goal.check_timeout_seconds
        config = SuiteConfig(
            command=command, timeout_seconds=seconds, exit_code_fallback=True, allow_test_changes=allowed
        )
        return Gate(id=_GOAL + goal.id, validator=SuiteValidator(id=goal.id, clean=goal.clean, config=config))

    return [gate(goal, goal.check) for goal in goals if goal.check]


def trial_gates(task: Task) -> list[Gate]:
    """Checks of the first goals, one for each program, to be tried on the base commit to see that they can run."""
    known = {leading_program(command) for command in commands_in(task.milestone_validators)}
    graph, first = Graph(task.goals or ()), dict[str, Gate]()
    for goal in (graph.goals[id] for id in graph.ready(set())):
        if goal.check and (program := leading_program(goal.check)) and program not in known:
            config = ShellConfig(command=goal.check, timeout_seconds=min(goal.check_timeout_seconds, _TRIAL_SECONDS))
            first.setdefault(program, Gate(id=_GOAL + goal.id, validator=ShellValidator(id=goal.id, config=config)))
    return list(first.values())[:_MAX_TRIALS]


def plan_gates(goals: Iterable[Goal]) -> list[Gate]:
    """A planner's checks by exit code, each command once. One that takes long is taken to be red."""
    first = {goal.check: goal for goal in reversed(list(goals)) if goal.check}
    configs = {goal.id: ShellConfig(command=check, timeout_seconds=_PLAN_SECONDS) for check, goal in first.items()}
    return [
        Gate(id=_GOAL + id, validator=ShellValidator(id=id, config=config)) for id, config in reversed(configs.items())
    ]


def as_decided(gate: Gate, state: RunState, base: str) -> Gate:
    """The gate, with what a person has decided about it."""
    validator = gate.validator.with_failing_allowed() if gate.id in state.allow_failing else gate.validator
    compared = {"base": gate.base or originals_of(gate.id, state, base), "base_is_merge": state.update is not None}
    return gate.model_copy(update={"validator": validator, **compared})


def originals_of(gate: str, state: RunState, base: str) -> str:
    """The commit whose tests count as the originals for this gate."""
    return state.update.originals if state.update else state.bases.get(gate, state.originals or base)


def suspects(found: Sequence[tuple[Gate, Verdict]], failures: Sequence[Verdict], *, decisive: bool) -> list[Gate]:
    """The failed gates to repeat once no other lane runs. Empty if one plainly failed by the work's own fault."""
    failed = [(gate, verdict) for gate, verdict in found if verdict in failures]
    for gate, verdict in failed:
        own_fault = not decisive and _OWN_FAULT.search(verdict.output) and not _CONTENTION.search(verdict.output)
        if own_fault or gate.validator.reads_only_commits or verdict.needs_person:
            return []
    return [gate for gate, _ in failed]


def is_part_of(failure: Verdict, together: GateDecision) -> bool:
    """Whether a failure was also seen when several goals were checked together, with no other check beside them."""
    return any(seen.gate == failure.gate and set(failure.failing) <= set(seen.failing) for seen in together.failures)


def protection(paths: Sequence[str]) -> list[Gate]:
    """The gate for a task's `protected_paths`, if it has any."""
    guard = Protection(id=PROTECTED, runs="after_every_session", weight=0, clean=False, paths=list(paths))
    return [Gate(id=PROTECTED, validator=guard)] if paths else []


def mocked(gate: str, commit: str) -> Verdict:
    return Verdict(gate=gate, commit=commit, passed=True, number=1, summary="not run: this is a mock run")


def due(validators: Iterable[Validator], *, sessions: int, last: bool) -> list[Gate]:
    """The validators to run after a run's `sessions`th working session. The last goal gets all but `on_demand`."""

    def is_due(validator: Validator) -> bool:
        if validator.runs == "every_n_sessions":
            return last or sessions % (validator.n or 1) == 0
        return validator.runs in (None, "after_every_session") or (last and validator.runs == "final")

    return [Gate(id=validator.id, validator=validator) for validator in validators if is_due(validator)]


def distinct(gates: Iterable[Gate]) -> list[Gate]:
    """Drops the goal checks that would only repeat an earlier goal's command."""
    first: dict[str, Gate] = {}
    for gate in gates:
        first.setdefault(gate.validator.model_dump_json(exclude={"id"}) if _is_goal(gate) else gate.id, gate)
    return list(first.values())


def decide(commit: str, found: Sequence[tuple[Gate, Verdict]], green: Collection[str], *, last: bool) -> GateDecision:
    """Weighs the verdicts on a commit against the gates that were green before it."""

    def blocks(gate: Gate, verdict: Verdict) -> bool:
        required = (
            last
            or verdict.regressed
            or verdict.needs_person
            or _is_goal(gate)
            or gate.validator.runs is not None
            or gate.id in green
        )
        return required and gate.validator.on_fail != "continue"

    blocking = [(gate, verdict) for gate, verdict in found if not verdict.passed and blocks(gate, verdict)]
    wanted = {gate.validator.on_fail for gate, _ in blocking}
    if blocking and all(verdict.needs_person for _, verdict in blocking):
        wanted.add("pause_for_hitl")
    passed = {gate.id: verdict.passed for gate, verdict in found if not _is_goal(gate) and gate.id != PROTECTED}
    return GateDecision(
        commit=commit,
        action=next((action for on_fail, action in _ACTIONS.items() if on_fail in wanted), "accept"),
        failures=[verdict for _, verdict in blocking],
        green=[id for id, ok in (dict.fromkeys(green, True) | passed).items() if ok],
        red=[gate.id for gate, verdict in found if not verdict.passed and not blocks(gate, verdict)],
        progress=any(v.passed and gate.id not in green and not gate.validator.passes_idle for gate, v in found),
        score=_score(found),
    )


def explained(gate: Gate, verdict: Verdict, explanation: str, earlier: Sequence[TestChange]) -> str:
    """Why the tests that this gate misses were changed, if the agent has said so.

    A gate that does not run for every goal may be seeing an earlier goal's change for the first time.
    """
    if verdict.passed or not gate.validator.suite or not (verdict.needs_person or verdict.regressed):
        return ""
    first_look = (_is_goal(gate) or gate.validator.runs) and all(change.gate != gate.id for change in earlier)
    return explanation.strip() or (earlier[-1].explanation if earlier and first_look else "")


def diff_in(verdict: Verdict) -> str:
    """The changes to original tests that a suite's verdict shows."""
    found = re.search(r"(?ms)^diff --git .*?(?=\n\n(?![ +@\\-]|diff )|\Z)", verdict.output)
    return clip(found[0], 4000) if found else ""


def turned_green(found: Sequence[tuple[Gate, Verdict]], green: Collection[str]) -> bool:
    """For work that changed no file: whether a check passes that did not, or that looks at ignored files."""
    passing = [gate for gate, verdict in found if verdict.passed and gate.validator.vouches]
    return any(not g.validator.clean if _is_goal(g) else g.id not in green and not g.validator.runs for g in passing)


def gate_name(id: str) -> str:
    """A gate's id as it reads in a sentence."""
    return f"the check of {id.removeprefix(_GOAL)}" if id.startswith(_GOAL) else id


def _is_goal(gate: Gate) -> bool:
    return gate.id.startswith(_GOAL)


def _score(found: Sequence[tuple[Gate, Verdict]]) -> float | None:
    weight = sum(gate.validator.weight for gate, _ in found)
    total = sum(gate.validator.weight * _share(gate, verdict) for gate, verdict in found)
    return total / weight if weight else None


def _share(gate: Gate, verdict: Verdict) -> float:
    """A verdict's part in the overall score, from 0 to 1."""
    if verdict.score is None or not gate.validator.scores_a_fraction or not 0 <= verdict.score <= 1:
        return 1.0 if verdict.passed else 0.0
    return verdict.score
