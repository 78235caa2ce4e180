"""Runs `doggedly setup`: an agent proposes in one run, and a second run with no agent proves it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from doggedly.cli.common import can_ask, open_client, say, say_json
from doggedly.cli.launch.consent import consent
from doggedly.cli.launch.task_flags import build_task
from doggedly.cli.terminal.progress import ProgressDisplay
from doggedly.cli.terminal.summary import terminal
from doggedly.client.arguments import limits
from doggedly.client.sync_client import Client
from doggedly.core.setup import proposal
from doggedly.core.tasks.parse import add_checks, parse_task, task_data
from doggedly.loading.scriptfile import script_task
from doggedly.loading.setup_file import setup_file, write_setup
from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import CheckEnded
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.spec import Task
from doggedly.model.views.run import RunView
from doggedly.workspace.git import Git
from doggedly.workspace.setup import detected_commands
from doggedly.workspace.start import working_folder

TRIES = 3
_SCRIPTS = Path(__file__).parents[2] / "bundled" / "setup"


def work_out_setup(
    check: str | None, flags: dict[str, Any], max_usd: float | None, *, dirty: bool, yes: bool, as_json: bool
) -> int:
    if check is not None and not check.strip():
        raise InputError("--check is empty. Give it a value, or leave it out.")
    task = build_task(str(_SCRIPTS / "propose.py"), args='{"prompt": "-"}', limits=limits({"usd": max_usd}), **flags)
    # What the defaults say of these is what is being replaced, and may be what does not work.
    task.milestone_validators = []
    task.environment.setup_commands = None
    task.environment.services = []
    top, folder = working_folder(Path(task.workspace.repo or "."), task.workspace.folder, os.environ)
    file = setup_file(top, folder)
    if can_ask() and not (yes or consent(task, None, dirty=dirty, yolo=False, unattended=True, answers={})):
        say("Nothing was started.", err=True)
        return 1
    with open_client() as client:
        try:
            found, verdict, reason = _search(_Runner(client, dirty, as_json), task, check)
        except KeyboardInterrupt:
            found = None
            verdict = None
            reason = "it was interrupted"
    if found is None or verdict is None:
        say(f"No set-up was proved, so {file.name} is not written: {reason}", err=True)
        if as_json:
            say_json({"file": None, "reason": reason})
        return 1
    write_setup(file, folder, found)
    if as_json:
        say_json({"file": str(file), **found, "failing": verdict.failing})
        return 0
    services = [f"{service['name']}: {service['command']}" for service in found["services"]]
    say(f"\nWrote {file}. These worked in a clean checkout:")
    for label, lines in (("set-up", found["setup_commands"]), ("service", services), ("check", [found["check"]])):
        for line in lines:
            say(f"  {label:<9}{line}")
    say('Read it, then: doggedly run --prompt "What is to be done"' + (" --allow-failing" if verdict.failing else ""))
    return 0


@dataclass(frozen=True)
class _Runner:
    client: Client
    dirty: bool
    as_json: bool

    def run(self, data: dict[str, Any]) -> tuple[RunView, Verdict | None]:
        """Gives the ended run and its verdict on the base commit, and leaves neither lanes nor a branch."""
        run = self.client.start(data, unattended=True, dirty=self.dirty)
        try:
            say(f"run {run.id}", err=self.as_json)
            progress = ProgressDisplay(run, terminal(err=self.as_json), 0, "Ctrl-C stops it")
            with progress.shown():
                run.wait(on_change=progress.update)
        finally:
            view = run.stop()
            run.clean()
            if view.branch and view.origin:
                git = Git.of_user(Path(view.origin.repo), os.environ)
                git.maybe("update-ref", "-d", f"refs/heads/{view.branch}", view.origin.base)
        verdicts = (event.verdict for event in run.events(types=["check.ended"]) if isinstance(event, CheckEnded))
        return view, next(verdicts, None)


def _search(runner: _Runner, task: Task, check: str | None) -> tuple[dict[str, Any] | None, Verdict | None, str]:
    data = task_data(task)
    detected = detected_commands(task, os.environ)
    rejected = list[str]()
    usd, reason = task.resources.max_total_usd, ""
    for _ in range(TRIES):
        data["strategy"]["config"]["args"] = {"prompt": proposal.prompt(detected, check, rejected)}
        data.setdefault("resources", {})["max_total_usd"] = usd
        view, _ = runner.run(data)
        if view.bad_setup:
            raise SetupError(view.reason or "")
        if view.status != "succeeded":
            return None, None, view.reason or view.status
        found = view.result | ({"check": check} if check else {})
        try:
            proof, verdict = runner.run(_proof_task(task, found))
            reason = (proof.reason or "") if proof.bad_setup or not verdict else proposal.objection(verdict) or ""
        except InputError as error:
            verdict = None
            reason = str(error)
        if not reason:
            return found, verdict, ""
        say(f"not proved: {reason}", err=True)
        rejected.append(f"{json.dumps(found, ensure_ascii=False)}\n\n{reason}")
        if (usd := usd - (view.usage.usd or 0)) <= 0:
            return None, None, "the budget is spent"
    return None, None, f"none of {TRIES} answers worked. The last one: {reason}"


def _proof_task(task: Task, found: dict[str, Any]) -> dict[str, Any]:
    data = {key: value for key, value in task_data(task).items() if key in ("workspace", "environment", "runs_on")}
    data |= task_data(script_task(_SCRIPTS / "prove.py")) | {"agent": "mock"}
    data["environment"] = data.get("environment", {}) | {key: found[key] for key in ("setup_commands", "services")}
    add_checks(data, [found["check"]])
    # The first lane is a clean checkout already, and no agent is to repair a test that is red.
    data["milestone_validators"][0] |= {"on_fail": "continue", "clean": False}
    return task_data(parse_task(data))
