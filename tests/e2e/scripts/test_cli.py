import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.main import get_command

from doggedly import InputError, load
from doggedly.cli import app, main
from doggedly.cli.launch.target_flags import split
from doggedly.cli.launch.task_flags import build_task
from doggedly.loading.saved import save
from doggedly.testing import rehearse
from doggedly.views.outputs import output_files

FLOW = """
from typing import Literal
from pydantic import BaseModel, Field
from doggedly import script

class Range(BaseModel):
    low: int

class Args(BaseModel):
    fixture_root: str = Field(description="Where the fixtures are.")
    sizes: list[int] = []
    strict: bool = True
    level: Literal["Low", "High"] = "Low"
    note: str | None = None
    span: Range | None = None
    model: str = "own"
    count: int = Field(default=1, ge=1, alias="howMany")

@script(SETTINGS)
async def main(args: Args):
    "Sorts things."
"""


def write(settings="", name="flow.py"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(FLOW.replace("SETTINGS", settings))


@pytest.fixture(autouse=True)
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DOGGEDLY_HOME", str(tmp_path / "home"))
    write()

    def cli(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["doggedly", *args])
        with pytest.raises(SystemExit) as caught:
            main()
        printed = capsys.readouterr()
        assert caught.value.code == code, printed
        return printed.out + printed.err

    return cli


def test_flags_become_typed_arguments():
    line = '--yes flow.py --fixture-root 007 --sizes 1 -2 -d --sizes=3 --no-strict --level high --span {"low":1}'
    words = split(get_command(app).commands["run"], [*line.split(), "--arg-model", "m", "--note=--x"])
    task = build_task(words.target, words=words, args='{"howMany": 4, "note": "loses"}')
    assert words.own == ["--yes", "flow.py", "-d"]
    assert task.strategy.config.args == {
        **{"fixture_root": "007", "sizes": [1, -2, 3], "strict": False, "level": "High"},
        **{"span": {"low": 1}, "model": "m", "note": "--x", "count": 4},
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--fixture-root is required"),
        ("--fixture-root", "--fixture-root needs a value"),
        ("--fixture-root a b", "--fixture-root takes one value"),
        ("--fixture-root a --mokc", "no flag --mokc. Did you mean --mock?"),
        ("--fixture-root a --count 0", "--count: Input should be greater"),
        ("--fixture-root a --sizes 1 x", "--sizes (at 1)"),
        ("--fixture-root a --span {}", "--span (at low): Field required"),
        ("--fixture-root a --strict=perhaps", "--strict"),
        ('--args {"fixture":1}', "Did you mean `fixture_root`?"),
        ("--args [", "--args is not JSON"),
        ("--prompt x", "Leave out --prompt"),
        ("--strategy single", "--strategy"),
        ("--model m", "The script's `model` is --arg-model"),
    ],
)
def test_a_wrong_flag_is_named(cli, flags, message):
    assert message in cli("run", "flow.py", *flags.split(), code=2)


@pytest.mark.git
def test_help_verify_and_init(cli):
    text = " ".join(cli("run", "flow.py", "--help").split())
    for part in (
        "Sorts things.",
        "TEXT Where the fixtures are. [required]",
        "--level Low|High",
        "--sizes N...",
        "--no-strict",
    ):
        assert part in text
    assert "--arg-model" in cli("verify", "flow.py")
    cli("init", "--script")
    assert "exists already" in cli("init", "script.py", code=2)
    assert rehearse("script.py", {"change": "x"}, fabricate=True).phases == ["Plan", "Build"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("resources={'max_total_usd': -1}", "resources.max_total_usd"),
        ("checks=[3]", "checks[0]"),
        ("name=3", "name"),
        ("agent='mokc'", "agent"),
    ],
)
def test_a_wrong_setting_names_the_file(cli, settings, message):
    write(settings)
    assert f"flow.py:19: @script's {message}" in cli("verify", "flow.py", code=2)


@pytest.mark.git
def test_a_task_file_beats_the_decorator_and_paths_start_at_their_file(tmp_path):
    agent = {"type": "custom", "extra": {"command": ["./agent.sh"]}}
    write(
        f"agent={agent}, resources={{'max_total_usd': 3, 'max_sessions': 9}}, output='out', "
        "checks=['true', {'config': {'command': 'x'}}]",
        "lib/sorter/main.py",
    )
    Path("lib/sorter/agent.sh").touch()
    task = load("lib/sorter", {"fixture_root": "a"})
    assert (task.name, task.agent.extra["command"]) == ("sorter", [str(tmp_path / "lib/sorter/agent.sh")])
    assert [gate.id for gate in task.milestone_validators] == ["check", "check-2"]

    strategy = {"kind": "script", "config": {"file": "sorter", "args": {"fixture_root": "a"}}}
    Path("lib/t.yaml").write_text(
        json.dumps({"strategy": strategy, "agent": "mock", "resources": {"max_total_usd": 5}})
    )
    task = load("lib/t.yaml")
    assert (task.agent.type, task.resources.max_total_usd, task.resources.max_sessions) == ("mock", 5, 9)
    assert (task.prompt, task.strategy.config.output) == ("Sorts things.", str(tmp_path / "out"))

    staged = {"prompt": "x", "strategy": {"kind": "composite", "config": {"stages": ["single", strategy]}}}
    Path("lib/t.yaml").write_text(json.dumps(staged))
    task = load("lib/t.yaml")
    assert (task.agent.type, task.strategy.config.stages[1].agent.type) == ("claude_code", "custom")
    strategy["config"]["args"] = {}
    Path("lib/t.yaml").write_text(json.dumps(staged))
    with pytest.raises(InputError, match=r"t.yaml:1: .*`fixture_root` is required"):
        load("lib/t.yaml")


def test_names_are_found_in_order_and_hide_no_command(cli):
    assert "--base" in cli("review", "--help")
    write("description='Of the home.'", "home/saved/review.py")
    assert "Of the home." in cli("review", "--help")
    write("description='Of the project.'", ".doggedly/saved/review.py")
    write("", ".doggedly/saved/schema.py")
    Path(".doggedly/saved/broken.py").write_text("def (")
    Path("review").mkdir()
    assert "Of the project." in cli("run", "review", "--help")
    assert "$defs" in cli("schema")
    assert "Did you mean 'review'" in cli("reveiw", code=2)
    assert "'verify'" in cli("verfy", code=2)
    assert all(part in cli("saved") for part in ("Cannot be loaded", "review (bundled, hidden", "When to use: Before"))


def test_a_task_is_saved_without_its_folder():
    task = build_task(None, prompt="One.\nTwo: yes", checks=["true"])
    save(task, "chore", "home", replace=False)
    again = load("chore")
    assert (again.prompt, again.milestone_validators, again.workspace.repo) == (
        task.prompt,
        task.milestone_validators,
        None,
    )


@pytest.mark.program
def test_bash_completes_and_the_line_goes_again(cli, tmp_path):
    Path(".bashrc").write_bytes(b"# caf\xe9\n")
    cli("completion", "install", "bash")
    cli("completion", "install", "bash")
    lines = ["veri", "run flow.py --fix", "run flow.py --level ''", "run rev", "verify zz"]
    script = "".join(
        f"COMP_WORDS=(doggedly {line}); COMP_CWORD={len(line.split())}; _doggedly; "
        'echo "${#COMPREPLY[@]} ${COMPREPLY[*]}"; '
        for line in lines
    )
    env = {
        "HOME": str(tmp_path),
        "DOGGEDLY_HOME": str(tmp_path / "home"),
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
    }
    printed = subprocess.check_output(["bash", "-c", f". ~/.bashrc; {script}"], env=env, text=True)
    assert printed.splitlines() == ["1 verify", "1 --fixture-root", "2 Low High", "1 review", "0 "]
    cli("completion", "uninstall", "bash")
    assert Path(".bashrc").read_bytes() == b"# caf\xe9\n"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.dictionaries(st.text() | st.sampled_from(["result", "Result", "../a", "a"]), st.sampled_from(["x", "{}", "# A"]))
)
def test_each_text_field_gets_a_plain_file_of_its_own(result):
    files = output_files(result)
    assert len({name.casefold() for name in files}) == len(result) + 1
    assert all(Path(name).name == name and name[0] not in ".-" for name in files)
    assert json.loads(files["result.json"]) == result
