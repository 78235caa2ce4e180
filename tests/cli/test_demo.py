"""`doggedly demo`, on a real stack."""

import json
import subprocess
import sys

import pytest

from doggedly.client.sync_client import Client
from tests.support.stack import Home


@pytest.mark.program
def test_the_demo_ends_verified_after_one_rejection_and_uses_nothing_of_the_users(tmp_path):
    home = Home(tmp_path)
    # Claude Code would create this folder if it got either the variable or the user's HOME.
    env = home.env | {"CLAUDE_CONFIG_DIR": str(tmp_path / ".claude"), "TMPDIR": str(tmp_path)}
    try:
        done = subprocess.run([home.program, "demo", "--json"], env=env, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        view = json.loads(done.stdout)
        with Client(home.settings.home) as client:
            steps = [event.step for event in client.get(view["id"]).events(types=["step"])]
    finally:
        home.close()
    assert (view["status"], view["verified"], view["usage"]["usd"]) == ("succeeded", True, 0)
    assert [(goal["id"], goal["attempts"]) for goal in view["goals"]] == [("g.durations", 1), ("g.invoice", 2)]
    assert {step.content["is_error"] for step in steps if step.type == "observation"} == {False}
    assert "scripted" in done.stderr
    assert "doggedly run --prompt" in done.stderr
    assert not (tmp_path / ".claude").exists()

    def tests_pass():
        return subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=repo, capture_output=True).returncode == 0

    repo = view["origin"]["repo"]
    assert not tests_pass()
    subprocess.run(["git", "merge", "-q", view["branch"]], cwd=repo, env=home.env, check=True)
    assert tests_pass()
