import asyncio
import json
import os
import signal

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.activities.agents.custom.driver import Custom
from doggedly.activities.agents.custom.lines import LineSplitter, RateLimited, parse_jsonl
from doggedly.model.agents import AgentSpec, Step, Usage
from doggedly.model.errors import InputError, SetupError
from tests.support.runtime import Recorder, make_session, until


def spec(script, **extra):
    return {"type": "custom", "extra": {"command": ["bash", "-c", script, "agent"], **extra}}


async def run(root, script, *, session=None, runtime=None, **extra):
    runtime = runtime or Recorder()
    return await Custom().run(make_session(root, spec(script, **extra), **(session or {})), runtime), runtime


def emit(*messages):
    return "cat <<'END'\n" + "\n".join(json.dumps(message) for message in messages) + "\nEND\n"


@pytest.mark.program
@pytest.mark.parametrize(
    ("mode", "script"),
    [
        ("stdin", "cat"),
        ("arg", '[ "$2" = last ] && echo "$1"'),
        ("env", '[ "$HORIZONX_PROMPT" = "$DOGGEDLY_PROMPT" ] && echo "$HORIZONX_PROMPT"'),
        ("file", 'cat "$HORIZONX_PROMPT_FILE"'),
    ],
)
async def test_prompt_modes(tmp_path, mode, script):
    prompt = "Fix $(this) é\n\nnow"
    ending, runtime = await run(tmp_path, script, prompt_mode=mode, args=["last"], session={"prompt": prompt})
    assert (ending.kind, ending.text) == ("completed", prompt)
    assert runtime.contents("thought") == [{"text": "Fix $(this) é"}, {"text": "now"}]
    assert not list((tmp_path / "lane").iterdir())


@pytest.mark.program
@pytest.mark.parametrize("mode", ["arg", "env"])
async def test_a_prompt_too_long_for_the_mode_names_the_fix(tmp_path, mode):
    ending, _ = await run(tmp_path, "true", prompt_mode=mode, session={"prompt": "x" * 3_000_000})
    assert ending.kind == "errored"
    assert "Use prompt_mode stdin or file" in ending.detail


@pytest.mark.program
async def test_the_environment_is_the_sessions_and_the_protocols(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKER_ONLY", "1")
    agent = spec('env; echo "schema=$(cat "$DOGGEDLY_SCHEMA_FILE")"', env={"N": 3}) | {"allowed_tools": ["Read"]}
    session = make_session(tmp_path, agent, goal="g.a", attempt=2, schema={"type": "string"})
    seen = dict(line.split("=", 1) for line in (await Custom().run(session, Recorder())).text.splitlines())
    assert "WORKER_ONLY" not in seen
    expected = {"N": "3", "DOGGEDLY_GOAL_ID": "g.a", "DOGGEDLY_ATTEMPT": "2", "HORIZONX_WORKSPACE": str(session.cwd)}
    assert seen.items() >= (expected | {"DOGGEDLY_ALLOWED_TOOLS": '["Read"]', "schema": '{"type": "string"}'}).items()


@pytest.mark.program
async def test_jsonl_steps_usage_and_submit(tmp_path):
    cost = {"type": "usage", "content": {"input_tokens": 5, "output_tokens": 7, "usd": 0.5}}
    script = emit(
        {"type": "tool_call", "tool_name": "Bash", "content": {"command": "ls"}},
        {"type": "observation", "content": "a b"},
        cost,
        cost,
        {"type": "submit", "content": "no"},
        {"type": "submit", "content": 4},
        {"text": "Done."},
    )
    ending, runtime = await run(tmp_path, script, output_format="jsonl", runtime=Recorder({"type": "integer"}))
    assert [step.type for step in runtime.steps] == ["tool_call", "observation", "error", "thought"]
    assert runtime.contents("observation") == [{"output": "a b"}]
    assert (ending.text, runtime.submitted, runtime.usd) == ("Done.", [4], 1)


@pytest.mark.program
@pytest.mark.parametrize(
    ("script", "kind", "detail"),
    [
        ("head -c 1000000 /dev/zero | tr '\\0' x >&2; echo the cause >&2; exit 3", "errored", "the cause"),
        ("kill -9 $$", "crashed", "signal 9"),
        (emit({"type": "rate_limit", "content": {"resets_at": 1900000000}}) + "exit 1", "rate_limited", "limit"),
    ],
)
async def test_endings(tmp_path, script, kind, detail):
    ending, _ = await run(tmp_path, script, output_format="jsonl")
    assert (ending.kind, ending.resets_at) == (kind, 1900000000 if kind == "rate_limited" else None)
    assert detail in ending.detail
    assert len(ending.detail) < 5000


@pytest.mark.program
async def test_timeout(tmp_path):
    ending, _ = await run(tmp_path, "exec sleep 600", timeout=0.2)
    assert ending.kind == "timeout"


@pytest.mark.program
async def test_ends_although_a_child_holds_the_pipes_and_nobody_reads_stdin(tmp_path):
    ending, _ = await run(tmp_path, "sleep 600 <&0 & printf $!", session={"prompt": "x" * 2_000_000})
    os.kill(int(ending.text), signal.SIGKILL)
    assert ending.kind == "completed"


@pytest.mark.program
async def test_huge_lines_and_bad_bytes(tmp_path):
    script = r"""
        line() { printf '{"type":"%s","content":"' $1; head -c $2 /dev/zero | tr '\0' x; printf '"}\r\n'; }
        line observation 20000000; line submit 5000000; line submit 40000000; printf 'caf\xe9'
    """
    _, runtime = await run(tmp_path, script, output_format="jsonl")
    assert len(runtime.contents("observation")[0]["output"]) < 40_000
    assert [len(value) for value in runtime.submitted] == [5_000_000]
    assert "32 MiB" in runtime.contents("error")[0]["error"]
    assert runtime.contents("thought") == [{"text": "caf\ufffd"}]


@pytest.mark.program
async def test_no_line_of_many_is_lost(tmp_path):
    _, runtime = await run(tmp_path, "seq 30000")
    assert [int(content["text"]) for content in runtime.contents("thought")] == list(range(1, 30001))


@pytest.mark.program
async def test_steers_reach_the_file(tmp_path):
    runtime = Recorder()
    runtime.steers.put_nowait("Use\ntabs")
    script = 'until [ -s "$DOGGEDLY_STEER_FILE" ]; do sleep 0.02; done; cat "$DOGGEDLY_STEER_FILE"'
    ending, _ = await run(tmp_path, script, runtime=runtime)
    assert json.loads(ending.text) == {"text": "Use\ntabs"}


@pytest.mark.program
async def test_cancelling_ends_the_program(tmp_path):
    runtime = Recorder()
    task = asyncio.create_task(run(tmp_path, "echo $$; exec sleep 600", runtime=runtime))
    await until(lambda: runtime.steps)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: not psutil.pid_exists(int(runtime.steps[0].content["text"])))


def test_a_relative_command_is_beside_the_task_or_in_the_lane(tmp_path):
    (tmp_path / "here.sh").touch()
    here, there = (
        Custom().resolve(AgentSpec(type="custom", extra={"command": f"./{name}.sh 'a b'"}), tmp_path)
        for name in ("here", "there")
    )
    assert here.extra["command"] == [str(tmp_path / "here.sh"), "a b"]
    assert there.extra["command"] == ["./there.sh", "a b"]
    with pytest.raises(SetupError, match="chmod"):
        Custom().preflight(here, {}, tmp_path)
    with pytest.raises(SetupError, match=r"there\.sh"):
        Custom().preflight(there, {}, tmp_path)
    with pytest.raises(SetupError, match="not on PATH"):
        Custom().preflight(AgentSpec(type="custom", extra={"command": "no-such"}), {"PATH": "/bin"}, tmp_path)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({}, "agent.extra.command"),
        ({"command": "a 'b"}, "closing quotation"),
        ({"command": "a", "timout": 3}, "Did you mean 'timeout'"),
        ({"command": "a", "env": {"DOGGEDLY_ROLE": "x"}}, "another name"),
    ],
)
def test_bad_settings(tmp_path, extra, message):
    with pytest.raises(InputError, match=message):
        Custom().resolve(AgentSpec(type="custom", extra=extra), tmp_path)


@pytest.mark.parametrize("content", ["3", "{}", '{"usd":-1}', '{"usd":NaN}', '{"cost":1}', '{"input_tokens":"x"}'])
def test_malformed_usage_is_an_error_step(content):
    assert [report.type for report in parse_jsonl(f'{{"type":"usage","content":{content}}}')] == ["error"]


def test_the_readable_part_of_a_line_still_counts():
    usage, error = parse_jsonl('{"type":"usage","content":{"usd":2,"input_tokens":1.5}}')
    assert (usage, error.type) == (Usage(usd=2), "error")
    assert parse_jsonl('{"type":"rate_limit","content":{"resets_at":1900000000000}}')[0] == RateLimited(None)


TEXT = st.text(st.characters(), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT | st.just("usd"), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["usage", "rate_limit", "thought", "tool_call"]) | JSON, JSON, JSON)
def test_any_line_gives_steps_that_can_be_stored(kind, tool, content):
    reports = parse_jsonl(json.dumps({"type": kind, "tool_name": tool, "content": content}))
    assert reports
    for report in reports:
        if isinstance(step := getattr(report, "step", report), Step):
            assert Step.model_validate_json(step.model_dump_json()).type == step.type


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab\n", max_size=12).map(str.encode)))
def test_lines_do_not_depend_on_chunks(chunks):
    splitter = LineSplitter(limit=5)
    found = [line for chunk in chunks for line in splitter.feed(chunk)] + [splitter.end()]
    assert found == [line if len(line) <= 5 else None for line in b"".join(chunks).split(b"\n")]
