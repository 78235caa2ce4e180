import itertools
import json
import os

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.model import events as e
from doggedly.model.agents import Ending
from doggedly.model.errors import InputError, SetupError
from doggedly.model.payloads.requests import SessionResult
from doggedly.model.payloads.run import RunOptions, RunState
from doggedly.model.views.run import RunView
from doggedly.store import tables
from doggedly.store.sent_notifications import SentNotifications
from doggedly.store.sessions import SessionRow, Sessions, Superseded
from doggedly.views.projections.run import fold
from doggedly.views.projections.timeline import scope_of
from tests.support.events import AT, EVENTS

RESULT = SessionResult(ending=Ending(text="a\0b"), start="c0", commit="c1")


def enter(store, *runs):
    for run in runs:
        assert store.register(run, "x1", {}, RunOptions(), {})


def notices(keys):
    return {str(key): e.Notice(at=AT, text=str(key)) for key in keys}


def started(session):
    return e.SessionStarted(at=AT, session=session, role="worker", label="Work", agent="mock", commit="c0")


def ended(session):
    return e.SessionEnded(at=AT, session=session, outcome="completed")


def test_keys_add_nothing_twice_and_reads_cross_pages(store):
    enter(store, "r", "other")
    for keys in (range(2100), range(4100), range(5), ()):
        store.append("r", notices(keys))
    store.append("other", notices("0"))
    store.append("r", {"s": started("s")})
    assert [(event.cursor, event.text) for event in store.events("r", types=["notice"])] == [
        (n + 1, str(n)) for n in range(4100)
    ]
    assert [event.cursor for event in store.events("r", 4099)] == [4100, 4101]
    assert [event.text for event in store.latest("r", "notice", 2)] == ["4098", "4099"]
    assert [event.cursor for event in store.events("other", -(10**15))] == [1]
    assert list(store.events("r", 10**30)) == list(store.events("r", types=[])) == []
    with pytest.raises(InputError, match="no run 'absent'"):
        store.append("absent", notices("a"))


def test_an_id_passes_to_another_execution_only_on_resume(store):
    assert all(store.register("r", "x1", {"prompt": "one"}, RunOptions(), notices("a")) for _ in range(2))
    assert not store.register("r", "x2", {"prompt": "two"}, RunOptions(), notices("b"))
    assert (store.definition("r"), store.cursor("r")) == (({"prompt": "one"}, RunOptions()), 1)
    assert store.register("r", "x2", "\0", RunOptions(saved=RunState(), mock=True, answers={"k": "v"}), notices("b"))
    assert (store.definition("r"), store.cursor("r")) == (("\0", RunOptions(mock=True)), 2)


def test_saved_state_goes_with_its_events_or_not_at_all(store):
    enter(store, "r")
    for keys, head in (("a", "one"), ("bc", "two"), ("", "three")):
        store.append("r", notices(keys), RunState(head=head))
    with pytest.raises(ValueError, match="serialize"):
        store.append("r", notices("d"), RunState(progress={"": object()}))
    assert (store.cursor("r"), len(list(store.events("r")))) == (3, 3)
    assert (store.saved("r").head, store.saved("r", 2).head, store.saved("r", 0)) == ("three", "one", None)


def test_the_stored_view_is_the_fold_of_the_events(store, monkeypatch):
    monkeypatch.setattr("doggedly.store.snapshots._EVENTS_PER_SNAPSHOT", 3)
    names = map(str, itertools.count())

    @settings(derandomize=True, max_examples=25, deadline=None, database=None)
    @given(st.lists(st.lists(EVENTS, min_size=2, max_size=10), min_size=2, max_size=4))
    def check(batches):
        enter(store, run := next(names))
        written, kept = [], store.view(run)
        for batch in batches:
            store.append(run, {next(names): event for event in batch})
            written += [event.model_copy(update={"cursor": n}) for n, event in enumerate(batch, len(written) + 1)]
            assert store.view(run) == store.view(run) == store.view(run, kept) == fold(RunView(id=run), written)
        assert list(store.events(run)) == written

    check()


def test_a_cached_view_is_used_only_by_its_own_version_of_the_fold(store):
    enter(store, "r")
    store.append("r", notices(range(100)))
    store.view("r")
    for change, name in (({"body": '{"id": "r", "name": "cached", "cursor": 100}'}, "cached"), ({"version": 0}, "")):
        with store.db.writing() as connection:
            connection.execute(sa.update(tables.views).values(change))
        assert store.view("r").name == name


def test_writers_renew_a_timeline_only_while_it_is_small(store, monkeypatch):
    def stored_cursors():
        with store.db.reading() as connection:
            return sorted(json.loads(body)["cursor"] for body in connection.scalars(sa.select(tables.views.c.body)))

    enter(store, "r")
    store.append("r", notices(range(1000)))
    assert stored_cursors() == [1000, 1000]
    monkeypatch.setattr("doggedly.store.snapshots._MAX_RENEWED_CHARS", 5)
    store.append("r", notices(range(1000, 2000)))
    assert (stored_cursors(), store.timeline("r").cursor, stored_cursors()) == ([1000, 2000], 2000, [2000, 2000])


def test_an_event_of_a_newer_release_is_explained_and_does_not_hide_the_run(store):
    enter(store, "r")
    store.append("r", notices("a"))
    with store.db.writing() as connection:
        connection.execute(sa.update(tables.events).values(type="novel", body='{"type": "novel"}'))
    assert store.view("r").cursor == 1
    with pytest.raises(SetupError, match="newer Doggedly"):
        list(store.events("r"))


def test_a_prefix_is_plain_text(store):
    enter(store, "a_b", "a_bc", "axb")
    assert (store.ids(), store.ids(1)) == (["axb", "a_bc", "a_b"], ["axb"])
    assert (store.find("a_b"), store.find("ax")) == ("a_b", "axb")
    with pytest.raises(InputError, match=r"several runs: a_bc, a_b\."):
        store.find("a_")
    for prefix in ("", "%", "a%", "_", "AX", "a\0", "\udcff", "' OR ''='", "a" * 5000):
        assert not store.exists(prefix)
        with pytest.raises(InputError, match="there is no run"):
            store.find(prefix)


def test_odd_text_is_stored(store):
    enter(store, "r")
    texts = ["a\0b", "a\0c", "🐕\u2028\r\n\x1b[2J'\\%s:x", "é" * 5000, "name\udcff"]
    for _ in range(2):
        store.append("r", notices(texts))
    assert [(event.text, event.at) for event in store.events("r")] == [(text, AT) for text in (*texts[:-1], "name?")]
    sessions = Sessions(store.db, "r")
    sessions.begin("k", started("s"))
    sessions.set_conversation("s", "a\0\udcff")
    sessions.finish(ended("s"), RESULT, {"progress.md": "a\0\udcff"})
    assert sessions.get("s") == SessionRow("c0", "a\ufffd?", RESULT)
    assert sessions.notes({"progress.md": 1}) == {"progress.md": [(7, "a\ufffd?")]}


def test_a_session_is_counted_once_and_its_first_result_stands(store):
    enter(store, "r", "other")
    sessions = Sessions(store.db, "r")
    for key in ("first", "first", "a lost worker's"):
        sessions.begin(key, started("s1"))
    assert (sessions.get("s1"), Sessions(store.db, "other").get("s1")) == (SessionRow("c0", None, None), None)
    assert [event.resumed for event in store.events("r")] == [False, True]
    sessions.finish(ended("s1"), RESULT, {"log": "one", "summary": "old"})
    sessions.finish(ended("s1"), RESULT.model_copy(update={"commit": "late"}), {"log": "late"})
    sessions.begin("second", started("s2"))
    sessions.finish(ended("s2"), RESULT, {"log": "two", "summary": "new"})
    assert (sessions.get("s1").result, store.view("r").sessions) == (RESULT, 2)
    assert sessions.notes({"log": 5, "summary": 1, "none": 1}) == {
        "log": [(3, "one"), (5, "two")],
        "summary": [(5, "new")],
        "none": [],
    }


def test_only_a_sessions_latest_attempt_says_how_it_went(store):
    enter(store, "r")
    lost, latest = Sessions(store.db, "r", "lost"), Sessions(store.db, "r", "latest")
    lost.begin("1", started("s"))
    latest.begin("2", started("s"))

    lost.set_conversation("s", "stale")
    lost.set_aside("3", ended("s"))
    with pytest.raises(Superseded):
        lost.finish(ended("s"), RESULT, {})
    assert (lost.get("s"), store.cursor("r")) == (SessionRow("c0", None, None, holder="latest"), 2)

    latest.finish(ended("s"), RESULT, {})
    with pytest.raises(Superseded):
        lost.begin("4", started("s"))
    assert (lost.get("s").result, store.cursor("r")) == (RESULT, 3)


def test_a_long_run_is_read_in_parts_and_its_writer_keeps_the_folds_near(store, monkeypatch):
    monkeypatch.setattr("doggedly.store.event_log._PAGE", 300)
    enter(store, "long")
    store.append("long", {"s": started("s"), "t": started("t")})
    store.append("long", notices(range(1100)))
    with store.db.reading() as connection:
        assert set(connection.scalars(sa.select(tables.views.c.name))) == {"view", "course"}
    store.append("long", {"end": ended("s")})
    last = store.cursor("long")
    assert [event.cursor for event in store.events("long", types=["notice"])][-1100:] == list(range(last - 1100, last))
    scope = scope_of(store.timeline("long"), "s")
    assert [event.type for event in store.within("long", scope, 9, newest=True)] == ["session.started", "session.ended"]


def test_delete_removes_all_of_one_run(store):
    for run in ("gone", "kept"):
        enter(store, run)
        store.append(run, notices(range(100)), RunState())
        Sessions(store.db, run).begin("k", started("s"))
        Sessions(store.db, run).finish(ended("s"), RESULT, {"log": "one"})
        SentNotifications(store.db, run).hold("k")
        store.view(run)
    store.delete("gone")
    with store.db.reading() as connection:
        for table in tables.metadata.tables.values():
            assert set(connection.scalars(sa.select(table.c[0]))) == {"kept"}


def test_only_runs_that_have_not_ended_are_open(store):
    at = AT
    started, ended = e.RunStarted(at=at, name="n"), e.RunEnded(at=at, status="stopped")
    lives = {
        "new": [started],
        "ended": [started, ended, e.Notice(at=at, text="Later.")],
        "resumed": [started, ended, started],
        "reset": [started, ended, e.StatusChanged(at=at, status="waiting")],
    }
    for run, events in lives.items():
        store.register(run, run, {}, RunOptions(), {str(n): event for n, event in enumerate(events)})
    assert set(store.open_ids()) & set(lives) == {"new", "resumed", "reset"}


def test_a_large_plan_is_stored_once_and_comes_back_with_each_state(store):
    at = AT
    plan = [{"id": f"g.{n}", "description": os.urandom(500).hex()} for n in range(100)]
    store.register("planned", "planned", {}, RunOptions(), {})
    states = [RunState(progress={"/sequential": {"added": plan, "done": [f"g.{n}"]}}) for n in range(10)]
    for n, state in enumerate(states):
        store.append("planned", {str(n): e.Notice(at=at, text="")}, state)
    assert [store.saved("planned", n) for n in range(11)] == [None, *states]
    with store.db.reading() as connection:
        assert (
            sum(map(len, connection.scalars(sa.select(tables.saves.c.body).where(tables.saves.c.run == "planned"))))
            < 100_000
        )
