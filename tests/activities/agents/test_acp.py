"""The ACP driver, against a small agent on the same library, and the settings of the presets."""

import asyncio
import json
import sys

import pytest

from doggedly.activities.agents.acp import calls, copilot, spool
from doggedly.activities.agents.registry import load_agent
from doggedly.host.install import install_command
from doggedly.model.agents import AgentSpec, Permission
from doggedly.model.errors import InputError, SetupError
from doggedly.testing import HttpError, ScriptedModel, bash
from doggedly.testing.conformance import Conformance, Recorder
from doggedly.testing.conformance.trial import Trial
from tests.support.paths import SUPPORT

AGENT = [sys.executable, "-P", str(SUPPORT / "acp_agent.py")]


class TestSmallAgent(Conformance):
    spec = {"type": "acp", "extra": {"command": AGENT}}


@pytest.fixture
def trial_of(tmp_path):
    with ScriptedModel() as model:

        def trial(command=AGENT, asks_first=False, env=None, **fields):
            spec = AgentSpec(type="acp", extra={"command": command, "asks_first": asks_first}, **fields)
            return Trial(load_agent("acp"), spec, model, tmp_path, model.env(tmp_path) | (env or {}))

        yield trial


def resolve(folder, **fields):
    return load_agent(fields["type"]).resolve(AgentSpec(**fields), folder)


def test_a_resumed_conversation_repeats_neither_steps_nor_dollars(trial_of):
    trial = trial_of(env={"CALL_USD": "0.25"}, model="large")
    trial.run(["One.", "Two."], first := Recorder(), conversation="gone", prompt="/logout")
    assert trial.model.requests[0].prompt == "The message is:\n/logout"
    trial.run(["One.", "Two."], second := Recorder(), conversation=first.conversations[0])
    assert second.contents("thought") == [{"text": "Two."}]
    assert (first.usd, second.usd) == (0.25, 0.25)
    assert [request.model for request in trial.model.requests] == ["large", "large"]


def test_the_model_learns_why_a_call_was_denied_and_no_cost_is_unknown(trial_of):
    async def deny(tool, arguments):
        return Permission(decision="deny", reason="Not today.")

    trial = trial_of()
    trial.run([bash("git push"), "Stopped.", "Understood."], runtime := Recorder(decide=deny))
    assert [permit[:2] for permit in runtime.permits] == [("Bash", {"command": "git push"})]
    assert "Not today." in trial.model.requests[-1].prompt
    assert runtime.calls
    assert runtime.usd is None


def test_read_access_is_refused_enforced_or_found_broken(trial_of):
    script, fields = [bash("touch made"), "Done.", "Done."], {"access": "read"}
    assert "asks_first" in trial_of().run(script, Recorder(), **fields).detail
    trial = trial_of(asks_first=True)
    assert trial.run(script, Recorder(), **fields).kind == "completed"
    assert not (trial.lane / "made").exists()
    ending = trial_of([*AGENT, "--unasked"], asks_first=True).run(script, Recorder(), **fields)
    assert (ending.kind, "without asking" in ending.detail) == ("errored", True)


@pytest.mark.parametrize(
    ("error", "kind"),
    [(HttpError(401), "key_refused"), (HttpError(429), "rate_limited"), (HttpError(400, "429 rate limit"), "errored")],
)
def test_an_error_is_read_from_its_code_and_not_its_words(trial_of, error, kind):
    assert trial_of().run([error], Recorder()).kind == kind


@pytest.mark.program
async def test_each_start_of_the_relay_has_its_own_streams_and_ends_with_its_input(tmp_path):
    async def echo(lines):
        async for line in lines:
            await lines.write(line.upper())

    async def talk(text):
        relay = await asyncio.create_subprocess_exec(*command, stdin=-1, stdout=-1, limit=2**22)
        relay.stdin.write(f"{text}\n".encode())
        reply = await relay.stdout.readline()
        relay.stdin.close()
        return (reply + await relay.stdout.read()).decode(), await relay.wait()

    command, texts = spool.relay(tmp_path), ["$one \\", "ä" * 500_000, "three"]
    tasks = [asyncio.create_task(spool.listen(tmp_path, lambda lines: tasks.append(asyncio.create_task(echo(lines)))))]
    assert await asyncio.gather(*map(talk, texts)) == [(f"{text.upper()}\n", 0) for text in texts]
    for task in tasks:
        task.cancel()


def test_a_model_that_is_not_offered_is_an_error(trial_of):
    trial = trial_of(model="larg")
    assert "Did you mean 'large'?" in trial.run([], Recorder()).detail
    assert not trial.model.requests


def test_a_program_that_exits_or_is_missing_says_why(trial_of):
    ending = trial_of(["sh", "-c", "echo banner; echo no licence >&2; exit 3"]).run([], Recorder())
    assert (ending.kind, ending.detail) == (
        "errored",
        "The agent exited with code 3 before its turn ended.\nno licence",
    )
    with pytest.raises(SetupError, match="no-such-agent, was not found"):
        trial_of(["no-such-agent"]).run([], Recorder())


def test_a_missing_extra_gives_the_install_command(trial_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "acp", None)
    with pytest.raises(SetupError, match=r"install .*agent-client-protocol"):
        trial_of().run([], Recorder())
    assert load_agent("copilot").diagnose({}).install.endswith(f"@github/copilot && {install_command('acp')}")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"type": "acp"}, "agent.extra.command"),
        ({"type": "acp", "extra": {"command": "a"}, "allowed_tools": ["Read"]}, "asks_first"),
        ({"type": "copilot", "allowed_tools": ["Read(src/**)"]}, "reads without asking"),
        ({"type": "copilot", "allowed_tools": ["Skill"]}, "cannot be limited to Skill"),
        ({"type": "opencode", "mcp_config_path": "mcp.json"}, "the server docs .* a command or a url"),
        ({"type": "openhands", "extra": {"mode": "server"}}, "local program"),
        ({"type": "openhands", "extra": {"server_url": "http://localhost:3000"}}, "local program"),
        ({"type": "openhands", "extra": {"runtime": "docker"}}, "environment.type"),
        ({"type": "openhands", "extra": {"agent_cls": "BrowsingAgent"}}, "one agent"),
        ({"type": "openhands", "extra": {"max_iterations": 30}}, "max_steps_per_session"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(tmp_path, fields, message):
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"docs": {}}}))
    with pytest.raises(InputError, match=message):
        resolve(tmp_path, **fields)


def test_old_openhands_keys_that_say_what_happens_are_accepted(tmp_path):
    extra = {"mode": "CLI", "runtime": "local", "agent_cls": "CodeActAgent", "server_url": None, "cli_bin": "oh"}
    assert resolve(tmp_path, type="openhands", extra=extra).extra == {"cli_bin": "oh"}


def test_copilot_is_offered_only_the_allowed_tools():
    rules = ["Read", "Bash(git *)", "mcp__docs__find"]
    assert copilot.offered(rules, read_only=True) == ["doggedly-submit", "doggedly-report", "view"]
    assert {"bash", "view", "docs-find"} < set(copilot.offered(rules, read_only=False))


@pytest.mark.parametrize(
    ("fields", "tool", "arguments"),
    [
        ({"kind": "execute", "title": "doggedly-submit", "rawInput": {"command": "ls", "timeout": 5}}, "Bash", None),
        ({"kind": "edit", "locations": [{"path": "/a"}]}, "Edit", {"paths": ["/a"]}),
        ({"kind": "edit", "rawInput": "*** Begin Patch"}, "apply_patch", {"input": "*** Begin Patch"}),
        ({"kind": "read", "title": "doggedly-submit"}, "mcp__doggedly__submit", {}),
        ({"title": "mcp__other__submit"}, "mcp_other_submit", {}),
    ],
)
def test_a_call_gets_the_name_that_the_policy_knows(fields, tool, arguments):
    act = calls.act("1", fields, ["doggedly"])
    assert (act.tool, act.arguments) == (tool, {"command": "ls"} if arguments is None else arguments)
