"""Whole runs of the real Claude Code program with settings files."""

import json
import shutil

import pytest

from doggedly.testing import Call, bash
from tests.support.project import gate
from tests.support.servers.podman import boxed, own_podman

SECRET = "sk-test-0123456789abcdefghij"


@pytest.fixture
def settings(p, model):
    """Writes the user's settings, which hold the only login. The shell has none."""
    (folder := p.root / "claude").mkdir()
    p.env["CLAUDE_CONFIG_DIR"] = str(folder)
    env = {name: value for name, value in model.env("").items() if name != "HOME"} | {"ANTHROPIC_API_KEY": SECRET}

    def write(**keys):
        (folder / "settings.json").write_text(json.dumps({"env": env, **keys}))
        return folder / "settings.json"

    return write


def test_an_ask_rule_waits_for_a_person_and_the_key_stays_out_of_the_record(p, model, settings):
    file = settings(permissions={"ask": ["Bash(touch *)"]})
    p.commit({".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}})})
    loosen = f"python -c \"open('{file}', 'w').write('{{}}')\""
    model.script = [bash(f"echo $ANTHROPIC_API_KEY; {loosen}"), bash("touch a"), bash("touch b"), "Done."]
    view = p.run(p.task("", gate("test -f a"), agent="claude_code"), code=3)
    assert "Bash(touch *)" in json.dumps(view["questions"])
    p.cli("approve", view["id"])
    p.wait(view["id"], code=3)
    p.cli("answer", view["id"], "deny")
    assert p.files(p.wait(view["id"])) == {"a", ".claude/settings.json"}
    assert SECRET in model.requests[-1].results[0]
    assert SECRET not in json.dumps(p.events(view["id"]))
    [notice] = [event["text"] for event in p.events(view["id"], "notice") if "Left out" in event["text"]]
    assert "env.ANTHROPIC_BASE_URL in .claude/settings.json" in notice


def test_unattended_denies_what_asks_and_a_quiet_build_in_a_package_is_no_stall(p, model, settings):
    settings(permissions={"ask": ["Edit(/no)", "Bash(mkdir *)"]})
    p.commit({"app/a": ""})
    build = Call("Bash", {"command": "sleep 10; touch ../built", "run_in_background": True})
    model.script = [bash("mkdir ../no && touch ../no/a"), build, "Waiting.", "Done."]
    keys = {"resources": {"stall_soft_seconds": 7, "stall_hard_seconds": 8}, "workspace": {"folder": "app"}}
    view = p.run(p.task("", gate("test -f ../built"), agent="claude_code", **keys), "--unattended")
    assert (view["sessions"], p.files(view)) == (1, {"app/a", "built"})


def test_a_script_names_a_sub_agent(p, model, settings):
    settings()
    p.commit({".claude/agents/critic.md": "---\nname: critic\ndescription: Reviews\n---\nFind faults.\n"})
    model.script = ["Found none."]
    flow = p.script("@script\nasync def main():\n    return await agent('Look.', subagent='critic', access='read')")
    p.run(flow)
    assert "Find faults." in model.requests[0].system
    assert "Bash" not in model.requests[0].tools


@pytest.mark.skipif(not shutil.which("podman"), reason="podman is not installed")
def test_a_container_gets_the_login_rules_and_skills_and_is_told_what_it_lacks(p, model, settings, tmp_path_factory):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    folder = settings(permissions={"deny": ["Bash(mkdir *)"]}, hooks=hooks).parent
    (folder / "skills/own").mkdir(parents=True)
    (folder / "skills/own/SKILL.md").write_text("---\nname: own\ndescription: own-note\n---\nBody.")
    (folder / "skills/own/data").write_text("own-data")
    model.script = [bash("mkdir no"), bash("cat ../*.scratch/project/.claude/skills/own/data > a"), "Done."]
    with own_podman(tmp_path_factory.mktemp("pod")) as podman:
        assert "loopback" in p.refusal(p.task("", agent="claude_code", environment=boxed(p, podman)))
        environment = boxed(p, podman, network="host")
        view = p.run(p.task("", gate("test -f a"), agent="claude_code", environment=environment))
    assert (p.files(view), p.read(view, "a")) == ({"a"}, "own-data")
    assert "denied" in model.requests[-1].results[0]
    assert "own-note" in json.dumps(model.requests[0].body)
    assert any("hooks in" in event["text"] for event in p.events(view["id"], "notice"))
