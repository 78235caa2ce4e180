"""With a new history at every quiet point, each answer reaches its own question, and `verified` keeps its meaning.

`Run.wait` checks the second for every run that ends: the proof names the commit that is delivered.
"""

import random

import pytest

from tests.support.project import gate, goal
from tests.support.simulation import idle

seeded = pytest.mark.parametrize("seed", range(2))

BRANCHES = """
    from pydantic import BaseModel
    from doggedly.strategy import Branches, Job, agent, ask, checkpoint

    class Config(BaseModel):
        key: str = ""
        names: list[str]

    class State(BaseModel):
        heard: dict[str, str] = {}
        done: list[str] = []
        starts: int = 0

    async def run(state: State, job: Job[Config]) -> None:
        async def branch(name):
            if name not in state.heard:
                state.heard[name] = await ask(f"Drop {name}?", key=job.config.key, choices=["yes", "no"])
                await checkpoint(state)
            await agent(f"{name} {state.heard[name]}", key=name)
            state.done.append(name)
            await checkpoint(state)

        state.starts += 1
        if state.starts == 1:
            await checkpoint(state)
        # The branches begin in another order in each history.
        names = [name for name in job.config.names if name not in state.done]
        async with Branches() as branches:
            for name in names[:: -1 if state.starts % 2 else 1]:
                branches.start(name, branch(name))
            while branches.running:
                await branches.next()
"""


@pytest.fixture(autouse=True)
def _new_history_at_every_quiet_point(sim):
    sim.new_histories = True


def own(sim, source, *gates, agent=idle, **config):
    sim.write("own.py", source)
    return sim.task(agent, *gates, goals=None, strategy={"kind": "own.py:run", "config": config})


def touch_prompt(session):
    session.touch(session.prompt)


def answer_all(run, rng, count, choose):
    """Answers `count` open questions, some at once and some after the run has gone quiet again."""
    questions = run.wait("waiting").view.questions
    assert len(questions) == count
    for number, question in enumerate(rng.sample(questions, count)):
        if number and rng.random() < 0.5:
            assert question in run.wait("waiting").view.questions
        run.answer(*choose(question), question=question)


def assert_asked_once_each(run, count):
    asked = [event.question.id for event in run.events("question.asked")]
    assert sorted(event.answer.question for event in run.events("question.answered")) == sorted(asked)
    assert (len(set(asked)), run.events("question.closed")) == (count, [])
    assert len(run.histories()) > 2


@seeded
def test_parallel_goals_each_get_their_own_advice(sim, seed):
    rng, names = random.Random(seed), "abc"
    approved = rng.choice(names) if seed % 2 else None

    def agent(session):
        advice = [name for name in names if f"advice for g.{name}" in session.prompt]
        session.files[session.goal] = "".join(advice)

    def advised(name):
        return lambda files: files.get(f"g.{name}") == name

    def choose(question):
        return ("approve",) if question.goal == f"g.{approved}" else ("modify", f"advice for {question.goal}")

    strategy = {"config": {"max_parallel": rng.choice([2, 3]), "max_attempts_per_goal": 1}}
    run = sim.start(sim.task(agent, goals=[goal(name, check=advised(name)) for name in names], strategy=strategy))
    answer_all(run, rng, 3, choose)
    assert run.wait().files == {f"g.{name}": "" if name == approved else name for name in names}
    assert (run.view.verified, len(run.sessions)) == (approved is None, 5 if approved else 6)
    assert_asked_once_each(run, 3)


@seeded
def test_a_pair_hears_each_piece_of_advice_in_the_next_round(sim, seed):
    advice = [f"advice-{number}" for number in random.Random(seed).sample(range(10), seed + 1)]

    def agent(session):
        if session.role == "worker":
            session.files[str(session.attempt)] = " ".join(text for text in advice if text in session.prompt)
        else:
            session.submit({"verdict": "accept" if session.attempt > len(advice) else "revise", "score": 1})

    run = sim.start(
        sim.task(agent, gate("test -f 1"), goals=None, strategy={"kind": "pair", "config": {"max_rounds": 1}})
    )
    for text in advice:
        run.wait("waiting").answer("modify", text)
    assert run.wait().view.verified
    assert all(text in run.files[str(round)] for round, text in enumerate(advice, 2))
    assert len(run.sessions) == 2 * (len(advice) + 1)
    assert_asked_once_each(run, len(advice))


@seeded
@pytest.mark.parametrize("key", ["", "drop"], ids=["no key", "one key"])
def test_the_branches_of_an_own_strategy_each_get_their_own_answer(sim, seed, key):
    rng, names = random.Random(seed), ["tables", "cache", "logs", "users"]
    said = dict(zip(names, ["yes", "yes", "no", "no"], strict=True))
    run = sim.start(own(sim, BRANCHES, gate(bool), agent=touch_prompt, key=key, names=rng.sample(names, 4)))
    answer_all(run, rng, 4, lambda question: (said[question.text.removeprefix("Drop ").rstrip("?")],))
    assert set(run.wait().files) == {f"{name} {choice}" for name, choice in said.items()}
    assert (run.view.verified, len(run.sessions)) == (True, 4)
    assert_asked_once_each(run, 4)


@seeded
def test_a_machine_takes_each_answer_at_its_own_visit(sim, seed):
    source = """
        from pydantic import BaseModel

        class Data(BaseModel):
            words: list[str] = []

        machine = Machine(data=Data, initial="name", agent=AGENT, checks=["test -f built"], states={
            "name": Input("A name?", Submit(to="build", reduce=lambda data, text: {"words": [*data.words, str(text)]})),
            "build": State("Build.", on={"on": Submit(to="again")}),
            "again": Choice("Again?", {"yes": "name", "no": "done"}),
            "done": Final(output=lambda data: data.words),
        })
    """

    def agent(session):
        session.touch("built", session.request.id)
        session.submit({"exit": "on", "data": {}})

    names = random.Random(seed).sample(["Ada", "Bo", "Cy", "Di"], seed + 1)
    run = sim.start(sim.script(source, agent))
    for name in names:
        first = run.wait("waiting").question
        run.answer(name).wait("waiting")
        run.answer("yes", question=first)  # Too late, and not for the question that is open now.
        run.answer("no" if name == names[-1] else "yes")
    assert (run.wait().view.result, run.view.verified, len(run.sessions)) == (names, True, len(names))
    assert_asked_once_each(run, 2 * len(names))


def test_work_after_a_passed_final_gate_is_checked_again(sim):
    source = """
        from pydantic import BaseModel
        from doggedly.strategy import Job, agent, checkpoint, review

        class State(BaseModel):
            proved: bool = False

        async def run(state: State, job: Job) -> None:
            if not state.proved:
                await agent("good")
                state.proved = (await review(job.workspace, last=True)).accepted
                await checkpoint(state)
            await agent("bad", key="bad")
    """
    tidy = gate(lambda files: "good" in files and "bad" not in files)
    run = sim.run(own(sim, source, tidy, agent=touch_prompt), "failed", unattended=True)
    assert (run.view.verified, "bad" in run.files, len(run.histories()) > 1) == (False, True, True)


@pytest.mark.parametrize("kind", ["single", "pair", "own.py:run"])
def test_a_gate_that_aborts_ends_the_run_although_a_new_history_begins(sim, kind):
    source = """
        from pydantic import BaseModel
        from doggedly.strategy import Job, agent

        class State(BaseModel):
            pass

        async def run(state: State, job: Job) -> None:
            await agent("Work.")
    """

    def agent(session):
        session.touch(session.request.id)
        session.submit({"verdict": "accept", "score": 1})

    sim.write("own.py", source)
    run = sim.run(sim.task(agent, gate("false", on_fail="abort"), goals=None, strategy=kind), "failed", unattended=True)
    assert [session.role for session in run.sessions].count("worker") == 1
    assert "its on_fail is abort" in run.view.reason


def test_a_carried_question_that_nothing_asks_again_is_closed(sim):
    source = """
        from pydantic import BaseModel
        from doggedly.strategy import Branches, Job, ask, checkpoint, log, receive

        class State(BaseModel):
            begun: bool = False
            dropped: bool = False

        async def run(state: State, job: Job) -> None:
            async def stays():
                log(await ask("Stays?", key="stays"))

            async def goes():
                await ask("Goes?", key="goes")

            async def drop():
                await receive("trigger")
                state.dropped = True
                await checkpoint(state)

            if not state.begun:
                state.begun = True
                await checkpoint(state)
            async with Branches() as branches:
                for branch in [stays] if state.dropped else [stays, goes, drop]:
                    branches.start(branch.__name__, branch())
                await branches.next()
    """
    run = sim.run(own(sim, source), "waiting")
    asked = {question.key: question for question in run.view.questions}
    [closed] = run.signal("trigger").until(lambda: run.events("question.closed"))
    assert closed.question == asked["goes"].id
    assert run.wait("waiting").status().questions == [asked["stays"]]
    assert run.answer("it does").wait().events("notice")[-1].text == "it does"
