"""The examples that build something. A script copies in a solution for each goal."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import goal

SOLUTIONS = Path(__file__).with_name("solutions")


def solve(name):
    return f'cp -r "{SOLUTIONS / name}/$GOAL/." .'


def baseline(p, view):
    checks = p.events(view["id"], "check.ended")
    return {check["verdict"]["gate"]: check["verdict"]["passed"] for check in checks if check["stage"] == "baseline"}


def test_feature_build(p, example):
    together = 'mark begun; until [ $(wc -l < "$MARKS/begun") -ge 3 ]; do sleep 0.05; done'
    view = p.run(example("feature-build", f"{together}; {solve('feature-build')}"), "--unattended")
    assert (baseline(p, view), view["verified"], view["sessions"]) == ({"tests": False}, True, 4)


def test_data_analysis(p, example):
    view = p.run(example("data-analysis", solve("data-analysis")), "--unattended")
    assert (baseline(p, view), view["verified"]) == ({"results": False}, True)
    kept = p.repo / ".doggedly/runs" / view["id"] / "artifacts/out"
    assert json.loads((kept / "summary.json").read_text())["valley"] == {"days": 3, "total_mm": 12.5}
    assert "out/report.md" not in p.files(view)


@pytest.mark.slow
def test_refactor_with_critic(p, example):
    script = f"""
        if [ $ROLE = worker ]; then {solve("refactor-with-critic")}
            [[ $PROMPT == *"Say what the columns are"* ]] && echo '# Base, kilos, rate, factor.' >> postage.py; true
        elif [[ $PROMPT == *"+# Base"* ]]; then say submit '{{"score": 0.9, "verdict": "accept"}}'
        else say submit '{{"score": 0.6, "verdict": "revise", "summary": "Say what the columns are."}}'; fi
    """
    view = p.run(example("refactor-with-critic", script), "--unattended")
    assert (baseline(p, view), view["verified"], view["sessions"]) == ({"tests": True, "shape": False}, True, 4)


@pytest.mark.slow
def test_api_design(p, example):
    plan = json.dumps({"goals": [goal("describe"), goal("serve", depends_on=["g.describe"])]})
    script = f"if [ $ROLE = planner ]; then say submit '{plan}'; else mark built; {solve('api-design')}; fi"
    view = p.run(example("api-design", script), code=3)
    assert (baseline(p, view), p.marked("built")) == ({"contract": False}, [])
    p.cli("approve", view["id"])
    assert p.wait(view["id"])["verified"]


def test_python_client(p, example):
    script = f'[[ $PROMPT == *"Use a pattern."* ]] && {solve("python-client")}; true'
    example("python-client", script)
    command = [sys.executable, "drive.py", json.dumps(p.agent(script))]
    said = subprocess.check_output(command, cwd=p.repo, env=p.env, text=True, input="modify\nUse a pattern.\n")
    for text in ("the check of g.units failed", "+import re", "succeeded, verified, on doggedly/durations-"):
        assert text in said
