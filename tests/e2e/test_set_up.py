"""What is found out before any agent runs, and the folders that a run can start from."""

import shutil
import subprocess
import sys
import sysconfig

from tests.support.project import gate, goal


def test_set_up_runs_per_lane_and_again_when_a_lock_file_changes(p):
    environment = {"setup_commands": ['echo $FLAVOUR >> "$MARKS/set-up"; touch tool'], "env": {"FLAVOUR": "mint"}}
    script = "test -f tool && touch $GOAL; if [ $GOAL = g.b ]; then echo six > requirements.txt; fi"
    view = p.run(p.task(script, gate("test -f tool"), goals=[goal("a"), goal("b")], environment=environment))
    assert p.files(view) == {"g.a", "g.b", "requirements.txt"}
    assert p.marked("set-up") == ["mint"] * 3  # The lane, the lane with the new file, and the clean checkout.


def test_a_broken_set_up_or_a_missing_program_costs_no_session(p):
    assert "no-disk" in p.refusal(p.task("mark sessions"), "--setup", "echo no-disk; exit 9")
    assert "nosuchrunner is not installed" in p.refusal(p.task("mark sessions", gate("nosuchrunner -q")))
    assert not p.marked("sessions")


def test_an_editable_install_is_refused_with_the_fix(p):
    p.commit({"src/mylib/__init__.py": ""})
    venv = p.root / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": venv})
    (venv / packages / "mylib.pth").write_text(str(p.repo / "src"))
    check = gate(f"{venv}/bin/python -c 'import mylib'")
    assert "editable install" in p.refusal(p.task("true", check))
    assert p.run(p.task("touch made", check, environment={"env": {"PYTHONPATH": "src"}}))["verified"]


def test_uncommitted_files_are_named_or_with_dirty_included(p):
    (p.repo / "draft").write_text("mine")
    assert "draft" in p.cli("run", p.task("touch built"), "--yes").stdout
    assert p.files(p.run(p.task("touch built"), "--dirty")) == {"draft", "built"}
    assert p.git("status", "--porcelain") == "?? draft\n"


def test_a_plain_folder_gets_its_result_as_a_copy(p):
    shutil.rmtree(p.repo / ".git")
    view = p.run(p.task("touch built", gate("test -f built -a -f README")))
    assert (view["verified"], view["branch"]) == (True, None)
    assert (p.repo / ".doggedly/runs" / view["id"] / "workspace/built").exists()
    assert not (p.repo / "built").exists()


def test_the_shells_variables_reach_the_agent_and_no_record(p):
    p.env["API_TOKEN"] = "s3cr3t-value"
    view = p.run(p.task("mark token $API_TOKEN; touch made"))
    assert p.marked("token") == ["s3cr3t-value"]
    stored = [path for path in p.home.settings.home.rglob("*") if path.is_file() and "hubs" not in path.parts]
    assert view["status"] == "succeeded"
    assert not [path for path in stored if b"s3cr3t-value" in path.read_bytes()]


def test_a_file_of_set_up_is_committed_once_a_session_has_changed_it(p):
    made = "for name in settings unused; do [ -f $name ] || echo plain > $name; done; printf '\\0' > data.db"
    script = "touch unused $GOAL; echo rows >> data.db; [ $GOAL = g.a ] || echo spicy >> settings"
    task = p.task(script, gate("grep spicy settings"), goals=[goal("a"), goal("b")])
    view = p.run(task, "--setup", made)
    assert (p.files(view), p.read(view, "settings")) == ({"g.a", "g.b", "settings"}, "plain\nspicy\n")


def test_a_step_that_make_is_told_to_ignore_is_no_missing_program(p):
    p.commit({"Makefile": "check: ; -nosuchlinter\n"})
    assert p.run(p.task("touch work", gate("make check", type="shell")))["verified"]
