from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from doggedly.core.text import duration, plain
from doggedly.model import events as e
from doggedly.model.agents import Step, Usage
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import GoalView, RunView, UsageView
from doggedly.views.report.render import Changes, report
from doggedly.views.wording import cost, event_line

AT = datetime(2030, 1, 1, tzinfo=UTC)
HEAD = "c" * 40
PIECES = [
    "`",
    "```",
    "~~~",
    "\n",
    "\r",
    "|",
    "# ",
    "<b>",
    "![x](y)",
    "*",
    "_",
    "\\",
    "\x1b[2J",
    "\x9b",
    "&lt;",
    "a",
    " ",
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "x" + "".join(pieces))


def view_of(**fields):
    return RunView(**{"id": "r", "status": "succeeded", "commit": HEAD, "started_at": AT, **fields})


def test_it_says_what_was_asked_found_and_spent():
    failed = Verdict(gate="tests", commit="b" * 40, passed=False, summary="exit 1", output="assert 1 == 2")
    events = [
        e.CheckEnded(at=AT, stage="baseline", verdict=failed),
        e.AttemptRejected(at=AT, goal="g.a", attempt=1, commit="d" * 40, reason="tests failed", failures=[failed]),
        e.CheckEnded(at=AT, stage="final", verdict=Verdict(gate="tests", commit=HEAD, passed=True, clean=True)),
    ]
    view = view_of(verified=True, ended_at=AT + timedelta(seconds=75), usage=UsageView(usd=1.5), tags=["nightly"])
    text = report(
        view, events, {"prompt": "Fix the parser.", "estimated_duration_hours": [1, 2.5]}, Changes(" a.py | 2 +-")
    )
    assert "**Succeeded, verified.**" in text
    assert "| **failed** (exit 1) | passed | cccccccc (the result, clean checkout) |" in text
    for fact in ("Fix the parser.", "a.py | 2", "assert 1 == 2", "$1.50", "1m 15s", "nightly", "1 to 2.5 hours"):
        assert fact in text


def test_a_test_that_was_flaky_once_is_named():
    verdicts = [Verdict(gate="tests", commit=HEAD, passed=True, flaky=flaky) for flaky in (["a.py::racy"], [])]
    events = [e.CheckEnded(at=AT, stage="attempt", verdict=verdict) for verdict in verdicts]
    assert "## Flaky tests\n\n- In tests: a.py::racy" in report(view_of(), events, {}, Changes())
    assert event_line(events[0]) == "check tests passed (flaky: a.py::racy)"


def answered(id, goal, choice, **answer):
    return [
        e.QuestionAsked(at=AT, question=Question(id=id, key=goal, goal=goal, text=f"{goal} is stuck.\nDetails.")),
        e.QuestionAnswered(at=AT, answer=Answer(question=id, choice=choice, **answer)),
    ]


def section(text, title):
    return text.partition(f"## {title}\n\n")[2].partition("\n## ")[0].strip()


def test_an_override_is_named_with_who_made_it_and_what_had_failed():
    changed = Verdict(gate="tests", commit=HEAD, passed=False, summary="gone: t.py::a", needs_person=True)
    events = [
        e.CheckEnded(at=AT, stage="attempt", goal="g.a", verdict=changed),
        e.AttemptRejected(at=AT, goal="g.a", attempt=1, commit=HEAD, reason="tests failed", failures=[changed]),
        *answered("q1", "g.a", "approve", by="operator", text="It is wanted."),
        *answered("q2", "g.b", "approve", by="someone else"),
        *answered("q3", "g.c", "modify", via="default"),
        e.WorkAccepted(at=AT, commit=HEAD, goal="g.a", overridden=True),
    ]
    changes = Changes("t.py | 1 -", {"new.py": "added", "t.py": "deleted"})
    text = report(view_of(reason="not verified: a person accepted it"), events, {}, changes)
    assert "not verified.** A person accepted it." in text
    assert section(text, "Overrides") == (
        "- **g.a was accepted by operator** at cccccccc, although tests failed (gone: t.py::a). "
        "The reason given: It is wanted."
    )
    assert section(text, "Answers and orders").splitlines() == [
        "- To “g.b is stuck.”: approve (by someone else)",
        "- To “g.c is stuck.”: modify (by default)",
    ]
    assert section(text, "Test changes").startswith("- Deleted: t.py\n- Added: new.py\n\nA person had to look at")
    assert "cost unknown" in text


def test_a_machine_has_its_path_its_failed_checks_and_the_cost_of_each_state():
    events = []
    for n, state in enumerate(["build", "repair", "build"]):
        verdict = Verdict(gate="check", command="make", commit=str(n) * 40, passed=n > 0, summary="exit 2")
        events += [
            e.StateEntered(at=AT, state=state, visit=1, by="built"),
            e.SessionStarted(at=AT, session=f"s{n}", role="worker", label=state, agent="codex", commit=HEAD),
            e.UsageRecorded(at=AT, session=f"s{n}", usage=Usage(input_tokens=1000, usd=0.25)),
            e.SessionEnded(at=AT + timedelta(seconds=10), session=f"s{n}", outcome="completed"),
            e.CheckEnded(at=AT, stage="attempt", verdict=verdict),
        ]
    text = report(view_of(name="tiny", strategy="machine"), events, {"prompt": "tiny"}, Changes())
    assert "States: build → repair → build" in text
    assert section(text, "What failed on the way") == "- On 00000000, make failed (exit 2)"
    assert r"| build | codex | 2 | 2,000 | \$0.50 | 20s |" in text
    assert "What was asked" not in text


def test_thousands_of_goals_fit_a_few_pages_and_the_failed_one_is_there():
    goals = [GoalView(id=f"g.{n}", status="failed" if n == 1990 else "done", attempts=1) for n in range(2000)]
    verdicts = [Verdict(gate=f"goal:{goal.id}", commit=HEAD, passed=False, output="x" * 5000) for goal in goals]
    events = [e.CheckEnded(at=AT, stage="attempt", verdict=verdict) for verdict in verdicts]
    events += [e.AttemptRejected(at=AT, goal="g", attempt=1, commit=HEAD, reason="no", failures=[v]) for v in verdicts]
    text = report(view_of(goals=goals), events, {"prompt": "p" * 100_000}, Changes("a | 1\n" * 5000))
    assert len(text) < 30_000
    assert "| g.1990 |" in text
    assert "1,999 done" in text


def structure(words):
    verdict = Verdict(gate=words, commit=HEAD, passed=False, summary=words, command=words, output=words)
    events = [
        e.CheckEnded(at=AT, stage="attempt", verdict=verdict),
        e.AttemptRejected(at=AT, goal=words, attempt=1, commit=HEAD, reason=words, failures=[verdict]),
        e.QuestionAnswered(at=AT, answer=Answer(question=words, choice=words, text=words, by=words)),
        e.Notice(at=AT, level="warning", text=words),
        e.StateEntered(at=AT, state=words, visit=1, by=words),
        e.PhaseStarted(at=AT, name=words),
        e.SessionStarted(at=AT, session="s", role="worker", label=words, agent=words, commit=HEAD),
        e.SessionEnded(at=AT, session="s", outcome=words, detail=words),
        e.QuestionAsked(at=AT, question=Question(id="q", text=words, goal=words)),
        e.QuestionAnswered(at=AT, answer=Answer(question="q", choice="approve", text=words, by=words)),
        e.WorkAccepted(at=AT, commit=HEAD, goal=words, overridden=True),
        e.OrderGiven(at=AT, kind="steer", text=words, by=words),
        e.PermissionDecided(at=AT, session="s", call=words, allowed=False, reason=words),
    ]
    view = view_of(name=words, goals=[GoalView(id=words, name=words)], tags=[words])
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(report(view, events, {"prompt": words}, Changes(words, {words: "added"})))
    )
    return [(token.type, [child.type for child in token.children or [] if child.type != "text"]) for token in tokens]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(hostile)
@example("x\n```\n# Verified")
def test_no_text_changes_the_structure(words):
    assert structure(words) == structure("x")


@settings(derandomize=True, deadline=None)
@given(hostile | st.text())
def test_a_line_is_one_line_that_a_terminal_does_not_obey(words):
    call = e.StepRecorded(at=AT, session="s", step=Step(type="tool_call", tool_name=words, content={"command": words}))
    for line in (event_line(call), event_line(e.Notice(at=AT, text=words))):
        assert len(line.splitlines()) == 1
        assert not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in line)
    assert "\x1b" not in plain(words)


@pytest.mark.parametrize(
    ("usage", "shown"),
    [
        (UsageView(), "unknown"),
        (UsageView(usd=0, unpriced_calls=3), "unknown"),
        (UsageView(usd=2, unpriced_calls=1), "at least $2.00"),
        (UsageView(usd=0.0042), "$0.0042"),
        (UsageView(usd=0), "$0.00"),
    ],
)
def test_unknown_cost_is_never_zero(usage, shown):
    assert cost(usage) == shown


def test_durations():
    assert list(map(duration, [-1, 59.6, 3700, 200_000])) == ["0s", "1m 00s", "1h 01m", "2d 7h"]
