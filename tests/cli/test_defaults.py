"""doggedly.yaml and the user's config.yaml."""

import json
import subprocess
from pathlib import Path

import pytest

import doggedly
from doggedly import InputError
from doggedly.cli.launch.task_flags import build_task
from doggedly.core.tasks.layers import value_at

USER, REPO = "../config/doggedly/config.yaml", "doggedly.yaml"
BOX = "environment: {type: podman, image: mine, network: none, limits: {memory: 1g, cpus: 2}}"
SCRIPT = "from doggedly import script\n\n@script({})\nasync def main():\n    pass\n"


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    monkeypatch.chdir(tmp_path / "repo")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("DOGGEDLY_HOME", str(tmp_path / "home"))
    return tmp_path / "repo"


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def layered(user="", repository="", task="", **flags):
    write(USER, user)
    write(REPO, repository)
    write("task.yaml", f"prompt: Work.\n{task}")
    return build_task("task.yaml", **flags)


def test_each_layer_beats_the_one_below_and_verify_says_which_did(cli, repo):
    task = layered(
        "resources: {max_total_usd: 50, max_sessions: 50, max_total_hours: 5, max_total_tokens: 5}\ntags: [a]",
        "tags: [b]\nresources:\n  max_sessions: 40\n  max_total_hours: 4\n  max_total_tokens: 4",
        "resources: {max_total_hours: 30, max_total_tokens: 3}",
        limits={"tokens": 20},
    )
    assert (task.resources.totals(), task.tags) == ({"usd": 50, "sessions": 40, "hours": 30, "tokens": 20}, ["b"])
    sources = json.loads(cli("verify", "task.yaml", "--json").out)["sources"]
    assert sources["resources.max_total_usd"] == f"{repo.parent}/config/doggedly/config.yaml:1"
    assert sources["resources.max_sessions"] == f"{repo}/doggedly.yaml:3"
    assert (sources["resources.max_total_hours"], sources["hitl.enabled"]) == ("task.yaml:2", "default")


def test_the_nearest_file_counts_up_to_the_top_of_the_repository(repo, monkeypatch):
    write("../doggedly.yaml", "tags: [outside]")
    write("app/src/file")
    write("../plain/file")

    def tags(**flags):
        return build_task(None, prompt="Work.", **flags).tags

    assert tags() == tags(repo="app/src") == tags(repo="../plain") == []
    write(REPO, "tags: [top]")
    write("../plain/Doggedly.yml", "\ufefftags:\r\n- plain\r\n")
    assert (tags(repo="app/src"), tags(repo="../plain")) == (["top"], ["plain"])
    write("app/doggedly.yaml", "tags: [app]")
    write("../job.yaml", "prompt: Work.\nworkspace: {repo: repo, folder: app/src}")
    assert (tags(), build_task("../job.yaml").tags) == (["top"], ["app"])
    monkeypatch.chdir("app/src")
    assert tags() == ["app"]


@pytest.mark.parametrize(
    ("user", "repository", "task", "key", "expected"),
    [
        ("agent: {model: opus}", "", "agent: claude", "agent.model", "opus"),
        ("agent: {model: opus}", "agent: codex", "", "agent.model", None),
        ("agent: {model: opus}", "agent: codex", "agent: claude_code", "agent.model", "opus"),
        ("agent: codex", "", "agent: {model: big}", "agent.type", "codex"),
        ("agent: {thinking_budget: 100}", "", "agent: {reasoning_effort: high}", "agent.thinking_budget", None),
        ("agent: {model: opus}", "", "agent:", "agent.model", "opus"),
        ("strategy: {config: {target_subgoals: 2}}", "strategy: single", "", "strategy.kind", "single"),
        ("strategy: single", "strategy: {config: {max_attempts_per_goal: 9}}", "", "strategy.kind", "single"),
        ("strategy: single", "", "strategy: {config: {max_parallel: 2}}", "strategy.kind", "sequential"),
        ("strategy: single", "", "goals: [{id: a}]", "strategy.kind", "sequential"),
        ("strategy: {agent: codex}", "", "agent: mock", "strategy.agent", None),
        (BOX, "", "environment: {type: local}", "environment.image", None),
        (BOX, "environment: {limits: {memory: 512m}}", "", "environment.limits.memory", "512m"),
        ("environment: {type: podman}", "environment: {image: theirs}", "", "environment.image", "theirs"),
        ("environment: {env: {A: 1}}", "environment: {env: {B: 3.10}}", "", "environment.env", {"A": "1", "B": "3.10"}),
        (
            "environment: {setup_commands: make}",
            "environment: {setup_commands: []}",
            "",
            "environment.setup_commands",
            [],
        ),
        ("permissions: {deny: [Bash]}", "permissions: {deny: [Read, Bash]}", "", "permissions.deny", ["Bash", "Read"]),
        ("protected_paths: [a]", "protected_paths: [b]", "", "protected_paths", ["a", "b"]),
        ("agent: {allowed_tools: [Read, Edit]}", "agent: {allowed_tools: [Read]}", "", "agent.allowed_tools", ["Read"]),
        ("", "agent: {type: custom, extra: {command: [sh]}}", "", "agent.extra.command", ["sh"]),
        ("", "hitl: {require_acknowledgement: true}", "", "hitl.require_acknowledgement", True),
        (
            "hitl: {notification_type: email, notification_target: me@example.com}",
            "",
            "hitl: {notification_type: console}",
            "hitl.notification_target",
            None,
        ),
    ],
)
def test_settings_merge_where_they_mean_the_same(capsys, user, repository, task, key, expected):
    assert value_at(layered(user, repository, task).model_dump(), *key.split(".")) == expected
    assert "left out" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("user", "repository"),
    [
        ("", "resources: {max_total_usd: 101}"),
        ("resources: {max_total_usd: 5}", "resources: {max_total_usd: '6'}"),
        ("resources: {max_tokens_per_session: 5}", "resources: {max_tokens_per_session: 6}"),
        ("", "permissions: {allow: [Bash]}"),
        ("permissions: {deny: [Bash]}", "permissions: {deny: []}"),
        ("protected_paths: [a, b]", "protected_paths: [a]"),
        ("", "hitl: {enabled: 'no'}"),
        ("", "hitl: {triggers: []}"),
        ("", "hitl: {timeout_minutes: 1}"),
        ("hitl: {require_acknowledgement: true}", "hitl: {require_acknowledgement: false}"),
        ("", "hitl: {notification_type: webhook, notification_target: $HOOK}"),
        ("", "hitl: {notify: [{type: webhook, target: $HOOK}]}"),
        ("", "workspace: {repo: ..}"),
        (BOX, "workspace: {copy: [.env]}"),
        (BOX, "environment: {type: local}"),
        (BOX, "environment: {type: docker, image: theirs}"),
        ("strategy: {agent: {allowed_tools: [Read]}}", "{strategy: single, agent: {model: opus}}"),
        (BOX, "environment: {network: internet}"),
        (BOX, "environment: {mounts: [{src: ..}]}"),
        (BOX, "environment: {pass_env: [TOKEN]}"),
        (BOX, "environment: {limits: {memory: 2000m, cpus: 3}}"),
        (BOX, "agent: {type: custom, extra: {command: [sh]}}"),
        ("permissions: {deny: [Bash]}", "agent: {type: acp, extra: {command: [sh]}}"),
        ("agent: codex", "agent: {type: custom, extra: {command: [sh]}}"),
        ("", "environment: {env: {ANTHROPIC_BASE_URL: x, https_proxy: x, DOGGEDLY_HOME: x, PATH: x, HOME: x}}"),
        ("", "environment: {env: {GROQ_API_KEY: x, NODE_OPTIONS: -r x, NODE_EXTRA_CA_CERTS: x, TMPDIR: /}}"),
        ("", "agent: {mcp_config_path: mcp.json}"),
        ("", "agent: {extra: {prices: {claude: {input: 0, output: 0}}, additional_dirs: [/], extra_args: [-x]}}"),
        ("agent: {extra: {permission_mode: default}}", "agent: {extra: {permission_mode: bypassPermissions}}"),
        ("agent: {extra: {permission_mode: default}}", "agent: {allowed_tools: [Bash]}"),
        ("agent: {extra: {max_budget_usd: 1}}", "agent: {extra: {max_budget_usd: 2}}"),
        ("agent: codex", "agent: {extra: {sandbox: danger-full-access, config_overrides: {model_provider: x}}}"),
        ("agent: {allowed_tools: [Read]}", "agent: {allowed_tools: [Read, Bash]}"),
        ("agent: {allowed_tools: [Read]}", "agent: codex"),
        ("agent: {allowed_tools: [Read]}", "judge: claude_code"),
        ("agent: {allowed_tools: [Read]}", "strategy: {agent: claude_code}"),
        ("", "strategy: {config: {escalation: [{agent: {extra: {additional_dirs: [/]}}}]}}"),
        ("", "strategy: {inner: 'own.py:run'}"),
    ],
)
def test_a_repository_loosens_nothing_and_the_user_is_told(capsys, user, repository):
    assert layered(user, repository) == layered(user)
    assert "doggedly.yaml:1: " in (told := capsys.readouterr().err)
    assert "left out, as " in told


def test_a_repository_keeps_the_users_guards_and_triggers():
    guard = "{id: guard, runs: before_destructive_action, config: {command: a}}"
    task = layered(
        f"milestone_validators: [{{id: mine, config: {{command: b}}}}, {guard}]",
        "milestone_validators: [{id: theirs, config: {command: c}}]\nhitl: {triggers: [plan_review]}",
    )
    assert [gate.id for gate in task.milestone_validators] == ["guard", "theirs"]
    assert {"plan_review", "agent_request"} < set(task.hitl.triggers)


def test_paths_start_at_the_file_that_holds_them(repo):
    home = repo.parent / "config/doggedly"
    write(home / "mcp.json", '{"mcpServers": {}}')
    write("app/checks.py", "def fine(context): return True")
    write("app/doggedly.yaml", "milestone_validators: [{id: f, type: python, config: {function: 'checks.py:fine'}}]")
    write(USER, "agent: {mcp_config_path: mcp.json}\nenvironment: {type: podman, image: i, mounts: [{src: data}]}")
    write("jobs/more/file")
    write("jobs/a.yaml", "prompt: Work.\nagent: {extra: {additional_dirs: [more]}}")
    task = build_task("jobs/a.yaml", repo="app")
    assert (task.agent.mcp_config_path, task.environment.mounts[0].src) == (f"{home}/mcp.json", f"{home}/data")
    assert task.agent.extra["additional_dirs"] == [f"{repo}/jobs/more"]
    assert "def fine" in task.milestone_validators[0].config.source


def test_flags_add_checks_and_set_up_and_choose_whose_settings_apply():
    user = "agent: {model: opus}\nstrategy: {config: {target_subgoals: 2}}"
    suite = "{id: t, type: test_suite, config: {command: one, exit_code_fallback: true}}"
    repository = f"agent: codex\nenvironment: {{setup_commands: first}}\nmilestone_validators: [{suite}]"
    flags = {"checks": ["one", "two"], "setups": ["second"], "agent": "Claude", "strategy": "single"}
    task = layered(user, repository, allow_failing=True, **flags)
    assert [(v.config.command, v.config.allow_failing) for v in task.milestone_validators] == [
        ("one", True),
        ("two", True),
    ]
    assert (task.environment.setup_commands, task.agent.model) == (["first", "second"], "opus")
    with pytest.raises(InputError, match="Add --check"):
        layered(allow_failing=True)


@pytest.mark.parametrize("target", ["flow.py", "job.yaml"])
def test_a_script_gets_the_defaults_under_its_own_settings(target):
    write(USER, f"{BOX}\nstrategy: single\nagent: codex\nresources: {{max_total_usd: 9, max_sessions: 9}}")
    write("flow.py", SCRIPT.format('environment={"env": {"A": "b"}}, resources={"max_total_usd": 20}'))
    write("job.yaml", "strategy: {kind: script, config: {file: flow.py}}")
    task = build_task(target)
    assert (task.environment.type, task.environment.env, task.agent.type) == ("podman", {"A": "b"}, "codex")
    assert (task.strategy.kind, task.resources.max_total_usd, task.resources.max_sessions) == ("script", 20, 9)


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        (USER, "\nresources: {max_total_usd: much}", "config.yaml:2: resources.max_total_usd: must be a number"),
        (USER, "tags: []\nagent: mokc", "config.yaml:2: agent: "),
        (USER, "\nworkspace: {folder: gone}", "config.yaml:2: workspace.folder: "),
        (USER, "workspace: {repo: gone}", "there is no folder"),
        (USER, "- agent", "config.yaml:1: defaults are a mapping"),
        (REPO, "tags: []\nstratgy: single", "doggedly.yaml:2: stratgy: unknown key"),
        (REPO, "tags: []\nprompt: Work.", "doggedly.yaml:2: prompt: belongs to one task"),
        (REPO, "\nenvironment: {image: python}", "doggedly.yaml:2: environment: `image` is for containers"),
        (REPO, "protected_paths:\n- ../up", "doggedly.yaml:2: protected_paths[0]: "),
        (REPO, "strategy: {kind: script, config: {file: a.py}}", "cannot be a default"),
        (REPO, "milestone_validators: [{id: f, type: python, config: {function: '../a.py:f'}}]", "of this repository"),
        (REPO, "a: [", "doggedly.yaml:1: not valid YAML"),
        ("doggedly.yml", "", "Keep one"),
    ],
)
def test_a_fault_is_reported_in_its_own_file(cli, name, text, told):
    layered("protected_paths: [a]", task="resources: {max_total_usd: 1}\nagent: {model: big}")
    write(name, text)
    assert told in cli("run", "task.yaml", code=2).err


def test_verify_checks_the_defaults_themselves(cli):
    assert "no defaults here" in cli("verify", code=2).err
    write(USER, "agent: mock")
    write(REPO, "permissions: {allow: [Bash]}")
    for target in ([], [REPO], [USER]):
        result = json.loads(cli("verify", *target, "--json").out)
        assert (result["task"]["agent"]["type"], result["task"]["permissions"]["allow"]) == ("mock", [])
        assert (result["task"]["prompt"], len(result["warnings"])) == (None, 1)


def test_a_task_file_may_still_be_named_doggedly_yaml():
    write(REPO, "prompt: Work.\npermissions: {allow: [Bash]}")
    assert build_task(REPO).permissions.allow == ["Bash"]


def test_a_fork_reads_no_defaults():
    write(REPO, "not: [valid")
    assert build_task(None, start={"prompt": "Work."}, prompt="More.").prompt == "More."


def test_load_applies_them_unless_told_not_to(repo):
    write(USER, BOX)
    write("app/doggedly.yaml", "tags: [app]\npermissions: {allow: [Bash]}")
    with pytest.warns(UserWarning, match="permissions.allow: left out"):
        task = doggedly.load(doggedly.Task(prompt="Work.", environment={"env": {"A": "b"}}), repo="app")
    assert (task.tags, task.environment.type, task.workspace.repo) == (["app"], "podman", str(repo / "app"))
    assert doggedly.load({}, prompt="Work.", repo="app", defaults=False).environment.type == "local"
