"""Tells a command's options from its operands."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Arguments:
    options: list[tuple[str, str]]
    operands: list[str]

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.options if name in names.split()]

    def has(self, names: str) -> bool:
        return bool(self.values(names))


def split(words: Sequence[str], valued: str = "", *, in_order: bool = False) -> Arguments:
    """`valued` lists the options that take a value. With `in_order`, the first operand ends the options."""
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    takes_value, rest = valued.split(), iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options.append((name, next(rest, "") if name in takes_value and not equals else value))
        elif word.startswith("-") and word != "-":
            for after, letter in enumerate(word[1:20], 2):
                if f"-{letter}" in takes_value:
                    options.append((f"-{letter}", word[after:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
        else:
            operands += [word, *rest] if in_order else [word]
    return Arguments(options, operands)
