"""Child workflows are part of one run: its budget, its questions, its branch and its pause."""

import pytest

from tests.e2e.scripts.test_calls import WORD
from tests.support.stack import until

NESTED = """
    from pydantic import BaseModel

    class Depth(BaseModel):
        left: int

    @script
    async def down(args: Depth) -> Depth:
        await agent(f"word-{args.left}")
        if args.left:
            return await subrun(down, Depth(left=args.left - 1))
        return Depth(left=int(await ask("A number?", key="number")))

    @script(agent=AGENT, resources={"max_total_usd": USD})
    async def main():
        return (await subrun(down, {"left": 2})).left
"""


@pytest.mark.slow
def test_pause_stop_and_resume_reach_a_child(p):
    agent = WORD + 'touch $WORD; [ $WORD != word-1 ] || [ -f "$MARKS/go" ] || sleep 100'
    run = p.start(p.script(NESTED.replace("USD", "9"), agent))
    p.until_marked("calls", 2)
    p.cli("pause", run)
    assert p.wait(run, code=3)["status"] == "paused"
    until(lambda: not p.processes(run))
    p.cli("resume", run, "--detach")
    p.until_marked("calls", 3)
    p.cli("stop", run)
    assert p.processes(run) == []
    (p.marks / "go").touch()
    view = p.json("resume", run, "--answers", '{"number": "4"}')
    assert (view["result"], p.files(view)) == (4, {"word-0", "word-1", "word-2"})
    assert p.marked("calls") == ["word-2", "word-1", "word-1", "word-1", "word-0"]
