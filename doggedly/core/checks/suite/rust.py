"""Puts back the test modules that Rust keeps in the files of the code under test."""

import re

_MODULE = re.compile(
    r"^[ \t]*#\[cfg\((?:all\()?test\b.*?\)\]\s*(?:#\[.*\]\s*|//.*\s*)*(?:pub(?:\(\w+\))?\s+)?mod\s+(\w+)\s*\{",
    re.MULTILINE,
)
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\b[bc]?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|[{}]""", re.DOTALL
)
"""A brace, or a comment, string or character in which braces do not count."""


def with_test_modules(old: str, new: str) -> str:
    """The new text, with each `#[cfg(test)]` module that both have as it is in the old one."""
    originals = _modules(old)
    for key, (start, end) in reversed(_modules(new).items()):
        if key in originals:
            new = new[:start] + old[slice(*originals[key])] + new[end:]
    return new


def with_all_test_modules(tests: str, code: str) -> str:
    """`code`, with the test modules of `tests` in place of its own or after them."""
    own = _modules(code)
    added = [tests[start:end] for key, (start, end) in _modules(tests).items() if key not in own]
    return "\n".join([with_test_modules(tests, code), *added])


def lines_of_tests(text: str) -> set[int]:
    """The numbers of the lines that lie in test modules."""
    spans = _modules(text).values()
    return {n for start, end in spans for n in range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 2)}


def _modules(text: str) -> dict[tuple[str, int], tuple[int, int]]:
    """The span of each outermost test module, by its name and by how many of that name come before it."""
    spans: dict[tuple[str, int], tuple[int, int]] = {}
    end = 0
    while (module := _MODULE.search(text, end)) and (end := _closing(text, module.end())):
        spans[module[1], sum(name == module[1] for name, _ in spans)] = (module.start(), end)
    return spans


def _closing(text: str, start: int) -> int:
    """Where the block that is open at `start` ends, or 0 if it never does."""
    depth = 1
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    return 0
