from datetime import UTC, datetime

from doggedly.model.agents import Step
from doggedly.model.events import SessionStarted, StepRecorded
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.limits import SessionUsage
from doggedly.store.ledger import Ledger
from doggedly.store.sessions import Sessions

AT = datetime(2030, 1, 1, tzinfo=UTC)


def started(id):
    return SessionStarted(at=AT, session=id, role="worker", label="", agent="mock", commit="c")


def test_time_side_by_side_counts_once_and_time_between_not_at_all(store, monkeypatch):
    store.register("r", "e", {}, RunOptions(), {})
    ledger = Ledger(store.db, "r")
    for now, workers in [*((1000 + 2 * tick, 5) for tick in range(50)), (90_000, 1), (90_002, 1)]:
        monkeypatch.setattr("doggedly.store.ledger.time.time", lambda now=now: now)
        for _ in range(workers):
            ledger.add_time(2)
    assert 104 <= ledger.spent().seconds <= 108


def test_the_cap_refuses_a_new_session_but_not_one_that_carries_on(store):
    store.register("r", "e", {}, RunOptions(), {})
    sessions = Sessions(store.db, "r")
    assert [sessions.begin(str(n), started(id), most=2) for n, id in enumerate("abca")] == [True, True, False, True]


def test_a_sessions_own_steps_and_use_are_found_again(store):
    store.register("r", "e", {}, RunOptions(), {})
    sessions = Sessions(store.db, "r")
    for id in ("s_1", "sx1", "s_1.2"):
        sessions.begin(id, started(id))
        step = Step(type="thought", content={"text": id})
        sessions.report(
            id, {f"{id}:{n}": StepRecorded(at=AT, session=id, step=step) for n in range(3)}, SessionUsage(calls=3)
        )
    assert [step.content["text"] for step in sessions.steps(["s_1"], 9)] == ["s_1"] * 3
    assert (sessions.steps([], 9), sessions.get("s_1").used.calls) == ([], 3)
