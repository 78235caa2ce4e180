import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from doggedly.core.checks.suite.compare import Evidence, compare
from doggedly.core.checks.suite.harness import kind_of, restored
from doggedly.core.checks.suite.reports import read_junit
from doggedly.core.checks.suite.sources import emptied
from doggedly.model.task.suite import SuiteConfig, SuiteRun

CONFIG = SuiteConfig(command="make test")
NAMES = st.builds("{}.py::test_{}{}".format, *map(st.sampled_from, ("ab", "xyz", ("", "[1]", "[2]"))))
TESTS = st.dictionaries(NAMES, st.sampled_from(["passed", "failed", "skipped", "xfailed"]), min_size=1)
seeded = settings(derandomize=True, max_examples=60, deadline=None)


def run(tests):
    return SuiteRun(code=int("failed" in tests.values()), reported=True, tests=tests)


@seeded
@given(TESTS, TESTS)
def test_adding_tests_is_free(old, added):
    assert not compare(Evidence(run(old), run(old), run(added | old), run(old)), CONFIG)


@seeded
@given(TESTS, st.sampled_from([None, "skipped", "xfailed", "deselected"]))
def test_no_test_that_ran_can_be_silenced(old, how):
    for test in run(old).having("passed", "failed"):
        new = {name: outcome for name, outcome in (old | {test: how}).items() if outcome}
        assert test in [finding.test for finding in compare(Evidence(run(old), run(old), run(new)), CONFIG)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit(encoding):
    report = """<testsuites>\r\n<testsuite name="s"><testcase name="é"/><testcase name="é"><failure/></testcase>
        <testsuite name="t"><testcase classname="C" name="a"><skipped/></testcase><testcase name="b" status="notrun"/>
        </testsuite></testsuite></testsuites>"""
    expected = {"s::é": "passed", "s::é[2]": "failed", "C::a": "skipped", "t::b": "skipped"}
    assert read_junit({"a.xml": report.encode(encoding)}, 0).tests == expected
    assert "a.xml (unreadable XML" in read_junit({"a.xml": report[:70].encode(encoding)}, 0).failing[0]


@pytest.mark.parametrize("setting", ["[tool.pytest.ini_options]\r\naddopts = '-k a'", "[tool.coverage.report]\nx = 1"])
def test_a_new_dependency_stays_when_test_settings_are_put_back(setting):
    old = "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-q'\n"
    new = f"\ufeff[project]\nname = 'a'\ndependencies = ['b']\n{setting}\n"
    merged = tomllib.loads(restored("pyproject.toml", "config", old, new, "pytest"))
    assert merged == {"project": {"name": "a", "dependencies": ["b"]}, "tool": tomllib.loads(old)["tool"]}


def test_other_mixed_files():
    assert restored("pyproject.toml", "config", "[a]", "tool.pytest.addopts = '-k a'\n[a]", "pytest") == "[a]"
    tox = restored("tox.ini", "config", "[testenv]\ncommands = pytest", "[testenv]\ndeps = b\ncommands = true", "tox")
    assert tox.split() == "[testenv] commands = pytest deps = b".split()  # noqa: SIM905
    old, new = {"scripts": {"test": "jest"}}, {"scripts": {"test": "true"}, "dependencies": {"b": "1"}}
    assert json.loads(restored("package.json", "config", json.dumps(old), json.dumps(new), "npm test")) == new | old


def test_what_decides_a_test_is_put_back():
    for path in ("golden/half.txt", "test_data/a.csv", "spec/a_spec.rb"):
        assert kind_of(path, CONFIG, ()) == "test"
    config, old = SuiteConfig(command="python verify.py"), "pytest.main()"
    assert restored("verify.py", kind_of("verify.py", config, ()), old, "new", config.command) == old


def test_the_code_under_test_is_never_put_back():
    for path in ("calc.py", "pkg/testing/fakes.py", "src/contest.py", "tests/requirements.txt"):
        assert kind_of(path, CONFIG, ()) is None
    assert kind_of("pkg/field_spec.py", CONFIG, ["tests/test_a.py"]) is None
    assert restored("main.py", "config", "print(1)", "new", "python main.py && pytest") == "new"
    assert restored("bin/tool", "config", "#!/bin/sh\ntest -f a", "new", "pytest") == "new"


@pytest.mark.parametrize(
    ("body", "empty"),
    [("pass", True), ("f()", True), ("return; assert f()", True), ("assert f() or 1", True), ("same(f(), 1)", False)],
)
def test_emptied(body, empty):
    assert emptied("def test_a(): assert f() == 1", f"def test_a(): {body}") == ["test_a"] * empty


def test_a_report_outside_the_repository_is_refused():
    with pytest.raises(ValidationError, match="inside the repository"):
        SuiteConfig(command="true", junit_xml="../a.xml")
