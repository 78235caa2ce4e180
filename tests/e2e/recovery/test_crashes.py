"""kill -9, in the middle of a session of the real Claude Code program."""

from datetime import UTC, datetime

import psutil
import pytest

from doggedly.testing import bash
from tests.support.histories import histories_of
from tests.support.project import gate, goal


def victims(p, run, name):
    pids = p.home.status()["pids"]
    return {
        "workers": pids["workers"],
        "server": [pids["server"]],
        "everything": [pids["supervisor"], pids["server"], *pids["workers"]],
        "agent": [process.pid for process in p.processes(run) if process.info["name"] == "claude"],
    }[name]


@pytest.mark.parametrize(
    "victim", [*(pytest.param(one, marks=pytest.mark.slow) for one in ("workers", "server", "agent")), "everything"]
)
def test_the_run_ends_verified_with_nothing_repeated_or_left(alone, model, victim, record_property):
    p = alone
    p.env |= model.env(p.home.root)
    hold = 'until [ -f "$MARKS/killed" ]; do sleep 0.1; done'
    model.script = {
        "ID: g.a": [bash('touch a; echo a >> "$MARKS/done"'), "Done."],
        "ID: g.b": [
            bash('touch early; echo early >> "$MARKS/done"; setsid sleep 200 >/dev/null 2>&1 &'),
            bash(f'echo x >> "$MARKS/busy"; {hold}'),
            bash("touch b"),
            "Done.",
        ],
    }
    run = p.start(p.task("", gate("ls a early b"), goals=[goal("a"), goal("b")], agent="claude_code"))
    p.until_marked("busy")
    doomed = victims(p, run, victim)
    assert doomed
    killed = datetime.now(UTC)
    p.home.kill(*doomed)
    (p.marks / "killed").touch()

    view = p.wait(run)
    assert view["verified"]
    assert p.marked("done") == ["a", "early"]
    assert (view["sessions"], [goal["attempts"] for goal in view["goals"]]) == (2, [1, 1])
    assert p.processes(run) == []
    assert (len(model.requests), view["usage"]["tokens"]) == (6, 6 * 1100)
    assert view["usage"]["usd"] > 0
    resumed = [event for event in p.events(run, "session.started") if event["resumed"]]
    assert resumed or victim == "server"
    if resumed:
        record_property("seconds_to_resume", (datetime.fromisoformat(resumed[0]["at"]) - killed).total_seconds())


def test_a_crash_in_a_check_repeats_no_session(alone):
    p = alone
    check = 'test -f built && if mkdir "$MARKS/once"; then echo x > "$MARKS/checking"; sleep 200; fi'
    run = p.start(p.task("mark sessions; touch built", gate(check)))
    p.until_marked("checking")
    p.home.kill(*victims(p, run, "workers"))
    assert p.wait(run)["verified"]
    assert (p.marked("sessions"), p.processes(run)) == (["x"], [])


async def test_a_dead_workers_attempt_is_retried_without_waiting_for_its_heartbeat(alone):
    p = alone
    run = p.start(p.task('if mkdir "$MARKS/once"; then mark busy; sleep 200; fi; touch built', gate("test -f built")))
    p.until_marked("busy")
    p.home.kill(*(pid for pid in victims(p, run, "workers") if "activity" in psutil.Process(pid).cmdline()))
    assert p.wait(run)["verified"]
    [history] = await histories_of(p.home, run)
    failures = [event.activity_task_started_event_attributes.last_failure.message for event in history.events]
    assert list(filter(None, failures)) == ["its worker died"]
