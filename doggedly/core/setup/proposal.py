"""What `doggedly setup` asks of an agent, and whether its answer has been proved."""

from collections.abc import Sequence

from doggedly.core.prompts import fenced
from doggedly.core.setup.unrunnable import leading_program
from doggedly.core.text import clip
from doggedly.model.payloads.verdicts import Verdict

_PROMPT = """\
Work out how to set this project up and run its tests, starting from a clean checkout. Read its manifests, its notes \
for contributors and its CI files, and try the commands here. Do not fix the project: your edits are thrown away.

Submit:
- `setup_commands`: all that a clean checkout needs before its tests can run. Each runs in a shell of its own, in the \
folder that you start in. Install into the checkout only, with no sudo and no absolute path. \
`pip install` already goes into an environment of the checkout's own, and `.venv/bin` is first on PATH. \
Leave nothing running.
- `services`: any server that the tests need and do not start themselves. Ten free ports begin at $DOGGEDLY_PORT.
- `check`: {check}

The commands are then tried in a clean checkout. A test that fails for a fault of the project's own is acceptable."""


def prompt(detected: Sequence[str], check: str | None, rejected: Sequence[str]) -> str:
    wanted = f"exactly `{check}`." if check else "the one command that runs the project's tests and then exits."
    hint = "\n\nGoing by the lock files, these have been run here already:\n" + "\n".join(f"- `{c}`" for c in detected)
    earlier = "".join(f"\n\n# An earlier answer did not work\n{fenced(clip(text, 6000))}" for text in rejected)
    return _PROMPT.format(check=wanted) + (hint if detected else "") + earlier


def objection(verdict: Verdict) -> str | None:
    """Why a proposal is not proved. None if the check passed, or if it ran tests of which some passed."""
    if not verdict.passed and not (verdict.score and verdict.failing):
        output = clip(verdict.output, 4000)
        return f"`{verdict.command}` failed ({verdict.summary}), and no test was seen to pass:\n{output}"
    if leading_program(verdict.command) is None and not verdict.score and "&&" not in verdict.command:
        return f"`{verdict.command}` runs no tests."
    return None
