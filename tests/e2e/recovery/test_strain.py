"""A machine that is busy, sleeps or loses its power, and a run that holds up the others."""

import os
import time

import psutil
import pytest

from doggedly.host.power_cuts import mark_worker
from tests.support.project import gate
from tests.support.stack import until

SLOW = r"^(?=\w)(\w+\s?)*$"
SENTENCE = "a long title of plain words which only ends in a wrong sign!"


def worker(p, role):
    until(lambda: p.home.worker_starts(role))
    return next(each for each in map(psutil.Process, p.home.status()["pids"]["workers"]) if role in each.cmdline())


@pytest.mark.slow
def test_a_starved_worker_slows_a_script_down_and_does_not_fail_it(alone):
    alone.home.up()
    starved = worker(alone, "workflow")
    source = "@script(agent=AGENT)\nasync def main():\n    return sum(1 for _ in range(3_000_000))"
    command = alone.home.start("run", alone.script(source), "--yes", "--repo", alone.repo, **alone.env)
    for _ in range(60):
        starved.suspend()
        time.sleep(0.3)
        starved.resume()
        time.sleep(0.02)
    output = command.communicate()[0]
    assert (command.returncode, "3000000" in output) == (0, True), output


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"re.search({SLOW!r}, {SENTENCE!r})", "flow.py, line"),
        (f"await agent('A title.', schema=Annotated[str, WithJsonSchema({{'pattern': {SLOW!r}}})])", "backtracks"),
    ],
    ids=["in the script", "in a schema"],
)
@pytest.mark.slow
def test_a_pattern_that_backtracks_fails_its_own_run_alone(alone, body, reason):
    head = "import re\nfrom typing import Annotated\nfrom pydantic import WithJsonSchema\n"
    source = f"{head}@script(agent=AGENT)\nasync def main():\n    await shell('touch $MARKS/begun')\n    {body}"
    stuck = alone.start(alone.script(source, f"say submit '\"{SENTENCE}\"'; sleep 100"))
    until((alone.marks / "begun").exists)
    assert alone.run(alone.task("", gate("test -f a"), agent=alone.agent("touch a", "other")))["verified"]
    assert reason in alone.wait(stuck, code=1)["reason"]


def test_a_check_carries_on_after_a_freeze(alone):
    wait = "until [ -e go ]; do sleep 0.1; done"
    check = f'test -f a && cd "$MARKS" && echo began >> checks && {wait} && echo ended >> checks'
    run = alone.start(alone.task("touch a", gate(check)))
    alone.until_marked("checks")
    (frozen := worker(alone, "activity")).suspend()
    until(lambda: alone.home.temporal("workflow", "describe", "-w", run)["pendingActivities"][0]["attempt"] > 1, 60, 1)
    frozen.resume()
    until(lambda: "STARTED" in alone.home.temporal("workflow", "describe", "-w", run)["pendingActivities"][0]["state"])
    (alone.marks / "go").touch()
    assert alone.wait(run)["verified"]
    assert alone.marked("checks")[:2] == ["began", "ended"]


def test_files_that_a_power_cut_emptied_are_restored_and_the_agent_is_told(alone):
    script = """
        if first time; then echo new > draft; mark lane "$PWD"; sleep 200; fi
        echo "$PROMPT" > "$MARKS/prompt"; touch a
    """
    run = alone.start(alone.task(script, gate("test -f a")))
    lane = alone.root / alone.until_marked("lane")[0]
    alone.cli("down")
    (lane / "README").write_text("")
    (lane / "lost").write_bytes(bytes(100))
    for cache in (*lane.parent.rglob("*.survey"), *lane.parent.rglob("*.index")):
        cache.write_text("")
    os.close(mark_worker(alone.home.settings.home, "1-1-earlier"))  # As if no reaper had synced the lanes.
    view = alone.wait(run)
    assert (alone.read(view, "README"), alone.files(view)) == ("Hello.\n", {"a", "draft"})
    assert all(name in str(alone.marked("prompt")) for name in ("without warning", "README", "lost"))
