"""Classifies a check's command by its text: a linter, a search, or one that expects failure."""

import posixpath
import re

from doggedly.model.task.suite import SuiteRun

_SEARCH = re.compile(r"^[\s!({]*(grep|rg|test|git|wc|cat|ls|find|cd|echo|jq|head|tail|true|false|exit|\[\[?)(\s|$)")
_LINTER = re.compile(
    r"\b(\w*lint\w*|ruff|mypy|pyright|flake8|black|isort|tsc|type-?check|prettier|biome|clippy|vet|\w*fmt|format)\b"
)
_STARTS_A_PROGRAM = re.compile(r"[$<]\(|`|\s-exec|\sforeach\s|\sbisect\s")
_WANTS_FAILURE = re.compile(r"\$\?\"? +(-eq +[1-9]|==? +[1-9]|-ne +0|!= +0|-gt +0)|\| *grep\b.*(?i:fail|error)")
_LISTS = re.compile(r"\s(--collect-only|--co|--?list|--listTests|--no-run)(\s|$)")
_STARTS_SCRIPTS = re.compile(r"\b(g?make|just|task|rake|npm|pnpm|yarn|bun|tox|nox|sh|bash)\b|(^|\s)\.\.?/")


def only_reads_files(command: str) -> bool:
    """Whether a command is a linter or a search. To mend a test file for one of those is no change to a test."""
    return not _STARTS_A_PROGRAM.search(re.sub(r"\$\((git|find|ls|gofmt|grep|wc)\b", "", command)) and all(
        (_SEARCH.match(step) or _LINTER.search(step)) and not re.search(r"\w\s+test(\s|$)", step)
        for step in _steps(command)
    )


def only_searches(command: str) -> bool:
    """Whether a command looks at files and runs none, so that it has no tests or settings to put back."""
    return not _STARTS_A_PROGRAM.search(command) and all(map(_SEARCH.match, _steps(command)))


def expects_no_pass(command: str, run: SuiteRun) -> bool:
    """Whether a command succeeded because tests fail or are only listed, as `! pytest tests/test_new.py` does."""
    negated = any(re.match(r"[\s({]*!\s", step) and not _SEARCH.match(step) for step in _steps(command))
    wants_failure = bool(run.failing and (negated or _WANTS_FAILURE.search(command)))
    return run.code == 0 and (wants_failure or bool(_LISTS.search(command) and not run.having("passed", "failed")))


def names(command: str, path: str, folder: str) -> bool:
    """Whether a command that starts in `folder` has a file's path in it."""
    relative = posixpath.relpath(f"/{path}", f"/{folder}")
    return bool(re.search(rf"(?<![\w./-])(\./)?{re.escape(relative)}(?![\w./-])", command))


def may_start(command: str, script: str) -> bool:
    return posixpath.basename(script) in command or bool(_STARTS_SCRIPTS.search(command))


def _steps(command: str) -> list[str]:
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", lambda quoted: re.sub(r"[&|;\n]", " ", quoted[0]), command)
    return [step for step in re.split(r"&&|\|\|?|[;\n]", unquoted) if step.strip()]
