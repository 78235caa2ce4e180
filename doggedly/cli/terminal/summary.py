"""A run in a few lines: how it stands, where its work is, and what to type next."""

import os
import shlex
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.text import Text

from doggedly.cli.terminal.questions import commands, listed, question_lines, rows
from doggedly.client.sync_client import Run
from doggedly.core.text import counted, duration, one_line, plain
from doggedly.model.views.run import GoalView, RunSummary, RunView
from doggedly.views.outcome import caveats, evidence, explanation, outcome
from doggedly.views.outputs import result_text
from doggedly.views.projections.run import running_sessions
from doggedly.views.wording import cost, lineage
from doggedly.workspace.outputs import ignored
from doggedly.workspace.results import output_folder
from doggedly.workspace.user_repo.delivery import results_path
from doggedly.workspace.user_repo.follow_ups import base_moves

_RESULT_CHARS = 20_000
_UNMERGED_ROWS = 30
_COLOURS = {"running": "cyan", "waiting": "yellow", "paused": "yellow", "failed": "red", "stopped": "red"}
_MARKS = {
    "pending": ("·", "dim"),
    "in_progress": ("▸", "cyan"),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "blocked": ("!", "yellow"),
    "skipped": ("-", "dim"),
}


def terminal(*, err: bool = False) -> Console:
    return Console(stderr=err, markup=False, emoji=False, highlight=False)


def print_lines(console: Console, lines: Sequence[Text]) -> None:
    """Leaves wrapping to the terminal, so that a command or a path can be copied whole."""
    console.print(Text("\n").join(lines), soft_wrap=True)


def colour(run: RunSummary) -> str:
    return _COLOURS.get(run.status, "green" if run.verified else "yellow")


def elapsed(run: RunSummary) -> str:
    now = datetime.now(UTC)
    return duration(((run.ended_at or now) - (run.started_at or now)).total_seconds())


def totals(run: RunSummary) -> str:
    parts = [f"{run.goals_done:,}/{run.goals_total:,} goals"] if run.goals_total else []
    parts += [counted(run.sessions, "session"), elapsed(run)]
    return ", ".join([*parts, f"cost {cost(run.usage)}"] if run.sessions else parts)


def goal_lines(view: RunView, room: int) -> list[Text]:
    """All the goals, or as many as fit around the first that is unfinished."""
    groups = {goal.parent_id for goal in view.goals}
    goals = [goal for goal in view.goals if goal.id not in groups]
    if len(goals) <= room:
        return _goal_rows(goals)
    size = max(1, room - 2)
    focus = next(
        (i for status in ("in_progress", "failed", "pending") for i, g in enumerate(goals) if g.status == status),
        len(goals),
    )
    start = max(0, min(focus - size // 3, len(goals) - size))
    before = start
    after = len(goals) - start - size
    return [
        *([Text(f"    … {before:,} earlier", "dim")] if before else []),
        *_goal_rows(goals[start : start + size]),
        *([Text(f"    … {after:,} more", "dim")] if after else []),
    ]


def _goal_rows(goals: Sequence[GoalView]) -> list[Text]:
    width = min(30, max((len(goal.id) for goal in goals), default=0))
    lines = []
    for goal in goals:
        mark, style = _MARKS[goal.status]
        row = Text.assemble("  ", (mark, style), " ", one_line(goal.id).ljust(width), "  ", one_line(goal.name, 70))
        if goal.attempts > 1:
            row.append(f"  ({goal.attempts} attempts)", "dim")
        row.rstrip()
        lines.append(row)
    return lines


def phase_lines(view: RunView) -> list[Text]:
    """The phases in one line, with the current one marked."""
    current = "cyan" if not view.ended else colour(view)
    marked = view.phase if view.status != "succeeded" else None
    names = [
        Text(f"[{one_line(name)}]", current) if name == marked else Text(one_line(name), "dim") for name in view.phases
    ]
    return [Text("  phases: ") + Text(" > ", "dim").join(names)] if names else []


def result_lines(view: RunView) -> list[Text]:
    if view.result is None:
        return []
    text = plain(result_text(view.result)).strip("\n")
    cut = [Text(f"… `doggedly show {view.id} --json` prints all of it.", "dim")] if len(text) > _RESULT_CHARS else []
    return [Text(), Text(text[:_RESULT_CHARS]), *cut]


def output_lines(run: Run, view: RunView) -> list[Text]:
    folder = None if view.result is None else output_folder(view, run.task())
    return rows([("Output", _short(folder))]) if folder and (folder / "result.json").exists() else []


def unmerged_lines(run: Run) -> list[Text]:
    found = run.unmerged()
    ways = [f"doggedly diff {run.id} --session {edit.session}  # {one_line(edit.label, 60)}" for edit in found]
    more = [f"and {len(ways) - _UNMERGED_ROWS:,} more"] if len(ways) > _UNMERGED_ROWS else []
    return rows(listed("Unmerged", [*ways[:_UNMERGED_ROWS], *more])) if ways else []


def outcome_lines(view: RunView) -> list[Text]:
    """The outcome with its reason and its caveats, and where the work is."""
    why = explanation(view)
    lines = [Text.assemble((view.id, "bold"), ": ", (outcome(view), f"bold {colour(view)}"), f" ({totals(view)})")]
    if why and not view.questions:
        lines.append(Text(plain(why).strip()))
    lines += rows(listed("Proof", evidence(view)) + [("Caveat", text) for text in caveats(view)])
    if view.parents:
        lines += rows([("From", lineage(view.parents))])
    return lines + rows(_places(view))


def _places(view: RunView) -> list[tuple[str, str]]:
    if view.origin is None or view.mock or view.bad_setup:
        return []
    places = []
    if view.branch:
        note = (view.commit or "")[:8]
        if view.commit == view.origin.base:
            note = "nothing accepted" if view.ended else "nothing accepted yet"
        places.append(("Branch", f"{view.branch} ({note})"))
    if view.pull_request:
        places.append(("PR", f"{one_line(view.pull_request, 500)} ({view.pull_request_state})"))
    if view.pull_request_problem:
        places.append(("Warning", one_line(view.pull_request_problem, 1000)))
    if view.ended:
        results = results_path(view.origin, view.id)
        wanted = {"Result": results / "workspace", "Report": results / "report.md"}
        places += [(name, _short(path)) for name, path in wanted.items() if path.exists()]
        if names := ignored.names_in(results / ignored.FOLDER):
            places.append(("Ignored", f"{_short(results / ignored.FOLDER)} has {one_line(', '.join(names), 300)}"))
    return places


def doing_lines(view: RunView) -> list[Text]:
    sessions = running_sessions(view)
    return [
        Text.assemble(
            (f"  now: {one_line(label)}", "cyan"), ((f"  session {one_line(key)}" if key in sessions else ""), "dim")
        )
        for key, label in view.doing.items()
    ]


def lane_lines(run: Run) -> list[Text]:
    places = []
    for session in run.open_sessions():
        conversation = f", conversation {one_line(session.conversation)}" if session.conversation else ""
        places.append(f"{session.folder} ({session.id}{conversation})")
    return rows(listed("Lane", places)) if places else []


def base_lines(view: RunView) -> list[Text]:
    if not (view.ended and view.has_changes and view.origin and view.commit):
        return []
    if (moved := base_moves(view.origin, view.commit, os.environ)) is None:
        return []
    return rows(
        [("Base", f"{one_line(moved[0])} has moved by {counted(moved[1], 'commit')}: doggedly update {view.id}")]
    )


def next_steps(view: RunView, shown: Collection[str] = ()) -> list[Text]:
    """The commands to type next. The questions in `shown` are on the screen already."""
    resume = ("Resume", f"doggedly resume {view.id}")
    lines = []
    for question in view.questions:
        ways = commands(view.id, question, named=len(view.questions) > 1)
        if question.id not in shown:
            lines += [Text(), *question_lines(view.id, question)]
        lines += rows(listed("Answer", ways))
    if not view.ended:
        follow = ("Then" if lines else "Follow", f"doggedly wait {view.id}")
        onward = resume if view.status == "paused" or view.pausing else follow
        return lines + rows([onward] if lines else [onward, ("Stop", f"doggedly stop {view.id}")])
    again = [] if view.status == "succeeded" or view.bad_setup else [resume]
    if again and view.origin and not view.origin.shared:
        again.append(("Clean", f"doggedly clean {view.id}  # frees its working copies"))
    if view.origin is None or view.mock:
        return rows(again)
    steps = []
    if view.commit != view.origin.base:
        steps.append(("Review", f"doggedly diff {view.id}"))
        if view.branch and view.status == "succeeded" and not view.pull_request:
            inside = Path.cwd().is_relative_to(view.origin.repo)
            git = "git" if inside else f"git -C {shlex.quote(view.origin.repo)}"
            steps.append(("Merge", f"{git} merge {shlex.quote(view.branch)}"))
    if unfinished := next((goal for goal in view.goals if goal.commit and goal.status != "done"), None):
        steps.append(("Attempt", f"doggedly diff {view.id} --goal {shlex.quote(unfinished.id)}"))
    return rows(steps + again)


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
