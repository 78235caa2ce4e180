"""The `python` validator: calls the user's function, from the source that the task holds, in a process of its own."""

import json
import os
import shlex
import sys
from pathlib import Path

from pydantic import ValidationError

from doggedly.activities.context import blocking
from doggedly.activities.lanes.lease import LaneLease
from doggedly.core.text import bounded, headline
from doggedly.model.base import StoredModel
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.validators import PythonValidator
from doggedly.workspace import files
from doggedly.workspace.hub import Hub

_CHILD = Path(__file__).with_name("python_child.py")
_PACKAGE = _CHILD.parents[2]


class _Answer(StoredModel):
    passed: bool | None = None
    """None leaves it to the score."""
    summary: str = ""
    score: float | None = None
    details: str = ""


async def judge_function(lease: LaneLease, gate: Gate, validator: PythonValidator, request: CheckRequest) -> Verdict:
    config = validator.config
    if config.source is None:
        raise SetupError(
            f"validator {gate.id} has no source. Put the text of the function's file in its config.source."
        )
    run, base, commit = lease.context.run, lease.site.origin.base, request.commit
    changed = await blocking(Hub(lease.site.origin, run, lease.shell_env).changed, base, commit)
    context = {"commit": commit, "base": base, "changed": changed, "run": run, "goal": request.goal}
    isolated = lease.sandbox.isolated
    call = {
        "function": config.function,
        "source": config.source,
        "sys_path": [] if isolated else [entry for entry in sys.path if Path(entry).is_absolute()],
        "lane": os.path.realpath(lease.path),
        "package": str(_PACKAGE.parent),
        "context": context | {"args": config.args},
    }
    file = lease.scratch / "function.json"
    answered = file.with_suffix(".answer")
    files.remove(answered)
    files.write(file, json.dumps(call), durable=False)
    # Isolated, so that no module in the lane can stand in for one that the function imports.
    command = shlex.join(
        ["python3" if isolated else sys.executable, "-I", "-B", "-u", "-X", "utf8", str(_CHILD), str(file)]
    )
    done = await lease.run_with_services(command, config.timeout_seconds, files=[_PACKAGE])

    verdict = Verdict(gate=gate.id, commit=commit, passed=False, command=config.function, output=done.output.strip())
    if done.code is None:
        verdict.summary = f"timed out after {done.seconds:.0f} s"
    elif done.code == 127 and isolated:
        verdict.summary = "python3 is not installed"
        verdict.missing_program = True
    elif done.code or not files.is_file(answered):
        verdict.summary = f"ended with exit {done.code} before it returned"
    else:
        _apply_answer(verdict, answered.read_bytes(), config.threshold)
    return verdict


def _apply_answer(verdict: Verdict, raw: bytes, threshold: float) -> None:
    try:
        answer = _Answer.model_validate(bounded(json.loads(raw), 64_000))
    except ValidationError:
        verdict.summary = "the `summary` and `details` of a CheckResult must be text"
        return
    verdict.passed = bool(answer.passed)
    verdict.score = answer.score
    verdict.summary = headline(answer.summary, 300)
    verdict.output = f"{verdict.output}\n{answer.details}".strip()
    if answer.passed is None and answer.score is not None:
        verdict.passed = answer.score >= threshold
        verdict.summary = f"scored {answer.score:.10g}, and needs at least {threshold:.10g}"
