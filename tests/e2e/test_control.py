"""Steering, pausing, resuming and answering, as a person does it."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from doggedly.testing import bash
from tests.support.project import gate, goal
from tests.support.stack import until
from tests.support.terminal import Terminal

ONCE = {"config": {"max_attempts_per_goal": 1}}
HOLD = 'until [ -f "$MARKS/go" ]; do sleep 0.1; done'
TWO = [goal("a"), goal("b", depends_on="g.a")]


@pytest.mark.slow
def test_answers_sent_with_no_worker_wait_for_one_and_the_first_wins(alone):
    p = alone
    view = p.run(p.task("[[ $PROMPT == *blue* ]] && touch built; true", gate("test -f built"), strategy=ONCE), code=3)
    run, pids = view["id"], p.home.status()["pids"]
    os.kill(pids["supervisor"], signal.SIGSTOP)
    try:
        p.home.kill(*pids["workers"])
        assert "No worker has taken it" in p.cli("answer", run, "modify", "--text", "blue").stdout
        assert "No worker has taken it" in p.cli("answer", run, "abort").stdout
        assert p.home.status()["pids"]["workers"] == []
    finally:
        os.kill(pids["supervisor"], signal.SIGCONT)
    assert p.wait(run)["verified"]
    assert [(e["answer"]["choice"], e["answer"]["via"]) for e in p.events(run, "question.answered")] == [
        ("modify", "cli")
    ]
    assert "already answered" in p.cli("approve", run, "--question", view["questions"][0]["id"], code=2).stderr


def test_a_steer_reaches_claude_code_in_its_session_and_in_the_next(p, model):
    p.env |= model.env(p.home.root)

    def script(request):
        if request.step == 0:
            return bash(f'touch a$RANDOM; echo x >> "$MARKS/busy"; {HOLD}')
        if "use-tabs" in json.dumps(request.body["messages"]) or request.step > 30:
            return "Done."
        return bash(f"sleep 0.3; echo {request.step}")

    model.script = script
    run = p.start(p.task("", agent={"type": "claude_code"}, goals=TWO))
    p.until_marked("busy")
    p.cli("steer", run, "use-tabs")
    (p.marks / "go").touch()
    assert p.wait(run)["sessions"] == 2
    heard = [r for r in model.requests if "use-tabs" in json.dumps(r.body["messages"])]
    assert any("ID: g.a" in r.prompt and r.step > 0 for r in heard)
    assert any("ID: g.b" in r.prompt and r.step == 0 for r in heard)


@pytest.mark.slow
def test_a_pause_outlasts_the_workers_and_costs_no_attempt(alone):
    p = alone
    run = p.start(p.task('mark started "$ATTEMPT $KEY"; if first x; then touch early; sleep 200; fi; touch late'))
    p.until_marked("started")
    p.cli("pause", run)
    assert (p.wait(run, code=3)["status"], p.processes(run)) == ("paused", [])
    p.home.kill(*p.home.status()["pids"]["workers"])
    assert f"doggedly resume {run}" in p.cli("wait", run, code=3).stdout
    assert [(item["run"], item["question"]) for item in p.json("inbox")] == [(run, None)]
    assert "still open" in p.cli("resume", run, "--yolo", code=2).stderr
    p.env["KEY"] = "new"
    p.cli("resume", run, "--detach")
    assert (p.files(p.wait(run)), p.marked("started")) == ({"early", "late"}, ["1 ", "1 new"])


@pytest.mark.slow
def test_a_failed_run_is_resumed_once_with_a_raised_limit(p):
    task = p.task(f'mark started "$GOAL $KEY"; touch $GOAL; [ $GOAL = g.a ] || {HOLD}', gate("true"), goals=TWO)
    run = p.run(task, "--max-sessions", 1, "--unattended", code=1)["id"]
    assert [question["key"] for question in p.json("resume", run, code=3)["questions"]] == ["budget"]
    p.cli("answer", run, "abort")
    p.wait(run, code=1)
    p.env["KEY"] = "new"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: p.cli("run", "--resume", run, "--max-sessions", 2, "--detach"), range(2)))
    (p.marks / "go").touch()
    view = p.wait(run)
    assert (view["verified"], p.marked("started")) == (True, ["g.a ", "g.b new"])
    assert len(p.events(run, "run.started")) == 3
    assert "nothing to resume" in p.cli("resume", run, code=2).stderr


@pytest.mark.slow
def test_a_terminated_run_resumes_and_asks_again(p):
    run = p.run(p.task("touch built", gate("false"), strategy=ONCE), code=3)["id"]
    p.home.command("workflow", "terminate", "-w", run)
    view = p.json("resume", run, "--answers", '{"g.a": "approve"}')
    assert (p.files(view), view["sessions"]) == ({"built"}, 1)


def test_one_session_is_restarted_and_stopped_but_not_by_its_agent(p):
    script = """
        if first x; then env -u DOGGEDLY_TAG doggedly pause $DOGGEDLY_RUN_ID 2> "$MARKS/refusal"; touch early; fi
        mark started $ATTEMPT
        [ $ATTEMPT = 2 ] || sleep 200
        touch late
    """
    run = p.start(p.task(script, gate("test -f early -a -f late")))
    p.until_marked("started")
    assert "Only a person can" in "".join(p.marked("refusal"))
    p.cli("restart", run)
    p.until_marked("started", 2)
    session = until(lambda: [key for key in p.json("show", run)["doing"] if key.startswith("sess-")])[0]
    assert session in p.cli("show", run).stdout
    assert session in p.cli("stop", run, "--session", "other", code=2).stderr
    p.cli("stop", run, "--session", session)
    assert (p.wait(run)["verified"], p.marked("started")) == (True, ["1", "1", "2"])


def test_the_terminal_asks_in_place_and_enter_alone_approves_nothing(p):
    script = "touch tried; [[ $PROMPT == *blue* ]] && touch built; true"
    task = p.task(script, gate("test -f built || { echo no-such-part; false; }"), strategy=ONCE)
    with Terminal(p, "run", task, "--max-usd", 7) as terminal:
        terminal.reply("Start?", "y")
        terminal.reply("Your answer", "")
        assert terminal.exit_code() == 3
        assert all(word in terminal.text for word in ("Permissions", "$7.00", "no-such-part", "tried", "Spent"))
        assert (b"\a" in terminal.raw, terminal.text.count("Spent")) == (True, 1)
    with Terminal(p, "wait", p.json("list")[0]["id"]) as terminal:
        terminal.reply("Your answer", "maybe")
        terminal.reply("Your answer", "2")
        terminal.reply("Your advice", "blue")
        assert terminal.exit_code() == 0
        assert "succeeded, verified" in terminal.text


@pytest.mark.slow
def test_always_holds_until_the_file_or_a_flag_changes(p):
    task = p.task("mark ran; touch made")
    with Terminal(p, "run", task) as terminal:
        terminal.reply("Start?", "always")
        assert terminal.exit_code() == 0
    with Terminal(p, "run", task) as terminal:
        assert (terminal.exit_code(), "Start?" in terminal.text) == (0, False)
    for flags, edit in (["--yolo"], ""), (["--repo", p.marks], ""), ([], "\n# Edited.\n"):
        task.write_text(task.read_text() + edit)
        with Terminal(p, "run", task, *flags) as terminal:
            terminal.reply("Start?", "")
            assert terminal.exit_code() == 1
    assert len(p.marked("ran")) == 2


def test_a_secret_is_not_echoed_and_a_permission_is_denied_with_a_reason(p):
    script = """
        request ask '{"text":"The token?","key":"token","secret":true}' >/dev/null
        mark replies "$(request permit '{"command":"git push"}')"
        mark token $DOGGEDLY_SECRET_TOKEN; touch made
    """
    with Terminal(p, "run", p.task(script), "--yes") as terminal:
        terminal.reply("not shown", "quince-42")
        terminal.reply("Your answer (", "deny")
        terminal.reply("Your reason", "not today")
        assert (terminal.exit_code(), "quince" in terminal.text) == (0, False)
    assert (p.marked("token"), "not today" in p.marked("replies")[-1]) == (["quince-42"], True)
