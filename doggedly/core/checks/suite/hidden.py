"""Conceals the verdict of a check with hidden files from the agent."""

from doggedly.model.payloads.verdicts import Verdict

_COMMAND = "a hidden check"


def concealed(verdict: Verdict) -> Verdict:
    """Pass or fail, with all else in `output`, which is for the user alone."""
    summary = "passed" if verdict.passed else "failed"
    if verdict.needs_person:
        summary = "failing with the original tests and settings"
    tests = [f"the hidden tests of {verdict.gate}"]
    kept = {"gate", "commit", "passed", "seconds", "clean", "regressed", "needs_person", "by_exit_code", "doubts"}
    return Verdict(
        **verdict.model_dump(include=kept),
        command=_COMMAND,
        summary=summary,
        output=f"$ {verdict.command}\n{verdict.summary}\n\n{verdict.output}".strip(),
        fixed=tests if verdict.fixed else [],
        new_tests=tests if verdict.new_tests else [],
    )
