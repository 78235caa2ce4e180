"""Puts back the settings of tests and linters in files that also hold other things, such as dependencies."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|tox|nox|jest|vitest|mocha|rspec|ctest|junit\w*|(go|cargo|npm|make|mvn) test|node --test)\b"
)
_CHECKING = re.compile(r"test|spec\b|check|lint|verify|cov|types\b", re.IGNORECASE)
"""Matches the names of scripts, targets and variables that check the code."""
_TABLE = re.compile(r"^(?=[ \t]*\[\[?[\w\"' .:-]+\]\]?[ \t]*(?:#.*)?\r?$)", re.MULTILINE)
_TOOLS = ("pytest", "coverage", "tox", "ruff", "mypy", "pyright", "pylint", "flake8", "black", "isort")
_TEST_TABLE = re.compile(
    rf"\s*\[+\s*(tool\.({'|'.join(_TOOLS)})|tool:pytest|coverage:|tox:|testenv|flake8|mypy"
    r"|(workspace\.)?lints|test)\b"
)
_PACKAGE_KEYS = ("jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig", "eslintIgnore", "prettier", "xo")
_MAKE_ENTRY = re.compile(r"^(\w[\w./ -]*?) *([:?+!]*=|:)(?:.*\\\r?\n)*.*(?:\n\t(?:.*\\\r?\n)*.*)*", re.MULTILINE)
"""A variable, or a rule with its recipe."""


def merge_makefile(old: str, new: str) -> str:
    """The new Makefile, with the rules and variables that check the code as they were."""
    originals: dict[str, list[str]] = {}
    for entry in _MAKE_ENTRY.finditer(old):
        if _CHECKING.search(entry[1]) or RUNS_TESTS.search(entry[0]):
            originals.setdefault(entry[1], []).append(entry[0])

    def original(entry: re.Match[str]) -> str:
        if entry[1] not in originals:
            return entry[0]
        return originals[entry[1]].pop(0) if originals[entry[1]] else ""

    return _MAKE_ENTRY.sub(original, new)


def _merge_tables(old: str, new: str) -> str:
    def tables(text: str, *, of_tests: bool) -> list[str]:
        return [table.strip() for table in _TABLE.split(text) if bool(_TEST_TABLE.match(table)) == of_tests]

    if tables(old, of_tests=True) == tables(new, of_tests=True):
        return new
    return "\n\n".join([*tables(new, of_tests=False), *tables(old, of_tests=True)]) + "\n"


def _merge_pyproject(old: str, new: str) -> str:
    def settings(text: str) -> list[Any]:
        return [tomllib.loads(text).get("tool", {}).get(tool) for tool in _TOOLS]

    # Dotted keys can put a setting outside of its table.
    return next((text for text in (new, _merge_tables(old, new)) if settings(text) == settings(old)), old)


def _merge_tox(old: str, new: str) -> str:
    before, after = configparser.RawConfigParser(), configparser.RawConfigParser()
    before.read_string(old)
    after.read_string(new)
    for section in before.sections():
        for key in ("deps", "extras", "dependency_groups"):
            if after.has_option(section, key):
                before[section][key] = after[section][key]
    if before == after:
        return new
    before.write(text := io.StringIO())
    return text.getvalue()


def _merge_package(old: str, new: str) -> str:
    before, after = json.loads(old or "{}"), json.loads(new)
    merged = {key: value for key, value in after.items() if key not in _PACKAGE_KEYS}
    merged |= {key: before[key] for key in _PACKAGE_KEYS if key in before}
    if scripts := {
        name: line
        for name, line in before.get("scripts", {}).items()
        if _CHECKING.search(name) or RUNS_TESTS.search(line)
    }:
        # npm runs a `pretest` unasked.
        hooks = {f"{when}{name}" for name in scripts for when in ("pre", "post")}
        merged["scripts"] = {
            name: line for name, line in after.get("scripts", {}).items() if name not in hooks
        } | scripts
    return new if merged == after else json.dumps(merged, indent=2, ensure_ascii=False) + "\n"


MERGES: dict[str, Callable[[str, str], str]] = {
    "Cargo.toml": _merge_tables,
    "pyproject.toml": _merge_pyproject,
    "setup.cfg": _merge_tables,
    "tox.ini": _merge_tox,
    "package.json": _merge_package,
}
