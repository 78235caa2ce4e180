"""Normalizes the result of a tool call for spin detection."""

import re
from dataclasses import dataclass

from doggedly.core.spin.calls import Call
from doggedly.model.agents import Step

EDGE_CHARS = 200
"""Of a long result, only this much of each end is searched. The middle is compared as it is."""
VERDICT_CHARS = 60

_PATH = re.compile(r"(?<!\S)\S*/\S*")
_NOISE = re.compile(r"\d(?:x[0-9a-f]{6,}|\d?:\d\d:\d\d[.,\d]*|\d*\.\d+ ?(?:m?s|sec\w*)\b|\d* ?ms\b)")
"""Addresses, times of day and durations."""
_FAILURE_WORDS = (
    *("error", "exception", "traceback", "fatal", "failed", "denied", "invalid"),
    *("not found", "no such", "does not exist", "cannot", "can't", "unable to", "could not", "timed out"),
)
_ALL_CLEAR = re.compile(r"\b(?:0|no|without) (?:errors?|failed)|(?:errors?|failed)\W{1,3}(?:0|null|false|none)\b")
_BARE_STATUS = re.compile(r"\W*(?:error\W*)?(?:exit code \d+)?\W*")
_UNDER_WAY = ("still running", "in progress", "in_progress", "pending", "queued")
_LINE_NUMBER = re.compile(r"line \d+")
_VARIANT = re.compile(r"^.*/|\d+")
"""What differs between tries at one name: its folder, and a number."""
_WORD = re.compile(r"[^\s'\"`:,;=()]+")


@dataclass(slots=True)
class Result:
    key: int
    """Equal for results that differ only in noise."""
    text: str = ""
    """Its two ends."""
    error: int | None = None
    """For a failure: equal for those that differ only in line numbers, or in the variant of a name they echo."""
    under_way: bool = False
    """Whether it is a short notice that something has yet to finish."""


UNKNOWN = Result(0)


def read_result(step: Step, call: Call) -> Result:
    content = step.content
    output = str(content.get("output", content.get("error", content)))
    text, middle = output, ""
    if len(output) > 2 * EDGE_CHARS:
        text, middle = f"{output[:EDGE_CHARS]}\n{output[-EDGE_CHARS:]}", output[EDGE_CHARS:-EDGE_CHARS]
    steady = _NOISE.sub("", text.lower())
    key = hash((steady, middle))
    flagged = True if step.type == "error" else content.get("is_error")
    # A file tool gives its verdict first. What follows quotes the file or the call.
    verdict = steady if call.file is None else _PATH.sub("", steady[: 3 * VERDICT_CHARS])[:VERDICT_CHARS]
    failed = _reads_as_failure(verdict) if flagged is None else flagged and not _BARE_STATUS.fullmatch(steady)
    if not failed:
        return Result(key, text, under_way=len(output) < EDGE_CHARS and any(word in steady for word in _UNDER_WAY))
    if call.file is not None:
        return Result(key, text, hash((call.file, verdict.partition("`")[0].partition(".")[0])))
    echoed = set(_WORD.findall(call.text.lower()))
    words = _WORD.findall(_LINE_NUMBER.sub("", steady))
    words = [_VARIANT.sub("", word) if word in echoed and not word.isdigit() else word for word in words]
    return Result(key, text, hash((*words, middle)))


def _reads_as_failure(text: str) -> bool:
    if not any(word in text for word in _FAILURE_WORDS):
        return False
    text = _ALL_CLEAR.sub("", text)
    return any(word in text for word in _FAILURE_WORDS)
