"""The view's lines. All are `Text`, so nothing in them is read as markup."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from rich.text import Text

from doggedly.cli.terminal.summary import colour, elapsed
from doggedly.core.sessions.budget import amount
from doggedly.core.text import clip, duration, one_line
from doggedly.model.task.limits import Total
from doggedly.model.views.run import RunView
from doggedly.views.drawing.runs import NodeStatus, Status
from doggedly.views.outcome import explanation, outcome
from doggedly.views.projections.run import running_checks
from doggedly.views.report.sessions import NumberedSession, seconds_of, usage_of
from doggedly.views.transcript import Row, Tone
from doggedly.views.wording import ASLEEP, cost, diff_style

CURRENT: tuple[Status, ...] = ("waiting", "active", "failed")
_DETAIL_LINES, _DETAIL_CHARS = 30, 3000
_TONES: dict[Tone, str] = {"plain": "", "good": "green", "bad": "red", "warn": "yellow"}
_MARKS: dict[Status, tuple[str, str]] = {
    "pending": ("·", "dim"),
    "visited": ("✓", "dim"),
    "active": ("▸", "cyan"),
    "waiting": ("?", "yellow"),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "skipped": ("-", "dim"),
}


@dataclass(frozen=True)
class Line:
    """A line with a left and a right part. The left one is truncated if the two do not fit."""

    left: Text
    right: Text = field(default_factory=Text)

    def fitted(self, width: int) -> Text:
        left = self.left.copy()
        left.truncate(max(1, width - self.right.cell_len - 1), overflow="ellipsis", pad=True)
        return Text.assemble(left, " ", self.right)


def heading(view: RunView, limits: Mapping[Total, float]) -> Line:
    status = Text(f" {outcome(view, brief=True)} ", f"bold reverse {colour(view)}")
    spent = cost(view.usage, unknown="cost unknown")
    tokens = _short(view.usage.tokens)
    if limits and (view.usage.usd or not view.usage.tokens):
        spent = f"{cost(view.usage, unknown='$0.00', at_least='≥')} of {amount('usd', limits['usd'])}"
    elif limits:  # With no prices, this is the limit that holds.
        tokens += f" of {_short(int(limits['tokens']))}"
    figures = [f"{tokens} tokens", elapsed(view)] if view.usage.tokens else [elapsed(view)]
    return Line(
        Text.assemble(status, " ", (one_line(view.name or view.id), "bold")),
        Text.assemble((f" {spent}", "bold"), (f" · {' · '.join(figures)}", "dim")),
    )


def notice(view: RunView, message: Text | None, *, asleep: bool) -> list[Line]:
    """What a person should know first, or else which checks are running."""
    rows = []
    if view.questions:
        first = one_line(view.questions[0].text.strip().partition("\n")[0])
        more = f" ({len(view.questions)} open)" if len(view.questions) > 1 else ""
        rows.append(Line(Text(f"? {first}", "bold yellow"), Text(f"a answers{more}", "yellow")))
    elif view.proof:
        rows.append(Line(Text(outcome(view), colour(view))))
    elif why := explanation(view):
        rows.append(Line(Text(one_line(why), colour(view))))
    if asleep and not view.ended:
        rows.append(Line(Text(ASLEEP, "yellow")))
    if message:
        rows.append(Line(message))
    checks = [one_line(label) for label in running_checks(view)]
    return rows or [Line(Text((f"now: {', '.join(checks)}" if checks else ""), "dim"))]


def plan_item(node: NodeStatus) -> Line:
    """A goal, a state or a phase."""
    style = "bold" if node.status in CURRENT else ""
    if node.status in ("pending", "skipped"):
        style = "dim"
    left = Text.assemble(_MARKS[node.status], " ", (one_line(node.title), style))
    return Line(left, Text(node.note, "dim"))


def everything() -> Line:
    return Line(Text("All sessions"), Text(f"{'tokens':>6} {'cost':>7} {'time':>7}", "dim"))


def session(one: NumberedSession, now: datetime) -> Line:
    span = one.span
    usual = {None: _MARKS["active"], "completed": _MARKS["pending"]}
    why = "" if span.outcome in usual else one_line(f"{span.outcome}: ".replace("_", " ")) + " "
    price = cost(usage_of([span]), unknown="?", at_least="≥")
    return Line(
        Text.assemble(usual.get(span.outcome, ("!", "yellow")), (f" {one.number} ", "dim"), (why, "yellow"), one.title),
        Text(
            f"{_short(span.tokens):>6} {price:>7} {duration(seconds_of(span, now)):>7}", "dim" if span.outcome else ""
        ),
    )


def about(one: NumberedSession) -> str:
    span = one.span
    context = span.window and f"context {span.context / span.window:.0%}"
    return one_line(" · ".join(filter(None, [one.title, span.model or span.agent, context or "", span.id])))


def margin(row: Row, one: NumberedSession | None, digits: int) -> Text:
    """The time, and the number of the session."""
    when = "" if row.kind == "result" else f"{row.at.astimezone():%H:%M:%S}"
    return Text(f"{when:8} {one.number if one and when else '':>{digits}}", "dim")


def body(row: Row, *, detailed: bool) -> Text:
    """A transcript row's text. What an agent says may take a few lines, and the rest needs `detailed`."""
    style = _TONES[row.tone]
    text = clip(row.text, _DETAIL_CHARS).expandtabs(4)
    if row.kind in ("say", "think"):
        said = _cut(text, _DETAIL_LINES) if detailed else _cut(clip(text, 600), 6)
        return Text(said, "dim italic" if row.kind == "think" else "")
    if row.kind == "call":
        lines = [Text.assemble("  ", (row.tool or "", "cyan"), " ", row.title)]
    elif row.kind != "result":
        lines = [Text(row.title, f"{style} bold" if row.kind in ("start", "mark", "person") else style)]
    elif detailed:
        lines = [Text(f"    {row.title}:", "dim")] if row.title else []
        style = style or "dim"
    else:
        more = row.text.count("\n")
        first = ": ".join(filter(None, [row.title, one_line(text.partition("\n")[0], 160)]))
        return Text(f"    {first} (+{more:,} more)" if more else f"    {first}", style or "dim")
    if detailed and text:
        detail_style = style if row.kind == "result" else "dim"
        for line in _cut(text, _DETAIL_LINES).split("\n"):
            lines.append(Text(f"    {line}", diff_style(line) if row.patch else detail_style))
    return Text("\n").join(lines)


def _cut(text: str, most: int) -> str:
    lines = text.split("\n")
    return "\n".join([*lines[: most - 1], f"… {len(lines) - most + 1:,} more lines"]) if len(lines) > most else text


def _short(number: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            decimals = 1 if number < 10 * size else 0
            return f"{number / size:.{decimals}f}{unit}"
    return str(number)
