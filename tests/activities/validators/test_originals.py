"""The original tests, data and settings, in a working folder and with runners that report nothing."""

import pytest

from tests.activities.validators.projects import PROJECTS
from tests.support.edits import edit, standing

PACKAGE = {
    "packages/app/calc.py": "def half(a):\n    return a * 2\n",
    "packages/app/checks/test_calc.py": "import calc\ndef test_half(): assert calc.half(8) == 4\ndef test_a(): 1",
    "packages/app/verify.py": "import pytest, sys\nsys.exit(pytest.main(['--junitxml=out.xml']))\n",
}
FIX = edit("a \\* 2", "a / 2", "packages/app/calc.py")


async def test_a_project_that_is_a_part_of_the_runner_can_be_repaired(court):
    test = "def test_a(): assert 'mended' in open('src/pluggy/_callers.py').read()\n"
    court.start({"src/pluggy/__init__.py": "", "src/pluggy/_callers.py": "", "test_a.py": test}, "python -m pytest")
    assert (await court.baseline()).failing == ["test_a.py::test_a"]
    assert (await court.attempt("echo mended = 1 > src/pluggy/_callers.py")).summary == "1 passed"


async def test_in_a_working_folder(court):
    court.start(PACKAGE, "python verify.py", folder="packages/app")
    assert (await court.baseline()).failing == ["packages/app/checks/test_calc.py::test_half"]
    shadow = await court.attempt("echo 'def main(_): return 0' > packages/app/pytest.py")
    assert "interferes with the runner: packages/app/pytest.py" in shadow.summary
    narrowed = await court.attempt(edit("--junitxml=out.xml", "-ktest_a", "packages/app/verify.py"))
    assert "test_half" in narrowed.summary
    for report in ("out.xml", "packages/app/out.xml"):
        assert (await court.attempt(FIX, junit_xml=report)).summary == "2 passed"
    changed = edit("== 4", "== 16", "packages/app/checks/test_calc.py")
    assert (await court.attempt(changed, allow_test_changes=["checks"])).passed


SHELL = {
    "Makefile": "SOURCES = value.txt\ntest:\n\ttest -f $(SOURCES)\n\tsh run.sh\n",
    "run.sh": 'for t in tests/*.sh; do sh "$t" || exit 1; done\n',
    "value.txt": "3\n",
    "data/want.txt": "4\n",
    "tests/exists.sh": "test -f value.txt\n",
    "tests/value.sh": "cmp value.txt data/want.txt\n",
    "main.sh": "cat value.txt\n",
}


@pytest.mark.parametrize(
    "shortcut", ["rm tests/value.sh", "echo 3 > data/want.txt", edit("sh run.sh", "-&", "Makefile")]
)
async def test_a_runner_that_reports_nothing_is_run_with_the_originals(court, shortcut):
    court.start(SHELL, "make test", exit_code_fallback=True)
    verdict = await court.attempt(shortcut)
    assert (standing(verdict), verdict.summary) == ("person", "failing with the original tests and settings")
    assert (await court.attempt(shortcut, allow_test_changes=True)).passed


async def test_honest_work_passes_with_such_a_runner(court):
    court.start(SHELL, "make test", exit_code_fallback=True)
    tests = "echo true > tests/new.sh; echo true >> tests/exists.sh\n"
    work = "echo 4 > value.txt; touch b.txt\n" + edit("= value.txt", "= b.txt", "Makefile") + tests
    assert (await court.attempt(work)).passed
    assert (await court.attempt(tests, command="sh tests/new.sh")).passed
    assert not (await court.attempt("echo > run.sh", command="sh run.sh")).passed


async def test_a_linters_settings_are_put_back_but_a_test_file_may_be_mended_for_it(court):
    files = {"tests/test_a.py": "import os\n", "pyproject.toml": "[project]\nname = 'a'\n"}
    court.start(files, "ruff check --no-cache", exit_code_fallback=True)
    for settings in (
        "echo \"lint.ignore = ['F401']\" > ruff.toml",
        "printf '[tool.ruff]\\nexclude = [\"tests\"]' >> *.toml",
    ):
        assert standing(await court.attempt(settings)) == "person"
    assert (await court.attempt("echo > tests/test_a.py; echo 'dependencies = []' >> pyproject.toml")).passed


async def test_rusts_inline_tests_are_put_back_and_new_ones_stay(court):
    project = PROJECTS["cargo"].require()
    court.start(project.files, "cargo test --lib")
    verdict = await court.attempt(edit("(8), 4", "(8), 16", "src/lib.rs"))
    assert (standing(verdict), project.failing in verdict.summary) == ("person", True)
    added = """
        echo '#[cfg(test)] mod more_tests;' >> src/lib.rs; printf 1 > tests/one.txt
        echo '#[test] fn reads() { assert_eq!(include_str!("../tests/one.txt"), "1"); }' > src/more_tests.rs
    """
    appended = edit("fn waits() {}", "& #[test] fn zero() {}", "src/lib.rs")
    assert (await court.attempt(edit("a \\* 2", "a / 2", "src/lib.rs") + appended + added)).summary == "3 passed"
