"""A user's own strategy, in whole runs."""

import textwrap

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
