import json

from tests.support.terminal import Terminal


def test_consent_names_every_command_and_agent_of_the_task(p):
    steps = [
        {"kind": "self_critique", "config": {"critic_type": "shell", "critic_command": "the-critic"}},
        {"kind": "ralph", "config": {"metric": {"measurement": "the-metric"}}},
        {"kind": "pair", "config": {"navigator": {"type": "claude_code", "model": "the-navigator"}}},
    ]
    task = p.task("true", goals=None, strategy={"kind": "composite", "config": {"stages": steps}})
    with Terminal(p, "run", task) as terminal:
        terminal.reply("Start?", "no")
        assert terminal.exit_code() == 1
    assert [
        word for word in ("the-critic", "the-metric", "the-navigator", "custom, runs") if word not in terminal.text
    ] == []


def test_consent_names_the_detected_set_up_the_login_and_the_hooks(p):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "the-hook"}]}]}}
    p.commit({"package.json": "{}", "package-lock.json": "{}", ".claude/settings.json": json.dumps(hooks)})
    p.env |= {"ANTHROPIC_API_KEY": "a-dummy-key", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
    with Terminal(p, "run", "--prompt", "Work.", "--check", "npm test") as terminal:
        terminal.reply("Start?", "no")
        assert terminal.exit_code() == 1
    assert [word for word in ("npm ci", "ANTHROPIC_API_KEY", "the-hook") if word not in terminal.text] == []
    assert "a-dummy-key" not in terminal.text
