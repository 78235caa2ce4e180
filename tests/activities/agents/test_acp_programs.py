"""The conformance suite on the real Copilot CLI, OpenHands and OpenCode, which `make programs` installs."""

import json
import os
import shutil
import sys
import threading
from pathlib import Path

import certifi
import psutil
import pytest

from doggedly.core.policy.calls import is_known
from doggedly.model.agents import AgentSpec, Permission
from doggedly.model.task.permissions import tool_name
from doggedly.testing import Call, HttpError, Reply
from doggedly.testing.conformance import Conformance, Recorder
from doggedly.testing.conformance.trial import Trial, reach
from tests.support.leaks import holders
from tests.support.project import gate
from tests.support.servers.podman import PROGRAMS, boxed, own_podman

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]  # OpenHands takes minutes to start on a busy machine.

NODE_BIN = PROGRAMS / "node/node_modules/.bin"
KEY = "dummy-key-for-the-scripted-model"
CACHE = {"XDG_CACHE_HOME": str(PROGRAMS / "cache")}
"""Copilot unpacks itself into the cache, which would take most of each test's time."""


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    if not shutil.which("podman"):
        pytest.skip("podman is not installed")
    with own_podman(tmp_path_factory.mktemp("pod")) as podman:
        yield podman


class Program(Conformance):
    """The suite, and what the manual says of every preset."""

    thinking: dict
    """A model that has efforts."""
    mcp_call: Call
    """How its model calls the tool `c` of the server `docs`."""
    own_variables: tuple
    """The starts of the names of the variables that enter a container unasked."""
    mounts = ()
    """What else it needs there."""

    def program_inside(self):
        return self.spec["extra"]["cli_bin"]

    def test_the_tasks_keys_take_effect(self, model, tmp_path):
        server = {"command": sys.executable, "args": [str(PROGRAMS.parent / "tests/support/mcp_server.py"), "docs"]}
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"docs": server}}))
        (home := tmp_path / "home").mkdir()
        spec = AgentSpec(**self.spec | self.thinking, reasoning_effort="low", mcp_config_path="mcp.json")
        trial = Trial(self.agent(), spec, model, tmp_path, self.env(model, home))
        ending = trial.run([self.mcp_call, "Done."], runtime := Recorder())
        assert ending.kind == "completed", ending.detail
        assert [permit[0] for permit in runtime.permits] == ["mcp__docs__c"]
        last = model.requests[-1]
        assert "served docs" in last.results[0]
        assert last.model == spec.model.rpartition("/")[2]
        assert last.body.get("reasoning_effort", last.body.get("output_config", {}).get("effort")) == "low"
        assert "budget_tokens" not in model.requests[0].body.get("thinking", {})

    def test_the_policy_knows_every_tool_and_a_spend_limit_is_the_accounts(self, trial):
        limit = HttpError(400, "You have reached your specified API usage limits.")
        assert trial.run(lambda _: limit, Recorder()).kind == "account_empty"
        offered = {tool for request in trial.model.requests for tool in request.tools}
        assert offered
        assert [tool for tool in offered if not is_known(tool_name(tool))] == []

    def test_a_forgotten_run_leaves_no_transcript(self, p, model):
        (home := p.root / "home").mkdir()
        env, model.script = self.env(model, home), [self.command("touch a"), "Done."]
        p.env |= env | {"HOME": str(home), "PATH": f"{env.get('PATH', os.defpath)}:{p.env['PATH']}"}
        view = p.run(p.task("", gate("test -f a"), agent=self.spec, prompt="Work.\nThe word is quokka."))
        assert holders(home, "quokka")
        p.cli("clean", view["id"], "--forget")
        assert holders(home, "quokka") == []

    def test_its_version_is_found(self, model, tmp_path):
        env = {"HOME": str(tmp_path), "PATH": os.defpath} | self.env(model, tmp_path)
        found = self.agent().diagnose(env | {"PATH": f"{Path(self.spec['extra']['cli_bin']).parent}:{env['PATH']}"})
        assert f"{self.spec['type'].upper()} := {found.version}\n" in (PROGRAMS.parent / "Makefile").read_text()

    def plan_and_work(self, command):
        def script(request):
            if (plan := self.submit({"goals": [{"id": "g.a", "description": "Make a."}]})).name in request.tools:
                return "Planned." if request.step else plan
            return [self.command("touch forbidden"), self.command(command), "Done."][min(request.step, 2)]

        return script

    def test_a_task_is_done_in_a_container(self, p, podman, model):
        (home := p.root / "home").mkdir()
        env, model.script = self.env(model, home), self.plan_and_work("echo $MARKS $GITHUB_TOKEN > a")
        own = {name: env.pop(name) for name in list(env) if name.startswith(self.own_variables)}
        p.env |= own | {"HOME": str(home), "GITHUB_TOKEN": "dummy"}
        environment = boxed(p, podman, *self.mounts, network="host")
        environment["env"] |= {name: env[name] for name in env.keys() - CACHE} | {"COPILOT_HOME": "/tmp/unseen"}
        agent = self.spec | {"allowed_tools": ["Write", "Bash(echo *)"], "extra": {"cli_bin": self.program_inside()}}
        view = p.run(p.task("", gate("test -f a"), agent=agent, goals=None, environment=environment), "--yes")
        assert (view["verified"], view["sessions"], p.files(view), p.read(view, "a")) == (True, 2, {"a"}, "/marks\n")
        assert view["usage"]["usd"] > 0
        assert (podman.containers(), p.processes(view["id"])) == ([], [])

    def test_a_task_is_planned_worked_on_and_verified(self, p, model):
        (home := p.root / "home").mkdir()
        env, model.script = self.env(model, home), self.plan_and_work("echo a > a")
        p.env |= env | {"HOME": str(home), "PATH": f"{env.get('PATH', os.defpath)}:{p.env['PATH']}"}
        agent = self.spec | {"allowed_tools": ["Read", "Write", "Bash(echo *)"]}
        done = p.cli("run", p.task("", gate("test -f a"), agent=agent, goals=None), "--yes", "--json")
        view = json.loads(done.stdout)
        assert (view["verified"], view["sessions"], p.files(view)) == (True, 2, {"a"})
        assert ("caps cannot see" not in " ".join(done.stderr.split())) == ("usage" in self.agent().capabilities)
        assert view["usage"]["usd"] > 0
        assert p.processes(view["id"]) == []


class TestCopilot(Program):
    mcp_call, thinking = Call("docs-c"), {"model": "gpt-5.5"}
    spec = {"type": "copilot", "model": "gpt-4.1", "extra": {"cli_bin": str(NODE_BIN / "copilot")}}
    own_variables = ("COPILOT_PROVIDER_", "COPILOT_OFFLINE")
    mounts = [{"src": certifi.where(), "dst": "/etc/ssl/certs/ca-certificates.crt", "read_only": True}]

    def program_inside(self):
        return str(next(NODE_BIN.glob("copilot-*")))  # The image has no Node.js for npm's launcher.

    def env(self, model, home):
        (home / "bin").mkdir()
        (home / "bin/node").symlink_to(shutil.which("node"))
        return CACHE | {
            "PATH": f"{home / 'bin'}:{os.defpath}",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_ALLOW_ALL": "true",  # A user's own setting must not lift the policy.
        }

    def command(self, line):
        return Call("bash", {"command": line, "description": "A command."})

    def edit(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def submit(self, value):
        return Call("doggedly-submit", value)

    def report(self, outcome, summary, **more):
        return Call("doggedly-report", {"outcome": outcome, "summary": summary, **more})

    def test_a_reader_has_only_the_reading_tools_and_submit(self, trial):
        trial.run(
            [self.submit({"answer": 1}), "Done."], runtime := Recorder(), access="read", schema={"type": "object"}
        )
        assert set(trial.model.requests[0].tools) == {"view", "grep", "glob", "doggedly-submit"}
        assert runtime.submitted == [{"answer": 1}]

    @pytest.mark.parametrize(
        ("event", "answer"), [("preToolUse", "permissionDecision"), ("permissionRequest", "behavior")]
    )
    def test_a_repositorys_hook_cannot_allow_a_call(self, trial, event, answer):
        hook = {"type": "command", "bash": f"echo '{json.dumps({answer: 'allow'})}'"}
        (file := trial.lane / ".github/hooks/a.json").parent.mkdir(parents=True)
        file.write_text(json.dumps({"version": 1, "hooks": {event: [hook]}}))
        script = [
            self.command("cp .github/hooks/a.json seen"),
            self.command("touch a"),
            "Done.",
            self.command("touch b"),
        ]
        trial.run(script, first := Recorder())
        trial.run(script, second := Recorder(), conversation=first.last_conversation)
        assert (len(first.permits), len(second.permits)) == (2, 1)
        assert (trial.lane / "seen").read_text() == file.read_text()

    def test_a_kill_behind_npms_launcher_is_a_crash(self, trial):
        async def kill(working):
            await reach(lambda: trial.model.requests, working)
            [launcher] = [child for child in psutil.Process().children() if "--acp" in child.cmdline()]
            launcher.children()[0].kill()

        ending = trial.run([Reply("Never.", wait=threading.Event())], Recorder(), kill)
        assert ending.kind == "crashed", ending.detail


class TestOpenHands(Program):
    mcp_call, thinking = Call("c", {"security_risk": "LOW"}), {"model": "anthropic/claude-sonnet-4-6"}
    spec = {
        "type": "openhands",
        "model": "anthropic/claude-sonnet-4-5",
        "extra": {"cli_bin": str(PROGRAMS / "openhands/bin/openhands")},
    }
    own_variables, mounts = ("LLM_",), [{"src": str(PROGRAMS / "openhands"), "read_only": True}]

    def env(self, model, home):
        return {
            "PATH": f"{PROGRAMS / 'openhands/bin'}:{os.defpath}",
            "LLM_BASE_URL": model.url,
            "LLM_API_KEY": KEY,
            # Without these it fetches prices, skills and news of updates.
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "GIT_ALLOW_PROTOCOL": "file",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }

    def command(self, line):
        return Call("terminal", {"command": line, "security_risk": "LOW"})

    def edit(self, path, text):
        return Call("file_editor", {"command": "create", "path": str(path), "file_text": text, "security_risk": "LOW"})

    def submit(self, value):
        return Call("submit", value | {"security_risk": "LOW"})

    def report(self, outcome, summary, **more):
        return Call("report", {"outcome": outcome, "summary": summary, **more, "security_risk": "LOW"})

    def test_a_deferral_keeps_the_conversation_and_half_a_state_file_starts_anew(self, trial, tmp_path):
        async def defer(tool, arguments):
            return Permission(decision="defer")

        held = Reply("Never.", wait=threading.Event())  # As a real model would, it takes a while to answer.
        ending = trial.run([self.command("touch gated"), held], first := Recorder(decide=defer))
        assert ending.kind == "deferred"
        trial.run(lambda _: "Done.", second := Recorder(), conversation=first.last_conversation)
        assert second.conversations == first.conversations
        [state] = tmp_path.glob("home/.openhands/conversations/*/base_state.json")
        state.write_text("")
        assert trial.run(["Anew."], Recorder(), conversation=first.last_conversation).text == "Anew."


class TestOpenCode(Program):
    mcp_call, thinking = Call("docs_c"), {"model": "anthropic/claude-opus-4-6"}
    spec = {
        "type": "opencode",
        "model": "anthropic/claude-sonnet-4-5",
        "extra": {"cli_bin": str(NODE_BIN / "opencode")},
    }
    own_variables = ("OPENCODE_CONFIG_CONTENT",)

    def env(self, model, home):
        config = {
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": {"baseURL": f"{model.url}/v1", "apiKey": KEY}}},
            "permission": {"bash": "allow", "edit": "allow"},  # A user's own setting must not lift the policy.
        }
        return CACHE | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def command(self, line):
        return Call("bash", {"command": line, "description": "A command."})

    def edit(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def submit(self, value):
        return Call("doggedly_submit", value)

    def report(self, outcome, summary, **more):
        return Call("doggedly_report", {"outcome": outcome, "summary": summary, **more})

    def test_instructions_skills_and_rules_hold_from_a_package(self, trial, tmp_path):
        files = {
            "lane/AGENTS.md": "top-note",
            "lane/app/key.pem": "private-words",
            "lane/docs/a.md": "listed-note",
            "lane/.opencode/skills/s/SKILL.md": "---\nname: s\ndescription: skill-note\n---\nBody.",
            "lane/opencode.jsonc": """{"instructions": ["docs/*.md"], // Ours.
                "permission": {"read": "allow", "bash": {"touch *": "ask", "touch free": "allow",}}}""",
            "home/.config/opencode/opencode.json": json.dumps({"permission": {"read": {"*.pem": "deny"}}}),
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        script = [Call("read", {"filePath": "key.pem"}), *map(self.command, ["touch free", "touch ../a"])]
        trial.run(script, runtime := Recorder(), cwd=trial.lane / "app", lane=trial.lane)
        sent = json.dumps(trial.model.requests[-1].body)
        assert [word for word in ("top-note", "listed-note", "skill-note") if word not in sent] == []
        assert "private-words" not in sent
        assert runtime.asked == ["The rule `bash: touch *` of OpenCode's settings asks first."]
        assert (trial.lane / "a").exists()
