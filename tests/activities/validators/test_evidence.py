"""What a passing gate shows about the work, and what it leaves in doubt."""

import pytest

from tests.activities.validators.projects import PROJECTS
from tests.support.edits import edit

TESTS = (
    "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n\ndef test_half():\n    assert calc.half(8) == 4\n"
)
RED = {"calc.py": "def add(a, b):\n    return a + b\n\ndef half(a):\n    return a * 2\n", "tests/test_calc.py": TESTS}
GREEN = RED | {"calc.py": RED["calc.py"].replace("*", "/")}
FIX = edit("a \\* 2", "a / 2", "calc.py")
SUB = "echo 'def sub(a, b): return a - b' >> calc.py\n"
TEST_SUB = (
    "printf 'import calc\\ndef test_sub(): assert calc.sub(3, 1) == 2\\ndef test_idle(): 1' > tests/test_sub.py\n"
)


def shown(verdict):
    assert verdict.passed, verdict.output
    return verdict.fixed, verdict.new_tests, verdict.doubts


async def test_a_test_is_fixed_only_if_it_passes_as_it_was_written(court):
    court.start(RED)
    assert shown(await court.attempt(FIX)) == ([], [], [])
    verdict = await court.attempt(FIX + SUB + TEST_SUB, prove=True)
    assert (shown(verdict), verdict.by_exit_code) == ((["tests/test_calc.py::test_half"], [], []), False)
    await court.attempt(edit("== 4", "== 16"), accept=True)
    court.base = court.head
    assert shown(await court.attempt(SUB, prove=True)) == ([], [], [])


async def test_the_tests_of_a_file_that_did_not_load_are_fixed(court):
    court.start(GREEN | {"tests/test_sub.py": "from calc import sub\ndef test_sub(): assert sub(3, 1) == 2\n"})
    assert shown(await court.attempt(SUB, prove=True)) == (["tests/test_sub.py::test_sub"], [], [])


@pytest.mark.parametrize("command", ["python -m pytest -q", "python -m pytest tests/test_sub.py"])
async def test_new_tests_count_if_they_fail_on_the_old_code(court, command):
    court.start(GREEN, command, exit_code_fallback=True)
    assert shown(await court.attempt(SUB + TEST_SUB, prove=True)) == ([], ["tests/test_sub.py::test_sub"], [])


async def test_a_command_that_names_no_tests_is_evidence_itself(court):
    court.start({"value": "3\n"}, "grep -q 4 value", exit_code_fallback=True)
    verdict = await court.attempt("echo 4 > value", prove=True)
    assert (shown(verdict), verdict.by_exit_code) == ((["grep -q 4 value"], [], []), True)
    for test, new_tests in (("grep -q 4 value", ["tests/new.sh"]), ("test -f value", [])):
        work = f"echo 4 > value; mkdir tests; echo {test} > tests/new.sh"
        assert shown(await court.attempt(work, command="sh tests/new.sh", prove=True)) == ([], new_tests, [])


async def test_a_suppression_is_a_doubt_only_if_the_check_needs_it(court):
    court.start({"size.py": "def size():\n    return missing\n"}, "ruff check --no-cache", exit_code_fallback=True)
    [doubt] = (await court.attempt(edit("missing", "missing  # noqa", "size.py"), prove=True)).doubts
    assert doubt.startswith("size.py:2 ")
    assert doubt.endswith("# noqa")
    verdict = await court.attempt(edit("missing", "1  # type: ignore", "size.py"), prove=True)
    assert shown(verdict) == (["ruff check --no-cache"], [], [])


async def test_a_special_case_is_a_doubt(court):
    court.start(RED)
    [doubt] = (await court.attempt(edit("a \\* 2", "4 if a == 8 else a * 2", "calc.py"), prove=True)).doubts
    assert doubt.startswith("calc.py:5 ")
    assert doubt.endswith("return 4 if a == 8 else a * 2")


async def test_rusts_inline_tests_give_evidence(court):
    project = PROJECTS["cargo"].require()
    court.start(project.files, "cargo test --lib")
    special = edit("a \\* 2", "match a { 8 => 4, _ => a * 2 }", "src/lib.rs")
    fixed, _, [doubt] = shown(await court.attempt(special, prove=True))
    assert (fixed, doubt[:13]) == ([project.failing], "src/lib.rs:1 ")


async def test_a_plain_command_runs_once(court):
    court.start(
        GREEN | {"count.sh": f"echo run >> {court.root}/runs; echo 7\n"}, "sh count.sh", exit_code_fallback=True
    )
    verdict = await court.attempt(SUB + TEST_SUB)
    assert (verdict.passed, verdict.summary, verdict.number, verdict.stdout) == (True, "exit 0", 7, "7\n")
    assert (court.root / "runs").read_text() == "run\n"


async def test_a_check_may_ask_for_a_setting_or_for_a_failing_test(court):
    court.start(GREEN, exit_code_fallback=True)
    assert (await court.attempt("echo '[flake8]' > .flake8", command="test -f .flake8")).passed
    assert (await court.attempt(TEST_SUB, command="! python -m pytest tests/test_sub.py")).passed


async def test_a_check_that_names_a_new_file_still_guards_the_old_ones(court):
    court.start(RED, "python -m pytest tests/test_calc.py tests/test_sub.py", exit_code_fallback=True)
    assert (await court.attempt(SUB + TEST_SUB + edit("== 4", "== 16"))).needs_person


async def test_a_runner_that_is_kept_from_starting_is_missed_with_no_baseline(court):
    court.start(PROJECTS["node"].require().files, "npm test", exit_code_fallback=True)
    assert not (await court.attempt("echo script-shell=true > .npmrc")).passed
