"""Hands a run's work to the user: the branch as it grows, and at the end `.doggedly/runs/RUN/`."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock

from doggedly.core.checks.suite.harness import concerns_tests
from doggedly.core.tasks.parse import parse_task
from doggedly.core.tasks.walk import parts
from doggedly.host import durability
from doggedly.model.errors import DoggedlyError
from doggedly.model.events import Event
from doggedly.model.payloads.run import Origin
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.suite import SuiteConfig
from doggedly.model.views.run import RunView
from doggedly.views.outputs import output_files
from doggedly.views.projections.edits import Edit, edits
from doggedly.views.report.render import Changes, report
from doggedly.workspace import files
from doggedly.workspace.git import readable
from doggedly.workspace.hub import Hub
from doggedly.workspace.outputs import ignored
from doggedly.workspace.outputs.folder import update_folder
from doggedly.workspace.user_repo.delivery import deliver, export_tree, results_dir, results_path, was_delivered
from doggedly.workspace.user_repo.moves import gone

_DONE = {"A": "added", "D": "deleted"}
_STAMP = ".written"
"""Holds the end and the cursor that the folder was written for. It is written last."""


def hand_over(
    view: RunView, events: Callable[[], Iterable[Event]], task: Any, run_dir: Path, env: Mapping[str, str]
) -> list[str]:
    """Delivers the branch and the results, and returns warnings. Idempotent, and safe across processes."""
    if view.mock or view.origin is None or view.commit is None or not _past_setup(view, view.origin):
        return []
    if not Path(view.origin.repo).is_dir():
        return [f"the work was not handed over: {gone(view.origin, view.id)}"]
    warnings = []
    try:
        run_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(run_dir / "results.lock"):
            if warning := deliver(view.origin, view.id, view.commit, env):
                warnings.append(warning)
            if view.ended:
                _write_results(view, view.origin, view.commit, events, task, run_dir, env)
    except (OSError, DoggedlyError) as error:
        warnings.append(f"could not hand over the results: {error}\n`doggedly pull {view.id}` tries again.")
    return warnings


def is_handed_over(view: RunView, run_dir: Path, env: Mapping[str, str]) -> bool:
    """Whether the user has been given all that an ended run has to give."""
    origin = view.origin
    if view.mock or origin is None or view.commit is None or view.bad_setup:
        return True
    if (run_dir / ignored.FOLDER).is_dir():
        return False
    if origin.is_git and view.commit != origin.base and not was_delivered(origin, view.id, view.commit, env):
        return False
    has_files = (run_dir / "artifacts").is_dir() or (not origin.is_git and view.commit != origin.base)
    written = files.read(results_path(origin, view.id) / _STAMP).startswith(f"{view.ended_at} ")
    return written or not (has_files or view.result is not None)


def free_lanes(view: RunView, run_dir: Path, env: Mapping[str, str]) -> Path | None:
    """Removes an ended run's lanes. Returns the folder that its ignored results were moved to, if it had any."""
    origin, into = view.origin, None
    if origin and Path(origin.hub).is_dir() and not (view.mock or view.bad_setup) and (run_dir / "lanes").is_dir():
        at_hand = not origin.shared and Path(origin.repo).is_dir()
        into = (results_dir(origin, view.id) if at_hand else run_dir) / ignored.FOLDER
        if not ignored.save_ignored(run_dir, origin, view.id, env, into):
            into = None
    ignored.remove_lanes(run_dir)
    return into


def output_folder(view: RunView, task: Any) -> Path | None:
    """Where the result's files go, if the run has any. The result is that of its last script."""
    if view.status != "succeeded" or view.result is None or view.mock or view.origin is None:
        return None
    outputs = [config.output for _, config in parts(parse_task(task), ScriptConfig)]
    return Path(view.origin.repo, outputs[-1]) if outputs and outputs[-1] else None


def unmerged(view: RunView, events: Iterable[Event], env: Mapping[str, str]) -> list[Edit]:
    """The agent calls outside goals whose edits are not in the accepted work."""
    if view.origin is None or view.mock or view.strategy != "script" or not Path(view.origin.hub).is_dir():
        return []
    made = [edit for edit in edits(events) if edit.goal is None and edit.end not in (None, edit.start)]
    if not made:
        return []
    accepted = set(Hub(view.origin, view.id, env).git.text("rev-list", f"{view.origin.base}..{view.commit}").split())
    return [edit for edit in made if edit.end not in accepted]


def report_of(view: RunView, events: Callable[[], Iterable[Event]], task: Any, env: Mapping[str, str]) -> str:
    """The run's report as it stands. It needs no step."""
    origin = view.origin
    changes = Changes()
    if origin and view.commit and not view.bad_setup:
        hub = Hub(origin, view.id, env)
        records = hub.git.records(
            "diff-tree", "-r", "-z", "--no-renames", "--name-status", origin.base, view.commit, "--"
        )
        suites = [config for _, config in parts(parse_task(task), SuiteConfig)]
        tests = {
            path: _DONE.get(status, "changed")
            for status, path in zip(records[::2], map(readable, records[1::2]), strict=True)
            if concerns_tests(path, suites)
        }
        kept = ignored.names_in(results_path(origin, view.id) / ignored.FOLDER)
        changes = Changes(hub.diff(origin.base, view.commit, stat=True), tests, unmerged(view, events(), env), kept)
    return report(view, events(), task, changes)


def _past_setup(view: RunView, origin: Origin) -> bool:
    """Whether the run is past its set-up. One that may yet be refused must not leave a branch behind."""
    return not view.bad_setup and (view.status != "running" or view.sessions > 0 or view.commit != origin.base)


def _write_results(
    view: RunView,
    origin: Origin,
    commit: str,
    events: Callable[[], Iterable[Event]],
    task: Any,
    run_dir: Path,
    env: Mapping[str, str],
) -> None:
    folder = results_dir(origin, view.id)
    stamp = folder / _STAMP
    end, _, cursor = (stamp.read_text() if stamp.exists() else "").rpartition(" ")
    same_end = end == str(view.ended_at)
    newer = not (same_end and int(cursor) >= view.cursor)

    # The user may work in these two folders, so an event that arrives after the end does not update them.
    if not (same_end and (folder / "artifacts").exists()):
        with _replacing(folder / "artifacts", update_folder) as draft:
            draft.mkdir()
            if (run_dir / "artifacts").is_dir():
                shutil.copytree(run_dir / "artifacts", draft, symlinks=True, dirs_exist_ok=True)
    if not origin.is_git and not (same_end and (folder / "workspace").exists()):
        with _replacing(folder / "workspace", update_folder) as draft:
            export_tree(origin, commit, draft, env)

    if (run_dir / ignored.FOLDER).is_dir():  # The lanes were freed while the repository was elsewhere.
        with _replacing(folder / ignored.FOLDER, update_folder) as draft:
            shutil.copytree(run_dir / ignored.FOLDER, draft)
        files.remove(run_dir / ignored.FOLDER)

    def so_far() -> Iterator[Event]:
        return takewhile(lambda event: event.cursor <= view.cursor, events())

    if newer or not (folder / "events.jsonl").exists():
        with _replacing(folder / "events.jsonl") as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(event.model_dump_json() + "\n" for event in so_far())
    if newer or not (folder / "report.md").exists():
        with _replacing(folder / "report.md") as draft:
            draft.write_text(report_of(view, so_far, task, env), encoding="utf-8")
    if (output := output_folder(view, task)) and not (same_end and (output / "result.json").exists()):
        output.mkdir(parents=True, exist_ok=True)
        for name, text in output_files(view.result).items():
            files.write(output / name, text)
    if newer:
        with _replacing(stamp) as draft:
            draft.write_text(f"{view.ended_at} {view.cursor}")


@contextmanager
def _replacing(target: Path, put: Callable[[Path, Path], None] = durability.replace) -> Iterator[Path]:
    """Yields a free path, and moves what is made there into place. The name is fixed: a crash leaves no litter."""
    scratch = target.with_name(".draft")
    files.remove(scratch)
    scratch.mkdir()
    try:
        yield scratch / "new"
        put(scratch / "new", target)
    finally:
        files.remove(scratch)
