"""The `spin` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.common import AsJson, say, say_json

if TYPE_CHECKING:
    from doggedly.model.task.spin import SpinDetection

app = typer.Typer()


@app.command(rich_help_panel="Write")
def spin(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="A custom agent's steps, or the JSON lines of `doggedly export`."),
    ],
    task: Annotated[Path | None, typer.Option(metavar="FILE", help="Use this task's `spin_detection`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replay recorded steps through the spin detector. No server and no model is started."""
    from doggedly.loading.layered import Overrides, stack
    from doggedly.loading.taskfile import assemble
    from doggedly.model.task.spin import SpinDetection

    settings = (
        assemble(stack(task, Overrides(), defaults=True).merged, None).spin_detection if task else SpinDetection()
    )
    rows = [row for file in files for row in _replay(file, settings)]
    if as_json:
        say_json(rows)
        return
    for row in rows:
        name = f"{row['file']}, session {row['session']}" if row["session"] else row["file"]
        places = [f"{verb} at call {row[f'{verb}_at']}" for verb in ("warned", "stopped") if row[f"{verb}_at"]]
        if not places:
            say(f"{name}: no spin in {row['calls']} {'call' if row['calls'] == 1 else 'calls'}")
            continue
        say(f"{name}: {', '.join(places)} of {row['calls']} ({row['layer']})")
        for line in row["seen"].splitlines():
            say(f"  {line}")


def _replay(file: Path, settings: "SpinDetection") -> list[dict[str, Any]]:
    from collections import defaultdict

    from doggedly.cli.step_files import read_steps
    from doggedly.core.spin.replay import Replay

    sessions: dict[str | None, Replay] = defaultdict(lambda: Replay(settings))
    for session, step in read_steps(file):
        sessions[session].see(step)
    outcomes = {session: replay.outcome for session, replay in sessions.items()}
    return [
        {
            "file": str(file),
            "session": session,
            "calls": outcome.calls,
            "warned_at": outcome.warned_at,
            "stopped_at": outcome.stopped_at,
            "layer": outcome.spin and outcome.spin.layer,
            "seen": outcome.spin and outcome.spin.seen,
        }
        for session, outcome in outcomes.items()
    ]
