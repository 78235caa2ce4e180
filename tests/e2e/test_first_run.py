"""A command that works where the user typed it works in a lane, on the lane's code, and changes nothing of theirs."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from ruamel.yaml import YAML

from tests.support.project import gate, goal

BACKEND = """
    import os, zipfile
    def build(folder, files):
        with zipfile.ZipFile(f"{folder}/shop-1-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
            wheel.writestr("shop-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n")
            wheel.writestr("shop-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr("shop-1.dist-info/entry_points.txt", "[console_scripts]\\nshop = shop:main\\n")
            wheel.writestr("shop-1.dist-info/RECORD", "")
        return "shop-1-py3-none-any.whl"
    def build_editable(folder, *_, **__):
        return build(folder, {"shop.pth": os.path.abspath("src")})
    def build_wheel(folder, *_, **__):
        return build(folder, {"shop.py": open("src/shop.py").read()})
"""
SHOP = {
    "backend.py": BACKEND,
    "src/shop.py": "def main():\n    return 1\n",
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
}
MEND = "sed -i s/1/0/ src/shop.py"
GET = "python -c \"import os, urllib.request as u; print(u.urlopen('http://127.0.0.1:%s/page' % os.environ['DOGGEDLY_PORT']).read())\""  # noqa: E501
RED = {"test_all.py": "def test_near():\n    pass\n\n\ndef test_far():\n    assert False\n"}


def wheel(folder, name):
    with zipfile.ZipFile(path := folder / f"{name}-1-py3-none-any.whl", "w") as file:
        file.writestr(f"{name}.py", "")
        file.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        file.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        file.writestr(f"{name}-1.dist-info/RECORD", "")
    return path


def virtualenv(p, folder, *packages):
    """Like uv's, it has no pip."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    p.env["PIP_NO_INDEX"] = "1"
    install = [sys.executable, "-m", "pip", "--python", folder, "install", "-q", *packages]
    subprocess.run(install, cwd=p.repo, env=p.env, check=True)
    p.env["PATH"] = f"{folder}/bin:{p.env['PATH']}"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize(
    ("place", "active", "install", "setup"),
    [
        ("repo/.venv", True, ["-e", "."], None),
        ("elsewhere", True, ["."], []),
        ("elsewhere", False, ["-e", "."], []),
    ],
    ids=["editable in the checkout", "a stale copy outside it", "only on PATH"],
)
def test_a_lane_has_the_users_python_packages_with_its_own_source(p, place, active, install, setup):
    p.commit(SHOP)
    virtualenv(p, folder := p.root / place, wheel(p.root, "by_hand"), *install)
    p.env |= {"VIRTUAL_ENV": str(folder)} if active else {}
    [record] = folder.glob("lib/*/site-packages/shop-1.dist-info/RECORD")  # Poetry writes absolute paths there.
    record.write_text("".join(f"{record.parents[1]}/{line}\n" for line in record.read_text().splitlines()))
    before = contents(folder)
    script = f"{MEND}; pip install -q {wheel(p.root, 'extra')}; python -c 'import extra' && mark installed"
    check = "shop && python -c 'import by_hand' && { python -c 'import extra' || echo x >> $MARKS/without; }"
    view = p.run(p.task(script, gate(check), environment={"setup_commands": setup} if setup == [] else None))
    assert (view["verified"], view["sessions"], p.files(view)) == (True, 1, set(SHOP))
    assert (p.marked("installed"), p.marked("without")) == (["x"], ["x"])  # Only the clean checkout lacks it.
    assert contents(folder) == before


def test_paths_into_the_checkout_lead_into_the_lane(p):
    p.commit({"bin/answer": "#!/bin/sh\necho wrong\n", "lib/answer.py": "value = 'wrong'\n", "value": "wrong"})
    (p.repo / "bin/answer").chmod(0o755)
    p.commit({})
    p.env |= {"PATH": f"{p.repo}/bin:{p.env['PATH']}", "PYTHONPATH": f"{p.repo}/lib", "ROOT": str(p.repo)}
    check = "answer | grep right && python -c 'import answer; print(answer.value)' | grep right"
    check += f" && grep right {p.repo}/value"
    assert p.run(p.task('sed -i s/wrong/right/ bin/answer lib/answer.py "$ROOT/value"', gate(check)))["verified"]
    assert p.git("status", "--porcelain") == ""


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_package_of_a_workspace_is_installed_and_checked_in_its_own_folder(p):
    app = {"name": "app", "scripts": {"test": "node test.js"}, "dependencies": {"core": "*"}}
    p.commit(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "true"}}),
            "packages/core/package.json": json.dumps({"name": "core", "version": "1.0.0"}),
            "packages/core/index.js": "exports.code = 1;",
            "packages/app/package.json": json.dumps(app),
            "packages/app/test.js": "process.exit(require('core').code);",
        }
    )
    p.env |= {"npm_config_offline": "true", "npm_config_audit": "false"}
    p.env["PATH"] += f":{shutil.which('npm').rpartition('/')[0]}"
    task = p.task('mark prompt "$PROMPT"; first try || sed -i s/1/0/ ../core/index.js', gate("npm test"))
    view = p.run(task, "--repo", "packages/app")
    assert (view["verified"], view["sessions"]) == (True, 2)
    assert p.git("diff", "--name-only", "main", view["branch"]) == "packages/core/index.js\n"
    prompt = "\n".join(p.marked("prompt"))
    told = ["`packages/app`", "`cd ../.. && npm install", "`npm test` failed", "clean checkout", "It changed no file."]
    assert [words for words in told if words not in prompt] == []


def test_a_submodule_that_is_not_checked_out_stops_only_the_runs_that_need_it(p):
    p.commit({".gitmodules": f'[submodule "data"]\npath = vendor/data\nurl = {p.repo}\n'})
    p.git("update-index", "--add", "--cacheinfo", f"160000,{p.git('rev-parse', 'HEAD').strip()},vendor/data")
    p.git("commit", "-m", "Add a submodule")
    (p.repo / "vendor/data").mkdir(parents=True)
    fix, needing = "`git submodule update --init --recursive` in the repository", gate("cat vendor/data/.gitmodules")
    assert fix in p.refusal(p.task("mark ran", needing))
    fetching = {"setup_commands": ["git -c protocol.file.allow=always submodule update --init"]}
    assert fix in p.refusal(p.task("mark ran", needing, environment=fetching))
    assert (p.run(p.task("touch a", gate("test -f a")))["verified"], p.marked("ran")) == (True, [])


def test_detected_set_up_may_fail_on_the_base_but_may_not_be_broken_by_the_work(p):
    p.env["PIP_NO_INDEX"] = "1"
    p.commit({"requirements.txt": f"{wheel(p.root, 'needed')}\n", "requirements-dev.txt": "./gone.whl\n"})
    script = "if first try; then echo ./typo.whl >> requirements.txt; else sed -i /typo/d requirements.txt; touch a; fi"
    view = p.run(p.task(script, gate("python -c 'import needed'")))
    assert (view["verified"], view["sessions"]) == (True, 2)
    assert [event["failures"][0]["summary"] for event in p.events(view["id"], "attempt.rejected")] == ["set-up failed"]
    warnings = [event["text"] for event in p.events(view["id"], "notice") if event["level"] == "warning"]
    assert ["requirements-dev.txt" in text for text in warnings] == [True]


def test_a_check_that_cannot_run_costs_no_session_and_the_advice_works(p):
    p.commit({"check.sh": "cat settings.out || exit 1; test -f built\n"})
    (p.repo / "settings.out").write_text("mine")
    script = "mark sessions; touch built"
    assert "list it under workspace.copy" in p.refusal(p.task(script, gate("sh check.sh")))
    assert ".venv/bin/pytest is not installed" in p.refusal(p.task(script, goals=[goal("a", check=".venv/bin/pytest")]))
    assert "master" in p.refusal(p.task(script, gate("git diff master...HEAD | xargs -r false")))
    assert not p.marked("sessions")
    assert p.run(p.task(script, gate("sh check.sh"), workspace={"copy": ["settings.out"]}))["verified"]


def test_a_service_serves_each_session_and_check_and_leaves_nothing(p):
    serve = "echo x > server.log; echo $DOGGEDLY_PORT >> $MARKS/ports; cp page page.out; exec python -m http.server $DOGGEDLY_PORT"  # noqa: E501
    p.commit({"page": "old"})
    environment = {"services": [{"name": "web", "command": serve, "ready": GET}]}
    task = p.task(f"{GET} | grep old && echo new > page", gate(f"{GET} && grep new page.out"), environment=environment)
    view = p.run(task)
    assert (view["verified"], p.files(view), p.processes(view["id"])) == (True, {"page"}, [])
    assert len(set(p.marked("ports"))) == 2  # The lane keeps its ports, and the clean checkout has others.


def test_a_service_that_does_not_start_or_that_set_up_starts_is_refused(p):
    broken = {"services": [{"name": "db", "command": "echo no disk; exit 4", "ready": "false"}]}
    assert "db ended with exit 4: no disk" in p.refusal(p.task("mark sessions", environment=broken))
    late = {"services": [{"name": "db", "command": "sleep 99", "ready": "false", "timeout_seconds": 0.2}]}
    assert "db was not ready" in p.refusal(p.task("mark sessions", environment=late))
    assert 'command: "sleep 99"' in p.refusal(p.task("mark sessions"), "--setup", "sleep 99 &")
    assert not p.marked("sessions")


def test_a_failure_that_passes_once_the_run_is_quiet_costs_no_attempt(p):
    script = """
        touch $GOAL
        if [ $GOAL = g.holder ]; then
            mkdir $MARKS/port; until [ -e $MARKS/refused ]; do sleep 0.1; done; sleep 1; rmdir $MARKS/port
        else until [ -d $MARKS/port ]; do sleep 0.1; done; fi
    """
    check = "test ! -d $MARKS/port || { touch $MARKS/refused; false; }"
    strategy = {"kind": "sequential", "config": {"max_parallel": 2}}
    view = p.run(p.task(script, goals=[goal("holder"), goal("good", check=check)], strategy=strategy))
    assert (view["verified"], view["sessions"], p.events(view["id"], "attempt.rejected")) == (True, 2, [])


def test_no_editor_or_pager_of_the_users_is_started(p):
    p.env |= dict.fromkeys(["EDITOR", "VISUAL", "PAGER"], f"touch {p.marks}/opened;")
    p.git("config", "--file", p.root / "gitconfig", "core.editor", f"touch {p.marks}/opened;")
    p.env["GIT_CONFIG_GLOBAL"] = str(p.root / "gitconfig")
    p.run(p.task('touch a; git add a; git commit -qm A; git commit -q --amend; eval "$EDITOR"; eval "$PAGER a"'))
    assert not (p.marks / "opened").exists()


def test_red_tests_are_named_and_a_person_can_let_them_stay(p):
    p.commit(RED)
    task = p.task('mark prompt "$PROMPT"; touch built', goals=[goal("a", max_attempts=1), goal("b")])
    done = p.cli("run", task, "--yes", "--json", "--check", "python -m pytest -q", "--unattended", code=1)
    assert "test_all.py::test_far. The run must make them pass, unless you give --allow-failing" in done.stderr
    assert "These tests failed: test_all.py::test_far" in "\n".join(p.marked("prompt"))

    view = p.run(p.task("touch built", goals=[goal("a", max_attempts=1)]), "--check", "python -m pytest -q", code=3)
    assert view["questions"][0]["choices"][0] == "allow_failing"
    p.cli("answer", view["id"], "allow_failing")
    view = p.wait(view["id"])
    assert (view["verified"], view["sessions"]) == (True, 1)


def test_setup_writes_only_what_it_has_proved(p):
    p.commit({"check.sh": "cat made.out\n", "doggedly.yaml": "# Ours.\nresources: {max_total_usd: 9}\n"})
    answers = [
        json.dumps({"setup_commands": commands, "check": "sh check.sh"}) for commands in ([], ["touch made.out"])
    ]
    script = f"""
        touch made.out stray
        if [[ $PROMPT == *"No such file"* ]]; then say submit '{answers[1]}'; else say submit '{answers[0]}'; fi
    """
    config = p.root / "config/doggedly/config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"agent": p.agent(script)}))
    p.env["XDG_CONFIG_HOME"] = str(p.root / "config")
    assert p.json("setup")["setup_commands"] == ["touch made.out"]
    text = (p.repo / "doggedly.yaml").read_text()
    assert text.startswith("# Ours.\nresources: {max_total_usd: 9}\n")
    assert YAML().load(text)["milestone_validators"][0]["config"]["command"] == "sh check.sh"
    assert (p.git("status", "--porcelain"), p.git("branch")) == (" M doggedly.yaml\n", "* main\n")
    assert p.run(p.task("touch built", milestone_validators=None))["verified"]


def test_an_environment_under_workspace_copy_is_the_lanes_own(p):
    virtualenv(p, folder := p.repo / "py.out", wheel(p.root, "by_hand"))
    before = contents(folder)
    script = f"py.out/bin/pip install -q {wheel(p.root, 'extra')} && touch built"
    task = p.task(script, gate("test -f built && python -c 'import by_hand'"), workspace={"copy": ["py.out"]})
    assert p.run(task)["verified"]
    assert contents(folder) == before


def test_a_server_of_the_users_does_not_stand_in_for_a_service_that_fails(p):
    taken = {"name": "web", "command": "sleep 0.2; echo Address in use; exit 1", "ready": "true"}
    assert "web ended with exit 1: Address in use" in p.refusal(p.task("mark x", environment={"services": [taken]}))
