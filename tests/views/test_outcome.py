"""How a run ended, as each view tells it."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from doggedly.cli.terminal.summary import outcome_lines
from doggedly.model import events as e
from doggedly.model.payloads.proof import AgentReport, Findings, TestChange
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.notifications import Channel
from doggedly.model.views.run import RunView
from doggedly.views import notifications
from doggedly.views.outcome import caveats, outcome
from doggedly.views.projections.run import fold
from doggedly.views.report.render import Changes, report
from doggedly.views.slack.status import one_run
from doggedly.views.slack.thread import thread
from doggedly.views.transcript import row_of
from doggedly.views.wording import event_line

AT = datetime(2030, 1, 1, tzinfo=UTC)


def ended(**findings):
    return e.RunEnded(at=AT, status="succeeded", verified="proof" in findings, findings=Findings(**findings))


def accepted(goal, **said):
    return e.WorkAccepted(at=AT, commit="c" * 40, goal=goal, report=AgentReport(**said))


def change(**fields):
    given = {"gate": "tests", "commit": "c" * 40, "before": "b" * 40, "explanation": "Add rounds up."}
    return TestChange(**given | {"summary": "test_add fails"} | fields)


def view_of(*events):
    return fold(RunView(id="r"), events)


def report_of(*events):
    return report(view_of(*events), events, {"prompt": "Work."}, Changes())


def views(*events):
    view = view_of(*events)
    (sent,) = notifications.notifications([Channel(type="webhook", target="$HOOK")], events[-1], "x", "c")
    return {
        "terminal": "\n".join(map(str, outcome_lines(view))),
        "mail": notifications.body(view, sent),
        "Slack's thread": json.dumps(thread(view, events)[1][-1].message),
        "Slack's status": json.dumps(one_run(view)),
        "report": report_of(*events).replace("**Succeeded", "succeeded"),
    }


@pytest.mark.parametrize(
    ("event", "headline", "brief"),
    [
        (ended(proof="fixed"), "succeeded, verified: what failed before now passes", "verified: fixed"),
        (
            ended(proof="new_tests", reviewed=True),
            "succeeded, verified: new tests show the change",
            "verified: new tests",
        ),
        (
            ended(proof="nothing_broke", by_exit_code=["make"], reviewed=False),
            "succeeded, verified: nothing broke, but no check shows the new behaviour; "
            "1 check judged only by exit code; not reviewed",
            "verified: nothing broke, by exit code",
        ),
        (ended(), "succeeded, not verified", "not verified"),
        (e.RunEnded(at=AT, status="succeeded", verified=True), "succeeded, verified", "verified"),
    ],
)
def test_every_view_has_the_same_headline(event, headline, brief):
    assert (outcome(view_of(event)), outcome(view_of(event), brief=True)) == (headline, brief)
    assert [name for name, text in views(event).items() if headline not in text] == []
    assert row_of(event).title == f"run {headline}"


def test_every_view_has_the_evidence_and_the_caveats():
    work = accepted("g.a", outcome="done", summary="Half divides.", caveats=["Odd numbers give floats."])
    end = ended(
        proof="fixed", tests=["halves"], by_exit_code=["make lint"], caveats=["No docs."], test_changes=[change()]
    )
    facts = ("halves", "make lint", "Odd numbers give floats.", "No docs.", "Add rounds up.")
    assert [(name, fact) for name, text in views(work, end).items() for fact in facts if fact not in text] == []


def test_a_resumed_run_has_no_proof_and_keeps_the_caveats_of_its_work():
    work, end = accepted("g.a", outcome="done", caveats=["Slow."]), ended(proof="fixed", caveats=["No docs."])
    for again in (e.RunStarted(at=AT, name="r"), e.StatusChanged(at=AT, status="running")):
        view = view_of(work, end, again)
        assert (outcome(view), view.proof, caveats(view)) == ("running", None, ["Slow."])


def test_the_report_leads_with_what_was_done_and_the_caveats():
    text = report_of(
        accepted("g.a", outcome="done", summary="Half divides.", caveats=["Slow."]),
        accepted("g.b", outcome="nothing_to_do", summary="It is there."),
        accepted("g.c", summary="All set."),
        ended(proof="nothing_broke", reviewed=False, test_changes=[change(approved=True)]),
    )
    titles = [line.removeprefix("## ") for line in text.splitlines() if line.startswith("## ")]
    assert titles[:4] == ["What was done", "Caveats", "Proof", "What was asked"]
    for fact in (
        "Goal g.b: **The agent found nothing to do.**\n\nIt is there.",
        "**The agent gave no report.** Its last words:\n\nAll set.",
        "- Goal g.a: Slow.",
        "a person approved that.** The agent's reason: Add rounds up. (tests on cccccccc: test_add fails)",
        "Not reviewed",
    ):
        assert fact in text


def test_a_thousand_reports_stay_short_and_say_that_there_are_more():
    work = [accepted(f"g.{n}", outcome="done", summary="s" * 1500, caveats=[f"{n} " * 70]) for n in range(1000)]
    assert len(text := report_of(*work, ended())) < 30_000
    assert text.count("And 960 more.") == 2
    assert caveats(view_of(*work))[10:] == ["There are more: doggedly export r --format md"]


def test_a_check_says_when_only_its_exit_code_was_judged():
    verdict = Verdict(gate="lint", commit="c", passed=True, by_exit_code=True)
    event = e.CheckEnded(at=AT, stage="attempt", verdict=verdict)
    assert "passed (by exit code only)" in event_line(event)
    assert "passed (by exit code only)" in report_of(event)


def structure(words, goals):
    work = [accepted(f"{n}{words}", outcome="done", summary=words, caveats=[words]) for n in range(goals)]
    changes = [change(gate=words, explanation=words, summary=words)]
    end = ended(proof="fixed", tests=[words], by_exit_code=[words], caveats=[f"{words} too"], test_changes=changes)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report_of(*work, end))
    return [(token.type, [child.type for child in token.children or [] if child.type != "text"]) for token in tokens]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.sampled_from([*"-+*_=>#|`1.)\\ \n\ra", "<b>", "![x](y)", "```", "\x1b[2J"]), max_size=8).map("".join),
    st.sampled_from([1, 2, 6]),
)
@example("1. ", 1)
@example("- ", 6)
def test_an_agents_words_stay_text(start, goals):
    words = f"{start}x"
    assert structure(words, goals) == structure("x\nx" if "\n" in words.strip() else "x", goals)
    assert not any("\x1b" in text for text in views(accepted("g", outcome="done", caveats=[words]), ended()).values())
