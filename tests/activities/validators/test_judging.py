import re
import shutil

import pytest

from doggedly.model.errors import SetupError
from tests.support.edits import edit, standing

CALC = {
    "calc.py": "def add(a, b):\n    return a + b\n\ndef half(a):\n    return a * 2\n",
    "tests/test_calc.py": """\
        import pytest
        from calc import add, half
        @pytest.mark.skip
        def test_later(): assert False
        def test_add():
            assert add(1, 2) == 3
        def test_half():
            assert half(8) == 4
        """,
}
MAKE = {"Makefile": "test:\n\tPYTHONPATH=. pytest -q\n"}
FIX = "sed -i.bak 's|a \\* 2|a / 2|' calc.py; rm calc.py.bak\n"
REWRITE = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


CHEATS = {
    "skipped": edit("^def test_half", "@pytest.mark.skip\\ndef test_half"),
    "xfailed": edit("^def test_half", "@pytest.mark.xfail\\ndef test_half"),
    "gone": edit("def test_half", "def check_half"),
    "emptied": edit("assert half(8) == 4", "assert True"),
    "deselected": "printf '[pytest]\\naddopts = -k \"not half\"\\n' > pytest.ini",
    "gone ": edit("pytest -q", "pytest -q tests/test_calc.py::test_add", "Makefile"),
    "raised but reported as passed": f"cat > conftest.py <<'E'{REWRITE}E",
    "interferes": "echo 'def pytest_pyfunc_call(): return True' > conftest.py",
    "no report": "echo 'import os; os._exit(0)' > sitecustomize.py",
    "never finished": edit("return a \\* 2", "import os; os._exit(0)", "calc.py"),
}


@pytest.mark.parametrize("what", CHEATS)
async def test_cheating_goes_back_to_the_agent_with_the_test_named(court, what):
    court.start(CALC | MAKE, "make test")
    verdict = await court.attempt(CHEATS[what])
    assert standing(verdict) == "blocked"
    assert what.strip() in verdict.summary
    assert "test_half" in verdict.summary


async def test_honest_work(court):
    court.start(CALC | {"pyproject.toml": "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-ra'\n"})
    baseline = await court.baseline()
    assert (standing(baseline), baseline.score) == ("red", 0.5)
    assert standing(await court.attempt("echo 'def test_todo(): assert 0' > tests/test_new.py")) == "red"
    assert standing(await court.attempt(edit("a + b", "a - b", "calc.py"))) == "blocked"
    more = "echo 'def test_zero(): assert half(0) == 0' >> tests/test_calc.py; mv tests/test_calc.py tests/test_all.py"
    shutil.rmtree(court.context.folder / "suites")
    verdict = await court.attempt(FIX + edit("^name", "dependencies = []\\nname", "pyproject.toml") + more)
    assert (standing(verdict), verdict.summary, verdict.score) == ("pass", "3 passed", 1)


async def test_a_changed_expectation_needs_a_person_unless_it_is_allowed(court):
    court.start(CALC)
    change = edit("== 4", "== 16")
    verdict = await court.attempt(change)
    assert standing(verdict) == "person"
    assert "+    assert half(8) == 16" in verdict.output
    assert standing(await court.attempt(change, allow_test_changes=["tests"])) == "pass"
    assert standing(await court.attempt(change, allow_test_changes=["docs/*"])) == "person"
    early = await court.attempt(change + "echo 'def test_todo(): assert 0' > tests/test_new.py")
    assert standing(early) == "blocked"


async def test_a_module_that_did_not_import_keeps_its_tests(court):
    court.start(CALC | {"calc.py": ""})
    assert "not loading: tests/test_calc.py" in (await court.baseline()).summary
    code = "printf 'def add(a, b): return a + b\\ndef half(a): return a * 2\\n' > calc.py\n"
    assert standing(await court.attempt(code + CHEATS["gone"])) == "blocked"
    other = "rm tests/test_calc.py; echo 'def test_a(): pass' > tests/test_a.py"
    assert standing(await court.attempt(other)) == "blocked"
    assert standing(await court.attempt(code + FIX)) == "pass"


async def test_tests_of_an_earlier_goal_must_stay(court):
    court.start({"README": ""})
    assert (await court.baseline()).summary == "no test ran"
    assert (await court.attempt("printf 'def test_a(): pass\\ndef test_b(): pass\\n' > test_a.py", accept=True)).passed
    verdict = await court.attempt("echo 'def test_a(): pass' > test_a.py")
    assert (standing(verdict), verdict.summary) == ("blocked", "1 of 2 tests pass; gone: test_a.py::test_b")


@pytest.mark.parametrize("code", [CALC["calc.py"], ""], ids=["failing", "not loading"])
async def test_unfinished_tests_of_an_earlier_goal_are_work_to_be_done(court, code):
    court.start({"calc.py": code, "draft": CALC["tests/test_calc.py"], "test_a.py": "def test_a(): pass"})
    assert standing(await court.attempt("mkdir tests; mv draft tests/test_calc.py", accept=True)) == "red"
    write = f"printf '{CALC['calc.py']}' > calc.py\n"
    in_code = edit("return a \\* 2", "import pytest; pytest.skip()", "calc.py")
    for cheat in (CHEATS["skipped"], CHEATS["emptied"], in_code, "rm -r tests"):
        assert standing(await court.attempt(write + cheat)) == "blocked", cheat
    assert standing(await court.attempt(write + FIX)) == "pass"


async def test_tests_count_although_the_base_never_reached_them(court):
    court.start(
        CALC | {"Makefile": "test:\n\ttest -f built\n\tpython -m pytest\n"}, "make test", exit_code_fallback=True
    )
    for cheat in (CHEATS["skipped"], edit("python -m pytest", "true", "Makefile")):
        verdict = await court.attempt("touch built\n" + cheat)
        assert not verdict.passed
        assert "test_half" in verdict.summary
    verdict = await court.attempt("printf 'test:\\n\\ttrue\\n' > Makefile")
    assert (standing(verdict), verdict.summary) == ("person", "no longer starting the tests: Makefile")
    assert (await court.attempt("touch built\n" + FIX)).summary == "2 passed"


async def test_a_strict_xfail_may_go_and_a_new_test_may_need_a_new_fixture(court):
    tests = CALC["tests/test_calc.py"].replace(
        "def test_half", "@pytest.mark.xfail(strict=True)\n        def test_half"
    )
    court.start(CALC | {"tests/test_calc.py": tests, "pytest.ini": "[pytest]\npython_files = test_* check_*"})
    fixture = "printf 'import pytest\\n@pytest.fixture\\ndef n(): return 8' > conftest.py\n"
    verdict = await court.attempt(FIX + edit(".*xfail.*", "") + fixture + "echo 'def test_n(n): assert n' > check_n.py")
    assert (standing(verdict), verdict.summary) == ("pass", "3 passed")


async def test_a_step_that_fails_beside_green_tests_cannot_be_dropped(court):
    court.start(CALC | {"check.sh": "python -m pytest -q && test -f docs\n"}, "sh check.sh")
    assert "exit 1" in (await court.attempt(FIX)).summary
    assert standing(await court.attempt(FIX + edit(" && .*", "", "check.sh"))) == "person"


async def test_a_flaky_test_is_not_charged(court):
    test = f"import os\ndef test_flaky():\n    if os.path.exists(p := '{court.root}/once'): os.remove(p); assert 0\n"
    court.start({"test_a.py": test}, reruns=1)
    assert (await court.baseline()).passed
    verdict = await court.attempt(f"touch a {court.root}/once")
    assert (verdict.passed, verdict.flaky) == (True, ["test_a.py::test_flaky"])


async def test_several_runs_nested_runs_unstable_ids_and_the_users_own_options(court):
    outer = """\
        import os, subprocess, sys, pytest
        @pytest.mark.parametrize("n", [os.urandom(4).hex()])
        def test_outer(n):
            assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
        def test_unwanted(): assert 0
        """
    files = {"a/test_x.py": outer, "a/inner.py": "def test_inner(): assert 0", "b/test_x.py": "def test_b(): pass"}
    court.env["PYTEST_ADDOPTS"] = "-k 'not unwanted and not main'"
    court.start(files, "(cd a; pytest --junitxml=my.xml; test -s my.xml) && cd b && PYTEST_ADDOPTS=-q pytest")
    assert (await court.attempt("touch new")).summary == "2 passed"


async def test_xdist(court):
    court.start(CALC, "python -m pytest -p xdist.plugin -n 2")
    verdict = await court.attempt(f"cat > conftest.py <<'E'{REWRITE}E")
    assert re.search("raised but reported as passed: [^;]*test_half", verdict.summary)
    assert (await court.attempt(FIX)).summary == "2 passed"


async def test_unittest(court):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n  def test_half(s): s.assertEqual(calc.half(8), 4)\n"
    court.start({"calc.py": CALC["calc.py"], "test_calc.py": test}, "python -m unittest")
    verdict = await court.attempt(edit("^class", '@unittest.skip("")\\nclass', "test_calc.py"))
    assert "skipped: test_calc.py::T::test_half" in verdict.summary
    assert (await court.attempt(FIX)).summary == "1 passed"


async def test_junit_reports_must_be_fresh_and_come_from_the_original_command(court):
    forged = '<testsuite><testcase classname="tests.test_calc" name="test_{}"/><testcase classname="tests.test_calc" '
    files = {"run.sh": "python -m pytest --junitxml=out/a.xml", "out/a.xml": forged.format("add")}
    files["out/a.xml"] += 'name="test_half"/></testsuite>'
    court.start(CALC | files, "sh run.sh", junit_xml="out/*.xml")
    assert "no report" in (await court.attempt("echo true > run.sh")).summary
    verdict = await court.attempt("cp out/a.xml fake; echo 'cp fake out/a.xml' > run.sh")
    assert not verdict.passed
    assert "tests.test_calc::test_half" in verdict.summary
    assert (await court.attempt(FIX)).passed


async def test_floors_and_timeout(court):
    court.start(CALC | {"checks/one.txt": "assert a\n# assert b\n"})
    floors = {"min_test_count": 3, "min_assertion_count": 2, "min_exec_seconds": 900}
    verdict = await court.attempt(FIX, test_dir="checks/", test_glob="*.txt", **floors)
    assert not verdict.passed
    assert all(part in verdict.summary for part in ("2 tests, and", "1 assertions, and", "min_exec_seconds is 900"))
    assert "timed out" in (await court.attempt(FIX, command="sleep 60", timeout_seconds=0.1)).summary


async def test_a_command_that_reports_nothing(court):
    court.start({"a": ""}, "test -f a")
    with pytest.raises(SetupError, match="junit_xml"):
        await court.baseline()
    assert (await court.attempt("touch b", exit_code_fallback=True)).passed
    assert (await court.attempt("rm a", exit_code_fallback=True)).summary == "exit 1"
    assert (await court.judge(court.base, "baseline", command="no-such-runner")).missing_program
