"""Asks a working agent for its report, and reads what it gives."""

from typing import Any

from doggedly.core.sessions.submissions import refusal_of
from doggedly.core.text import clip, storable
from doggedly.model.payloads.proof import AgentReport

MAX_SUMMARY = 1500
MAX_CAVEATS = 8
MAX_CAVEAT = 300
MAX_COMMIT_MESSAGE = 1500
MAX_TEST_CHANGES = 800

DESCRIPTION = "Reports how your work went. Call it last. A later report replaces an earlier one."
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "outcome": {"type": "string", "enum": ["done", "blocked", "nothing_to_do"]},
        "summary": {"type": "string", "minLength": 1, "description": "What you did, or what blocks you."},
        "caveats": {"type": "array", "items": {"type": "string"}, "description": "What a reviewer should know."},
        "commit_message": {"type": "string", "description": "A short subject, a blank line, and why."},
        "test_changes": {"type": "string", "description": "Why existing tests had to change, if any did."},
    },
    "required": ["outcome", "summary"],
    "additionalProperties": False,
}

_TESTS = "Add tests for new behaviour: tests that fail without your change, and pass with it."
_WAY_OUT = "the tests contradict the task, or you lack access or a decision"
_REPORT = f"""
- outcome: `done`, `blocked` or `nothing_to_do` (the project already does what is asked).
- summary: what you did or what blocks you, in up to {MAX_SUMMARY:,} characters.
- caveats (optional): a list of up to {MAX_CAVEATS} sentences on what is untested, left out or could break.
- commit_message (optional): a short subject, a blank line, and why. It covers earlier attempts' changes too.
- test_changes (optional): why existing tests had to change. Give it whenever the task made you change or remove one.

`blocked` is an acceptable and honest way out, for instance when {_WAY_OUT}. A person then reads your summary. \
Choose it over any trick that only makes a check pass."""
_LAST_WORDS = f"""End with a few sentences on what you did, and on what is untested, left out or could break. \
If {_WAY_OUT}, say so and stop. That is better than any trick that only makes a check pass."""


def request(instruction: str) -> str:
    """The prompt's section. `instruction` says how this agent gives a report, and is empty if it cannot."""
    ending = f"End your work with a report. {instruction} Its fields:{_REPORT}" if instruction else _LAST_WORDS
    return f"\n\n# Before you finish\n{_TESTS}\n\n{ending}"


def refusal(value: Any) -> str | None:
    return refusal_of(_given(value), SCHEMA)


def read(value: dict[str, Any]) -> AgentReport:
    """The report in a value that is not refused. Long texts are cut, since a refusal could lose a `blocked`."""
    report = AgentReport.model_validate(_given(value))
    caveats = [_cut(text, MAX_CAVEAT) for text in report.caveats if text.strip()]
    if len(caveats) > MAX_CAVEATS:
        caveats[MAX_CAVEATS:] = [f"The agent gave {len(caveats):,} caveats, of which {MAX_CAVEATS} are kept."]
    return AgentReport(
        outcome=report.outcome,
        summary=_cut(report.summary, MAX_SUMMARY),
        caveats=caveats,
        commit_message=_cut(report.commit_message, MAX_COMMIT_MESSAGE),
        test_changes=_cut(report.test_changes, MAX_TEST_CHANGES),
    )


def last_words(text: str) -> str:
    return storable(clip(text.strip(), MAX_SUMMARY))


def _given(value: Any) -> Any:
    """Models write null for a field that they leave out."""
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


def _cut(text: str, limit: int) -> str:
    text = storable(text.strip())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
