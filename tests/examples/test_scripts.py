import os
import subprocess
import sys
from importlib.resources import files

import pytest

from doggedly.testing import rehearse
from tests.support.paths import ROOT

SCRIPTS = ROOT / "examples" / "scripts"


def with_agent(p, file, agent):
    """A task file whose agent beats the script's."""
    return p.task(
        agent,
        prompt=None,
        goals=None,
        milestone_validators=None,
        strategy={"kind": "script", "config": {"file": str(file)}},
    )


@pytest.mark.parametrize(
    ("name", "flags", "sessions"),
    [
        ("one_call.py", [], 1),
        ("release_notes", ["--commits", 3], 1),
        ("question.py", ["--answers", '{"idea": "Tidy"}'], 2),
    ],
)
def test_the_small_ones_run_as_mocks(p, name, flags, sessions):
    view = p.run(SCRIPTS / name, "--mock", *flags)
    assert (view["sessions"], bool(view["result"])) == (sessions, True)


def test_the_review_drops_refuted_findings(p):
    agent = """case $PROMPT in
        Review*) say submit '{"findings": ["leak", "ghost"]}';;
        *a.py*leak) say submit '{"real": true}';;
        *) say submit '{"real": false}';;
    esac"""
    view = p.run(with_agent(p, SCRIPTS / "review_files.py", agent), "--files", "a.py", "b.py")
    assert view["result"] == {"a.py": ["leak"], "b.py": []}


def test_the_migration_merges_what_passed(p):
    p.commit({f"{name}.py": "old_call()\n" for name in "abc"})
    agent = """file=$(grep -o '[ab].py' <<< "$PROMPT") && echo 'new_call()' > $file || echo '# tried' >> c.py"""
    view = p.run(with_agent(p, SCRIPTS / "migrate.py", agent), "--old", "old_call", "--new", "new_call")
    assert (view["verified"], view["result"]) == (True, {"migrated": ["a.py", "b.py"], "left": ["c.py"]})
    assert [p.read(view, f"{name}.py") for name in "abc"] == ["new_call()\n", "new_call()\n", "old_call()\n"]


def test_the_bundled_review_sees_the_changes_of_a_branch(p):
    base = p.git("rev-parse", "HEAD").strip()
    p.commit({"a.py": "marker = 1\n"})
    agent = """case $PROMPT in
        Review*+marker*)
            say submit '{"findings": [{"file": "a.py", "line": 1, "severity": "low", "problem": "Odd."}]}';;
        *) say submit '{"real": true, "reason": "It is."}';;
    esac"""
    view = p.run(with_agent(p, ROOT / "doggedly/bundled/review.py", agent), "--base", base, "--focus", "bugs")
    assert view["result"]["report"] == "- a.py:1 (low): Odd."


@pytest.mark.git
def test_the_asset_leads_the_prompt():
    done = rehearse(SCRIPTS / "release_notes", commands={"git log": "Add tabs"}, fabricate=True)
    assert done.texts() == [(SCRIPTS / "release_notes/style.md").read_text() + "\n\nThe messages:\nAdd tabs"]


@pytest.mark.program
@pytest.mark.slow
def test_a_strict_type_checker_accepts_them_and_infers_the_schema(tmp_path):
    probe = tmp_path / "probe.py"
    probe.write_text(
        "from doggedly import agent\nfrom review_files import Review\n"
        "async def probe() -> None:\n    reveal_type(await agent('Look.', schema=Review))\n"
    )
    sources = [*SCRIPTS.glob("*.py"), SCRIPTS / "release_notes", probe]
    command = [sys.executable, "-m", "mypy", "--strict", "--explicit-package-bases", *sources]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"MYPYPATH": str(SCRIPTS)}, capture_output=True, text=True
    )
    assert (done.returncode, 'Revealed type is "review_files.Review"' in done.stdout) == (0, True), done.stdout
    assert (files("doggedly") / "py.typed").is_file()
