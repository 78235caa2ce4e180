"""`ralph`, `tree` and `monitor`."""

import pytest

from tests.support.project import gate
from tests.support.stack import until


def task(p, script, kind, config, *gates, **keys):
    return p.task(script, *gates, goals=None, strategy={"kind": kind, "config": config}, **keys)


def test_ralph_keeps_only_strict_gains_that_the_gates_accept(p):
    p.commit({"work/loss": "1e-2\n"})
    script = """
        echo "$PROMPT" > $MARKS/prompt
        case $ATTEMPT in
        1) echo 1e-05 > work/loss; sleep 100;;
        2) echo 0 > work/loss; touch stray;;
        3) echo nan > work/loss;;
        4) echo 0 > work/loss; touch work/broken;;
        5) touch work/same;;
        esac
    """
    config = {
        "metric": {"name": "loss", "command": "echo >> $MARKS/measured; cat work/loss", "timeout_seconds": 60},
        "mutable_paths": ["work/"],
        "fixed_minutes_per_iter": 0.04,
        "early_stopping": {"window": 5},
    }
    view = p.run(task(p, script, "ralph", config, gate("! test -f work/broken")))
    assert (p.files(view), p.read(view, "work/loss"), view["verified"]) == ({"work/loss"}, "1e-05\n", True)
    assert [event["value"] for event in p.events(view["id"], "measured")] == [0.01, 1e-05, None, 0, 1e-05]
    assert (view["sessions"], len(p.marked("measured"))) == (6, 5)
    assert "stray, outside mutable_paths" in "\n".join(p.marked("prompt"))
    report = (p.repo / ".doggedly/runs" / view["id"] / "report.md").read_text()
    assert ("**1e-05**" in report, "line [0.01, 0.00001, 0.00001, 0.00001]" in report) == (True, True)


@pytest.mark.slow
def test_ralph_asks_about_a_paused_iteration_and_ends_when_its_time_is_up(p):
    config = {"metric": {"measurement": "ls | wc -l", "direction": "maximize"}, "total_minutes": 0.03}
    pausing = gate("! test -f 1", on_fail="pause_for_hitl")
    view = p.run(task(p, "touch $ATTEMPT; sleep 100", "ralph", config, pausing), code=3)
    p.cli("answer", view["id"], "reject")
    view = p.wait(view["id"])
    assert (p.files(view), view["sessions"]) == (set(), 1)


def test_a_tree_keeps_its_better_round_and_remembers_the_losers(p):
    script = """
        echo "$PROMPT" > $MARKS/prompt$ATTEMPT; cp "$DOGGEDLY_HANDOFF_DIR/failures.jsonl" $MARKS/failures$ATTEMPT
        touch from$ATTEMPT
        case $ATTEMPT in 1) echo 1 > score; touch broken;; 2) echo .6 > score;; 3) echo .5 > score;; 4) rm score;; esac
    """
    config = {"width": 2, "scorer_command": "cat score", "approaches": ["Go left.", "Go right."]}
    view = p.run(task(p, script, "tree", config, gate("! ls broken")))
    assert (p.files(view), view["sessions"]) == ({"score", "from2"}, 4)
    assert ("Your approach: Go left." in p.marked("prompt1"), "Your approach: Go right." in p.marked("prompt2")) == (
        1,
        1,
    )
    assert "- Trial 1 (Go left.): tests failed. broken" in p.marked("prompt3")
    assert '"attempt": 1' in p.marked("failures3")[0]


@pytest.mark.slow
def test_a_monitor_polls_without_a_trace_and_takes_triggers_through_a_pause_and_a_stop(p):
    config = {
        "trigger_command": "echo >> left; wc -l < left >> $MARKS/polls; test -f $MARKS/fire && rm -v $MARKS/fire",
        "poll_interval_seconds": 0.05,
        "cooldown_seconds": 1,
        "max_triggers": 2,
        "responder_prompt_template": '{"n": {trigger_count}} {trigger_output}',
    }
    run = p.start(task(p, 'echo "$PROMPT" > $MARKS/prompt$ATTEMPT; touch $ATTEMPT', "monitor", config))
    p.until_marked("polls", 2)
    events = p.events(run)
    polls = p.until_marked("polls", len(p.marked("polls")) + 5)
    assert (p.events(run), int(polls[-1])) == (events, len(polls))

    p.cli("pause", run)
    assert p.wait(run, code=3)["status"] == "paused"
    p.cli("trigger", run, "Look at {base_prompt}.")
    p.cli("stop", run)
    p.json("resume", run, "--detach")
    assert p.until_marked("prompt1", 3)[:3] == ['{"n": 1} ', "```", "Look at {base_prompt}."]
    (p.marks / "fire").touch()
    assert p.files(p.wait(run)) == {"1", "2"}


@pytest.mark.slow
def test_nothing_fires_in_a_cooldown_and_only_a_monitor_takes_triggers(p):
    config = {"trigger_command": "echo >> $MARKS/polls", "poll_interval_seconds": 0.01, "cooldown_seconds": 3600}
    run = p.start(task(p, "touch a", "monitor", config))
    until(lambda: p.events(run, "work.accepted"))
    p.cli("trigger", run)
    assert "4,000 characters" in p.cli("trigger", run, "x" * 4001, code=2).stderr
    assert (p.json("show", run)["sessions"], len(p.marked("polls"))) == (1, 1)
    p.cli("stop", run)
    assert "has no monitor" in p.cli("trigger", p.run(p.task("touch made"))["id"], code=2).stderr
