import pytest

from doggedly.model.errors import SetupError
from tests.support.edits import edit, standing

RED = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "tests/test_calc.py": "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n",
    "tests/test_far.py": "def test_far():\n    assert False\n",
    "tests/test_absent.py": "import absent\ndef test_a():\n    assert absent.a\ndef test_b():\n    assert absent.b\n",
}
KNOWN = ["tests/test_absent.py", "tests/test_far.py::test_far"]


async def test_it_can_be_switched_on_in_mid_run_and_learns_what_later_steps_find(court):
    files = RED | {"more/test_more.py": "def test_more(): assert 0"}
    court.start(files, "python -m pytest -q tests && python -m pytest -q more")
    assert (await court.baseline()).failing == KNOWN
    assert (await court.attempt("touch a", accept=True)).only_known_failures
    assert not (await court.attempt("echo 'def test_new(): assert 0' > tests/test_new.py")).only_known_failures
    verdict = await court.attempt("touch b", allow_failing=True)
    assert (verdict.passed, verdict.only_known_failures) == (True, False)
    assert sorted(verdict.failing) == ["more/test_more.py::test_more", *KNOWN]


async def test_only_original_tests_may_fail_and_what_was_fixed_stays_fixed(court):
    court.start(RED, allow_failing=True)
    partly = "printf 'a = 1\\nb = 0\\n' > absent.py\n"
    verdict = await court.attempt(partly + "echo 'def test_c(): assert 0' >> tests/test_absent.py")
    assert (verdict.passed, verdict.failing[0]) == (False, "tests/test_absent.py::test_c")
    assert (await court.attempt(partly, accept=True)).passed
    assert standing(await court.attempt("rm absent.py")) == "blocked"


async def test_a_floor_that_a_plugin_sets_still_fails(court):
    floor = """\
        import os, pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtestloop(session):
            yield
            session.testsfailed += os.path.exists("uncovered")
        """
    court.start(RED | {"conftest.py": floor}, "python -m pytest -q -p xdist.plugin -n 1", allow_failing=True)
    assert (await court.baseline()).passed
    assert "failed all the same" in (await court.attempt("touch uncovered")).summary


async def test_a_test_that_runs_twice_may_not_fail_more_often(court):
    test = "import os\ndef test_a(): assert os.environ['N'] in open('good').read()\ndef test_b(): pass\n"
    court.start({"test_a.py": test, "good": "1"}, "N=1 pytest -q && N=2 pytest -q", allow_failing=True)
    assert (await court.baseline()).passed
    assert not (await court.attempt("echo > good")).passed


async def test_a_suite_in_which_nothing_passes_is_not_green(court):
    court.start({"test_far.py": RED["tests/test_far.py"]}, allow_failing=True)
    assert "no test passes" in (await court.baseline()).summary


async def test_a_red_check_that_names_no_tests_stops_the_run(court):
    court.start({"a": ""}, "echo unwell; false", allow_failing=True, exit_code_fallback=True)
    with pytest.raises(SetupError, match=r"(?s)no individual tests.*unwell"):
        await court.baseline()
    assert (await court.judge(court.base, "baseline", command="true")).passed
    assert (await court.judge(court.base, "baseline", command="no-such-runner")).missing_program


async def test_junit_reports(court):
    report = '<testsuite name="s"><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>'
    court.start(RED | {"report": report}, "cp report out.xml; false", junit_xml="out.xml", allow_failing=True)
    with pytest.raises(SetupError, match="exit 0 when tests fail"):
        await court.baseline()
    assert (await court.judge(court.base, "baseline", command="cp report out.xml")).passed
    verdict = await court.attempt("touch a", command="python -m pytest tests/test_[cf]* --junitxml=out.xml")
    assert (verdict.passed, verdict.failing) == (True, KNOWN[1:])
    assert not (await court.attempt(edit("a + b", "0", "calc.py"), command="pytest --junitxml=out.xml")).passed
