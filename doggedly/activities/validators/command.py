"""Runs a validator's command, and detects a missing program or an import from the user's checkout."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from doggedly.activities.context import blocking
from doggedly.activities.environments.local import Finished
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.validators.extra_lanes import lay_over
from doggedly.core.checks.metric import read_number
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.workspace.files import is_file

_STDOUT_CHARS = 4000
_PROBE = Path(__file__).with_name("probe")
_NOT_FOUND = re.compile(r"([^\s:/]+): (?:command )?not found$|make\S*: ([^\s:/]+): No such file", re.MULTILINE)
_NO_PYTEST = re.compile(r"^\S*python\S*: No module named (pytest)$", re.MULTILINE)


async def judge_command(lease: LaneLease, gate: Gate, request: CheckRequest, command: str, timeout: float) -> Verdict:
    """Runs a gate's command with its hidden files, and returns the verdict by exit code."""
    probe = request.stage != "attempt"
    done = await run_checked(lease, command, timeout, probe=probe, hidden=gate.validator.hidden_files)
    verdict = verdict_of(gate.id, request.commit, command, done)
    verdict.by_exit_code = gate.validator.by_exit_code
    return verdict


async def run_checked(
    lease: LaneLease,
    command: str,
    timeout: float,
    *,
    probe: bool,
    env: dict[str, str] | None = None,
    files: Sequence[Path] = (),
    hidden: str | None = None,
) -> Finished:
    """Runs a check's command in the lane, with its services and hidden files.

    With `probe`, raises if the command imported the project from the user's checkout (an editable install).
    """
    # Python trusts a cached module whose source has the same size and second, which a quick edit can have.
    env = {"PYTHONDONTWRITEBYTECODE": "1"} | (env or {})
    notes = lease.scratch / "imported"
    if probe and not lease.sandbox.isolated:
        paths = [str(_PROBE), env.get("PYTHONPATH") or lease.env.get("PYTHONPATH")]
        env |= {
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "DOGGEDLY_PROBE_CHECKOUT": os.path.realpath(lease.site.origin.repo),
            "DOGGEDLY_PROBE_LANE": os.path.realpath(lease.path),
            "DOGGEDLY_PROBE_NOTES": str(notes),
        }
    if hidden:
        await blocking(lay_over, lease.path, Path(hidden))
    done = await lease.run_with_services(lease.relocated(command), timeout, env, files)
    if is_file(notes):
        raise SetupError(
            f"the check `{command}` imports {os.fsdecode(notes.read_bytes())} from your checkout, so it would "
            "never see the agent's work. The usual cause is an editable install in a Python that the check names by "
            "its path. Activate that environment and start the check with `python`, so that each lane gets a copy, "
            "or put the lane's source first with `environment: {env: {PYTHONPATH: src}}`."
        )
    return done


def verdict_of(gate: str, commit: str, command: str, done: Finished) -> Verdict:
    """The verdict by exit code, which passes on 0."""
    verdict = Verdict(gate=gate, commit=commit, passed=done.code == 0, command=command, output=done.output.strip())
    verdict.summary = f"exit {done.code}" if done.code is not None else f"timed out after {done.seconds:.0f} s"
    verdict.stdout = done.stdout[-_STDOUT_CHARS:]
    verdict.number = read_number(done.stdout) if verdict.passed else None
    not_found = done.code == 127 or (done.code != 0 and "Error 127" in done.output)
    if missing := (not_found and _NOT_FOUND.search(done.output)) or (done.code == 1 and _NO_PYTEST.search(done.output)):
        verdict.summary = f"{missing[missing.lastindex or 1]} is not installed"
        verdict.missing_program = True
    return verdict
