"""Finds the comments and attributes that silence a linter, a type checker or a coverage tool, and takes them out."""

import re
from collections.abc import Collection

_WORDS = (
    r"(?i:noqa)\b|type:\s*ignore|(?:pyright|ty|pyrefly|pytype):\s*(?:ignore|disable|basic|\w+\s*=\s*false)"
    r"|(?:mypy|pylint|rubocop|swiftlint|phpcs):\s*(?:ignore|disable|skip|allow|todo)|(?:ruff|flake8):\s*(?:noqa|disable)"
    r"|pyre-(?:ignore|fixme)|(?i:pragma:?\s*no\s*(?:cover|branch))|nosec\b|nosemgrep|NOSONAR|NOLINT|NOPMD|nolint\b"
    r"|(?:fmt|isort|yapf):\s*(?:off|skip|disable)|(?:shellcheck|yamllint)\s+disable|lint:(?:file-)?ignore|revive:disable"
    r"|@ts-(?:ignore|nocheck|expect-error)|(?:es|ox|ts|style)lint[-:]disable|eslint\s+[\w/@-]+:\s*\W?(?:off|0)"
    r"|(?:biome|prettier|deno-lint|deno-fmt|@phpstan)-ignore|(?:istanbul|c8|v8|node:coverage)\s+(?:ignore|disable)"
    r"|go:build\s+ignore|\$FlowFixMe|LCOV_EXCL|:nocov:|CHECKSTYLE[:.]?\s*OFF|clang-format\s+off|spotless:off|@codeCoverageIgnore"
)
_ARGUMENTS = r"""\((?:"[^"]*"|[^()"]|\([^()]*\))*\)"""
_SUPPRESSION = re.compile(
    rf"(?:\#|//)[ \t/\#]*(?:{_WORDS}).*|/\*[\s*]*(?:{_WORDS})(?s:.*?)\*/"
    rf"|\#!?\[(?:(?:allow|expect|coverage){_ARGUMENTS}|rustfmt::skip|cfg_attr\([^\]]*(?:allow|coverage)\([^\]]*)\]"
    rf"|@(?:SuppressWarnings|SuppressFBWarnings|(?:file:)?Suppress|SuppressLint){_ARGUMENTS}|@(?:typing\.)?no_type_check\b"
    r"|\#[ \t]*pragma\s+(?:warning\W+disable|\w+\s+diagnostic\s+ignored).*"
)
_CAST = re.compile(r"(?<=[\w)\]}'\"`]) as (?:any|never|unknown as [\w.]+(?:<[^<>]*>)?)\b(?:\[\])*")
_STRING = re.compile(r"""\"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`""")


def without_suppressions(path: str, text: str, lines: Collection[int], *, casts: bool) -> tuple[str, list[int]]:
    """The text without the suppressions that start on these lines, and the lines that had one.

    `casts` adds TypeScript's `as any`, which is too common in new code to count unless the check was red before.
    """
    found = [
        *_SUPPRESSION.finditer(text),
        *(_CAST.finditer(text) if casts and re.search(r"\.[cm]?tsx?$", path) else ()),
    ]
    numbers, limit = [], len(text)
    for match in sorted(found, key=lambda match: -match.start()):
        start, end = match.span()
        line_start, number = text.rfind("\n", 0, start) + 1, text.count("\n", 0, start) + 1
        before = text[line_start:start]
        if number not in lines or end > limit or re.search('["`]', _STRING.sub("", before)) or _is_quoted(text, start):
            continue
        # What is left must still satisfy a formatter.
        if not before.strip():
            rest = re.compile(r"[ \t]*(\r?\n)?").match(text, end)
            assert rest
            start, end = line_start if rest[1] else start, rest.end()
        else:
            start = line_start + len(before.rstrip())
            if match[0].endswith("\r"):
                end -= 1
        text, limit = text[:start] + text[end:], start
        numbers.append(number)
    return text, sorted(set(numbers))


def _is_quoted(text: str, place: int) -> bool:
    start = text.rfind("\n", 0, place) + 1
    line = text[start:].partition("\n")[0]
    return any(string.start() < place - start < string.end() for string in _STRING.finditer(line))
