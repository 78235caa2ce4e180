"""The messages about set-up, and about checks that fail or cannot run on the base commit."""

import re
import shlex
from collections.abc import Sequence

from doggedly.core.setup.unrunnable import Cause
from doggedly.core.text import clip, headline, one_line
from doggedly.model.payloads.verdicts import Verdict

_NAMED_TESTS = 20


def cannot_run(verdict: Verdict) -> str:
    output = f"\n{clip(verdict.output.strip(), 1500)}\n" if verdict.output.strip() else ""
    fix = verdict.fix or "Install it, or add a command that installs it with --setup or environment.setup_commands."
    return (
        f"the check `{verdict.command}` cannot run in a fresh copy of the project: {verdict.summary}\n{output}\n{fix}"
    )


def for_unrunnable(cause: Cause, ran: Sequence[str], failures: Sequence[str], *, detected: bool) -> str:
    lines = [f"Before that, {clip(failure, 1200)}\n" for failure in failures[-2:]]
    lines.append(cause.fix)
    if detected and ran and "--setup" in cause.fix:
        flags = " ".join(f"--setup {shlex.quote(command)}" for command in ran)
        lines.append(f"Your commands replace the detected ones, so start with: {flags}")
    if "--setup" in cause.fix:
        lines.append("Or have an agent work out the set-up: doggedly setup")
    return "\n".join(lines)


def skipped(failure: str) -> str:
    """The notice for a detected command that failed on the base commit."""
    first, _, output = failure.partition("\n")
    lines = output.splitlines()
    # npm starts every line with "error", and its first ones give only a code and a path.
    exceptions = [line for line in lines if re.search(r"Error: \S", line)]
    errors = exceptions or [line for line in lines if "err" in line.lower()] or lines[-1:]
    why = one_line(errors[0]) if errors else ""
    return f"{first.removesuffix(':')} on the base commit, so the run does without it: {why}"


def red_tests(verdict: Verdict, *, allowed: bool) -> str:
    then = "They may go on failing." if allowed else "The run must make them pass, unless you give --allow-failing."
    return f"These tests of `{verdict.command}` fail before any work: {test_names(verdict)}. {then}"


def test_names(verdict: Verdict) -> str:
    names = ", ".join(headline(test, 160) for test in verdict.failing[:_NAMED_TESTS])
    return f"{names}, and more" if len(verdict.failing) > _NAMED_TESTS else names
