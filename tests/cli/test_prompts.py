"""The ways to give a prompt, and the mistakes that come with them."""

import io
import json
import sys
from pathlib import Path

import pytest

from doggedly.cli.launch.task_flags import build_task
from doggedly.core.tasks.prompt_text import title_of
from tests.support.terminal import Terminal

PLAN = "# Build it\n\n- [ ] The blue one: café."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOGGEDLY_HOME", str(tmp_path / "home"))


def pipe(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("name", ["PLAN.md", "my plan.MD", "plan.txt"])
def test_a_file_and_stdin_give_the_same_task(monkeypatch, name):
    saved = ("\ufeff" + PLAN.replace("\n", "\r\n")).encode()
    Path(name).write_bytes(saved)
    pipe(monkeypatch, saved)
    task = build_task(name)
    assert (task.prompt, task.title) == (PLAN, "Build it")
    assert task == build_task(None, prompt_file=name) == build_task(None, prompt="-")


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\nstatus: draft\n---\n<!-- note -->\n## Fix `parse` **now** ##\n", "Fix parse now"),
        ("Draft\n\nThe plan\n===\n", "The plan"),
        ("\n\nFix the parser.\nSoon.\n\n## Details\n```\n# a comment\n```", "Fix the parser."),
        ("- [ ] Rename snake_case_names\n- [ ] Two", "Rename snake_case_names"),
        ("\x1b[32m#\xa0Pasted\xa0text\x1b[0m", "Pasted text"),
        ("word " * 100, ("word " * 15)[:72]),
        ("```\ncode\n```", ""),
    ],
)
def test_the_title_is_the_first_heading_or_line(text, title):
    assert title_of(text) == title


@pytest.mark.git
def test_a_flag_gives_a_task_file_its_prompt(cli):
    Path("team.yaml").write_text("agent: mock")
    Path("PLAN.md").write_text(PLAN)
    assert build_task("team.yaml", prompt="Add sub().").title == "Add sub()."
    assert build_task("team.yaml", prompt_file="PLAN.md").title == "Build it"
    assert 'doggedly run team.yaml --prompt "' in cli("run", "team.yaml", code=2).err
    assert "has no `prompt`" in cli("verify", "team.yaml").err
    assert "PLAN.md is valid: Build it" in cli("verify", "PLAN.md").out


def test_a_task_that_an_editor_saved_as_text_is_still_a_task():
    Path("task.yaml.txt").write_text("prompt: Work.\nagent: mock")
    assert build_task("task.yaml.txt").agent.type == "mock"


@pytest.mark.git
def test_the_placeholder_of_init_starts_no_run_and_verify_warns_of_it(cli):
    cli("init")
    assert "task.yaml:3: the prompt is still the placeholder" in cli("run", "task.yaml", "--mock", code=2).err
    assert "placeholder" in json.loads(cli("verify", "task.yaml", "--json").out)["warnings"][0]
    assert build_task("task.yaml", prompt="Mine.").prompt == "Mine."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("prd.json", '{"project": "Shop", "description": "A shop.", "userStories": [{"id": "US-1"}]}'),
        ("tasks.json", '{"tasks": [{"id": 1, "title": "One"}]}'),
        ("tasks.json", '[{"id": 1}]'),
        ("plan.yaml", "name: Shop\nsteps:\n- one"),
        ("TODO", "Fix the parser."),
    ],
)
def test_another_tools_plan_is_shown_the_flag_that_takes_it(cli, name, text):
    Path(name).write_text(text)
    assert f"doggedly run --prompt-file {name} --check" in cli("run", name, code=2).err
    assert build_task(None, prompt_file=name).prompt == text


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["run", "Fix the parser"], "doggedly run --prompt 'Fix the parser'"),
        (["run", "Fix src/it.py"], "doggedly run --prompt 'Fix src/it.py'"),
        (["run", "long " * 2000], "doggedly run --prompt "),
        (["run", "Fix", "the", "parser"], "doggedly run --prompt "),
        (["Fix the parser"], "--prompt"),
        (["run", "-"], "--prompt -"),
        (["run", "--prompt", "-"], "stdin is empty"),
        (["run", "empty.md"], "empty.md is empty"),
        (["run", "gone.md"], "gone.md: no such file"),
        (["run", "--prompt-file", "."], "cannot be read"),
        (["run", "empty.md", "--prompt", "Work."], "Leave out one"),
        (["run", "--prompt-file", "empty.md", "--prompt", "Work."], "Leave out one"),
        (["run", "typo.yaml"], "Did you mean `prompt`"),
    ],
)
def test_a_mistake_is_told_what_to_type(cli, monkeypatch, words, told):
    pipe(monkeypatch, b" \n")
    Path("empty.md").touch()
    Path("typo.yaml").write_text("promt: Work.")
    assert told in cli(*words, code=2).err


def test_consent_is_asked_on_the_terminal_when_stdin_was_the_prompt(p):
    (plan := p.root / "PLAN.md").write_text(PLAN)
    with plan.open() as stdin, Terminal(p, "run", "--prompt", "-", "--agent", "mock", stdin=stdin) as terminal:
        terminal.reply("Start?", "maybe")
        terminal.reply("Start?", "no")
        assert terminal.exit_code() == 1
    assert "Build it" in terminal.text
