from pathlib import Path

import pytest

from doggedly import InputError
from doggedly.cli.launch.task_flags import build_task, read_answers

FILE = """
prompt: From the file.
workspace: {repo: project}
agent: {type: custom, model: big, extra: {command: [sh]}}
environment: {setup_commands: [first]}
milestone_validators: [{id: check, type: shell, config: {command: one}}]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "task.yaml").write_text(FILE)
    return str(tmp_path / "task.yaml")


def test_flags_add_to_a_file_or_override_it(file):
    task = build_task(
        file, prompt="Mine.", checks=["two", "three"], setups=["second"], model="small", strategy="Single"
    )
    gates = [(gate.id, gate.config.command) for gate in task.milestone_validators]
    assert gates == [("check", "one"), ("check-2", "two"), ("check-3", "three")]
    assert task.environment.setup_commands == ["first", "second"]
    assert (task.prompt, task.strategy.kind, task.agent.type, task.agent.model) == (
        "Mine.",
        "single",
        "custom",
        "small",
    )


def test_another_agent_gets_none_of_the_files_settings(file):
    assert build_task(file, agent="custom").agent.model == "big"
    other = build_task(file, agent="mock").agent
    assert (other.model, "command" in other.extra) == (None, False)


def test_the_flag_beats_the_file_which_beats_the_current_folder(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert build_task(file, repo=".").workspace.repo == str(tmp_path)
    assert build_task(file).workspace.repo == str(tmp_path / "project")
    assert build_task(None, prompt="p", agent="mock").workspace.repo == str(tmp_path)


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ({}, "--prompt"),
        ({"prompt": "p", "checks": [" "]}, "--check is empty"),
        ({"prompt": "p", "repo": "no/such"}, "no/such"),
        ({"prompt": "p", "agent": "mokc"}, "mock"),
        ({"prompt": "p", "strategy": "sequentail"}, "sequential"),
    ],
)
def test_bad_flags_are_refused_with_the_fix(flags, told):
    with pytest.raises(InputError, match=told):
        build_task(None, **flags)


@pytest.mark.parametrize("text", ["{key: approve}", "[]", "[" * 100_000], ids=["unquoted", "list", "deep"])
def test_bad_answers_are_shown_an_example(text):
    with pytest.raises(InputError, match="like this"):
        read_answers(text)


def test_flags_reach_the_agent_that_does_the_work(file):
    Path(file).write_text(FILE + "strategy: {agent: {type: mock, model: own}}\n")
    assert build_task(file, model="small").strategy.agent.model == "small"
    assert build_task(file, agent="claude_code").strategy.agent.type == "claude_code"


def test_a_fork_needs_no_folder_on_this_machine():
    start = {"prompt": "Go.", "workspace": {"repo": "/elsewhere"}}
    assert build_task(None, start=start).workspace.repo == "/elsewhere"


@pytest.mark.git
def test_set_up_replaces_what_a_run_would_detect_and_adds_to_what_a_fork_has(tmp_path):
    (tmp_path / "package.json").write_text('{"dependencies": {"a": "1"}}')
    (tmp_path / "package-lock.json").write_text("{}")
    assert build_task(None, prompt="Go.", repo=str(tmp_path), setups=["mine"]).environment.setup_commands == ["mine"]
    fork = build_task(None, start={"prompt": "Go.", "workspace": {"repo": str(tmp_path)}}, setups=["mine"])
    assert [command.split()[0] for command in fork.environment.setup_commands] == ["npm", "mine"]
