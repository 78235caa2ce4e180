"""`pair` and `self_critique`."""

import json

import pytest

from doggedly.testing import submit
from tests.support.project import gate, goal


def says(verdict, score, *issues):
    critique = {"verdict": verdict, "score": score, "issues": [{"description": issue} for issue in issues]}
    return f"say submit '{json.dumps(critique)}'"


def task(p, script, *gates, kind="pair", keys=None, **config):
    return p.task(script, *gates, goals=None, strategy={"kind": kind, "config": config}, **keys or {})


def test_only_what_the_verdict_the_score_and_the_gates_all_accept_is_delivered(p):
    builder = """
        echo "line $ATTEMPT" >> work
        mark heard "$(grep -o -m1 'Add a title\\|under 0.9\\|tests failed' <<< "$PROMPT")-"
        [ $ATTEMPT != 4 ] || touch built
    """
    critic = f"""
        mark critic "$ROLE $DOGGEDLY_MODEL $(grep -c '^+line' <<< "$PROMPT")"; touch meddled
        case $ATTEMPT in
            1) {says("revise", 1, "Add a title")} ;;
            2) {says("accept", 0.89)} ;;
            *) {says("accept", 0.9)} ;;
        esac
    """
    config = {"navigator": p.agent(critic, "critic"), "navigator_model": "large", "accept_threshold": 0.9}
    view = p.run(task(p, builder, gate("test -f built"), **config))
    assert p.marked("heard") == ["-", "Add a title-", "under 0.9-", "tests failed-"]
    assert p.marked("critic") == [f"critic large {number}" for number in (1, 2, 3, 4)]
    assert (view["verified"], p.files(view), len(p.events(view["id"], "work.accepted"))) == (True, {"work", "built"}, 1)
    assert [(goal["status"], goal["attempts"]) for goal in view["goals"]] == [("done", 4)]


def test_a_broken_critic_accepts_nothing_and_a_person_decides(p):
    script = f"""
        if [ $ROLE = worker ]; then mark built $ATTEMPT; touch built; exit; fi
        [[ $PROMPT == *"Be strict."* ]] && {says("revise", 0.1, "Too plain")} || {says("accept", 85)}
    """
    view = p.run(task(p, script, gate("test -f built"), max_rounds=2), code=3)
    [question] = view["questions"]
    assert (question["choices"], p.marked("built")) == (["approve", "modify", "abort"], ["1"])
    assert "the critic gave no verdict" in question["text"]
    p.cli("answer", view["id"], "modify", "--text", "Be strict.")
    assert "Too plain" in p.wait(view["id"], code=3)["questions"][0]["text"]
    assert p.events(view["id"], "work.accepted") == []
    p.cli("approve", view["id"])
    view = p.wait(view["id"])
    assert (view["verified"], p.files(view), p.marked("built")) == (False, {"built"}, ["1", "3"])


def test_neither_a_critic_nor_a_person_lets_a_protected_path_change(p):
    script = f"if [ $ROLE = worker ]; then echo more >> README; else {says('accept', 1)}; fi"
    path = task(p, script, max_rounds=1, keys={"protected_paths": ["README"]})
    view = p.run(path, "--answers", '{"g.task": ["approve", "abort"]}', code=1)
    assert (view["reason"], view["goals"][0]["status"]) == ("aborted at g.task", "failed")
    assert p.events(view["id"], "work.accepted") == []


def test_an_inner_pair_that_runs_out_fails_its_step_and_asks_nobody(p):
    script = f"""
        if [ $ROLE = worker ]; then [[ $PROMPT == *"Start over"* ]] && touch good || touch bad; mark goals $GOAL
        elif [ -f good ]; then {says("accept", 1)}; else {says("revise", 0, "Start over")}; fi
    """
    strategy = {"kind": "sequential", "inner": {"kind": "pair", "config": {"max_rounds": 1}}}
    view = p.run(p.task(script, goals=[goal("a", check="ls good || ls bad")], strategy=strategy))
    assert (p.files(view), p.marked("goals"), view["goals_total"]) == ({"good"}, ["g.a", "g.a"], 1)


def test_a_stopped_pair_resumes_at_the_critic(p):
    script = f"mark steps $ROLE; touch built; [ $ROLE = worker ] && exit; first && sleep 100; {says('accept', 1)}"
    run = p.start(task(p, script))
    p.until_marked("steps", 2)
    p.cli("stop", run)
    assert (p.files(p.json("resume", run)), p.marked("steps")) == ({"built"}, ["worker", "critic", "critic"])


@pytest.mark.parametrize("write_progress", [True, False])
def test_a_command_criticises_and_the_rounds_are_noted(p, write_progress):
    script = 'cp "$DOGGEDLY_HANDOFF_DIR/progress.md" "$MARKS/progress"; [[ $PROMPT == *lacks-6* ]] && touch built; true'
    config = {"critic_type": "shell", "critic_command": "ls built || { echo lacks-$((2*3)); exit 1; }"}
    view = p.run(task(p, script, kind="self_critique", write_progress=write_progress, **config))
    assert (p.files(view), view["sessions"], view["verified"]) == ({"built"}, 2, False)
    assert p.marked("progress") == ["Round 1: the critic did not accept it (exit 1)"] * write_progress


@pytest.mark.parametrize(("critic_type", "seen"), [("llm", "other judge small"), ("agent", "own critic small")])
def test_the_judge_or_the_own_agent_criticises(p, critic_type, seen):
    critic = f'mark critic "WHO $ROLE $DOGGEDLY_MODEL"; {says("accept", 1)}'
    script = f"if [ $ROLE = worker ]; then touch built; else {critic.replace('WHO', 'own')}; fi"
    keys = {"judge": p.agent(critic.replace("WHO", "other"), "judge")}
    view = p.run(task(p, script, kind="self_critique", keys=keys, critic_type=critic_type, critic_model="small"))
    assert (p.files(view), p.marked("critic")) == ({"built"}, [seen])


def test_a_mock_run_needs_one_round(p):
    assert p.run(task(p, "exit 1", accept_threshold=1), "--mock", "--unattended")["sessions"] == 2


def test_claude_code_criticises_and_cannot_write(p, model):
    p.env |= model.env(p.home.root)
    issue = {"description": "Spell it out.", "location": "greeting:1"}
    model.script = {
        "+hello": [submit({"score": 0.9, "verdict": "accept"}), "Done."],
        "+hi": [submit({"score": 0.3, "verdict": "revise", "issues": [issue]}), "Done."],
    }
    script = '[[ $PROMPT == *"Spell it out. (greeting:1)"* ]] && echo hello > greeting || echo hi > greeting'
    view = p.run(task(p, script, gate("ls greeting"), navigator="claude_code", navigator_model="claude-haiku-4-5"))
    assert (view["verified"], p.files(view), p.read(view, "greeting")) == (True, {"greeting"}, "hello\n")
    assert {request.model for request in model.requests} == {"claude-haiku-4-5"}
    assert "Spell it out." in model.requests[-1].prompt
    assert {"Bash", "Edit", "Write"}.isdisjoint(tool for request in model.requests for tool in request.tools)


def test_a_run_that_a_gate_aborted_resumes_with_a_new_round(p):
    script = f"if [ $ROLE = critic ]; then {says('accept', 1)}; else touch round-$ATTEMPT; fi"
    view = p.run(task(p, script, gate("test -f round-2", on_fail="abort")), code=1)
    assert p.json("resume", view["id"])["verified"]
