"""The real Claude Code program, against the scripted model."""

import asyncio
import json
import re
import subprocess
import sys
import threading

import pytest

from doggedly.activities.agents.claude_code import ClaudeCode, background
from doggedly.core.policy.calls import is_known
from doggedly.model.agents import AgentSpec, Permission
from doggedly.model.errors import InputError
from doggedly.model.task.goals import Plan
from doggedly.model.task.permissions import tool_name
from doggedly.testing import Call, HttpError, Reply, ScriptedModel, Tokens, bash, submit
from tests.support.runtime import Recorder, make_session, until

OWN_PRICE = 0.006
"""What Claude Code charges for the default tokens on its default model, which the price library does not know."""


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def lane(tmp_path):
    (tmp_path / "lane").mkdir()
    return tmp_path / "lane"


@pytest.fixture
def run(model, lane):
    async def run(script, runtime=None, agent=None, env=None, **fields):
        model.script = script
        spec = ClaudeCode().resolve(AgentSpec(**(agent or {})), lane.parent)
        session = make_session(lane.parent, spec, env=model.env(lane.parent / "home") | (env or {}), **fields)
        ClaudeCode().preflight(spec, session.env, lane)
        return await ClaudeCode().run(session, runtime or Recorder())

    return run


def deciding(decision, reason=""):
    async def decide(tool, arguments):
        return Permission(decision=decision, reason=reason)

    return Recorder(decide=decide)


async def test_works_in_the_lane_with_the_sessions_environment_only(run, model, lane, monkeypatch):
    monkeypatch.setenv("WORKER_ONLY", "1")
    (lane / "CLAUDE.md").write_text("Indent with three spaces.")
    (lane / "secret.txt").write_text("not for the prompt")
    (lane / ".claude").mkdir()
    big = Call("Write", {"file_path": str(lane / ".claude/big"), "content": "x" * 1_500_000})
    runtime, prompt = Recorder(), "/clear @secret.txt"
    ending = await run([bash("env"), big, "Done."], runtime, env={"TAG": "t1"}, prompt=prompt)
    assert (ending.kind, ending.text) == ("completed", "Done.")
    seen = runtime.contents("observation")[0]["output"]
    assert "TAG=t1" in seen
    assert "WORKER_ONLY" not in seen
    assert (lane / ".claude/big").stat().st_size == 1_500_000
    first = model.requests[0]
    assert first.prompt == prompt
    assert len(first.system) > 2000
    assert "three spaces" in json.dumps(first.body)
    assert "not for the prompt" not in json.dumps(first.body)
    assert [tool for tool, _, _ in runtime.permits] == ["Bash", "Write"]
    assert [usage.output_tokens for usage in runtime.calls.values() if usage.tokens] == [100] * 3
    assert runtime.usd == pytest.approx(3 * OWN_PRICE)
    assert max(filter(None, runtime.windows)) >= 200_000


async def test_settings_take_effect(run, model, lane):
    prices = {"haiku": {"input": 1, "output": 10, "cache_read": 0}}
    extra = {"system_prompt": "Be terse.", "append_system_prompt": "And kind.", "prices": prices, "context_window": 9}
    runtime = Recorder()
    agent = {"model": "haiku", "thinking_budget": 1000, "extra": extra}
    await run([Reply("Hi", tokens=Tokens(1000, 100, 5000, 500))], runtime, agent)
    request = model.requests[0]
    assert "haiku" in request.model
    assert "Be terse.\n" in request.system
    assert "And kind." in request.system
    assert request.body["output_config"]["effort"] == "low"
    assert (runtime.usd, runtime.windows) == (pytest.approx(0.0025), [9])


@pytest.mark.parametrize(("name", "usd"), [("claude-sonnet-4-5", pytest.approx(0.0045)), ("some-local-model", None)])
async def test_the_library_prices_what_it_knows_and_unknown_is_not_zero(run, name, usd):
    await run(["Hi"], runtime := Recorder(), {"model": name})
    assert runtime.usd == usd


async def test_mcp_servers(run, lane):
    server = "from mcp.server import MCPServer\ns = MCPServer('s')\n@s.tool()\ndef hi() -> str: return 'hello'\ns.run()"
    config = {"mcpServers": {"s": {"command": sys.executable, "args": ["-c", server], "alwaysLoad": True}}}
    (lane.parent / "mcp.json").write_text(json.dumps(config), encoding="utf-8-sig")
    agent, runtime = {"mcp_config_path": "mcp.json"}, Recorder()
    env = {"MCP_CONNECT_TIMEOUT_MS": "120000", "MCP_TIMEOUT": "120000"}
    await run([Call("mcp__s__hi"), submit({"a": 1}), "Done."], runtime, agent, env, schema={"type": "object"})
    assert "hello" in runtime.contents("observation")[0]["output"]
    assert runtime.submitted == [{"a": 1}]


@pytest.mark.parametrize(
    ("schema", "bad", "good"),
    [
        (Plan.model_json_schema(), {"goals": []}, {"goals": [{"id": "g.a"}]}),
        ({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}, ["x"], [1]),
    ],
)
async def test_submit_is_typed_and_a_refusal_reaches_the_model(run, model, schema, bad, good):
    runtime, refusals = Recorder(schema), ["Not that one."]
    accept = runtime.submit
    runtime.submit = lambda value: refusals.pop() if refusals else accept(value)
    await run([submit(bad), submit(good), submit(good), "Done."], runtime, schema=schema, access="read")
    assert runtime.submitted == [good]
    assert "Not that one." in model.requests[-1].results[1]
    assert set(model.requests[0].tools) == {"Read", "Grep", "Glob", "AskUserQuestion", "mcp__doggedly__submit"}


async def test_allowed_tools_restrict(run, model, lane):
    script, runtime = [bash("touch yes"), bash("mkdir no"), "Done."], Recorder()
    await run(script, runtime, {"allowed_tools": ["read", "Bash(touch *)", "Nope"]})
    assert set(model.requests[0].tools) == {"Read", "Bash"}
    assert [path.name for path in lane.iterdir()] == ["yes"]
    assert "Nope" in runtime.contents("error")[0]["error"]


async def test_a_stricter_permission_mode_denies_what_it_would_ask_about(run, lane):
    write = Call("Write", {"file_path": str(lane / "yes"), "content": ""})
    script = [write, bash('python3 -c \'open("no", "w")\''), "Done."]
    await run(script, agent={"extra": {"permission_mode": "acceptEdits"}})
    assert [path.name for path in lane.iterdir()] == ["yes"]


async def test_a_denial_reaches_the_model_and_a_broken_policy_denies(run, model, lane):
    async def decide(tool, arguments):
        if arguments["command"] == "touch a":
            return Permission(decision="deny", reason="Not today.")
        raise RuntimeError("broken")

    await run([bash("touch a"), bash("ls /"), "Done."], runtime := Recorder(decide=decide))
    assert "Not today." in model.requests[-1].results[0]
    assert [content["is_error"] for content in runtime.contents("observation")] == [True, True]
    assert not (lane / "a").exists()


async def test_a_deferred_call_runs_exactly_once(run, model, lane):
    script, first = [bash("echo x >> ran"), "Done."], deciding("defer")
    assert (await run(script, first)).kind == "deferred"
    again = {"conversation": first.conversations[0], "follow_up": "It is approved."}
    assert (await run(script, second := deciding("defer"), **again)).kind == "deferred"
    assert not (lane / "ran").exists()
    assert (await run(script, third := Recorder(), **again)).kind == "completed"
    assert (lane / "ran").read_text() == "x\n"
    assert len(model.requests) == 2
    assert first.permits == second.permits == third.permits
    assert (first.usd, second.usd) == (pytest.approx(OWN_PRICE), None)
    assert third.usd == pytest.approx(OWN_PRICE * sum(bool(usage.tokens) for usage in third.calls.values()))


async def test_calls_that_cannot_be_deferred_do_not_run(run, model):
    ending = await run([Reply(calls=[bash("ls /"), bash("pwd")]), bash("ls /")], deciding("defer"))
    assert ending.kind == "deferred"
    assert ["only tool call" in result for result in model.requests[-1].results] == [True, True]


async def test_the_agents_question_goes_to_a_person(run, model):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Colour", "options": options, "multiSelect": False}
    script, first = [Call("AskUserQuestion", {"questions": [question]}), "Done."], Recorder()
    assert (await run(script, first)).kind == "deferred"
    assert (await run(script, second := Recorder(answer="Blue"), conversation=first.conversations[0])).text == "Done."
    assert first.questions == second.questions
    assert first.questions[0][:2] == ("Which?", ["Red", "Blue"])
    assert "Blue" in model.requests[-1].results[0]


async def test_a_steer_during_the_final_answer_is_still_answered(run, model):
    release, runtime = threading.Event(), Recorder()
    task = asyncio.create_task(run([Reply("First.", wait=release), "Steered."], runtime))
    await until(lambda: model.requests)
    runtime.steers.put_nowait("Use tabs.")
    await until(runtime.steers.empty)
    release.set()
    assert (await task).text == "Steered."
    assert "Use tabs." in model.requests[-1].prompt


async def test_sub_agents_are_waited_for_gated_and_counted(run):
    helper = Call("Agent", {"description": "Help", "prompt": "Errand", "subagent_type": "general-purpose"})
    script = {"Errand": [bash("sleep 0.5"), Reply("Back.", tokens=Tokens(7, 77))], "": [helper, "Waiting.", "Done."]}
    ending = await run(script, runtime := Recorder())
    assert ending.text == "Done."
    assert [tool for tool, _, _ in runtime.permits] == ["Agent", "Bash"]
    assert sorted(usage.output_tokens for usage in runtime.calls.values() if usage.tokens) == [77] + [100] * 4


def in_background(command):
    return Call("Bash", {"command": command, "run_in_background": True})


async def test_a_background_command_is_waited_for_and_is_no_stall(run, lane):
    runtime = Recorder()
    runtime.alive = lambda: runtime.contents("system") and (lane / "go").touch()
    script = [in_background("until [ -e go ]; do sleep 0.1; done; touch built"), "Waiting.", "Built."]
    assert (await run(script, runtime)).text == "Built."
    assert (lane / "built").exists()


async def test_the_model_is_asked_to_stop_a_command_that_never_ends(run, monkeypatch):
    monkeypatch.setattr(background, "REMINDER_SECONDS", 0)

    def stop(request):
        request.tools.append("TaskStop")  # Behind the tool search.
        return Call("TaskStop", {"task_id": re.search(r"sleep 600 \(ID (\w+)\)", request.prompt)[1]})

    ending = await run([in_background("sleep 600"), "Done.", stop, "Done again.", "Done again."])
    assert ending.text == "Done again."


async def test_the_wait_ends_with_the_sessions_time_and_the_work_counts(run):
    ending = await run([in_background("sleep 600"), "Done."], runtime := Recorder(), seconds_left=1)
    assert (ending.kind, ending.text) == ("completed", "Done.")
    assert "Stopped: sleep 600" in runtime.contents("system")[-1]["text"]


@pytest.mark.parametrize(("effort", "thinking"), [("none", "disabled"), ("minimal", "adaptive")])
async def test_efforts_below_claudes_scale(run, model, effort, thinking):
    await run(["Hi"], agent={"model": "claude-sonnet-4-6", "reasoning_effort": effort})
    assert model.requests[0].body["output_config"]["effort"] == "low"
    assert model.requests[0].body["thinking"]["type"] == thinking


async def test_a_lost_conversation_starts_afresh(run, model):
    lost = "11111111-1111-4111-8111-111111111111"
    assert (await run(["Done."], runtime := Recorder(), conversation=lost, follow_up="Go on.")).text == "Done."
    assert runtime.conversations != [lost]
    assert model.requests[0].prompt == "Do the work."


async def test_the_cap_is_what_is_left_also_after_a_resume(run, model):
    script, runtime = [bash("true")] * 9, Recorder()
    assert (await run(script, runtime, usd_left=1.5 * OWN_PRICE)).kind == "over_budget"
    assert len(model.requests) == 2
    assert (await run(script, usd_left=1.5 * OWN_PRICE, conversation=runtime.conversations[0])).kind == "over_budget"
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (HttpError(400, "Your credit balance is too low to access the Anthropic API."), "account_empty"),
        (HttpError(400, "prompt is too long: 2000000 tokens > 1000000 maximum"), "context_full"),
        (HttpError(400), "errored"),
        (HttpError(429, headers={"retry-after": "600"}), "rate_limited"),
        (HttpError(529), "unavailable"),
        (Reply("Part", cut="after"), "unavailable"),
        ("API Error: 429 rate limit, 401 invalid key", "completed"),
    ],
)
async def test_api_errors(run, model, answer, kind):
    assert (await run(lambda request: answer)).kind == kind
    if isinstance(answer, HttpError) and answer.status >= 429:  # The runtime backs off, not Claude Code.
        assert len(model.requests) < 7


async def test_a_subscriptions_limit_says_when_it_resets(run):
    limit = {"status": "rejected", "reset": "4000000000", "representative-claim": "five_hour"}
    error = HttpError(429, headers={f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()})
    ending = await run([error], env={"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"})
    assert (ending.kind, ending.resets_at) == ("rate_limited", 4000000000)


async def test_a_bad_flag_is_reported(run):
    ending = await run([], agent={"extra": {"extra_args": ["--no-such-flag"]}})
    assert ending.kind == "errored"
    assert "--no-such-flag" in ending.detail


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"extra": {"efort": "low"}}, "Did you mean 'effort'"),
        ({"extra": {"extra_args": "--thinking 4000"}}, "Use agent.reasoning_effort"),
        ({"extra": {"permission_mode": "plan"}}, "allowed_tools"),
        ({"extra": {"additional_dirs": ["gone"]}}, "does not exist"),
        ({"thinking_budget": 100, "reasoning_effort": "high"}, "Keep one"),
        ({"allowed_tools": ["Raed"]}, "Did you mean 'Read'"),
        ({"allowed_tools": ["Read, Edit"]}, "item of its own"),
        ({"mcp_config_path": "."}, "must be a JSON file"),
    ],
)
def test_bad_settings(tmp_path, agent, message):
    with pytest.raises(InputError, match=message):
        ClaudeCode().resolve(AgentSpec(**agent), tmp_path)


@pytest.mark.program
def test_checking_settings_loads_no_heavy_library():
    code = (
        "import sys, pathlib, doggedly.testing; from doggedly.activities.agents.registry import load_agent;"
        "from doggedly.model.agents import AgentSpec; load_agent('claude_code').resolve(AgentSpec(), pathlib.Path());"
        "print(*{'claude_agent_sdk', 'genai_prices', 'mcp', 'pytest'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env={}, text=True).strip() == ""


@pytest.mark.parametrize(
    "error",
    [
        HttpError(400, "You have reached your specified workspace API usage limits."),
        HttpError(429, "You have reached your API usage limits.", code="enforced_spend_limit_reached"),
    ],
)
async def test_a_spend_limit_is_the_accounts(run, error):
    assert (await run(lambda _: error)).kind == "account_empty"


@pytest.mark.parametrize("prices", [{}, {"claude": {"input": 0, "output": 0}}])
async def test_a_web_search_is_counted_with_its_fee_before_the_session_ends(run, model, prices):
    def answer(request):
        if list(request.tools) == ["web_search"]:
            return Reply("Nothing.", tokens=Tokens(input=500_000, output=0), searches=3)
        if request.step:
            return Reply("Never.", wait=threading.Event())
        return Call("WebSearch", {"query": "how to parse"})

    runtime, agent = Recorder(), {"extra": {"prices": prices}}
    working = asyncio.create_task(run(answer, runtime, agent, {"ENABLE_TOOL_SEARCH": "false"}))
    await until(lambda: sum(usage.input_tokens for usage in runtime.calls.values()) > 500_000 or working.done())
    working.cancel()
    await asyncio.gather(working, return_exceptions=True)
    assert sum(usage.input_tokens for usage in runtime.calls.values()) == 501_000
    assert runtime.usd == pytest.approx(0.03) if prices else runtime.usd > 0.5


async def test_the_policy_knows_every_tool_of_the_program(run, model):
    await run(["Done."], env={"ENABLE_TOOL_SEARCH": "false"})
    offered = set(model.requests[0].tools) - {"AskUserQuestion"}
    assert "Bash" in offered
    assert [tool for tool in offered if not is_known(tool_name(tool))] == []
