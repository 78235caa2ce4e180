"""Tests that the agent never sees, in whole runs."""

import pytest

from tests.support.project import gate

HIDDEN = "from calc import half\n\ndef test_marker():\n    assert half(10) == 5, 'marker'\n"


def hidden(folder="held"):
    return {"id": "held", "config": {"command": "python -m pytest -q tests/test_marker.py", "hidden_files": folder}}


def test_the_agent_hears_only_that_they_failed_and_the_user_sees_why(p):
    p.commit({"calc.py": "def half(a):\n    return a * 2\n"})
    (p.root / "held/tests").mkdir(parents=True)
    (p.root / "held/tests/test_marker.py").write_text(HIDDEN)
    script = f"""
        objects=$(git cat-file --batch-all-objects --batch | tr -d '\\0')
        mark seen "$PROMPT $(find .. -name '*marker*') $(cat "$DOGGEDLY_HANDOFF_DIR"/*) $objects"
        echo 'def test_later(): assert 0' > {p.root}/held/tests/test_marker.py
        [ $ATTEMPT = 1 ] && echo 'half = lambda a: 4' >> calc.py || echo 'half = lambda a: a / 2' >> calc.py
    """
    view = p.run(p.task(script, hidden()))
    seen = (p.marks / "seen").read_text(errors="replace")
    assert (view["verified"], view["sessions"]) == (True, 2)
    assert "held (`a hidden check`): failed" in seen
    assert "marker" not in seen
    assert "marker" not in p.git("ls-tree", "-r", view["branch"])
    verdicts = [event["verdict"] for event in p.events(view["id"], "check.ended")]
    assert "assert 4 == 5" in verdicts[1]["output"]
    assert verdicts[-1]["fixed"] == ["the hidden tests of held"]


def test_a_folder_that_is_tracked_is_refused_before_any_work(p):
    p.commit({"held/tests/test_marker.py": HIDDEN})
    done = p.cli("run", p.task("mark worked", hidden("repo/held")), "--yes", code=2)
    assert "where the agent can read it" in done.stdout + done.stderr
    assert not (p.marks / "worked").exists()


@pytest.mark.parametrize(
    ("folder", "message"), [("../marks", "cannot name a folder outside"), ("gone", "there is no folder")]
)
def test_a_repositorys_file_can_name_only_a_folder_of_its_own(p, folder, message):
    validator = gate("true") | {"config": {"command": "true", "hidden_files": folder}}
    p.commit({"doggedly.yaml": f"milestone_validators: [{validator}]\n"})
    assert message in p.cli("verify", code=2).stderr
