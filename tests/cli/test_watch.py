"""`watch` on a recorded run, driven by Textual's pilot, and once for real on a pseudo-terminal."""

import asyncio
from contextlib import asynccontextmanager
from unittest.mock import AsyncMock

import pytest
from textual.events import Paste

from doggedly import Client
from doggedly.cli.watch.screen import WatchApp
from doggedly.client import waiting
from doggedly.host.secrets.answers import load_secrets
from doggedly.model import events as e
from doggedly.model.agents import Step, Usage
from doggedly.model.payloads.questions import Question
from doggedly.store import event_log
from tests.support.project import gate
from tests.support.recorded import NASTY
from tests.support.terminal import Terminal


@pytest.fixture
def sent(r, monkeypatch):
    """The signals, which are recorded as a worker would."""
    signals = []

    class Server:
        async def signal(self, run, name, payload):
            signals.append((name, payload.model_dump(exclude_defaults=True, exclude={"by", "via"})))
            if name == "answer":
                r.add(e.QuestionAnswered, answer=payload)
            else:
                r.add(e.OrderGiven, kind=name, text=payload.text, session=payload.session)

    monkeypatch.setattr(waiting, "reach", AsyncMock(return_value=Server()))
    monkeypatch.setattr(waiting, "reconcile", AsyncMock())
    return signals


class Watcher:
    def __init__(self, pilot):
        self.app, self.press = pilot.app, pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        for _ in range(400):
            if isinstance(self.app.return_value, BaseException):
                raise self.app.return_value
            if condition():
                return
            await asyncio.sleep(0.05)
        pytest.fail(self.text)

    async def sees(self, *words):
        await self.until(lambda: all(word in self.text for word in words))


@asynccontextmanager
async def watching(r, size=(80, 24), **options):
    with Client() as client:
        async with WatchApp(client.get(r.run), **options).run_test(size=size) as pilot:
            yield Watcher(pilot)


def start(r, session, label="work"):
    r.add(e.SessionStarted, session=session, role="worker", label=label, agent="x", commit=r.head)


async def test_it_follows_a_run_with_no_stack_and_ends_with_it(r):
    async with watching(r) as w:
        await w.sees("running", "Goals 1/2", "✓ g.a", "stack is down", "$0.00 of $100.00")
        start(r, "sess-1", "lexer")
        start(r, "sess-2", "parser")
        r.steps("sess-1", ["make lexer"])
        r.steps("sess-2", ["make parser"])
        r.add(e.UsageRecorded, session="sess-2", usage=Usage(input_tokens=12_000, usd=0.5))
        await w.sees("2 running", "Bash make lexer", "Bash make parser", "12k   $0.50", "$0.50 of $100.00")
        await w.press("down")
        await w.until(lambda: "make lexer" not in w.text and "make parser" in w.text)
        await w.press("escape")
        await w.sees("make lexer")
        r.end()
        await w.until(lambda: w.app.return_value is False)
    assert not r.settings.stack_dir.exists()


async def test_markup_and_control_sequences_are_only_text(r):
    nasty = f"[@click=app.quit]{NASTY}"
    r.add(e.GoalsPlanned, goals=[e.PlannedGoal(id="g.c", name=nasty)])
    start(r, "sess-1", nasty)
    for kind, key in [("thought", "text"), ("tool_call", "command"), ("observation", "output"), ("error", "error")]:
        r.add(e.StepRecorded, session="sess-1", step=Step(type=kind, content={key: f"{nasty}\n\r\b{nasty}"}))
    r.add(e.QuestionAsked, question=Question(id="q1", text=nasty, choices=[nasty], changes=nasty))
    async with watching(r, (160, 50)) as w:
        for keys, count in [([], 8), (["down", "d"], 12), (["a"], 3), (["escape", "x"], 1)]:
            await w.press(*keys)
            await w.until(lambda count=count: w.text.count("[@click=app.quit][/bold][red]x") >= count)
            assert not set(w.text) & set("\x1b\x07\x9b\r\b")


async def test_a_question_is_answered_only_on_purpose(r, sent):
    r.add(e.QuestionAsked, question=Question(id="q1", text="Stuck.\n" * 60, choices=["approve", "modify"]))
    r.add(e.QuestionAsked, question=Question(id="q2", key="token", text="Token?", secret=True))
    async with watching(r) as w:
        await w.press("a")
        await w.sees("Which question?")
        await w.press("down", "enter")
        await w.sees("accept the work", "esc cancel")
        await w.press("enter", "down", "down", "enter")
        await w.sees("needs your advice")
        w.app.post_message(Paste("two\nlines"))
        await w.sees("two lines")
        await w.press("enter")
        await w.sees("? Token?", "Sent the answer.")
        await w.press("a")
        await w.sees("Your answer")
        await w.press(*"hush")
        assert "hush" not in w.text
        await w.press("enter")
        await w.until(lambda: len(sent) == 2)
    assert sent[0] == ("answer", {"question": "q1", "choice": "modify", "text": "two lines"})
    assert load_secrets(r.settings, r.run) == {"DOGGEDLY_SECRET_TOKEN": "hush"}


async def test_the_keys_give_orders_to_the_chosen_session(r, sent):
    start(r, "sess-1")
    start(r, "sess-2")
    async with watching(r) as w:
        await w.press("x")
        await w.sees("Choose the running session")
        for count, keys in enumerate(["s a enter", "down s b enter", "x down enter", "down r down enter", "p"], 1):
            await w.press(*keys.split())
            await w.until(lambda count=count: len(sent) == count and len(w.app.screen_stack) == 1)
        r.add(e.StatusChanged, status="paused")
        await w.sees("p resume")
        await w.press("p")
        await w.until(lambda: len(sent) == 6)
    assert sent == [
        ("steer", {"text": "a"}),
        ("steer", {"text": "b", "session": "sess-2"}),
        ("stop_session", {"session": "sess-2"}),
        ("restart_session", {"session": "sess-1"}),
        ("pause", {}),
        ("resume", {}),
    ]


async def test_a_refused_order_keeps_what_was_typed(r):
    async with watching(r, stay=True) as w:
        await w.press("s", "h", "m", "m")
        r.end("stopped")
        await w.press("enter")
        await w.sees("has ended (stopped)", "hmm")


async def test_a_long_run_opens_at_its_end_and_a_reader_keeps_their_place(r, monkeypatch):
    start(r, "sess-1")
    r.steps("sess-1", [f"step {n}." for n in range(10_000)])
    read, parse = [], event_log._event
    monkeypatch.setattr(event_log, "_event", lambda row: read.append(row) or parse(row))
    async with watching(r) as w:
        await w.sees("step 9999.")
        assert len(read) < 1000
        await w.press("home")
        await w.sees("earlier: doggedly export", "step 9600.")
        r.steps("sess-1", ["the newest"])
        await w.until(lambda: "the newest" in w.app.query_one("Transcript").lines[-1])
        await w.sees("step 9600.")
        await w.press("end")
        await w.sees("the newest")


@pytest.mark.parametrize(
    ("end", "code"), [({}, 0), ({"status": "failed"}, 1), ({"status": "failed", "bad_setup": True}, 2)]
)
def test_a_pipe_gets_plain_lines_through_a_question_to_the_end(r, cli, monkeypatch, end, code):
    r.add(e.QuestionAsked, question=Question(id="q1", text="Go on?", choices=["yes"]))
    r.add(e.StatusChanged, status="waiting")
    meanwhile = iter([lambda: r.steps("s", [NASTY]), lambda: r.end(**end)])
    monkeypatch.setattr("doggedly.cli.watch.piped.sleep", lambda _: next(meanwhile)())
    shown = cli("watch", "fix", code=code).out
    assert shown.count(f"doggedly answer {r.run} --question q1 yes") == 1
    assert ("Bash [/bold][red]x" in shown, "\x1b" in shown) == (True, False)


def test_a_timeout_says_whether_the_run_needs_a_person(r, cli):
    assert "stack is down" in cli("watch", r.run, "--timeout", "0", code=4).err
    r.add(e.StatusChanged, status="paused")
    cli("watch", r.run, "--timeout", "0", code=3)
    assert "needs a terminal" in cli("watch", r.run, "--stay", code=2).err


def test_on_a_real_terminal_a_person_answers_and_the_view_exits_with_the_run(p):
    script = r"""say thought '{"text":"\u001b]0;owned\u0007 done"}'; touch made"""
    strategy = {"kind": "sequential", "config": {"max_attempts_per_goal": 1}}
    run = p.start(p.task(script, gate("test -f other"), strategy=strategy))
    with Terminal(p, "watch", run, term="xterm-256color") as terminal:
        terminal.reply("a answers", "a", end="")
        terminal.reply("accept the failed work", "\x1b[B\r", end="")
        assert terminal.exit_code() == 0
        assert "succeeded, not verified" in terminal.text
        assert (b" done" in terminal.raw, b"]0;owned" in terminal.raw) == (True, False)
    assert "**g.a was accepted by " in p.cli("export", run, "--format", "md").stdout
