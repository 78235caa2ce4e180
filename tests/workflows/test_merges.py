"""Conflicts between lines of work."""

import asyncio

from tests.support.project import goal
from tests.support.simulation.repository import MARKER


def resolve(session):
    session.files["list"] = session.files["list"].replace(f"{MARKER}\n", "")


def test_a_conflict_that_stays_goes_to_a_person_whose_advice_reaches_the_resolver(sim):
    together = asyncio.Barrier(2)

    async def agent(session):
        if session.role == "worker":
            await together.wait()
            session.files["list"] = f"{session.goal}\n"
        elif "keep both" in session.prompt:
            resolve(session)

    run = sim.run(sim.task(agent, goals=[goal("a"), goal("b")], strategy={"config": {"max_parallel": 2}}), "waiting")
    assert ("conflicts in list" in run.question.text, "approve" in run.question.choices) == (True, False)
    run.answer("modify", "keep both").wait()
    assert sorted(run.files["list"].split()) == ["g.a", "g.b"]
    assert [session.role for session in run.sessions].count("worker") == 2


def test_a_merge_is_tried_again_after_the_fifth_resolved_conflict(sim):
    """While each of five resolvers works, another branch changes the same file."""
    source = """
        from pydantic import BaseModel
        from doggedly.strategy import Branches, Job, agent, receive

        class State(BaseModel):
            pass

        async def run(state: State, job: Job) -> None:
            async def meddle():
                while await receive("trigger"):
                    await agent("meddle")

            slow = job.workspace.fork()
            await agent("slow", workspace=slow)
            await agent("meddle")
            async with Branches() as branches:
                branches.start("meddle", meddle())
                await job.workspace.adopt(slow)
    """
    turns = asyncio.Semaphore(0)

    async def agent(session):
        if session.role == "resolver":
            await turns.acquire()
            resolve(session)
        else:
            session.files["list"] = f"{session.files.get('list', '')}{session.prompt}\n"

    def resolvers():
        return [session for session in run.sessions if session.role == "resolver"]

    sim.write("own.py", source)
    run = sim.start(sim.task(agent, goals=None, strategy="own.py:run"))
    for number in range(1, 6):
        run.until(lambda: len(resolvers()) == number)  # noqa: B023
        if number < 5:
            run.signal("trigger").until(lambda: run.files["list"].count("meddle") == number + 1)  # noqa: B023
        sim.call_soon(turns.release)
    run.wait()
    assert (len(resolvers()), "slow" in run.files["list"], MARKER in run.files["list"]) == (5, True, False)
