"""`doggedly fix` and `doggedly feature`, by name and with a repository's defaults."""

import json

import pytest

CODE = {
    "calc.py": "def half(a):\n    return a * 2\n",
    "test_calc.py": "import calc\n\n\ndef test_zero():\n    assert calc.half(0) == 0\n",
}
STEPS = """
    tests() { printf 'import calc\\n\\n\\ndef test_four():\\n    assert calc.half(4) == %s\\n' $1 > test_half.py; }
    repair() { sed -i 's|a \\* 2|a / 2|' calc.py; }
"""
CHECK = "python -m pytest -q"


def start(p, name, script, *flags, code=0, files=CODE, **defaults):
    p.commit(files | {"doggedly.yaml": json.dumps({"agent": p.agent(STEPS + script), **defaults})})
    return p.json(name, "--prompt", "Make half divide", "--yes", *flags, code=code)


def findings(p, view):
    return p.events(view["id"], "run.ended")[0]["findings"]


def test_fix_sees_a_new_test_fail_before_the_repair(p):
    script = """
        mark steps $GOAL; mark prompts "$PROMPT"
        case $GOAL.$ATTEMPT in g.red.1) tests 2; repair;; g.red.2) git checkout -q HEAD~ calc.py; tests 8;;
            g.red.3) tests 2;; *) repair;; esac
    """
    view = start(p, "fix", script, "--check", CHECK)
    assert p.marked("steps") == ["g.red", "g.red", "g.red", "g.green"]
    told = "\n".join(p.marked("prompts"))
    assert all(words in told for words in ("it changed calc.py", "every check passes", "test_half.py::test_four"))
    assert (view["verified"], findings(p, view)["proof"]) == (True, "new_tests")
    log = p.git("log", "--reverse", "--format=%s", "--name-only", f"main..{view['branch']}")
    assert list(filter(None, log.splitlines())) == ["Add failing tests", "test_half.py", "Make half divide", "calc.py"]


def test_feature_is_planned_and_reviewed_under_the_repositorys_check(p):
    script = """
        case $GOAL in g.red) [[ $PROMPT == *"Divide by two"* ]] && tests 2;; g.green) repair;;
            *) say thought '{"text": "Divide by two."}';; esac
    """
    judge = p.agent("""say submit '{"missing": [], "caveats": ["Odd numbers give floats."]}'""", "judge")
    view = start(p, "feature", script, milestone_validators=[{"id": "t", "config": {"command": CHECK}}], judge=judge)
    assert (view["verified"], view["sessions"]) == (True, 4)
    assert findings(p, view)["caveats"] == ["Odd numbers give floats."]


@pytest.mark.slow
def test_a_check_that_failed_before_is_no_sign_of_a_new_failing_test(p):
    files = CODE | {"test_old.py": "def test_old():\n    assert False\n"}
    blocked = """say report '{"outcome": "blocked", "summary": "It works for me."}'"""
    view = start(
        p, "fix", f'first x && tests 8 || {{ mark told "$PROMPT"; {blocked}; }}', "--check", CHECK, code=3, files=files
    )
    assert "no test fails that did not fail before" in "\n".join(p.marked("told"))
    assert "It works for me." in view["questions"][0]["text"]
    assert view["sessions"] == 2
    p.cli("stop", view["id"])


@pytest.mark.parametrize(("name", "flags", "code"), [("fix", [], 1), ("feature", ["--check", CHECK, "--mock"], 0)])
def test_no_agent_starts_without_a_check_or_in_a_mock_run(p, name, flags, code):
    view = start(p, name, "mark started", *flags, code=code)
    assert ("--check" in (view["reason"] or ""), p.marked("started")) == (bool(code), [])
