"""Child workflows are part of one run: its budget, its questions, its branch and its pause."""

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
SPENDS = WORD + """touch $WORD; [ $WORD = word-1 ] && first && say usage '{"usd":2}'; true"""


def test_a_grandchild_asks_through_the_run_under_its_budget(p):
    view = p.run(p.script(NESTED.replace("USD", "1"), SPENDS), code=3)
    assert (view["questions"][0]["key"], p.marked("calls")) == ("budget", ["word-2", "word-1"])
    p.cli("answer", view["id"], "raise", "--text", "5")
    assert p.wait(view["id"], code=3)["questions"][0]["key"] == "number"
    p.cli("answer", view["id"], "7")
    view = p.wait(view["id"])
    assert (view["result"], p.files(view), view["sessions"]) == (7, {"word-0", "word-1", "word-2"}, 3)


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


def test_children_by_file_may_fail_or_restart_side_by_side(p):
    child = """
        from pydantic import BaseModel

        class Args(BaseModel):
            n: int

        @script
        async def main(args: Args):
            if args.n == 1:
                restart({"n": 5})
            return 10 // args.n
    """
    p.script(child, name="child.py")
    flow = p.script(
        """
        @script(agent=AGENT)
        async def main():
            return await parallel((subrun("child.py", {"n": n}) for n in (2, 0, 1)), errors="keep")
        """
    )
    half, failed, restarted = p.run(flow)["result"]
    assert (half, restarted) == (5, 2)
    assert "child.py" in failed["error"]


def test_one_abort_ends_every_branch(p):
    source = """
        @script(agent=AGENT, resources={"max_sessions": 1})
        async def main():
            await parallel([sleep(1000), *(agent(f"word-{n}", access="read") for n in range(4))], errors="keep")
    """
    run = p.start(p.script(source))
    until(lambda: p.events(run, "question.asked"))
    p.cli("answer", run, "abort")
    view = p.wait(run, code=1, seconds=30)
    assert (view["status"], view["reason"][:7], len(p.events(run, "question.asked"))) == ("failed", "aborted", 1)
