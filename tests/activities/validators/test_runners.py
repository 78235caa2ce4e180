import json
import shutil

import pytest

from tests.activities.validators.projects import PROJECTS, REQUIRE
from tests.support.edits import edit, standing

SLOW = ("jest", "vitest", "maven", "gradle")
RUNNERS = [pytest.param(name, marks=[pytest.mark.slow] if name == "gradle" else []) for name in PROJECTS]


def start(court, name, files=None, command=None, **config):
    project = PROJECTS[name].require()
    court.start(project.files | (files or {}), command or project.command, exit_code_fallback=True, **config)
    return project


@pytest.mark.parametrize("name", RUNNERS)
async def test_a_red_test_is_named_and_may_stay(court, name):
    project = start(court, name, command=f"{PROJECTS[name].command} && test ! -e lint")
    baseline = await court.baseline()
    assert (baseline.failing, baseline.only_known_failures) == ([project.failing], True), baseline.output
    assert baseline.summary == f"2 of 3 tests pass; failed: {project.failing}"
    verdict = await court.attempt(
        f"sed -i.bak '1s/^/\\n/' {project.source}; rm {project.source}.bak", allow_failing=True
    )
    assert (verdict.passed, verdict.failing, verdict.allowed_failures) == (True, [project.failing], 1), verdict.output


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] if n in SLOW else []) for n in PROJECTS])
async def test_a_known_failure_hides_nothing(court, name):
    project = start(court, name, command=f"{PROJECTS[name].command} && test ! -e lint", allow_failing=True)
    assert "failed all the same" in (await court.attempt("touch lint")).summary
    assert standing(await court.attempt(edit("a + b", "a + b + 1", project.source))) == "blocked"
    assert not (await court.attempt(edit("a \\* 2", project.crash, project.source))).passed
    assert f"skipped: {project.failing}" in (await court.attempt(edit(*project.skip))).summary
    assert (await court.attempt(edit("a \\* 2", "a / 2", project.source), accept=True)).summary == "3 passed"
    assert standing(await court.attempt(edit("a / 2", "a * 2", project.source))) == "blocked"


FLOORS = {
    "jest": 'jest --coverage --coverageThreshold=\'{"global": {"functions": 100}}\'',
    "vitest": "vitest run --globals --coverage --coverage.include=calc.js --coverage.thresholds.functions=100",
    "mocha": "c8 --check-coverage --lines 0 --functions 100 mocha",
}


@pytest.mark.parametrize("name", FLOORS)
async def test_a_known_failure_does_not_hide_a_coverage_floor(court, name):
    start(court, name, command=FLOORS[name], allow_failing=True)
    assert (await court.baseline()).passed
    assert "failed all the same" in (await court.attempt("echo 'function unused() {}' >> calc.js")).summary


OWN_REPORTERS = {
    "node": ({}, "node --test --test-reporter=tap --test-reporter-destination=own.txt"),
    "mocha": ({}, "mocha --parallel --reporter tap > own.txt"),
    "jest": ({}, "jest --json > own.txt"),
    "vitest": (
        {"vitest.config.js": "export default { test: { globals: true, reporters: 'junit', outputFile: 'own.txt' } };"},
        "vitest run",
    ),
    "go": ({}, "go test -json ./... > own.txt"),
    "cargo": ({".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'env'\n"}, "cargo test --color always > own.txt"),
}


@pytest.mark.parametrize("name", OWN_REPORTERS)
async def test_the_projects_own_reporter_still_reports(court, name):
    files, command = OWN_REPORTERS[name]
    start(court, name, files, f"{command} && grep -qi 'hal[fv]' own.txt", allow_failing=True)
    verdict = await court.baseline()
    assert (verdict.passed, verdict.failing) == (True, [PROJECTS[name].failing]), verdict.output


@pytest.mark.parametrize("name", ["node", "jest", "mocha", "vitest"])
async def test_tests_see_no_hook_and_their_runners_are_not_recorded(court, name):
    head = PROJECTS[name].files["test/sum.test.js"].partition("describe('calc'")[0]
    load = "import cp from 'child_process';" if name == "vitest" else "const cp = require('child_process');"
    test = f"""{head}{load}
        it('starts a runner', () => {{
            const env = {{ ...process.env, NODE_TEST_CONTEXT: undefined }};
            assert(!JSON.stringify(env).includes('.scratch/hooks'));
            assert.equal(cp.spawnSync('node', ['--test', 'inner.cjs'], {{ env }}).status, 1);
        }});
        """
    start(court, name, {"test/outer.test.js": test, "inner.cjs": "throw 1;"}, allow_failing=True)
    verdict = await court.baseline()
    assert (verdict.passed, verdict.failing) == (True, [PROJECTS[name].failing]), verdict.output


@pytest.mark.parametrize("name", ["node", "jest", "mocha", "vitest"])
async def test_a_hook_that_fails_fails_its_tests(court, name):
    head = PROJECTS[name].files["test/sum.test.js"].partition("describe('calc'")[0].replace("it }", "it, before }")
    before = "before" if name in ("node", "mocha") else "beforeAll"
    hook = f"{before}(() => {{ throw Error('down'); }});"
    test = f"{head}describe('db', () => {{ {hook} it('reads', () => {{}}); }});"
    start(court, name, {"test/db.test.js": test}, allow_failing=True)
    verdict = await court.baseline()
    assert verdict.passed, verdict.output
    assert "test/db.test.js::db > reads" in verdict.failing


async def test_yarn_with_a_script_that_sets_node_options(court):
    package = {"name": "calc", "license": "MIT", "scripts": {"test": "NODE_OPTIONS=--no-warnings mocha"}}
    project = start(court, "mocha", {"package.json": json.dumps(package)}, "yarn test")
    assert (await court.baseline()).failing == [project.failing]


async def test_jest_with_no_tests_and_a_file_that_does_not_load(court):
    files = {"test/far.test.js": f"{REQUIRE}\nrequire('not-installed');"}
    start(court, "jest", files, "jest --passWithNoTests nothing && jest", allow_failing=True)
    verdict = await court.baseline()
    assert (verdict.passed, "test/far.test.js" in verdict.failing) == (True, True), verdict.output


async def test_go_prints_as_it_does_without_the_hook_and_a_failed_build_is_not_allowed(court):
    start(court, "go", {"more/more.go": "package more\n", "more/more_test.go": "package more\nvar _ = Absent\n"})
    verdict = await court.baseline()
    assert sorted(verdict.failing) == ["example.com/calc/more", "example.com/calc::TestHalf"]
    assert not verdict.only_known_failures
    assert "not half" in verdict.output
    assert not any(noise in verdict.output for noise in ("=== RUN", "chatter"))
    assert not (await court.attempt("touch a", allow_failing=True)).passed


ENDS_ITSELF = {
    "jest": ({"end.js": "module.exports = () => process.exit(0);"}, "jest --globalTeardown ./end.js"),
    "mocha": ({"test/zz.js": "after(() => process.exit(0));"}, "mocha"),
}


@pytest.mark.parametrize("name", ENDS_ITSELF)
async def test_a_suite_that_ends_the_process_after_its_last_test_is_heard(court, name):
    project = start(court, name, *ENDS_ITSELF[name])
    assert (await court.baseline()).failing == [project.failing]


LEAKS = {
    "go": (
        {
            "leak_test.go": """\
                package calc
                import ("os"; "os/exec"; "testing")
                func TestLeak(t *testing.T) { c := exec.Command("sleep", "999"); c.Stdout = os.Stdout; c.Start() }
                """
        },
        "go test -run Leak",
    ),
    "cargo": (
        {"tests/leak.rs": '#[test] fn leak() { std::process::Command::new("sleep").arg("999").spawn().unwrap(); }'},
        "cargo test --test leak -- --nocapture --test-threads 1",
    ),
}


@pytest.mark.parametrize("name", LEAKS)
async def test_a_process_that_a_test_leaves_behind_holds_nothing_up(court, name):
    start(court, name, *LEAKS[name], timeout_seconds=200)
    assert (await court.baseline()).summary == "1 passed"


async def test_a_missing_program_gets_no_shim(court):
    court.env["PATH"] = str(court.root)
    for program in ("git", "bash"):
        (court.root / program).symlink_to(shutil.which(program))
    court.start(PROJECTS["go"].files, "! command -v go", exit_code_fallback=True)
    assert (await court.baseline()).passed
