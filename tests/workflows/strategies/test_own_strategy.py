"""A user's own strategy, and the calls that it shares with scripts."""

import textwrap

import pytest

from tests.support.project import gate
from tests.support.simulation import Exit, idle

HEAD = """from datetime import timedelta
from pydantic import BaseModel
from doggedly.strategy import *
class State(BaseModel):
    turn: int = 0
class Config(BaseModel):
    word: str = "plain"
async def run(state: State, job: Job[Config]) -> None:
"""


def indented(body):
    return textwrap.indent(textwrap.dedent(body).strip(), "    ")


def own(sim, body):
    sim.write("own.py", HEAD + indented(body))
    return sim.task(idle, goals=None, strategy="own.py:run")


def script(sim, body):
    return sim.script(f"from datetime import timedelta\n@script(agent=AGENT)\nasync def main():\n{indented(body)}")


as_a_script_and_as_a_strategy = pytest.mark.parametrize("written", [script, own])


def logged(run):
    return [notice.text for notice in run.events("notice")]


def test_it_is_a_stage_an_inner_strategy_and_a_rung(sim):
    def agent(session):
        if session.prompt in ("stage", "inner", "rung"):
            session.touch(session.prompt)

    own(sim, "await agent(job.config.word)")
    stage, inner, rung = ({"kind": "own.py:run", "config": {"word": word}} for word in ("stage", "inner", "rung"))
    last = {"kind": "single", "config": {"max_attempts_per_goal": 1, "escalation": [{"strategy": rung}]}}
    strategy = {"kind": "composite", "config": {"stages": [stage, {"kind": "single", "inner": inner}, last]}}
    run = sim.run(sim.task(agent, gate("test -f rung"), goals=None, strategy=strategy))
    assert (set(run.files), run.view.verified) == ({"stage", "inner", "rung"}, True)


def test_its_exception_fails_the_run_with_the_line(sim):
    reason = sim.run(own(sim, "state.turn = 1 // state.turn"), "failed").view.reason
    assert reason.startswith("own.py:9: ZeroDivisionError")
    assert reason.endswith("state.turn = 1 // state.turn")


@as_a_script_and_as_a_strategy
def test_a_check_is_false_if_its_command_fails(sim, written):
    body = """
        for command in ("true", "false"):
            log("passed" if await check(command) else "failed")
    """
    assert logged(sim.run(written(sim, body))) == ["passed", "failed"]


@as_a_script_and_as_a_strategy
def test_shell_merges_its_changes_and_raises_unless_it_may_fail(sim, written):
    def writes(path, code):
        return lambda files: files.update({path: ""}) or Exit(code, f"wrote {path}")

    body = """
        log((await shell("make")).stdout)
        log(str((await shell("break", may_fail=True)).exit_code))
        await shell("break")
    """
    sim.commands |= {"make": writes("made", 0), "break": writes("litter", 4)}
    run = sim.run(written(sim, body), "failed")
    assert (logged(run), set(run.files)) == (["wrote made", "4"], {"made"})
    assert "`break` failed with exit 4" in run.view.reason


@as_a_script_and_as_a_strategy
def test_the_same_shell_command_runs_each_time_that_it_is_called(sim, written):
    calls = []
    sim.commands["count"] = calls.append
    sim.run(written(sim, 'await shell("count")\nawait shell("count")'))
    assert len(calls) == 2


@as_a_script_and_as_a_strategy
def test_allow_other_lets_any_text_answer(sim, written):
    run = sim.run(written(sim, 'log(await ask("Which?", choices=["red"], allow_other=True))'), "waiting")
    assert logged(run.answer("mauve").wait()) == ["mauve"]


@as_a_script_and_as_a_strategy
def test_a_timeout_may_be_a_timedelta(sim, written):
    body = """
        await check("true", timeout=timedelta(minutes=1))
        await shell("true", timeout=timedelta(minutes=2))
        await sleep(timedelta(milliseconds=5))
        log(await ask("Go on?", default="nobody said", timeout=timedelta(milliseconds=5)))
    """
    run = sim.start(written(sim, body))
    run.until(lambda: run.view.ended)
    assert logged(run.wait()) == ["nobody said"]
    [check], [shell] = run.requests("check"), run.requests("shell")
    assert (check.gates[0].validator.config.timeout_seconds, shell.timeout) == (60, 120)
