"""A user's own strategy, in whole runs."""

import textwrap

from tests.support.project import gate

HEAD = """from pydantic import BaseModel
from doggedly.strategy import Job, agent, ask, checkpoint
class State(BaseModel):
    turn: int = 0
class Config(BaseModel):
    word: str = "plain"
async def run(state: State, job: Job[Config]) -> None:
"""


def own(p, body):
    (p.root / "own.py").write_text(HEAD + textwrap.indent(textwrap.dedent(body).strip(), "    "))


def test_it_resumes_from_its_checkpoint_with_the_code_that_it_started_with(p):
    body = """
        while state.turn < 2:
            if state.turn:
                await ask("Go on?")
            await agent(f"{job.config.word}{state.turn}")
            state.turn += 1
            await checkpoint(state)
    """
    own(p, body)
    strategy = {"kind": "custom", "config": {"function": "own:run", "word": "step"}}
    run = p.run(p.task('mark prompts "$PROMPT"; touch "$PROMPT"', goals=None, strategy=strategy), code=3)["id"]
    p.cli("stop", run)
    p.until_ended(run)
    own(p, "raise ValueError")
    p.json("resume", run, code=3)
    p.cli("answer", run, "yes")
    assert p.files(p.wait(run)) == {"step0", "step1"}
    assert p.marked("prompts") == ["step0", "step1"]


def test_it_is_a_stage_an_inner_strategy_and_a_rung(p):
    own(p, "await agent(job.config.word)")
    stage, inner, rung = ({"kind": "own.py:run", "config": {"word": word}} for word in ("stage", "inner", "rung"))
    last = {"kind": "single", "config": {"max_attempts_per_goal": 1, "escalation": [{"strategy": rung}]}}
    strategy = {"kind": "composite", "config": {"stages": [stage, {"kind": "single", "inner": inner}, last]}}
    script = "case $PROMPT in stage|inner|rung) touch $PROMPT;; esac"
    view = p.run(p.task(script, gate("test -f rung"), goals=None, strategy=strategy))
    assert (p.files(view), view["verified"]) == ({"stage", "inner", "rung"}, True)


def test_its_exception_fails_the_run_with_the_line(p):
    own(p, "state.turn = 1 // state.turn")
    reason = p.run(p.task("", goals=None, strategy="own.py:run"), code=1)["reason"]
    assert reason.startswith("own.py:8: ZeroDivisionError")
    assert reason.endswith("state.turn = 1 // state.turn")
