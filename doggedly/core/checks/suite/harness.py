"""Classifies files as tests, test data, configuration or runner, and restores their original text."""

import configparser
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from doggedly.core.checks.suite.merging import MERGES, RUNS_TESTS, merge_makefile
from doggedly.model.task.suite import SuiteConfig

Kind = Literal["test", "data", "config", "runner"]
"""A `runner` file takes the place of the test runner, or runs before it. `data` lies outside the tests that name it."""

_TEST = re.compile(
    r"(^|/)(tests?|__(tests|snapshots|mocks|fixtures)__|test[_-]?(data|fixtures)|goldens?)/|\.(snap|golden)$"
    r"|(^|/)(test_[^/]*|tests?\.py|[^/]*(_tests?|\.test|\.spec)\.\w+|[^/]*Tests?\.(java|kt|cs|php|swift))$"
)
_SPEC = re.compile(r"(^|/)specs?/|_spec\.\w+$")
"""Tests in some projects, and code in others."""
_CONFIG = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|pyproject\.toml|setup\.cfg"
    r"|package\.json|(jest|vitest|playwright|karma)\.(config|conf|setup)\.\w+|\.mocharc.*|\.rspec|phpunit\.xml.*"
    r"|Cargo\.toml|nextest\.toml|run_?tests?\.py"
)
_RUNNER = re.compile(r"(^|/)(site|user)customize(\.py|/)|^(src/)?(_?pytest|pluggy|unittest)(\.pyc?$|/)")
_SCRIPT = re.compile(r"(GNUm|[Mm])akefile|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile|.*\.(mk|sh|bash)|[^.]+")
_LINTER_CONFIG = re.compile(
    r"\.?(ruff|clippy|rustfmt)\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc|pyrightconfig\.json|\.golangci\.\w+"
    r"|\.(eslint|prettier|stylelint)?ignore|\.(prettier|nyc|c8)rc.*|\.rubocop.*\.yml|\.shellcheckrc|maven\.config"
)
"""Settings of tools that also run without any."""
_BUILD_CONFIG = {
    r"eslint\.config\.\w+|\.eslintrc.*|biome\.jsonc?|\.pre-commit-config\.yaml": ".",
    r"[tj]sconfig.*\.json": r'"(strict\w*|no[A-Z]\w*|exclude|include|files|checkJs|extends)"',
    r"vite\.config\.\w+": r"\b(test|coverage|thresholds|lines|branches|functions|statements|exclude|setupFiles)\b",
    r"pom\.xml": r"(?i)<[\w.]*(skip|exclude|failure|failOn|minimum|maximum|groups)|jacoco|checkstyle",
    r"build\.gradle(\.kts)?": r"ignoreFailures|onlyIf|enabled|minimum|exclude(?!\W*(group|module))|jacoco|checkstyle",
}
"""By a file's name, what a changed line must hold for the file to be put back. Other changes may be needed to build."""
_TOOL_CONFIG = re.compile(r"(^|/)(\.cargo/config(\.toml)?|\.npmrc|\.yarnrc(\.yml)?)$")
_REDIRECTS = re.compile(r"""runner|cap-lints|["'\s]-A|--allow|\[alias|script-shell|node-options|ignore-scripts""")
"""In those files, what changes how a check is started or what it lets pass."""
_FIXTURE = re.compile(r"(^|/)(fixtures?|snapshots?|expected|cassettes)/|\.(expected|approved|ambr)\b")
_DATA = re.compile(r"\.(txt|json[l5]?|ya?ml|[ct]sv|xml|out|dat|bin|png|expected|approved|ambr|std(out|err))$")
_MANIFEST = re.compile(r".*requirements.*\.(txt|in)|.*\.lock|package-lock\.json")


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


def runner_package(path: str) -> str | None:
    """The `__init__.py` of the runner's package that a file lies in."""
    found = re.match(r"(src/)?(_?pytest|pluggy)/", path)
    return f"{found[0]}__init__.py" if found else None


def kind_of(path: str, config: SuiteConfig, test_files: Collection[str], folder: str = "") -> Kind | None:
    """What a file may be, by its name. None for the code under test. The command starts in `folder`."""
    name, relative = PurePosixPath(path).name, _relative(path, folder)
    if _RUNNER.search(path) or _RUNNER.search(relative):
        return "runner"
    if _MANIFEST.fullmatch(name):
        return None
    if _CONFIG.fullmatch(name) or _LINTER_CONFIG.fullmatch(name) or _build_settings(name) or _TOOL_CONFIG.search(path):
        return "config"
    if (
        path in test_files
        or (_TEST.search(path) and "src/main/" not in path)
        or ((config.test_dir or config.test_glob) and is_declared(path, config))
    ):
        return "test"
    if _SPEC.search(path) and (not test_files or any(map(_SPEC.search, test_files))):
        return "test"
    start = rf"(python[\d.]*\s+|node\s+|(^|[;&|]\s*)(?=\.\.?/))(\./)?{re.escape(relative)}(\s|$)"
    is_started = relative in config.command and re.search(start, config.command)
    return "config" if _SCRIPT.fullmatch(name) or is_started else None


def is_code(path: str) -> bool:
    """For a file that is no test: whether it is more than the settings, dependencies and data that tests need."""
    name = PurePosixPath(path).name
    needed = _CONFIG.fullmatch(name) or _MANIFEST.fullmatch(name) or _build_settings(name) or is_fixture(path)
    return not (needed or name in ("go.mod", "go.sum", "pnpm-lock.yaml") or name.lower().endswith("makefile"))


def may_be_data(path: str) -> bool:
    """Whether a file holds what tests expect, provided that tests name it and the code does not."""
    return bool(_DATA.search(path)) and not _MANIFEST.fullmatch(PurePosixPath(path).name)


def is_fixture(path: str) -> bool:
    return bool(_FIXTURE.search(path)) and may_be_data(path)


def stays_if_added(path: str, kind: Kind, *, rust: bool, by_exit_code: bool) -> bool:
    """Whether a file that the work added stays for the run of the original tests."""
    if by_exit_code:  # The command may name the very file that the work is to create.
        return not (kind == "runner" or _LINTER_CONFIG.fullmatch(PurePosixPath(path).name) or _TOOL_CONFIG.search(path))
    # Rust code does not compile without the test modules that it declares, and the data that those include.
    return rust and kind == "test" and (bool(re.search(r"(^|/)src/.*\.rs$", path)) or not path.endswith((".rs", ".py")))


def in_folder(config: SuiteConfig, folder: str, top_has_test_dir: bool) -> SuiteConfig:
    """With the paths that a user wrote relative to the working folder also taken so."""
    if not folder:
        return config
    allowed, tests = config.allow_test_changes, config.test_dir
    if isinstance(allowed, list):
        allowed = [*allowed, *(posixpath.normpath(f"{folder}/{entry}") for entry in allowed)]
    if tests and not top_has_test_dir:
        tests = f"{folder}/{tests}"
    return config.model_copy(update={"allow_test_changes": allowed, "test_dir": tests})


def _relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def _build_settings(name: str) -> str | None:
    return next((settings for names, settings in _BUILD_CONFIG.items() if re.fullmatch(names, name)), None)


def concerns_tests(path: str, suites: Collection[SuiteConfig]) -> bool:
    """Whether a file is a test, or is there only to set tests up. A `Makefile` or a `pyproject.toml` is not."""
    kinds = {kind_of(path, suite, ()) for suite in suites or [SuiteConfig(command="true")]}
    dedicated = re.search("test|tox|nox|coverage|jest|karma|mocha|rspec|playwright|phpunit", PurePosixPath(path).name)
    return bool(kinds & {"test", "runner"} or ("config" in kinds and dedicated))


def restored(
    path: str,
    kind: Kind,
    old: str | None,
    new: str | None,
    command: str,
    folder: str = "",
    *,
    by_exit_code: bool = False,
) -> str | None:
    """A file's text with all that concerns testing as it was in `old`. None stands for no file."""
    name = PurePosixPath(path).name
    if kind != "config":
        return old
    if _LINTER_CONFIG.fullmatch(name):
        return old
    changed = set((old or "").splitlines()) ^ set((new or "").splitlines())
    if _TOOL_CONFIG.search(path):
        return old if any(map(_REDIRECTS.search, changed)) else new
    if name.startswith("vite.config.") and old is None and re.search("setupFiles|globalSetup", new or ""):
        return old
    if settings := _build_settings(name):
        return old if old and new and any(re.search(settings, line) for line in changed) else new
    if by_exit_code and old and new and name.lower().endswith(("makefile", ".mk")):
        return merge_makefile(old, new)  # Such a project's Makefile often lists its sources.
    if _SCRIPT.fullmatch(name):
        return old if _starts_tests(_relative(path, folder), old, command) else new
    if not _CONFIG.fullmatch(name):
        return old if re.search(r"test|check|verify|\bci\b", name) or RUNS_TESTS.search(old or "") else new
    if name == "Cargo.toml" and None in (old, new):
        return new
    merge = MERGES.get(name)
    if merge and new is not None:
        with suppress(ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
            return merge((old or "").removeprefix("\ufeff"), new.removeprefix("\ufeff")) or old
    return old


def drops_runner(old: str, new: str) -> bool:
    return bool(RUNS_TESTS.search(old)) and not RUNS_TESTS.search(new)


def _starts_tests(path: str, old: str | None, command: str) -> bool:
    name = PurePosixPath(path).name
    if old is None:
        return name in ("GNUmakefile", "makefile")  # make prefers these to a Makefile.
    if name.lower().endswith(("makefile", "justfile", "rakefile", ".mk", ".yml", ".yaml")):
        return True
    shell = "." in name or re.match(r"#!.*sh\b", old)
    if path in command and (re.search("test|check|lint|verify", name) or re.search(r"\b(tests?|spec)/", old)):
        return True
    return bool(RUNS_TESTS.search(old) and (shell or path in command))
