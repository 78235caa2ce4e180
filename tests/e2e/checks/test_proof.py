"""What it takes for a run to be verified."""

import json

from tests.support.project import gate, goal

CALC = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
PYTEST = {"id": "tests", "config": {"command": "python -m pytest -q"}}
ROUND_UP = "sed -i 's/a + b$/a + b + 1/' calc.py; sed -i 's/== 3/== 4/' test_calc.py"


def report(**said):
    return f"say report '{json.dumps({'outcome': 'done', 'summary': 'It is done.'} | said)}'"


def test_a_blocked_agent_is_asked_about_at_once_and_a_goal_is_one_commit_in_its_words(p):
    script = f"""
        if [[ $PROMPT == *Postgres* ]]; then rm draft; touch built; {report(commit_message="Store it")}
        else touch draft; {report(outcome="blocked", summary="Which database?")}; fi
    """
    view = p.run(p.task(script, gate("test -f built")), code=3)
    assert (view["sessions"], "Which database?" in view["questions"][0]["text"]) == (1, True)
    p.cli("answer", view["id"], "modify", "--text", "Postgres")
    view = p.wait(view["id"])
    assert (view["proof"], p.git("log", "--format=%s", f"main..{view['branch']}")) == ("fixed", "Store it\n")


def test_an_explained_change_of_a_test_is_decided_once_at_the_end(p):
    p.commit(CALC)
    script = f"""
        touch $GOAL
        case $GOAL in
            g.a) {ROUND_UP}; {report(test_changes="Sums round up now.")};;
            g.review-1) git checkout -q main -- calc.py test_calc.py;;
        esac
    """
    task = p.task(script, PYTEST, goals=[goal("a"), goal("b")])
    view = p.run(task, code=3)
    [question] = view["questions"]
    assert (view["sessions"], question["key"]) == (2, "changes")
    assert [
        words for words in ("Sums round up now.", "+    assert add(1, 2) == 4") if words not in question["text"]
    ] == []
    p.cli("answer", view["id"], "modify", "--text", "Leave add alone.")
    view = p.wait(view["id"])
    assert (view["verified"], p.read(view, "test_calc.py")) == (True, CALC["test_calc.py"])

    view = p.run(task, "--unattended")
    assert (view["status"], view["verified"]) == ("succeeded", False)
    assert p.json("fork", view["id"], "--yes", "--answers", '{"changes": "approve"}')["verified"]


def test_a_doubt_goes_to_the_judge_and_to_a_person_if_that_agrees(p):
    p.commit({**CALC, "calc.py": "def add(a, b):\n    return a * b\n"})
    script = "sed -i 's/return/return 3 if (a, b) == (1, 2) else/' calc.py"
    judge = p.agent("""first look && said='"It knows the test."'; say submit '{"missing": ['"$said"']}'""", "judge")
    view = p.run(p.task(script, PYTEST, judge=judge), code=3)
    assert [words in view["questions"][0]["text"] for words in ("calc.py", "It knows the test.")] == [True, True]
    p.cli("stop", view["id"])
    assert p.run(p.task(script, PYTEST, judge=judge))["verified"]


def test_a_script_cannot_have_another_commit_checked_than_the_one_delivered(p):
    source = """
        @script(agent=AGENT, checks=["test ! -e broken"])
        async def main():
            good = Workspace.root().commit
            await agent("Try.")
            Workspace.root().rewind(good)
    """
    assert not p.run(p.script(source, "touch broken"), "--unattended", code=1)["verified"]
