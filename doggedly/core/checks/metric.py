"""Reads a measurement from what a command printed, and compares it."""

import math
import re

from doggedly.model.task.validators import Direction

_NOISE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|\.{2,}|(?<![\w.])[0-9]{1,2}(?::[0-9]{2})+(?:\.[0-9]+)?|\b(?:cuda|mps):[0-9]+"
)
"""Colours, rows of dots, times of day and the devices that tensors name."""
_WORD = re.compile(r"[-+]?[\w.]+(?:(?:[-+]|,[-+]?)[\w.]+)*")
_NUMBER = re.compile(
    r"([-+]?(?:(?:(?:[1-9][0-9]{0,2}(?:[,_][0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?"
    r"|nan|inf(?:inity)?))"
    r"(?:[nuµm]?s(?:ec(?:ond)?s?)?|min(?:ute)?s?|h(?:(?:ou)?rs?)?|[kmgt]i?b|[kmg]?(?:bps|hz)|[fqrt]ps|ops|pct|db|x)?\.?",
    re.IGNORECASE,
)


def read_number(stdout: str) -> float | None:
    """The last number that stands alone or before a unit. None if there is none, or if it is NaN or infinite."""
    for line in reversed(stdout.splitlines()):
        for word in reversed(_WORD.findall(_NOISE.sub(" ", line.replace("\N{MINUS SIGN}", "-")))):
            for part in (word, *reversed(word.split(","))):
                if found := _NUMBER.fullmatch(part):
                    number = float(found[1].replace(",", ""))
                    return number if math.isfinite(number) else None
    return None


def meets(value: float, direction: Direction, threshold: float) -> bool:
    if direction == "eq":
        return math.isclose(value, threshold)
    return value >= threshold if direction == "ge" else value <= threshold
