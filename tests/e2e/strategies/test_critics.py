"""`pair` and `self_critique`."""

import json

import pytest

from doggedly.testing import submit
from tests.support.project import gate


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


@pytest.mark.parametrize("write_progress", [True, False])
def test_a_command_criticises_and_the_rounds_are_noted(p, write_progress):
    script = 'cp "$DOGGEDLY_HANDOFF_DIR/progress.md" "$MARKS/progress"; [[ $PROMPT == *lacks-6* ]] && touch built; true'
    config = {"critic_type": "shell", "critic_command": "ls built || { echo lacks-$((2*3)); exit 1; }"}
    view = p.run(task(p, script, kind="self_critique", write_progress=write_progress, **config))
    assert (p.files(view), view["sessions"], view["verified"]) == ({"built"}, 2, False)
    assert p.marked("progress") == ["Round 1: the critic did not accept it (exit 1)"] * write_progress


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
