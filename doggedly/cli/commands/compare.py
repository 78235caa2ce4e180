"""The command that sets two runs side by side."""

from typing import TYPE_CHECKING, Annotated

import typer

from doggedly.cli.commands.read import PANEL
from doggedly.cli.common import AsJson, open_client, say, say_json

if TYPE_CHECKING:
    from doggedly.model.views.comparison import ComparedRun

app = typer.Typer()
_ROWS = 30


@app.command(rich_help_panel=PANEL)
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A run's id, or a unique prefix of it.", show_default=False)],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.", show_default=False)],
    patch: Annotated[bool, typer.Option("--patch", "-p", help="Add the whole patch from A to B.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show two runs side by side: outcome, cost, time, goals, gates, and how their code differs."""
    from rich.text import Text

    from doggedly.cli.terminal.summary import print_lines, terminal
    from doggedly.core.text import one_line

    with open_client() as client:
        found = client.get(a).compare(b, patch=patch)
    if as_json:
        say_json(found.model_dump(mode="json"))
        return
    left, right = _cells(found.a), _cells(found.b)
    names = list(left | right)
    goals = [name for name in names if name.startswith("goal ") and left.get(name) != right.get(name)]
    gates = [name for name in names if name.startswith("gate ")]
    facts = [name for name in names if not name.startswith(("goal ", "gate "))]
    rows = [
        (one_line(name, 40), left.get(name, "-"), right.get(name, "-"))
        for name in (*facts, *goals[:_ROWS], *gates[:_ROWS])
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [Text.assemble((name.ljust(widths[0]), "dim"), f"  {x.ljust(widths[1])}  {y}") for name, x, y in rows]
    lines[0].stylize("bold")
    if max(len(goals), len(gates)) > _ROWS:
        lines.append(Text("… and more, in --json", "dim"))
    print_lines(terminal(), [*lines, Text()])
    if found.stat is None:
        say("There is no diff: the two have no commits in one repository.")
    else:
        say(f"From {found.a.id} to {found.b.id}:\n{found.stat.rstrip()}" if found.stat else "Their code is the same.")
    if found.patch:
        say(f"\n{found.patch.rstrip()}")


def _cells(run: "ComparedRun") -> dict[str, str]:
    from doggedly.core.text import duration, one_line
    from doggedly.views.outcome import outcome
    from doggedly.views.wording import cost

    cells = {
        "Run": one_line(run.id),
        "Status": outcome(run, brief=True),
        "Agent": one_line(f"{run.agent}, {run.strategy}"),
        "Cost": cost(run.usage),
        "Tokens": f"{run.usage.tokens:,}",
        "Time": duration(run.seconds),
        "Sessions": f"{run.sessions:,}",
        "Commit": (run.commit or "-")[:8],
        "Goals": f"{run.goals_done:,}/{run.goals_total:,}",
    }
    cells |= {f"goal {id}": status.replace("_", " ") for id, status in run.goals.items()}
    for id, verdict in sorted(run.gates.items(), key=lambda item: item[0].startswith("goal:")):
        score = "" if verdict.score is None else f", score {verdict.score:.6g}"
        how = " by exit code" if verdict.by_exit_code else ""
        where = "" if verdict.commit == run.commit else f" (on {verdict.commit[:8]})"
        cells[f"gate {id}"] = f"{'passed' if verdict.passed else 'failed'}{score}{how}{where}"
    return cells
