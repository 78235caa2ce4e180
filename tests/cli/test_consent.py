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
