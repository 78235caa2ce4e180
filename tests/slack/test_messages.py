from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.tasks.parse import parse_task
from doggedly.model import events as e
from doggedly.model.errors import InputError
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.views.run import RunView
from doggedly.views.slack.blocks import form, question_message
from doggedly.views.slack.status import one_run
from doggedly.views.slack.thread import thread
from tests.support.servers.slack import buttons, fits, mentions, shown

NOW = datetime(2026, 1, 1, tzinfo=UTC)
PIECES = st.sampled_from(["<!channel>", "<@U1>", "@here", "```", "&", "\n", " ", "\0", "é", "x" * 70, "y" * 9000])
TEXTS = st.lists(PIECES, max_size=6).map("".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(TEXTS, TEXTS, st.lists(TEXTS, max_size=4), st.sampled_from([1, 30]))
def test_any_question_fits_and_mentions_nobody(text, other, choices, times):
    question = Question(id="q1", text=text, changes=other, goal=other, choices=choices * times, deadline=NOW)
    view = RunView(id="r" * 120, name=other, reason=other, questions=[question])
    closed = question_message(view.id, question, f"Answered: {other}")
    for message in (question_message(view.id, question), closed, one_run(view), form(question, "modify", {})):
        assert (fits(message), mentions(message)) == (True, [])


def test_long_choices_can_be_told_apart():
    message = question_message("run", Question(id="q1", text="Which?", choices=["x" * 80 + end for end in "ab"]))
    assert (len(buttons(message)), "xb" in shown(message)) == (2, True)


def test_a_secret_is_neither_asked_for_nor_shown():
    question = Question(id="q1", text="The password?", secret=True)
    message = question_message("run", question)
    assert (buttons(message), "in a terminal" in shown(message)) == ({}, True)
    answered = e.QuestionAnswered(at=NOW, cursor=3, answer=Answer(question="q1", choice="swordfish"))
    _, (reply,) = thread(RunView(id="run"), [e.QuestionAsked(at=NOW, cursor=2, question=question), answered])
    assert ("swordfish" in str(reply.message), reply.version) == (False, 3)


def test_a_question_that_timed_out_loses_its_buttons():
    asked = e.QuestionAsked(at=NOW, cursor=2, question=Question(id="q1", text="Go?", choices=["yes"]))
    _, (reply,) = thread(RunView(id="run"), [asked, e.QuestionClosed(at=NOW, cursor=5, question="q1", reason="late")])
    assert (buttons(reply.message), reply.stale, "Closed: late" in shown(reply.message)) == ({}, True, True)


@pytest.mark.parametrize(
    ("hitl", "words"),
    [
        ({"notification_type": "slack"}, "`notification_target` must be a channel"),
        ({"notification_target": "#builds"}, "`console` takes no"),
        ({"notify": [{"type": "webhook", "target": "example.com/hook"}]}, r"notify\[0\].*https://"),
        ({"notify": [{"type": "email", "target": "a@example.com\nBcc: b@example.com"}]}, "a mail address"),
    ],
)
def test_a_bad_target_is_a_fault_of_the_task(hitl, words):
    with pytest.raises(InputError, match=words):
        parse_task({"prompt": "Work.", "hitl": hitl})
