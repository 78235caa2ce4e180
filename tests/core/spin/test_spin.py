import pickle
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from doggedly.activities.agents.claude_code import frames
from doggedly.core.spin import Detector, plateau
from doggedly.core.spin.replay import Replay
from doggedly.model.agents import Step
from doggedly.model.task.spin import LADDERS, SpinDetection

seeded = settings(derandomize=True, max_examples=100, deadline=None)


def shell(*pairs):
    for command, output in pairs:
        yield Step(type="tool_call", tool_name="bash", content={"command": command})
        if output is not None:
            yield Step(type="observation", content={"output": output})


def claude(*turns):
    """A turn is one (tool, input, output, is_error) or a list of them, whose results come in reverse."""
    for number, turn in enumerate(turns):
        calls = {f"t{number}.{i}": call for i, call in enumerate(turn if isinstance(turn, list) else [turn])}
        for name, (tool, arguments, *_) in calls.items():
            block = {"type": "tool_use", "id": name, "name": tool, "input": {**arguments, "description": name}}
            yield from frames.steps({"type": "assistant", "message": {"content": [block]}})
        for name, (*_, output, failed) in reversed(calls.items()):
            block = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
            yield from frames.steps({"type": "user", "message": {"content": [block]}})


def edit(old, new, path="app.py"):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}, "The file has been updated.", False


def bash(command, output, failed=False):
    return "Bash", {"command": command}, output, failed


def replay(steps, **keys):
    session = Replay(SpinDetection(**keys))
    for step in steps:
        session.see(step)
    return session.outcome


def rounds(make, count=40):
    return [item for n in range(count) for item in make(n)]


LOOP = list(shell(*[("cat missing.py", "No such file")] * 30))
VARIANTS = list(shell(*[(f"pip install lib=={n}", "ERROR: no network") for n in range(30)]))
FLIPS = list(claude(*rounds(lambda n: [edit(*("ab", "ba")[n % 2]), bash(f"pytest -k c{n}", f"{n} passed")])))
WANDERING = list(shell(*rounds(lambda n: [(f"cat {name}", f"text of {name}") for name in "abcdefghijkl"], 4)))

SPINS = {
    "one call": (LOOP, "exact_loop", 3, 5, "cat missing.py -> No such file"),
    "claude": (claude(*[bash("git status", "clean")] * 9), "exact_loop", 3, 5, "git status -> clean"),
    "no results": (shell(*[("ls", None)] * 9), "exact_loop", 4, 6, "- ls"),
    "timings": (shell(*[("pytest | tail", f"ok in 0.{n}s") for n in range(9)]), "exact_loop", 3, 5, "pytest"),
    "two calls": (shell(*[("ls", "a"), ("pwd", "/")] * 9), "exact_loop", 5, 9, "- pwd -> /\n- ls -> a"),
    "twelve calls": (WANDERING, "tool_thrashing", 17, 20, "cat h -> text of h"),
    "variants": (VARIANTS, "bucketed_hash", 3, 5, "pip install lib==4"),
    "echoed name": (
        shell(*[(f"cat {d}/x.py", f"cat: {d}/x.py: No such file") for d in "abcdef"]),
        *("bucketed_hash", 3, 5, "cat e/x.py"),
    ),
    "edits that miss": (
        claude(*[(*edit(f"x{n}", "y")[:2], f"String to replace not found.\nString: x{n}", True) for n in range(9)]),
        *("bucketed_hash", 3, 5, "old_string=x4"),
    ),
    "searches in vain": (shell(*[(f"find /{n} -name jdk", "") for n in range(20)]), "tool_thrashing", 6, 9, "find /8"),
    "flips": (FLIPS, "edit_revert", 7, 13, "Edit app.py old_string=a new_string=b"),
    "rewrites": (
        shell(*rounds(lambda n: [(f"cat > a.py <<E\nx = {n % 2}\nE", ""), (f"run {n}", str(n))])),
        *("edit_revert", 9, 15, "x = 1"),
    ),
    "sed": (
        shell(*rounds(lambda n: [(f"sed -i 's/{n % 2}/{1 - n % 2}/' a.py", ""), (f"run {n}", str(n))])),
        *("edit_revert", 7, 13, "s/0/1/"),
    ),
}


@pytest.mark.parametrize("case", SPINS)
def test_spin_is_warned_of_then_stopped_and_shown(case):
    steps, layer, warned, stopped, words = SPINS[case]
    outcome = replay(steps)
    assert (outcome.spin.layer, outcome.warned_at, outcome.stopped_at) == (layer, warned, stopped)
    assert words in outcome.spin.seen


def long_session(n):
    path = f"src/m{n}.py"
    return [
        [("Read", {"file_path": f"{path}.{i}"}, f"class Error{n}{i}", False) for i in range(3)],
        edit("pass", "print(1)", path),
        bash("pytest", "1 failed", True),
        edit("print(1)", "pass", path),
        *(bash(f"make check{i}", "ok") for i in range(9)),
        ("TodoWrite", {"todos": [n]}, "Todos have been modified", False),
    ]


HEALTHY = {
    "edit and test": shell(*rounds(lambda n: [(f"./change {n}", ""), ("pytest", "1 failed")])),
    "edit and test in one": shell(*[(f"./change {n} && pytest", f"{40 - n} failed") for n in range(40)]),
    "edit and other tests": claude(*rounds(lambda n: [edit(n, n + 1), bash(f"pytest -k c{n}", "1 failed", True)])),
    "edit and test, no results": shell(*rounds(lambda n: [(f"./change {n}", None), ("pytest", None)])),
    "reported changes": rounds(lambda n: [Step(type="file_change"), *shell(("pytest", "1 failed"))]),
    "a result that moves": shell(*[("next-page", f"page {n}") for n in range(40)]),
    "sleep and ask": shell(*[("sleep 5", ""), ("curl localhost", "Failed to connect")] * 40),
    "sleep in the call": shell(*[("cd x && sleep 30; cat log", "building")] * 40),
    "tail": shell(*[("tail -n 5 build.log", "building")] * 40),
    "status": shell(*[("./deploy status", "starting")] * 40),
    "under way": shell(*[("./job 12", "Job 12 is queued")] * 40),
    "background task": claude(*[("TaskOutput", {"task_id": "b1"}, "no output", False)] * 40),
    "searches that miss": claude(*[bash(f"grep name{n} a.py", "Exit code 1", True) for n in range(5)]),
    "searches, no results": shell(*[(f"grep name{n} a.py", None) for n in range(40)]),
    "paging through errors.py": [
        step
        for n in range(40)
        for step in (
            Step(type="tool_call", tool_name="view", content={"path": "/src/errors.py", "line": n}),
            Step(type="observation", content={"output": f"Here is the part of /src/errors.py. From line {n}:"}),
        )
    ],
    "clean checks": shell(*[(f"lint m{n}.py", "0 errors, failed: 0") for n in range(40)]),
    "looking for files": shell(*[(f"cat {name}.cfg", f"cat: {name}.cfg: No such file") for name in "abcdefghijk"]),
    "one batch fails": claude(bash("ls", "a"), [bash(f"rm {n}", "Permission denied", True) for n in range(20)]),
    "640 calls": claude(*rounds(long_session)),
}


@pytest.mark.parametrize("case", HEALTHY)
def test_healthy_work_is_left_alone(case):
    assert replay(HEALTHY[case]).spin is None


@pytest.mark.parametrize(
    ("steps", "ladder", "switch", "warned", "stopped"),
    [
        (LOOP, LADDERS[0], "exact_loop_enabled", 7, 10),
        (FLIPS, LADDERS[1], "edit_revert_enabled", 15, 21),
        (VARIANTS, LADDERS[2], "bucketed_hash_enabled", 7, 10),
        (WANDERING, LADDERS[3], "tool_thrashing_enabled", 19, 22),
    ],
)
def test_each_key_of_a_layer_takes_effect(steps, ladder, switch, warned, stopped):
    soft, hard, _ = ladder
    outcome = replay(steps, **{"tool_thrashing_soft_threshold": 20, soft: 7, hard: 10})
    assert (outcome.warned_at, outcome.stopped_at) == (warned, stopped)
    without = replay(steps, **{switch: False}).spin
    assert without is None or without.layer != outcome.spin.layer
    assert replay(steps, enabled=False).spin is None


@pytest.mark.parametrize(
    ("steps", "window", "layer"),
    [
        (list(shell(*[("ls", "a"), ("pwd", "/")] * 9)), "exact_loop_window", "exact_loop"),
        (FLIPS, "edit_revert_window", "edit_revert"),
        (
            list(shell(*rounds(lambda n: [(f"a {n}", "error"), (f"b {n}", "")]))),
            "bucketed_hash_window",
            "bucketed_hash",
        ),
        (WANDERING, "tool_thrashing_window", "tool_thrashing"),
    ],
)
def test_what_lies_outside_a_window_does_not_count(steps, window, layer):
    wide, narrow = replay(steps), replay(steps, **{window: 6})
    assert wide.stopped_at
    assert wide.spin.layer == layer
    assert not narrow.stopped_at or narrow.spin.layer != layer


def test_an_episode_has_one_warning():
    detector = Detector(SpinDetection())
    steps = rounds(lambda n: [*LOOP[:8], *shell(*[(f"cat {n} {i}", "text") for i in range(10)])], 2)
    assert [spin.hard for step in steps if (spin := detector.see(step))] == [False, False]


def test_memory_is_bounded_even_when_results_go_missing():
    detector, sizes = Detector(SpinDetection()), []
    for n in range(800):
        for step in (*claude(edit(n, n + 1, f"f{n}")), Step(type="tool_call", call_id=f"lost{n}", content={"n": n})):
            detector.see(step)
        if n in (400, 799):
            sizes.append(len(pickle.dumps(detector)))
    assert sizes[1] < 1.1 * sizes[0]


values = st.recursive(st.none() | st.integers() | st.text(max_size=5), lambda v: st.lists(v, max_size=2), max_leaves=3)
contents = st.dictionaries(
    st.sampled_from(["command", "input", "path", "old", "content", "output", "is_error"]), values
)
kinds = st.sampled_from(["tool_call", "tool_call", "observation", "error", "file_change"])


@seeded
@given(st.lists(st.builds(Step, type=kinds, content=contents, call_id=st.sampled_from([None, "a"])), max_size=6))
def test_a_loop_is_stopped_whatever_came_before(before):
    detector = Detector(SpinDetection())
    found = [spin for step in [*before * 6, *LOOP] if (spin := detector.see(step))]
    assert found[-1].hard
    assert "cat missing.py" in found[-1].seen


def test_readings_of_a_model_count_only_in_a_row_and_when_sure():
    detector = Detector(SpinDetection())
    readings = [(True, 0.9), (True, 0.5), (True, 0.7), (False, 1), (True, 1), (True, 1)]
    found = [detector.judged(*reading, "It rereads one file.") for reading in readings]
    assert [spin and spin.hard for spin in found] == [False, None, False, None, False, True]
    assert "rereads" in found[-1].seen
    detector = Detector(
        SpinDetection(semantic_soft_threshold=2, semantic_hard_threshold=4, semantic_min_confidence=0.2)
    )
    assert [(spin := detector.judged(True, 0.3, "")) and spin.hard for _ in range(4)] == [None, False, None, True]


@pytest.mark.parametrize(
    ("scores", "keys", "hard"),
    [
        ([0.5, 0.5], {}, None),
        ([0.1, 0.5, 0.505, 0.5], {}, False),
        ([0] * 5, {}, True),
        ([0.5, 0.501, 0.502], {}, False),
        ([-9000, -9010, -9000], {}, False),
        ([1e-6, 3e-6, 2e-6], {}, None),
        ([0.990, 0.991, 0.992, 0.993, 0.994], {}, None),
        ([0.5, 0.55, 0.5], {"score_plateau_delta": 0.2}, False),
        ([0.5] * 3, {"score_plateau_window": 3}, True),
        ([0.5] * 5, {"score_plateau_enabled": False}, None),
        ([float("inf")] * 5, {}, None),
    ],
)
def test_a_plateau_is_level_scores_of_any_size(scores, keys, hard):
    spin = plateau([{"gate": score} for score in scores], SpinDetection(**keys))
    assert (spin and spin.hard) == hard


def test_a_plateau_needs_the_same_gates_to_stay_level():
    level = {"tests": 0.5, "speed": 120}
    assert "- speed: 120, 120, 120" in plateau([level] * 3, SpinDetection()).seen
    for last in ({}, {"tests": 0.5}, {**level, "speed": 90}):
        assert plateau([level] * 4 + [last], SpinDetection()) is None
    assert plateau([{}] * 5, SpinDetection()) is None


def test_a_default_makes_way_for_a_written_value():
    assert SpinDetection(exact_loop_threshold=3).soft_exact_loop_threshold == 2
    moved = SpinDetection(bucketed_hash_soft_threshold=20)
    assert (moved.bucketed_hash_hard_threshold, moved.bucketed_hash_window) == (22, 29)


@seeded
@given(st.sampled_from(LADDERS).flatmap(lambda keys: st.dictionaries(st.sampled_from(keys), st.integers(2, 1000))))
def test_settings_are_refused_or_kept_in_order(written):
    ordered = [written[key] for ladder in LADDERS for key in ladder if key in written]
    if ordered != sorted(ordered):
        with pytest.raises(ValidationError, match="is above"):
            SpinDetection(**written)
        return
    values = SpinDetection(**written).model_dump()
    assert written.items() <= values.items()
    assert all(values[low] <= values[high] for ladder in LADDERS for low, high in pairwise(ladder))
    assert SpinDetection(**values).model_dump() == values
