"""The baseline: diagnoses a check that cannot run on the base commit, and reads the baseline verdicts back."""

import glob
import os
from collections.abc import Awaitable, Callable
from functools import lru_cache
from itertools import takewhile
from typing import cast

from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.lanes.sandboxes import LaneSandboxes
from doggedly.core.goals.validate import flatten
from doggedly.core.sandbox.refusals import got_further, is_last_word
from doggedly.core.setup import advice
from doggedly.core.setup.unrunnable import Circumstances, is_plain_pass, why_unrunnable
from doggedly.core.tasks.parse import parse_task
from doggedly.model.events import CheckEnded
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.store.runs import Store

_TRIALS = 3


def diagnose(lease: LaneLease, gate: Gate, verdict: Verdict) -> None:
    """Marks the verdict of a check that cannot run, and says the fix."""
    if not gate.validator.runs_command or is_plain_pass(verdict):
        return
    task = parse_task(lease.context.store.definition(lease.context.run)[0])
    goals = [f"{entry.goal.name} {entry.goal.description}" for entry in flatten(task.goals or [])]
    circumstances = Circumstances(
        project=lease.project(),
        request="\n".join([task.prompt, task.strategy.prompt or "", *goals]),
        lane=str(lease.path),
        in_lane=lambda path: os.path.exists(lease.path / path),  # noqa: PTH110
        empty_submodules=lease.lane.empty_submodules(),
        find=lambda pattern: glob.glob(pattern, root_dir=lease.site.origin.repo, include_hidden=True),  # noqa: PTH207
    )
    cause = why_unrunnable(verdict, circumstances, allow_failing=gate.validator.allows_failing)
    verdict.missing_program = cause is not None
    if cause:
        state = lease.state
        detected = lease.site.environment.detects_setup
        verdict.summary = cause.what
        verdict.fix = advice.for_unrunnable(cause, state.setup_commands, state.setup_failures, detected=detected)


async def blame_sandbox(sandboxes: LaneSandboxes, verdict: Verdict, again: Callable[[], Awaitable[Verdict]]) -> None:
    """Marks the verdict of a check that fails because of what the sandbox refuses.

    The base may be a stranger's code, so it is never run outside. It is run with the refused paths made disposable.
    """
    if verdict.passed or not (refusals := list(dict.fromkeys(sandboxes.refusals))):
        return
    blamed = not all(refusal.written for refusal in refusals) or is_last_word(verdict.output, refusals)
    try:
        for _ in range(_TRIALS if sandboxes.means.kind == "bubblewrap" else 0):
            if blamed or not (new := {each.written for each in refusals} - {"", *sandboxes.disposable}):
                break
            sandboxes.disposable += new
            trial = await again()
            # The base may be red for a reason of its own, which a check that crashed early has not come to.
            has_crashed = not verdict.failing and got_further(verdict.output, trial.output)
            blamed = trial.passed or set(trial.failing) < set(verdict.failing) or has_crashed
            refusals = list(dict.fromkeys([*refusals, *sandboxes.refusals]))
    finally:
        sandboxes.disposable.clear()
    if blamed:
        verdict.missing_program = True
        verdict.summary = f"the sandbox {refusals[0].what}"
        verdict.fix = "\n".join(dict.fromkeys(refusal.text for refusal in refusals))


@lru_cache(maxsize=64)
def baseline_of(store: Store, run: str, execution: str) -> list[Verdict]:
    """The verdicts of the task's validators before any work. A resumed run may have taken them twice."""
    events = (cast(CheckEnded, event) for event in store.events(run, types=["check.ended"]))
    first = takewhile(lambda event: event.stage == "baseline", events)
    return list(
        {event.verdict.gate: event.verdict for event in first if not event.verdict.gate.startswith("goal:")}.values()
    )
