"""The rules of `ralph`, `tree` and `monitor`, and the report's plot."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.goals.attempts import Rejection
from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import InputError
from doggedly.model.events import Measured
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.strategy_configs import MonitorConfig, RalphConfig, TreeConfig
from doggedly.views.report.chart import plot
from doggedly.workflows.strategies import monitor, ralph, tree

seeded = settings(derandomize=True, max_examples=100, deadline=None)


def verdict(summary="exit 0", **keys):
    return Verdict(gate="g", commit="c", passed=summary == "exit 0", summary=summary, **keys)


@seeded
@given(st.lists(st.none() | st.integers(0, 20), min_size=1), st.integers(1, 5), st.integers(0, 3))
def test_ralph_stops_exactly_when_a_window_gains_too_little(values, window, delta):
    config = RalphConfig(metric={"command": "x"}, early_stopping={"window": window, "delta": delta})
    search, bests = ralph.Search(bests=[20]), [20]
    for value in values:
        better = ralph.gain("minimize", search.best, value) > 0
        search.record(config, ["a"], value, None if better else Rejection(reason="no"))
        bests.append(bests[-1] if value is None else min(bests[-1], value))
        stale = len(bests) > window and bests[-window - 1] - bests[-1] < max(delta, 1)
        assert (search.best, bool(ralph.why_stop(config, search, 1))) == (bests[-1], stale)
        assert len(search.bests) <= window + 1


@seeded
@given(st.lists(st.tuples(st.integers(0, 2), st.floats(0, 1)), min_size=1))
def test_a_tree_ends_with_its_best_trial_in_whatever_order_they_come(results):
    search, trials = tree.Search(), [tree.Trial(number=n, red=red, score=x) for n, (red, x) in enumerate(results)]
    for trial in trials:
        search.best = search.best if tree.why_not(TreeConfig(), search, trial) else trial
    assert search.best is tree.ranked(trials)[0]
    assert search.is_over(TreeConfig()) == any(red == 0 and score >= 0.85 for red, score in results)


def test_only_a_number_or_a_silent_pass_is_a_score():
    found = verdict(number=0.5, stdout=".5"), verdict(), verdict(stdout="nan"), verdict("exit 1")
    assert [*map(tree.score_of, found)] == [0.5, 1, None, None]


@pytest.mark.parametrize(("direction", "fires"), [("ge", [3, 4]), ("le", [2, 3]), ("eq", [3])])
def test_a_metric_fires_by_its_direction_even_beside_a_command(direction, fires):
    config = MonitorConfig(trigger_metric_command="x", trigger_threshold=3, trigger_direction=direction)
    assert [n for n in (None, 2, 3, 4) if monitor.cause_of(config, verdict("exit 1"), verdict(number=n))] == fires


def test_a_poll_that_could_not_tell_differs_from_a_quiet_one():
    assert not monitor.why_poll_failed(verdict("exit 1"), verdict(number=0))
    assert "timed out" in monitor.why_poll_failed(verdict("timed out after 3 s"), None)
    assert "no number" in monitor.why_poll_failed(None, verdict())


@seeded
@given(st.text("{}0a:!. "))
def test_other_braces_in_a_template_stay(text):
    config = MonitorConfig(responder_prompt_template=f"<{text}> {{base_prompt}} {{metric_value}}")
    told = monitor.brief("{trigger_count}", config, monitor.Cause(what="x", value=3.0), 1)
    assert told == f"<{text}> {{trigger_count}} 3"


def test_a_long_series_is_thinned_and_keeps_its_best():
    values = [1 if n == 501 else 9 for n in range(2000)]
    same = {"at": datetime.now(UTC), "series": "s", "metric": "*loss*", "goal": "g", "commit": "c"}
    text, chart = plot([Measured(**same, attempt=n, value=x, best=9 if n < 501 else 1) for n, x in enumerate(values)])
    assert r"\*loss\* is at best **1** (c), from 9 at the start" in text
    assert ('"501"' in chart, '"1999"' in chart, len(chart) < 1000) == (True, True, True)


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        ("ralph", {"metric": {"command": "a", "measurement": "b"}}, "two names for one key"),
        ("ralph", {"metric": {"mesurement": "a"}}, "Did you mean `measurement`"),
        ("ralph", {"metric": {"command": "a"}, "mutable_paths": ["../a"]}, "out of the repository"),
        ("ralph", {"metric": {"command": "a"}, "mutable_paths": ["*.{a,b}"]}, "would allow nothing"),
        ("tree", {}, "nothing can score"),
        ("tree", {"scorer_type": "llm"}, "needs a judge"),
        ("tree", {"scorer_type": "llm", "scorer_command": "a"}, "two scorers"),
        ("monitor", {"trigger_threshold": 5}, "need a `trigger_metric_command`"),
        ("monitor", {"responder_prompt_template": "{metric_valu}"}, "Write `{metric_value}`"),
        ("monitor", {"responder_prompt_template": "{metric_value:.2f}"}, "Write `{metric_value}`"),
    ],
)
def test_a_setting_that_could_not_take_effect_is_refused(kind, config, message):
    agent = {"type": "custom", "extra": {"command": ["true"]}}
    with pytest.raises(InputError) as refusal:
        parse_task({"prompt": "x", "agent": agent, "strategy": {"kind": kind, "config": config}})
    assert message in str(refusal.value)
