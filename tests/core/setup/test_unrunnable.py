import fnmatch

import pytest

from doggedly.core.setup.project import Project
from doggedly.core.setup.unrunnable import Circumstances, why_unrunnable
from doggedly.model.payloads.verdicts import Verdict

FILES = {
    "Makefile": "",
    "requirements.txt": "PyYAML==6\nrequests-mock\n",
    "package.json": '{"devDependencies": {"@scope/lib": "1"}}',
    "src/shop/__init__.py": "",
    "sub/notes": "",
}
USERS = {"data/rows.csv": "1", "src/shop/_version.py": "v", "run.sh": "x", ".deps/six.py": "", "tools/bin/gen": "x"}
IMPORT = "{0}:1: in <module>\n    import {1}\nE   ModuleNotFoundError: No module named '{1}'"


def cause(output, request="Do the work.", folder="", allow_failing=False, lane="/lane", **keys):
    project = Project(FILES, FILES.__getitem__, folder, installed=USERS.get)
    facts = Circumstances(project, request, lane, FILES.__contains__, lambda pattern: fnmatch.filter(USERS, pattern))
    verdict = Verdict(**{"gate": "g", "commit": "c", "passed": False, "output": output} | keys)
    found = why_unrunnable(verdict, facts, allow_failing=allow_failing)
    return found and found.what


@pytest.mark.parametrize(
    ("output", "what"),
    [
        ("sh: 1: vitest: not found\n ELIFECYCLE  Test failed.", "vitest is not installed"),
        ("/usr/bin/bash: line 1: runner: command not found", "runner is not installed"),
        ("make: tox: No such file or directory", "tox is not installed"),
        ("error: Failed to spawn: `pytest`", "pytest is not installed"),
        ("bash: line 1: .venv/bin/pytest: No such file or directory", ".venv/bin/pytest is not installed"),
        ("Error: Cannot find module '/lane/node_modules/a/bin.js'", "node_modules/a/bin.js is not installed"),
        ("bash: line 1: ./run.sh: No such file or directory", "run.sh is in your checkout"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/lane/data/rows.csv'", "data/rows.csv is in your"),
        ("sh: 1: gen: not found", "tools/bin/gen is in your checkout"),
        (IMPORT.format("tests/test_a.py", "six"), ".deps/six.py is in your checkout"),
        ("/bin/python: No module named pytest", "pytest cannot be imported"),
        (IMPORT.format("tests/test_a.py", "yaml"), "yaml cannot be imported"),
        (IMPORT.format("tests/test_a.py", "requests_mock"), "requests_mock cannot be imported"),
        (IMPORT.format("tests/test_a.py", "shop"), "shop cannot be imported"),
        (IMPORT.format("app/views.py", "numpy"), "numpy cannot be imported"),
        (IMPORT.format("src/shop/__init__.py", "shop._version"), "src/shop/_version.py is in your checkout"),
        ("Error: Cannot find module '@scope/lib/part'", "@scope/lib/part cannot be imported"),
        ('npm error Missing script: "tset"', "the project has no target or script `tset`"),
        ("pytest: error: unrecognized arguments: --cov", "pytest: error: unrecognized arguments"),
    ],
)
def test_a_check_that_cannot_run(output, what):
    assert cause(output).startswith(what)


@pytest.mark.parametrize(
    ("output", "request_"),
    [
        ("bash: line 1: ./check.sh: No such file or directory", ""),
        ("python: can't open file '/lane/app.py': [Errno 2] No such file or directory", ""),
        ("grep: out.txt: No such file or directory", ""),
        ("ERROR: file or directory not found: tests/test_lexer.py", ""),
        ("Error: Cannot find module './parser'", ""),
        ("error: could not find `Cargo.toml` in `/lane` or any parent directory", ""),
        (IMPORT.format("tests/test_a.py", "lexer"), ""),
        (IMPORT.format("tests/test_a.py", "shop.cart"), ""),
        (IMPORT.format("app/views.py", "lexer"), "Write the lexer."),
        ("bash: line 1: wordcount: command not found", "Write a command, wordcount."),
        ("cat: data/rows.csv: No such file or directory", "Write rows.csv."),
        ("make: *** No rule to make target 'bench'.  Stop.", "Add `make bench`."),
        ("AssertionError: user: not found", ""),
    ],
)
def test_a_check_that_misses_what_the_work_is_to_create(output, request_):
    assert cause(output, request_) is None


def test_naming_a_common_tool_in_the_prompt_does_not_excuse_its_absence():
    assert cause("bash: line 1: pytest: command not found", "Make pytest pass.") == "pytest is not installed"


def test_tests_that_ran_may_print_anything_and_may_be_allowed_to_fail():
    assert cause("sh: 1: helper: not found", score=0.9) is None
    assert cause(IMPORT.format("tests/test_a.py", "yaml"), score=0.9) == "yaml cannot be imported"
    assert cause(IMPORT.format("tests/test_a.py", "yaml"), score=0.9, allow_failing=True) is None


def test_a_check_that_belongs_to_a_folder_above():
    assert cause("make: *** No rule to make target 'test'.  Stop.", folder="sub").startswith(
        "there is no Makefile in sub"
    )


def test_a_check_that_passes_only_because_git_knows_no_such_branch():
    said = "fatal: ambiguous argument '{}': unknown revision or path not in the working tree."
    assert "master...HEAD" in cause(said.format("master...HEAD"), passed=True)
    assert cause(said.format("HEAD~1"), passed=True) is None


@pytest.mark.parametrize(
    ("command", "output", "what"),
    [
        ('test -z "$(gofmt -l .)"', "bash: line 1: gofmt: command not found", "gofmt"),
        ("python -m flake8 | tee log", "/usr/bin/python: No module named flake8", "flake8"),
        ("! .venv/bin/lint", "bash: line 1: .venv/bin/lint: No such file or directory", ".venv/bin/lint"),
        ("./run.sh | cat", "bash: line 1: ./run.sh: No such file or directory", "run.sh"),
        ("lint . || echo skipped", "bash: line 1: lint: command not found", None),
        ("make test", "/bin/sh: 1: docker: not found", None),
        ("wordcount a | cat", "bash: line 1: wordcount: command not found", None),
        ("go test ./...", "fatal: bad revision 'no-such-thing'", None),
        ("git log NEWS.md | cat", "fatal: ambiguous argument 'NEWS.md': unknown revision", None),
    ],
)
def test_a_check_that_passes_without_a_part_of_itself(command, output, what):
    found = cause(output, "Write wordcount and NEWS.md.", command=command, passed=True)
    assert (found and found.split()[0]) == what


@pytest.mark.parametrize(
    "output",
    [
        "pyenv: nose2: command not found",
        "xargs: shellcheck: No such file or directory",
        'error: Script not found "tset"',
        'Usage Error: Couldn\'t find a script named "tset".',
        "Don't know how to build task 'tset' (See the list of available tasks with `rake --tasks`)",
        "[ERROR] Cannot access central (somewhere) in offline mode and the artifact has not been downloaded",
        "/José at work/lane/check.sh: line 2: runner: command not found",
        "bash: line 1: /José at work/lane/.venv/bin/pytest: No such file or directory",
    ],
)
def test_more_ways_to_say_that_it_cannot_run(output):
    assert cause(output, "Fix what shellcheck finds.", lane="/José at work/lane")


def test_a_prompt_names_a_script_or_a_manifest_in_its_own_words():
    assert cause('npm error Missing script: "lint"', "Add linting.") is None
    assert cause('error Command "lint" not found.', "Add linting.") is None
    assert cause("make: *** No rule to make target 'test'.  Stop.", "Add a Makefile.", folder="sub") is None
