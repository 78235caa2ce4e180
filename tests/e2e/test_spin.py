"""What follows when an agent goes round in circles."""

import json

from doggedly.testing import bash
from tests.support.project import gate

LOOPS = 'for i in $(seq 200); do tool "cat gone.py" "No such file"; sleep 0.1; done'


def spins(p, view):
    return [(event["spin"]["layer"], event["spin"]["hard"]) for event in p.events(view["id"], "spin.detected")]


def test_claude_code_is_warned_and_then_replaced_by_a_session_that_is_told(p, model):
    p.env |= model.env(p.home.root)

    def script(request):
        if "It was stopped for going round" not in request.prompt:
            return bash("cat gone.py")
        return "Done." if request.results else bash("touch built")

    model.script = script
    view = p.run(p.task("", gate("test -f built"), agent="claude_code"), "--unattended")
    assert (view["sessions"], view["goals"][0]["attempts"]) == (2, 1)
    assert [hard for _, hard in spins(p, view)] == [False, True]
    assert any("You seem to be going round" in json.dumps(request.body) for request in model.requests)
    assert "cat gone.py" in model.requests[-1].prompt


def test_a_person_sees_the_cycle_and_their_advice_reaches_the_agent(p):
    script = f'[[ $PROMPT == *"it moved"* ]] && touch made || {LOOPS}'
    view = p.run(p.task(script, spin_detection={"on_spin": "terminate_and_hitl"}), code=3)
    assert "cat gone.py" in view["questions"][0]["text"]
    assert p.processes(view["id"]) == []
    p.cli("answer", view["id"], "modify", "--text", "it moved")
    assert p.wait(view["id"])["sessions"] == 2


def test_the_judge_can_end_a_session_whose_calls_all_differ(p):
    reading = json.dumps({"spinning": True, "confidence": 0.9, "reason": "It only reads."})
    judge = p.agent(
        f"""[[ $PROMPT == *"open page"* ]] && say usage '{{"usd":0.5}}' && say submit '{reading}'""", "judge"
    )
    script = 'for i in $(seq 200); do tool "open page$i" "text $i"; sleep 0.1; done'
    settings = {"semantic_layer_enabled": True, "semantic_check_every_n_steps": 3, "on_spin": "terminate_and_hitl"}
    view = p.run(p.task(script, judge=judge, spin_detection=settings), code=3)
    assert "It only reads." in view["questions"][0]["text"]
    assert spins(p, view) == [("semantic_progress", False), ("semantic_progress", True)]
    assert view["usage"]["usd"] >= 1
