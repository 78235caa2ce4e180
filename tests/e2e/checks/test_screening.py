"""What may not enter a commit reaches the branch by no way."""

import json

import pytest

from tests.support.project import gate

SECRET = "made-up-Value-51c0de77"
LEAK_ONCE = """
    echo 1 > out
    if first leak; then echo "$PAY_KEY" > "settings-$PAY_KEY"; else mark told "$PROMPT"; rm settings-*; fi
    [ -z "$DOGGEDLY_STATE" ] || say submit '{"exit": "built"}'
"""
SCRIPT = """
    @script(agent=AGENT)
    async def main():
        await agent("Work.")
"""
MACHINE = """
    states = {"build": State("Work.", on={"built": Submit(to="done")}), "done": Final()}
    machine = Machine(agent=AGENT, initial="build", states=states)
"""


@pytest.fixture(autouse=True)
def _secret(p):
    p.env["PAY_KEY"] = SECRET


def history(p):
    return p.git("log", "-p", "--all")


@pytest.mark.parametrize("source", [None, SCRIPT, MACHINE], ids=["goal", "script", "machine"])
def test_the_agent_is_told_and_the_mended_work_is_delivered_alone(p, source):
    view = p.run(p.script(source, LEAK_ONCE) if source else p.task(LEAK_ONCE, gate("test -f out")))
    told = "\n".join(p.marked("told"))
    assert p.files(view) == {"out"}
    assert "holds the value of PAY_KEY" in told
    assert SECRET not in history(p) + told + json.dumps(p.events(view["id"]))


def test_work_that_is_never_mended_is_dropped_and_no_approval_brings_it_in(p):
    strategy = {"kind": "sequential", "config": {"max_attempts_per_goal": 1}}
    view = p.run(p.task('mark turns; echo "$PAY_KEY" > out', gate("test -f out"), strategy=strategy), code=3)
    assert len(p.marked("turns")) == 3
    assert "out holds the value of PAY_KEY" in view["questions"][0]["text"]
    p.cli("approve", view["id"])
    assert not p.until_ended(view["id"])["verified"]
    assert SECRET not in history(p)


def test_a_scripts_command_fails_for_a_large_file_that_the_task_does_not_allow(p):
    source = """
        @script(workspace={"large_files": ["allowed"]})
        async def main():
            await shell("truncate -s 50000001 allowed")
            await shell("truncate -s 50000002 other")
    """
    view = p.run(p.script(source), code=1)
    assert "other has 50,000,002 bytes" in view["reason"]
    assert p.files(view) == {"allowed"}
