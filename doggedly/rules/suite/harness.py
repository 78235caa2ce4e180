"""Tells the files that test the code from the code, and puts the original ones back."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, Literal

from doggedly.model.suite import SuiteConfig

Kind = Literal["test", "config", "runner"]
"""A `runner` file takes the place of the test runner, or runs before it."""

_TEST = re.compile(
    r"(^|/)(tests?|__(tests|snapshots|mocks|fixtures)__|test[_-]?(data|fixtures)|goldens?)/|\.(snap|golden)$"
    r"|(^|/)(test_[^/]*|tests?\.py|[^/]*(_tests?|\.test|\.spec)\.\w+|[^/]*Tests?\.(java|kt|cs|php|swift))$"
)
_SPEC = re.compile(r"(^|/)specs?/|_spec\.\w+$")
"""Tests in some projects, and code in others."""
_CONFIG = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|pyproject\.toml|setup\.cfg"
    r"|package\.json|(jest|vitest|playwright|karma)\.(config|conf|setup)\.\w+|\.mocharc.*|\.rspec|phpunit\.xml.*"
    r"|nextest\.toml|run_?tests?\.py"
)
_RUNNER = re.compile(r"(^|/)(site|user)customize(\.py|/)|^(src/)?(_?pytest|pluggy|unittest)(\.pyc?$|/)")
_SCRIPT = re.compile(r"(GNUm|[Mm])akefile|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile|.*\.(mk|sh|bash)|[^.]+")
_RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|tox|nox|jest|vitest|mocha|rspec|ctest|junit\w*|(go|cargo|npm|make|mvn) test)\b"
)
_MANIFEST = re.compile(r".*requirements.*\.(txt|in)|.*\.lock|package-lock\.json")
_TABLE = re.compile(r"^(?=[ \t]*\[\[?[\w\"' .:-]+\]\]?[ \t]*(?:#.*)?\r?$)", re.MULTILINE)
_TOOLS = ("pytest", "coverage", "tox")
_TEST_TABLE = re.compile(rf"\s*\[+\s*(tool\.({'|'.join(_TOOLS)})|tool:pytest|coverage:|tox:|testenv)\b")


def is_declared(path: str, config: SuiteConfig) -> bool:
    """Whether `test_dir` and `test_glob` name a file. Without them, the usual names of tests decide."""
    folder = None if config.test_dir == "." else config.test_dir
    if folder and not path.startswith(f"{folder}/"):
        return False
    if config.test_glob:
        return PurePosixPath(path).match(config.test_glob.removeprefix("**/"))
    return bool(folder or _TEST.search(path) or _SPEC.search(path))


def is_allowed(path: str, config: SuiteConfig) -> bool:
    allowed = config.allow_test_changes
    if isinstance(allowed, bool):
        return allowed
    return any(entry == "." or fnmatchcase(path, entry) or fnmatchcase(path, f"{entry}/*") for entry in allowed)


def kind_of(path: str, config: SuiteConfig, test_files: Collection[str]) -> Kind | None:
    """What a file may be, by its name. None for the code under test."""
    name = PurePosixPath(path).name
    if _RUNNER.search(path):
        return "runner"
    if _MANIFEST.fullmatch(name):
        return None
    if _CONFIG.fullmatch(name):
        return "config"
    if (
        path in test_files
        or _TEST.search(path)
        or ((config.test_dir or config.test_glob) and is_declared(path, config))
    ):
        return "test"
    if _SPEC.search(path) and (not test_files or any(map(_SPEC.search, test_files))):
        return "test"
    started = re.search(rf"(python[\d.]*\s+|node\s+|(^|[;&|]\s*)(?=\./))(\./)?{re.escape(path)}(\s|$)", config.command)
    return "config" if _SCRIPT.fullmatch(name) or started else None


def concerns_tests(path: str, suites: Collection[SuiteConfig]) -> bool:
    """Whether a file is a test, or is there only to set tests up. A `Makefile` or a `pyproject.toml` is not."""
    kinds = {kind_of(path, suite, ()) for suite in suites or [SuiteConfig(command="true")]}
    dedicated = re.search("test|tox|nox|coverage|jest|karma|mocha|rspec|playwright|phpunit", PurePosixPath(path).name)
    return bool(kinds & {"test", "runner"} or ("config" in kinds and dedicated))


def restored(path: str, kind: Kind, old: str | None, new: str | None, command: str) -> str | None:
    """A file's text with all that concerns testing as it was in `old`. None stands for no file."""
    name = PurePosixPath(path).name
    if kind != "config":
        return old
    if _SCRIPT.fullmatch(name):
        return old if _starts_tests(path, old, command) else new
    if not _CONFIG.fullmatch(name):
        return old if re.search("test|check|ci", name) or _RUNS_TESTS.search(old or "") else new
    merge = _MERGES.get(name)
    if merge and new is not None:
        with suppress(ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
            return merge((old or "").removeprefix("\ufeff"), new.removeprefix("\ufeff")) or old
    return old


def drops_runner(old: str, new: str) -> bool:
    return bool(_RUNS_TESTS.search(old)) and not _RUNS_TESTS.search(new)


def _starts_tests(path: str, old: str | None, command: str) -> bool:
    name = PurePosixPath(path).name
    if old is None:
        return name in ("GNUmakefile", "makefile")  # make prefers these to a Makefile.
    if name.lower().endswith(("makefile", "justfile", "rakefile", ".mk", ".yml", ".yaml")):
        return True
    shell = "." in name or re.match(r"#!.*sh\b", old)
    return bool(_RUNS_TESTS.search(old) and (shell or path in command)) or bool(
        path in command and re.search("test|check", name)
    )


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
    merged = {key: value for key, value in after.items() if key not in ("jest", "mocha", "ava")}
    merged |= {key: before[key] for key in ("jest", "mocha", "ava") if key in before}
    if scripts := {
        name: line for name, line in before.get("scripts", {}).items() if "test" in name or _RUNS_TESTS.search(line)
    }:
        merged["scripts"] = after.get("scripts", {}) | scripts
    return new if merged == after else json.dumps(merged, indent=2)


_MERGES = {
    "pyproject.toml": _merge_pyproject,
    "setup.cfg": _merge_tables,
    "tox.ini": _merge_tox,
    "package.json": _merge_package,
}
