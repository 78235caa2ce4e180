"""The rounds of `pair` and `self_critique`."""

import asyncio

import pytest

from tests.support.project import gate, goal
from tests.support.simulation import forever, idle


def says(verdict, score, *issues):
    return {"verdict": verdict, "score": score, "issues": [{"description": issue} for issue in issues]}


def build(session):
    session.touch("built")


def accept(session):
    session.submit(says("accept", 1))


def both(builder, critic):
    return lambda session: builder(session) if session.role == "worker" else critic(session)


def task(sim, agent, *gates, kind="pair", keys=None, **config):
    return sim.task(agent, *gates, goals=None, strategy={"kind": kind, "config": config}, **keys or {})


def test_a_broken_critic_accepts_nothing_and_a_person_decides(sim):
    def critic(session):
        session.submit(says("revise", 0.1, "Too plain") if "Be strict." in session.prompt else says("accept", 85))

    def rounds_built():
        return [session.attempt for session in run.sessions if session.role == "worker"]

    run = sim.run(task(sim, both(build, critic), gate("test -f built"), max_rounds=2), "waiting")
    assert (run.question.choices, rounds_built()) == (["approve", "modify", "abort"], [1])
    assert "the critic gave no verdict" in run.question.text
    assert "Too plain" in run.answer("modify", "Be strict.").wait("waiting").question.text
    assert run.events("work.accepted") == []
    run.answer("approve").wait()
    assert (run.view.verified, set(run.files), rounds_built()) == (False, {"built"}, [1, 3])


def test_neither_a_critic_nor_a_person_lets_a_protected_path_change(sim):
    path = task(sim, both(build, accept), max_rounds=1, keys={"protected_paths": ["built"]})
    run = sim.run(path, "failed", answers={"g.task": ["approve", "abort"]})
    assert (run.view.reason, run.goals) == ("aborted at g.task", {"g.task": "failed"})
    assert run.events("work.accepted") == []


def test_an_inner_pair_that_runs_out_fails_its_step_and_asks_nobody(sim):
    agent = both(
        lambda s: s.touch("good" if "Start over" in s.prompt else "bad"),
        lambda s: s.submit(says("accept", 1) if "good" in s.files else says("revise", 0, "Start over")),
    )
    strategy = {"kind": "sequential", "inner": {"kind": "pair", "config": {"max_rounds": 1}}}
    run = sim.run(sim.task(agent, goals=[goal("a", check=bool)], strategy=strategy))
    assert (set(run.files), [session.goal for session in run.sessions]) == ({"good"}, ["g.a"] * 4)
    assert run.view.goals_total == 1


def test_a_stopped_pair_resumes_at_the_critic(sim):
    run = sim.start(task(sim, both(build, lambda s: forever() if s.starts == 1 else accept(s))))
    run.until(lambda: len(run.sessions) == 2)
    run.stop().resume().wait()
    assert (set(run.files), [(s.role, s.starts) for s in run.sessions]) == ({"built"}, [("worker", 1), ("critic", 2)])


def test_an_inner_step_that_resumes_keeps_what_was_accepted_beside_it(sim):
    waiting = asyncio.Event()

    async def critic(session):
        if (session.goal, session.starts) == ("g.a", 1):
            waiting.set()
            await forever()
        await waiting.wait()
        accept(session)

    strategy = {"kind": "sequential", "inner": "pair", "config": {"max_parallel": 2}}
    run = sim.start(sim.task(both(lambda s: s.touch(s.goal), critic), goals=[goal("a"), goal("b")], strategy=strategy))
    run.until(lambda: run.events("work.accepted"))
    assert set(run.stop().resume().wait().files) == {"g.a", "g.b"}


@pytest.mark.parametrize(("critic_type", "role"), [("llm", "judge"), ("agent", "critic")])
def test_the_judge_or_the_own_agent_criticises(sim, critic_type, role):
    own, judge = (idle, accept) if critic_type == "llm" else (accept, idle)
    config = {"critic_type": critic_type, "critic_model": "small"}
    run = sim.run(task(sim, both(build, own), kind="self_critique", keys={"judge": judge}, **config))
    assert (set(run.files), [(s.role, s.model) for s in run.sessions[1:]]) == ({"built"}, [(role, "small")])


def test_a_run_that_a_gate_aborted_resumes_with_a_new_round(sim):
    agent = both(lambda s: s.touch(f"round-{s.attempt}"), accept)
    run = sim.run(task(sim, agent, gate("test -f round-2", on_fail="abort")), "failed")
    assert run.resume().wait().view.verified
