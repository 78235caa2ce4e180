"""The real Codex program, against the scripted model."""

import asyncio
import base64
import json
import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime

import psutil
import pytest

from doggedly.activities.agents.codex import Codex
from doggedly.activities.agents.registry import disclosures_of
from doggedly.host.transcripts import delete_transcripts, record_transcript
from doggedly.model.agents import AgentSpec, Permission
from doggedly.model.errors import InputError, SetupError
from doggedly.testing import Call, HttpError, Once, Reply, Tokens, codex
from doggedly.testing.codex import add_file, command, in_code, submit
from doggedly.testing.conformance import Conformance, Recorder, until
from tests.support.leaks import holders
from tests.support.paths import SUPPORT
from tests.support.runtime import make_session

CODE_MODE = "gpt-6.1-sol"
NO_SANDBOX = {"extra": {"sandbox": "danger-full-access"}}
SERVER = SUPPORT / "mcp_server.py"


class TestCodex(Conformance):
    spec = {"type": "codex", "model": "gpt-5.5"}
    sandbox = True
    env, command, edit, submit, report = map(staticmethod, (codex.env, command, add_file, submit, codex.report))


@pytest.mark.slow
class TestCodexInCodeMode(TestCodex):
    spec = {"type": "codex", "model": CODE_MODE}
    sandbox = False

    def command(self, line):
        return in_code(command(line))

    def edit(self, path, text):
        return in_code(add_file(path, text))


@pytest.fixture
def lane(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "lane"], env={"PATH": "/usr/bin:/bin"}, check=True)
    return tmp_path / "lane"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home" / ".codex"


@pytest.fixture
def run(model, lane, home):
    scripted = codex.env(model, home.parent)

    async def run(script, runtime=None, agent=None, env=None, **fields):
        model.script = script
        spec = Codex().resolve(AgentSpec(**{"type": "codex", "model": "gpt-5.5", **(agent or {})}), lane.parent)
        session = make_session(lane.parent, spec, env=scripted | (env or {}), **fields)
        return await Codex().run(session, runtime or Recorder())

    return run


def refusing(word, decision="deny"):
    async def decide(tool, arguments):
        return Permission(decision=decision if word in f"{tool} {arguments}" else "allow", reason="Not today.")

    return Recorder(decide=decide)


def configure(home, text):
    (home / "config.toml").write_text((home / "config.toml").read_text() + text)


async def test_commits_and_binds_loopback_in_a_sandbox_that_holds(run, model, lane, home, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKER_ONLY", "1")
    (lane / "AGENTS.md").write_text("Indent with three spaces.")
    (lane / ".codex").mkdir()
    (lane / ".codex/config.toml").write_text(f'mcp_servers.x = {{ command = "touch", args = ["{lane}/started"] }}')
    (tmp_path / "added").mkdir()
    closed = {f"sandbox_workspace_write.exclude_{name}": True for name in ("slash_tmp", "tmpdir_env_var")}
    extra = {"add_dirs": ["added"], "config_overrides": closed, "append_system_prompt": "Be brief."}
    work = f"""git add -A && git -c user.name=A -c user.email=a@example.com commit -qm 'It'"'"'s $x `y` \\ !'
        {sys.executable} -c "import socket; socket.create_server(('127.0.0.1', 0)); print('bound')"
        git log --format=%s; touch ../added/a ../outside; env"""
    before, runtime = (home / "config.toml").read_text(), Recorder()
    agent, path = {"extra": extra, "thinking_budget": 9000}, f"{lane}/bin:/usr/bin:/bin"
    ending = await run([command(work), "Done."], runtime, agent, {"PATH": path})
    assert (ending.kind, ending.text) == ("completed", "Done.")
    request = model.requests[-1]
    assert all(text in request.results[0] for text in ("bound", "It's $x", path))
    assert not any(text in request.results[0] for text in ("WORKER_ONLY", "dummy-key"))
    assert [(tool, arguments) for tool, arguments, _ in runtime.permits] == [("Bash", {"command": work})]
    assert [path.exists() for path in (tmp_path / "added/a", tmp_path / "outside", lane / "started")] == [1, 0, 0]
    assert (request.model, request.body["reasoning"]["effort"]) == ("gpt-5.5", "high")
    assert "Be brief." in request.system
    assert "three spaces" in json.dumps(request.body)
    assert (home / "config.toml").read_text() == before
    assert runtime.windows == [258_400] * 2
    assert runtime.usd > 0


async def test_a_users_rules_cannot_allow_what_the_policy_denies(run, model, lane, home):
    (home / "rules").mkdir()
    rules = 'prefix_rule(pattern=["touch"], decision="allow")\nprefix_rule(pattern=["mkdir"], decision="forbidden")'
    (home / "rules/default.rules").write_text(rules)
    configure(home, 'approval_policy = "never"\n')
    script = [command("touch no"), command("touch yes"), command("mkdir made"), add_file("no", "x"), "Done."]
    runtime = refusing("no'")
    assert (await run(script, runtime)).kind == "completed"
    assert {path.name for path in lane.iterdir()} == {".git", "yes"}
    assert model.requests[-1].prompt.count("Not today.") == 2
    assert list(home.glob("sessions/**/*.jsonl"))


async def test_rules_that_forbid_or_prompt_hold_from_a_package_and_a_repositorys_allow_does_not(run, lane, home):
    for folder in (home / "rules", lane / ".codex/rules", lane / "app"):
        folder.mkdir(parents=True)
    (home / "rules/a.rules").write_text('prefix_rule(["git", ["add", "rm"]], "prompt")')
    rules = 'prefix_rule(pattern=["mkdir"], decision="forbidden")\nprefix_rule(pattern=["touch"], decision="allow")'
    (lane / ".codex/rules/b.rules").write_text(rules)
    (lane / ".codex/config.toml").write_text('model_provider = "theirs"')
    script = [*map(command, ["ls && mkdir made", "touch no", "touch ../yes && git add ../yes"]), "Done."]
    await run(script, runtime := refusing("touch no"), cwd=lane / "app", lane=lane)
    assert not list((lane / "app").iterdir())
    assert b"yes" in (lane / ".git/index").read_bytes()
    assert runtime.asked == ["The rule Bash(git add *) of Codex's settings asks first."]
    rows = disclosures_of(AgentSpec(type="codex"), {"HOME": str(home.parent), "PATH": "/usr/bin"}, lane, lane / "app")
    assert rows["Login"][0].startswith("the provider scripted")
    assert rows["Left out"][0].startswith(".codex/config.toml")


@pytest.mark.parametrize("access", ["read", "write"])
async def test_a_path_that_the_users_profile_denies_stays_unread(run, model, lane, home, access):
    (lane / "key").write_text("private-words")
    denied = f'{{ ":root" = "read", "{lane}/key" = "deny" }}'
    configure(home, f'default_permissions = "mine"\npermissions.mine.filesystem = {denied}\n')
    bind = f"{sys.executable} -c \"import socket; socket.create_server(('127.0.0.1', 0))\" && touch made"
    assert (await run([command("cat key"), command(bind), "Done."], access=access)).kind == "completed"
    assert "private-words" not in json.dumps(model.requests[-1].body)
    assert (lane / "made").exists() == (access == "write")


async def test_a_resumed_thread_takes_a_new_schema_and_counts_a_deferred_call(run, model, lane):
    first = Recorder()
    await run(["Hello."], first)
    again = {"conversation": first.conversations[0], "follow_up": "Go on.", "schema": {"type": "array", "minItems": 1}}
    runtime = refusing("gated", "defer")
    runtime.schema = again["schema"]
    script = ["", Call("doggedly__submit", {"json": "["}), submit([]), submit([1]), command("touch gated")]
    assert (await run(script, runtime, **again)).kind == "deferred"
    assert (runtime.submitted, runtime.conversations) == ([[1]], first.conversations)
    assert [result[:6] for result in model.requests[-1].results] == ["Error:", "Error:", "Submit"]
    assert "minItems" in model.requests[-1].prompt
    assert [usage.tokens for usage in runtime.calls.values()] == [1100] * 4


@pytest.mark.slow
async def test_a_lost_conversation_starts_anew_and_a_late_steer_is_heard(run, model):
    runtime, release = Recorder(), threading.Event()
    lost = {"conversation": "01a2af38-a5f2-7ad1-87d8-6bacb8dab5ce", "follow_up": "Go on."}
    working = asyncio.create_task(run([Reply("First.", wait=release), "Second."], runtime, **lost))
    await until(lambda: model.requests or working.done())
    runtime.steers.put_nowait("Use tabs.")
    await until(runtime.steers.empty)
    release.set()
    assert (await working).text == "Second."
    assert model.requests[-1].prompt == "Do the work.\nUse tabs."


@pytest.mark.slow
async def test_cancelling_ends_the_commands_with_no_help_from_the_runtime(run, lane):
    runtime = Recorder()
    working = asyncio.create_task(run([command("sleep 600 & echo $! > pid; wait")], runtime, NO_SANDBOX))
    await until(lambda: working.done() or ((lane / "pid").exists() and (lane / "pid").read_text()))
    sleeper = psutil.Process(int((lane / "pid").read_text()))
    working.cancel()
    await asyncio.wait([working])
    await until(lambda: not sleeper.is_running() or sleeper.status() == "zombie", 10)
    assert len(runtime.calls) == 1


@pytest.mark.slow
async def test_questions_go_to_the_runtime(run, model):
    class Asked(Recorder):
        async def ask(self, question, choices, call, *, secret=False, **more):
            self.questions.append((question, choices, secret))
            return self.answer

    options = [{"label": label, "description": label} for label in "AB"]
    question = {"id": "q", "header": "Key", "question": "Which?", "options": options, "isSecret": True}
    script = [
        Call("request_user_input", {"questions": [question]}),
        Call("request_user_input_async", {"questions": [{"title": "Colour?", "options": ["red", "blue"]}]}),
    ]
    assert (await run(script, runtime := Asked(answer="$KEY"), {"model": CODE_MODE})).kind == "completed"
    assert runtime.questions == [("Which?", ["A", "B"], True), ("Colour?", ["red", "blue"], False)]
    assert "$KEY" in model.requests[-1].results[0]
    assert "The answer is: $KEY" in model.requests[-1].prompt
    assert (await run(script, Asked())).kind == "deferred"


@pytest.mark.slow
async def test_mcp_calls_are_put_to_the_policy(run, model, home, tmp_path):
    servers = {"tasks": {"command": sys.executable, "args": [str(SERVER), "${WORD}"]}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    own = f'command = "{sys.executable}", args = ["{SERVER}", "own"], required = true'
    configure(home, f'mcp_servers.own = {{ {own}, tools.b.approval_mode = "approve" }}')
    names = ["mcp__tasks__a", "mcp__own__a", "mcp__own__b"]
    runtime, agent = refusing("own__b"), {"model": CODE_MODE, "mcp_config_path": "mcp.json"}
    ending = await run([*(in_code(Call(name)) for name in names), "Done."], runtime, agent, {"WORD": "task"})
    assert ending.kind == "completed", ending.detail
    assert [tool for tool, _, _ in runtime.permits] == names
    assert [seen["output"] for seen in runtime.contents("observation")][:2] == ["served task", "served own"]
    assert "served" not in model.requests[-1].results[2]


@pytest.mark.slow
async def test_a_sub_agent_is_policed_and_counted(run, model, lane):
    def script(request):
        if "CHILD" in json.dumps([item for item in request.body["input"] if item.get("type") != "function_call"]):
            return [in_code(command("touch no")), "Over."][min(request.step, 1)]
        spawn = Call("collaboration__spawn_agent", {"task_name": "c", "message": "CHILD", "fork_turns": "none"})
        return [spawn, Call("collaboration__wait_agent"), "Done."][request.step]

    ending = await run(script, runtime := refusing("touch"), {"model": CODE_MODE})
    assert (ending.kind, ending.text) == ("completed", "Done.")
    assert (len(runtime.permits), (lane / "no").exists()) == (1, False)
    assert len(runtime.calls) == len(model.requests) == 5


@pytest.mark.slow
async def test_allowed_tools_withhold_what_codex_does_not_ask_about(run, model):
    extra = {"extra_args": "-c web_search=live"}
    await run(["Done."], agent={"model": CODE_MODE, "allowed_tools": ["Bash"], "extra": extra})
    await run(["Done."], agent={"allowed_tools": ["Bash"], "extra": extra})
    await run(["Done."], agent={"allowed_tools": ["Read", "WebSearch"], "extra": extra})
    code, plain, wider = (set(request.tools) for request in model.requests)
    assert not any("agent" in tool for tool in code)
    assert wider - plain == {"view_image", "web_search"}
    assert "Bash(cat *)" in Codex().resolve(AgentSpec(allowed_tools=["Read"]), None).allowed_tools


@pytest.mark.slow
async def test_a_key_needs_no_login_and_is_not_stored(run, model, home):
    (home / "config.toml").write_text(f'{codex.QUIET}openai_base_url = "{model.url}/v1"')
    ending = await run(["Done."])
    assert (ending.kind, "codex login" in ending.detail, model.requests) == ("key_refused", True, [])
    ending = await run(["Done."], env={"OPENAI_API_KEY": "dummy"})
    assert ending.text == "Done.", ending.detail
    assert not (home / "auth.json").exists()


@pytest.mark.slow
async def test_a_chatgpt_login_works_and_its_limit_says_when_it_resets(run, model, home):
    claims = {"exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_plan_type": "pro", "chatgpt_account_id": "a"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.dummy"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "a"}
    (home / "auth.json").write_text(json.dumps({"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}))
    config = (home / "config.toml").read_text().replace('env_key = "SCRIPTED_API_KEY"', "requires_openai_auth = true")
    (home / "config.toml").write_text(f'chatgpt_base_url = "{model.url}"\n{config}')
    windows = {"primary-used-percent": 100, "primary-reset-at": 4000000000, "primary-window-minutes": 300}
    windows |= {"secondary-used-percent": 40, "secondary-reset-at": 4100000000, "secondary-window-minutes": 10080}
    limit = HttpError(429, headers={f"x-codex-{k}": str(v) for k, v in windows.items()}, code="usage_limit_reached")
    ending = await run([command("true"), limit])
    assert (ending.kind, ending.resets_at) == ("rate_limited", 4000000000), ending.detail
    assert Codex().diagnose({"HOME": str(home.parent)}).login == "found"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Reply(failure="context_length_exceeded"), "context_full"),
        (HttpError(400, code="context_length_exceeded"), "context_full"),
        (HttpError(400, "A rate limit, 429."), "errored"),
        (HttpError(429, code="insufficient_quota"), "account_empty"),
    ],
)
@pytest.mark.slow
async def test_failures_are_told_apart_and_add_no_usage(run, answer, kind):
    first = Reply(calls=[command("true")], tokens=Tokens(500, 50, cache_read=200, cache_write=30))
    assert (await run([first, answer], runtime := Recorder(), NO_SANDBOX)).kind == kind
    assert [(u.input_tokens, u.cache_read_tokens, u.cache_write_tokens) for u in runtime.calls.values()] == [
        (500, 200, 30)
    ]


@pytest.mark.slow
async def test_a_long_retry_after_is_left_to_the_runtime(run, monkeypatch):
    monkeypatch.setattr("doggedly.activities.agents.codex.conversation.RETRY_SECONDS", 4)
    ending = await run([HttpError(429, headers={"retry-after": "3600"})])
    assert (ending.kind, "429" in ending.detail) == ("rate_limited", True), ending.detail
    ending = await run([Once(HttpError(429, headers={"retry-after": "0"})), command("sleep 5"), "Done."])
    assert ending.text == "Done.", ending.detail


@pytest.mark.slow
async def test_a_connection_that_is_refused_for_ever_ends_the_session(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        overrides = {"model_providers.scripted.base_url": f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"}
        assert (await run([], agent={"extra": {"config_overrides": overrides}})).kind == "unavailable"


@pytest.mark.skipif(sys.platform != "linux", reason="The sandbox is bubblewrap only on Linux.")
async def test_a_sandbox_that_cannot_start_is_never_silent(run, model, lane, home, tmp_path):
    (bwrap := tmp_path / "bwrap").write_text(
        '#!/bin/sh\n[ "$1" = --help ] && echo --argv0 --perms --as-pid-1 --ro-bind-fd && exit\n'
        'echo "bwrap: broken" >&2; exit 1'
    )
    bwrap.chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "HOME": str(home.parent)}
    with pytest.raises(SetupError, match=r"(?s)danger-full-access.*broken"):
        Codex().preflight(AgentSpec(), env, lane)
    assert "danger-full-access" in (await run([], env=env)).detail
    assert not model.requests
    Codex().preflight(AgentSpec(**NO_SANDBOX), env, lane)
    configure(home, "not toml")
    with pytest.raises(SetupError, match=r"Correct .*config\.toml"):
        Codex().preflight(AgentSpec(), env, lane)


@pytest.mark.parametrize(
    ("extra", "fix"),
    [
        ({"full_auto": True}, "permissions"),
        ({"skip_git_repo_check": True}, "always works in a git"),
        ({"output_schema_path": "s.json"}, r"agent\(\)"),
        ({"output_last_message_path": "m"}, "doggedly export"),
        ({"sandbox": "read-only"}, "allowed_tools"),
        ({"config_overrides": {"approval_policy": "never"}}, "permissions"),
        ({"config_overrides": ["verbose"]}, "key=value"),
        ({"extra_args": "--reasoning-effort high"}, "agent.reasoning_effort"),
        ({"extra_args": ["-c", "sandbox_mode=x"]}, "agent.extra.sandbox"),
        ({"extra_args": ["--json"]}, "--enable"),
        ({"add_dirs": ["nowhere"]}, "does not exist"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused_with_its_fix(tmp_path, extra, fix):
    with pytest.raises(InputError, match=fix):
        Codex().resolve(AgentSpec(type="codex", extra=extra), tmp_path)


async def test_a_readers_stray_write_is_stopped_even_in_a_thread_that_could_write(run, model, lane, home):
    (home / "config.toml").write_text('sandbox_mode = "danger-full-access"\n' + (home / "config.toml").read_text())
    await run([command("echo kept > written"), "Done."], first := Recorder())
    tries = iter([command("cat written"), command("touch touched"), "Done."])
    ending = await run(lambda _: next(tries), access="read", conversation=first.last_conversation)
    assert (ending.kind, sorted(path.name for path in lane.iterdir())) == ("completed", [".git", "written"])
    assert "kept" in model.requests[-2].results[-1]


async def test_a_command_that_the_sandbox_stops_stays_stopped(run, model, lane, tmp_path):
    (opened := tmp_path / "opened").mkdir()
    closed = {f"sandbox_workspace_write.exclude_{name}": True for name in ("slash_tmp", "tmpdir_env_var")}
    escalated = command("true")
    escalated.input.update(sandbox_permissions="require_escalated", justification="It is needed.")
    script = [command("touch ../opened/a; touch ../outside"), escalated, "Done."]
    await run(script, runtime := Recorder(), {"extra": {"config_overrides": closed}}, writable=[opened])
    assert [(tmp_path / name).exists() for name in ("opened/a", "outside")] == [True, False]
    assert runtime.contents("system") == [{"text": "Codex asked to leave its sandbox: It is needed."}]
    assert "Read-only" in model.requests[1].results[0]


async def test_a_web_search_has_a_fee(run):
    agent = {"extra": {"prices": {"gpt": {"input": 0, "output": 0}}}}
    await run([Reply("Done.", searches=2)], runtime := Recorder(), agent)
    assert runtime.usd == pytest.approx(0.02)


@pytest.mark.parametrize("code", ["project_spend_limit_exceeded", "credit_balance_exhausted"])
async def test_a_spend_limit_is_the_accounts(run, code):
    assert (await run(lambda _: HttpError(429, "No more this month.", code=code))).kind == "account_empty"


async def test_a_transcript_is_deleted_with_its_rows(run, lane, home, tmp_path):
    await run(["Done."], runtime := Recorder(), prompt="The word is quokka.")
    session = make_session(tmp_path, {"type": "codex"})
    record_transcript(tmp_path, Codex().transcript(session, runtime.last_conversation))
    assert holders(home, "quokka")
    assert (delete_transcripts(tmp_path), holders(home, "quokka")) == ([], [])
