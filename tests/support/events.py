"""Events of every folded type, in any order, for property tests."""

from datetime import UTC, datetime

from hypothesis import strategies as st

from doggedly.model import events as e
from doggedly.model.agents import Usage
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.run import EndStatus, Origin
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import GoalStatus

AT = datetime(2026, 1, 2, tzinfo=UTC)
ORIGIN = Origin(repo="/repo", is_git=True, hub="/hub", base="base")

_ID = st.sampled_from("abc")


def _of(kind, **fields):
    return st.builds(kind, at=st.just(AT), **fields)


_GOAL = st.builds(e.PlannedGoal, id=_ID, parent_id=st.none() | _ID)
_USAGE = st.builds(Usage, input_tokens=st.integers(0, 10**10), usd=st.none() | st.floats(0, 9))

EVENTS = st.one_of(
    _of(e.RunStarted, name=_ID, mock=st.booleans()),
    _of(e.RunPrepared, origin=st.just(ORIGIN)),
    _of(e.StatusChanged, status=st.sampled_from(["running", "waiting"])),
    _of(
        e.RunEnded,
        status=st.from_type(EndStatus),
        verified=st.booleans(),
        result=st.sampled_from([None, 0, False, [], {"a": None}]),
    ),
    _of(e.Notice, text=_ID),
    _of(e.GoalsPlanned, goals=st.lists(_GOAL, max_size=3)),
    _of(e.GoalChanged, status=st.from_type(GoalStatus), goal=_ID, attempts=st.integers(0, 3)),
    _of(e.SessionStarted, role=st.just("worker"), session=_ID, label=_ID, agent=_ID, commit=_ID, resumed=st.booleans()),
    _of(e.UsageRecorded, session=_ID, usage=_USAGE),
    _of(e.SessionEnded, session=_ID, outcome=_ID, goal=_ID, commit=_ID),
    _of(e.CheckStarted, stage=st.just("final"), gate=_ID, commit=_ID),
    _of(e.CheckEnded, stage=st.just("final"), verdict=st.builds(Verdict, passed=st.booleans(), gate=_ID, commit=_ID)),
    _of(e.WorkAccepted, commit=_ID),
    _of(e.QuestionAsked, question=st.builds(Question, id=_ID, text=_ID)),
    _of(e.QuestionAnswered, answer=st.builds(Answer, question=_ID, choice=_ID)),
)
