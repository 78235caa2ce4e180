"""The control flow of scripts and of their subruns."""

import pytest

from tests.support.simulation import forever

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

    @script(agent=AGENT, resources={"max_total_usd": 1})
    async def main():
        return (await subrun(down, {"left": 2})).left
"""
WORDS = {"word-0", "word-1", "word-2"}


def test_a_cap_fails_the_run_even_if_errors_are_kept_or_caught(sim):
    source = """
        @script(agent=AGENT, max_calls=3, concurrency=1)
        async def main():
            try:
                await parallel((agent(f"word-{n}") for n in range(5)), errors="keep")
            except Exception:
                return "fine"
    """
    run = sim.run(sim.script(source), "failed")
    assert ("more than 3 agent calls" in run.view.reason, len(run.sessions)) == (True, 3)


@pytest.mark.filterwarnings("ignore:coroutine .agent. was never awaited")
def test_a_result_that_is_not_json_and_a_wrong_option_name_their_place(sim):
    run = sim.run(sim.script("@script\nasync def main():\n    return [agent('Go.')]"), "failed", mock=True)
    assert "flow.py:3: the result" in run.view.reason
    run = sim.run(sim.script("@script\nasync def main():\n    await agent('Go.', modle='x')"), "failed", mock=True)
    assert ("flow.py:5" in run.view.reason, "`model`" in run.view.reason) == (True, True)


def test_restart_begins_a_new_history(sim):
    source = """
        from pydantic import BaseModel

        class Args(BaseModel):
            turn: int = 1

        @script(agent=AGENT)
        async def main(args: Args):
            await agent("word-same")
            if args.turn < 3:
                restart(Args(turn=args.turn + 1))
            return args.turn
    """
    run = sim.run(sim.script(source))
    assert (run.view.result, len(run.sessions), len(run.histories())) == (3, 3, 3)


def test_one_abort_ends_every_branch(sim):
    source = """
        @script(agent=AGENT, resources={"max_sessions": 1})
        async def main():
            await parallel([sleep(1000), *(agent(f"word-{n}", access="read") for n in range(4))], errors="keep")
    """
    run = sim.start(sim.script(source))
    run.until(lambda: run.view.questions)
    run.answer("abort").wait("failed")
    assert (run.view.reason[:7], len(run.events("question.asked"))) == ("aborted", 1)


def test_a_grandchild_asks_through_the_run_under_its_budget(sim):
    def agent(session):
        session.touch(session.prompt)
        session.spend(2 if session.prompt == "word-1" else 0)

    run = sim.run(sim.script(NESTED, agent), "waiting")
    assert (run.question.key, [session.prompt for session in run.sessions]) == ("budget", ["word-2", "word-1"])
    assert run.answer("raise", "5").wait("waiting").question.key == "number"
    run.answer("7").wait()
    assert (run.view.result, set(run.files), len(run.sessions)) == (7, WORDS, 3)


def test_a_stop_reaches_a_child_and_a_resume_pays_for_no_session_twice(sim):
    async def agent(session):
        session.touch(session.prompt)
        if (session.prompt, session.starts) == ("word-1", 1):
            await forever()

    run = sim.start(sim.script(NESTED, agent))
    run.until(lambda: len(run.sessions) == 2)
    assert not run.stop().stand_ins.working
    run.resume(answers={"number": "4"}).wait()
    assert (run.view.result, set(run.files), [session.starts for session in run.sessions]) == (4, WORDS, [1, 2, 1])


def test_children_by_file_may_fail_or_restart_side_by_side(sim):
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
    source = """
        @script(agent=AGENT)
        async def main():
            return await parallel((subrun("child.py", {"n": n}) for n in (2, 0, 1)), errors="keep")
    """
    sim.script(child, name="child.py")
    half, failed, restarted = sim.run(sim.script(source)).view.result
    assert (half, restarted, "child.py" in failed["error"]) == (5, 2, True)
