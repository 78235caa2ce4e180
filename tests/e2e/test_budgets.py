"""The run's budget, the limits of a session, and the stall watchdog."""

import threading
import time
from datetime import datetime

import pytest

from doggedly.testing import HttpError, Once, Reply, Tokens, anthropic, bash
from tests.support.project import gate

SPENDS = """
    for i in $(seq 60); do
        [ -f "$MARKS/enough" ] && break
        mark calls; say usage '{"input_tokens":10,"usd":1}'; tool "step $i" "ok $i"; touch work; sleep 0.3
    done
"""


def outcomes(p, view):
    return [event["outcome"] for event in p.events(view["id"], "session.ended")]


def claude_task(p, model, *gates, **keys):
    p.env |= model.env(p.home.root)
    return p.task("", *gates, **{"agent": "claude_code"} | keys)


def test_a_spent_budget_asks_and_a_raise_carries_the_same_session_on(p):
    view = p.run(p.task(SPENDS, gate("test -f work"), resources={"max_total_usd": 4}), code=3)
    assert 4 <= view["usage"]["usd"] == len(p.marked("calls")) <= 5
    assert "of $4.00" in view["questions"][0]["text"]
    assert [event["mark"]["percent"] for event in p.events(view["id"], "budget.threshold")] == [50, 75, 100]
    assert "a number above" in p.cli("answer", view["id"], "raise", "--text", "a lot", code=2).stderr
    assert p.wait(view["id"], code=3)["usage"] == view["usage"]
    (p.marks / "enough").touch()
    p.cli("answer", view["id"], "raise", "--text", "$20")
    view = p.wait(view["id"])
    assert (view["verified"], view["sessions"], view["goals"][0]["attempts"]) == (True, 1, 1)


def test_the_budget_holds_across_crashes(p):
    script = """say usage '{"input_tokens":400,"cache_read_tokens":90000}'; sleep 0.3; kill -9 $$"""
    view = p.run(p.task(script, resources={"max_total_tokens": 1000}), "--unattended", code=1)
    assert (view["usage"]["tokens"], view["usage"]["usd"]) == (1200, None)
    assert "1,200 tokens of 1,000 tokens, 200 tokens over" in view["reason"]
    assert "price of the agent's model is unknown" in p.events(view["id"], "notice")[0]["text"]


@pytest.mark.slow
def test_hours_count_work_and_not_waiting(p):
    script = "if [ $ATTEMPT = 2 ]; then mark second; say tool_call '{}'; sleep 100; fi"
    task = p.task(script, gate("false", on_fail="pause_for_hitl"), resources={"max_total_hours": 6 / 3600})
    run = p.run(task, code=3)["id"]
    time.sleep(6)
    p.cli("answer", run, "modify", "--text", "Again.")
    assert "max_total_hours is spent" in p.wait(run, code=3)["reason"]
    assert (p.marked("second"), p.processes(run)) == (["x"], [])


def test_a_session_limit_rolls_over_with_the_files_and_a_summary_at_no_attempt(p):
    script = """
        if first; then touch early; for i in $(seq 60); do tool "read part$i" "text $i"; sleep 0.1; done; fi
        [[ $PROMPT == *"read part3"* ]] && grep -q part3 "$DOGGEDLY_HANDOFF_DIR/summary.md" && touch late
    """
    view = p.run(p.task(script, gate("ls early late"), resources={"max_steps_per_session": 3}), "--unattended")
    assert (outcomes(p, view), view["goals"][0]["attempts"]) == (["session_limit", "completed"], 1)


def test_silence_is_nudged_then_restarted_but_a_long_tool_call_is_not(p):
    script = """
        if first; then touch early; until [ -s "$DOGGEDLY_STEER_FILE" ]; do sleep 0.1; done; mark nudged; sleep 100; fi
        say tool_call '{"command":"make"}'; sleep 4; say observation '{}'; touch late
    """
    view = p.run(p.task(script, gate("ls early late"), resources={"stall_soft_seconds": 1, "stall_hard_seconds": 2.5}))
    assert (outcomes(p, view), p.marked("nudged")) == (["stalled", "completed"], ["x"])


@pytest.mark.slow
def test_claude_code_gets_the_nudge_and_is_restarted_if_its_model_hangs(p, model):
    def after_the_nudge(request):
        return bash("touch nudged") if "no sign of life" in str(request.body) else "It never came."

    def slowly(request):
        while not p.events(p.runs[0], "session.nudged"):
            time.sleep(0.2)
        return bash("true")

    model.script = [slowly, after_the_nudge, Once(Reply("Never.", wait=threading.Event())), bash("touch late"), "Done."]
    resources = {"stall_soft_seconds": 6, "stall_hard_seconds": 14}
    view = p.wait(p.start(claude_task(p, model, gate("ls nudged late"), resources=resources), "--unattended"))
    assert outcomes(p, view) == ["stalled", "completed"]
    assert "you were restarted" in model.requests[-1].prompt


def test_claude_code_rolls_over_when_its_context_fills(p, model, monkeypatch):
    def with_late_usage(reply, name, events=anthropic.events):
        for event in events(reply, name):
            if event["type"] == "message_delta":  # Claude Code starts a tool call before its message has ended.
                time.sleep(0.3)
            yield event

    monkeypatch.setattr(anthropic, "events", with_late_usage)
    full = Reply(calls=[bash("touch never")], tokens=Tokens(input=100, cache_read=80_000))
    model.script = {
        "Summarise an unfinished": [lambda request: f"Left off at plum: {'touch early' in request.prompt}."],
        "Left off at plum: True": [bash("cp .doggedly/summary.md kept"), "Done."],
        "ID: g.a": [bash("touch early"), full, bash("touch never"), "Done."],
    }
    agent = {"type": "claude_code", "extra": {"context_window": 100_000}}
    view = p.run(claude_task(p, model, gate("ls early kept"), agent=agent, summarizer={"model": "claude-haiku-4-5"}))
    assert (outcomes(p, view), p.files(view)) == (["context_full", "completed", "completed"], {"early", "kept"})
    assert (view["goals"][0]["attempts"], p.read(view, "kept")) == (1, "Left off at plum: True.")
    assert [request.model for request in model.requests if "Summarise" in request.prompt] == ["claude-haiku-4-5"]


def test_claude_code_sleeps_until_its_limit_resets(p, model):
    resets = []

    def limited(request):
        resets.append(resets[0] if resets else int(time.time()) + 6)
        if time.time() > resets[0]:
            return "Done."
        limit = {"status": "rejected", "reset": str(resets[0]), "representative-claim": "five_hour"}
        return HttpError(429, headers={f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()})

    model.script = lambda request: limited(request) if request.results else bash("touch early")
    task = claude_task(p, model, gate("ls early"))
    p.env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    view = p.run(task, "--unattended")
    assert (outcomes(p, view), view["sessions"]) == (["rate_limited", "completed"], 1)
    assert datetime.fromisoformat(p.events(view["id"], "session.started")[1]["at"]).timestamp() >= resets[0]
    assert "sleeping until" in p.events(view["id"], "run.status")[0]["reason"]


def test_claude_code_is_stopped_within_one_call_of_the_budget(p, model):
    model.script = lambda request: Reply(calls=[bash(f"echo {request.step}")], tokens=Tokens(output=10_000))
    agent = {"type": "claude_code", "model": "claude-sonnet-4-5"}
    view = p.run(claude_task(p, model, agent=agent, resources={"max_total_usd": 0.5}), "--unattended", code=1)
    assert len(model.requests) in (4, 5)  # Each costs $0.153.
    assert "over" in view["reason"]
    assert p.processes(view["id"]) == []


def test_a_refused_key_asks_at_once(p, model):
    steps = [bash("touch made"), "Done."]
    model.script = lambda request: steps[request.step] if p.marked("repaired") else HttpError(401)
    view = p.run(claude_task(p, model, review=False), code=3)
    assert view["questions"][0]["key"] == "key"
    (p.marks / "repaired").write_text("x")
    p.cli("answer", view["id"], "retry")
    assert p.wait(view["id"])["sessions"] == 1
