import json
import re
import sys
from pathlib import Path

import jsonschema
import pytest

from doggedly.cli import main
from doggedly.loading.taskfile import load_task

pytestmark = pytest.mark.program


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def cli(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["doggedly", *args])
        with pytest.raises(SystemExit) as caught:
            main()
        assert caught.value.code == code
        return capsys.readouterr()

    return cli


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"pyproject.toml": ""}, "pytest -q"),
        ({"pyproject.toml": "", "Makefile": "all:\ntest: all\n"}, "make test"),
        ({"go.mod": "", "Makefile": "all:\n"}, "go test ./..."),
        ({"package.json": '{"scripts": {"test": "vitest"}}'}, "npm test"),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'}, None),
    ],
)
def test_init_writes_a_valid_task_with_the_projects_check(cli, files, check):
    for name, text in files.items():
        Path(name).write_text(text)
    cli("init")
    assert [gate.config.command for gate in load_task(Path()).milestone_validators] == [check] * bool(check)
    assert ("nothing can make this run verified" in cli("verify", ".").err) == (check is None)


def test_init_points_editors_at_a_schema_on_disk_and_its_comments_are_valid(cli):
    cli("init", "jobs/fix.yaml")
    text = Path("jobs/fix.yaml").read_text()
    schema = Path("jobs", re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]).read_text()
    assert schema == cli("schema").out
    jsonschema.Draft202012Validator.check_schema(json.loads(schema))
    Path("jobs/fix.yaml").write_text(re.sub(r"(?m)^# (?=  |\w+:$)", "", text))
    assert "goals       2\n  set-up      make install\n  validators  tests" in cli("verify", "jobs/fix.yaml").out


def test_init_overwrites_nothing(cli):
    Path("task.yaml").write_text("mine")
    Path("task.schema.json").write_text("mine")
    assert "exists already" in cli("init", code=2).err
    cli("init", "other.yaml")
    assert Path("task.yaml").read_text() == Path("task.schema.json").read_text() == "mine"


def test_verify_prints_one_json_value_either_way(cli):
    Path("t.yaml").write_text("prompt: x\nagent: mock\ngoals: [{id: a, check: make}]")
    result = json.loads(cli("verify", "t.yaml", "--json").out)
    assert (result["valid"], result["warnings"], result["task"]["id"]) == (True, [], "t")
    Path("t.yaml").write_text("prompt: x\nagent: mokc")
    result = json.loads(cli("verify", "t.yaml", "--json", code=2).out)
    assert result["valid"] is False
    assert result["errors"][0].startswith("t.yaml:2: agent: ")


def test_verify_vets_the_agents(cli, monkeypatch):
    def verify(text, code=0):
        Path("task.yaml").write_text(f"prompt: x\n{text}")
        return cli("verify", ".", code=code)

    assert "claude_code" in verify("agent: claude\njudge: raw-api").out
    assert "agent: raw_api has no tools" in verify("agent: raw-api", code=2).err
    assert "Did you mean 'claude_code'" in verify("agent: claud_code", code=2).err
    assert "caps cannot see" not in verify("").err
    monkeypatch.delattr("doggedly.activities.agents.claude_code.ClaudeCode.capabilities")
    assert "caps cannot see" in verify("").err


def test_adapters_tells_versions_logins_and_a_broken_driver(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("doggedly.activities.agents.registry.agent_names", lambda: ["claude_code", "mock", "raw_api"])
    monkeypatch.setattr("doggedly.activities.agents.mock.Mock.diagnose", lambda self, env: 1 / 0)
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path)})
    assert "Set ANTHROPIC_API_KEY" in cli("adapters").out
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/.credentials.json").touch()
    claude, mock, raw = json.loads(cli("adapters", "--json").out)
    assert re.fullmatch(r"\d+\.\d+\.\d+", claude["version"])
    assert (claude["login"], claude["gaps"], raw["login"]) == ("found", [], "missing")
    assert "edit" in raw["gaps"]
    assert "ZeroDivisionError" in mock["error"]


def test_verify_and_init_show_the_set_up(cli):
    Path("package.json").write_text('{"scripts": {"test": "vitest"}, "dependencies": {"a": "1"}}')
    Path("package-lock.json").write_text("{}")
    Path("t.yaml").write_text("prompt: x")
    (command,) = json.loads(cli("verify", "t.yaml", "--json").out)["detected_setup"]
    assert command.startswith("npm ci")
    assert f"set-up      {command} (detected)" in cli("verify", "t.yaml").out
    assert f"set-up runs `{command}`" in cli("init").out
    Path("t.yaml").write_text("prompt: x\nworkspace: {repo: elsewhere}")
    assert "there is no folder" in cli("verify", "t.yaml").err
