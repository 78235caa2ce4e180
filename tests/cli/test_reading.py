"""The commands on a recorded run, with no stack."""

import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock

import pytest
from rich.console import Console
from ruamel.yaml import YAML

from doggedly import AsyncClient, Client, RunView
from doggedly.cli.terminal.progress import ProgressDisplay
from doggedly.cli.terminal.summary import goal_lines
from doggedly.client import waiting
from doggedly.host.processes import TAG_VARIABLE, new_tag
from doggedly.host.secrets.answers import load_secrets
from doggedly.host.settings import Settings
from doggedly.model import events as e
from doggedly.model.agents import Step
from doggedly.model.payloads.questions import Question
from doggedly.model.views.run import GoalView
from tests.support.recorded import NASTY, Recorded


def test_show_gives_the_commands_that_answer_and_text_stays_text(r, cli):
    r.add(e.QuestionAsked, question=Question(id="q1", text=NASTY, choices=["approve", "modify"], goal="g.b"))
    r.add(e.StatusChanged, status="waiting")
    shown = cli("show", "fix").out
    assert f'doggedly answer {r.run} modify --text "..."' in shown
    for text in (shown, cli("list").out):
        assert "[/bold][red]x" in text
        assert "unknown" in text
        assert not set(text) & set("\x1b\x07\x9b")
    assert json.loads(cli("show", "fix", "--json").out)["questions"][0]["text"] == NASTY
    assert "goals" not in json.loads(cli("list", "--json").out)[0]


def test_the_inbox_lists_open_questions_with_commands_that_fit_no_other(r, cli):
    assert "Nothing waits" in cli("inbox").out
    deadline = datetime.now(UTC) + timedelta(days=2, minutes=5)
    r.add(e.QuestionAsked, question=Question(id="q1", text=NASTY, choices=["a b"], open_ended=True, deadline=deadline))
    r.add(e.QuestionAsked, question=Question(id="q2", text="Gone?"))
    r.add(e.QuestionClosed, question="q2", reason="its session ended")
    start = f"doggedly answer {r.run} --question q1"
    assert [item["commands"] for item in json.loads(cli("inbox", "--json").out)] == [
        [f"{start} 'a b'", f'{start} "..."']
    ]
    shown = cli("inbox").out
    assert ("in 2d 0h" in shown, "\x1b" in shown, r.settings.stack_dir.exists()) == (True, False, False)
    assert "closed: its session ended" in cli("answer", r.run, "yes", "--question", "Q2", code=2).err


@pytest.mark.parametrize("winner", ["own", "other"])
def test_a_secret_goes_from_stdin_to_a_file_and_a_lost_answer_is_told(r, cli, monkeypatch, winner):
    class Server:
        async def signal(self, run, name, answer):
            other = answer.model_copy(update={"by": "someone", "via": "slack"})
            r.add(e.QuestionAnswered, answer=answer if winner == "own" else other)

    monkeypatch.setattr(waiting, "reach", AsyncMock(return_value=Server()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfhidden word\r\n")))
    r.add(e.QuestionAsked, question=Question(id="q1", key="token", text="Token?", secret=True))
    printed = [*cli("answer", r.run, "hidden word", code=2), *cli("answer", r.run, "-", code=2 * (winner == "other"))]
    assert ("already answered by someone (via slack)" in printed[-1]) == (winner == "other")
    assert load_secrets(r.settings, r.run) == {"DOGGEDLY_SECRET_TOKEN": "hidden word"}
    assert "hidden" not in "".join(printed) + cli("export", r.run).out


@pytest.mark.parametrize("flags", [["--max-usd", "nan"], ["--max-sessions", "0"], ["--max-hours", "inf"], ["--mock"]])
def test_resume_refuses_what_it_cannot_apply(r, cli, flags):
    assert flags[0].rpartition("-")[2] in cli("run", "--resume", r.run, *flags, code=2).err


def test_diff_shows_accepted_work_or_a_rejected_attempt(r, cli):
    patch = cli("diff", r.run).out
    subprocess.run(["git", "apply"], input=patch, text=True, check=True, env=r.env)
    assert r.git("status", "--porcelain") == "?? a.txt\n"
    attempt = cli("diff", r.run, "--goal", "G.B", "--stat").out
    assert ("rejected.txt" in attempt, "a.txt" in attempt) == (True, False)
    assert "no goal 'g.z'" in cli("diff", r.run, "--goal", "g.z", code=2).err


def test_the_export_formats_agree(r, cli):
    whole = json.loads(cli("export", r.run).out)
    assert (whole["task"], len(whole["events"])) == ({"prompt": "Fix it."}, whole["cursor"])
    assert YAML(typ="safe").load(cli("export", r.run, "--format", "YAML").out) == whole
    assert list(map(json.loads, cli("export", r.run, "--format", "jsonl").out.splitlines())) == whole["events"]


@pytest.mark.parametrize(
    ("end", "code"),
    [({"verified": True}, 0), ({}, 0), ({"status": "failed"}, 1), ({"status": "stopped"}, 1)],
)
def test_wait_delivers_an_ended_run_and_exits_by_its_status(r, cli, end, code):
    r.end(**end)
    shown = cli("wait", r.run, "--timeout", "0", code=code).out
    assert f".doggedly/runs/{r.run}/report.md" in shown
    assert ("not verified" in shown) == (not end)
    assert r.git("rev-parse", f"doggedly/{r.run}").strip() == r.head


def test_a_bad_setup_is_on_stderr_even_with_json(r, cli):
    r.end("failed", bad_setup=True, reason="no-such-agent is missing")
    printed = cli("wait", r.run, "--json", code=2)
    assert json.loads(printed.out)["bad_setup"]
    assert "no-such-agent" in printed.err


def test_clean_spares_open_runs_and_what_was_delivered(r, cli, tmp_path):
    other = Recorded(tmp_path, "open")
    lanes = [r.settings.run_dir(run) / "lanes" for run in (r.run, other.run)]
    for folder in lanes:
        folder.mkdir(parents=True)
    r.end()
    cli("pull", r.run)
    assert "doggedly stop open" in cli("clean", r.run, "open", code=2).err
    assert "--yes" in cli("clean", "--forget", code=2).err
    assert lanes[0].exists()
    cli("clean")
    assert [folder.exists() for folder in lanes] == [False, True]
    assert "rejected.txt" in cli("diff", r.run, "--goal", "g.b").out

    cli("clean", r.run, "--forget")
    assert (r.store.ids(), r.hub.resolve("base")) == (["open"], None)
    assert r.git("show", f"doggedly/{r.run}:a.txt") == "work\n"
    assert (r.results / "report.md").exists()


@pytest.mark.parametrize("command", ["approve", "stop", "clean"])
def test_an_agent_cannot_act_for_a_person(r, cli, monkeypatch, command):
    r.end()
    monkeypatch.setenv(TAG_VARIABLE, new_tag(r.settings, r.run, "lane").env()[TAG_VARIABLE])
    assert "Only a person" in cli(command, r.run, code=2).err


def imports_of(*args):
    probe = [sys.executable, "-X", "importtime", "-c", "from doggedly.cli import main; main()", *args]
    lines = subprocess.run(probe, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_and_reading_import_nothing_that_they_can_do_without(r):
    assert not imports_of("--help") & {"pydantic", "sqlalchemy", "temporalio"}
    assert imports_of("show", r.run) & {"sqlalchemy", "temporalio"} == {"sqlalchemy"}


@pytest.mark.parametrize("command", ["show", "export"])
def test_a_closed_pipe_is_quiet(r, command):
    r.end()
    args = [sys.executable, "-c", "from doggedly.cli import main; main()", command, r.run]
    with subprocess.Popen(args, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


async def test_both_clients_read_events_from_a_cursor_inside_a_running_loop(r):
    async with AsyncClient() as client:
        following = (await client.get("fix")).events(r.store.cursor(r.run) - 1, follow=True)
        assert (await anext(following)).type == "session.ended"
        r.end()
        assert [event.type async for event in following] == ["run.ended"]
    with Client() as blocking:
        assert [event.cursor for event in blocking.get("fix").events(2, follow=True)][:2] == [3, 4]
        assert blocking.get("fix").wait().status == "succeeded"


def test_the_live_panel_shows_the_current_step_as_text(r):
    r.add(e.SessionStarted, session="s", role="worker", label="work on g.b", agent="x", commit=r.head)
    r.add(e.StepRecorded, session="s", step=Step(type="tool_call", tool_name="Bash", content={"command": NASTY}))
    screen = io.StringIO()
    with Client() as client:
        run = client.get(r.run)
        progress = ProgressDisplay(run, Console(file=screen, force_terminal=True, width=80, _environ={}), after=0)
        with progress.shown():
            progress.update(run.view())
    assert "Bash [/bold][red]x" in screen.getvalue()
    assert "\x1b[2J" not in screen.getvalue()


def test_many_goals_are_shown_as_a_window_around_the_current_one():
    statuses = ["done"] * 1000 + ["in_progress"] + ["pending"] * 999
    view = RunView(id="r", goals=[GoalView(id=f"g.{n}", status=status) for n, status in enumerate(statuses)])
    lines = [line.plain.strip() for line in goal_lines(view, 8)]
    assert (lines[0], lines[3], lines[-1], len(lines)) == ("… 998 earlier", "▸ g.1000", "… 996 more", 8)


def test_a_store_that_fails_in_the_midst_of_a_command_gives_no_traceback(r, cli):
    with closing(sqlite3.connect(Settings().home / "store.db", isolation_level=None)) as database:
        database.execute("ALTER TABLE runs RENAME TO lost")
    assert "the store failed: no such table: runs" in cli("list", code=2).err
