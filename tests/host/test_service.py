"""The service, under a temporary HOME and with stand-ins for the service managers' programs."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from doggedly.host.boot import variables_file
from doggedly.host.keep_awake import INHIBITORS
from doggedly.host.processes import TAG_VARIABLE
from doggedly.host.settings import Settings
from doggedly.host.stack.service import Launchd
from doggedly.host.stack.service_units import systemd_unit
from doggedly.model.errors import SetupError
from tests.support.stack import Home, until

STAND_INS = {
    "systemctl": """case $2 in
        enable) touch "$HOME/enabled";; disable) rm "$HOME/enabled";;
        is-enabled) test -e "$HOME/enabled" && echo enabled;; esac""",
    "loginctl": 'test -e "$HOME/linger" && echo Linger=yes || echo Linger=no',
    "launchctl": 'echo "$@" >> "$HOME/calls"; test $1 != print-disabled || cat "$HOME/overrides"',
    # Like the real ones, it lasts as long as the command that it is given.
    INHIBITORS[sys.platform][0]: 'echo held >> "$HOME/awake"; "${@: -1}"; echo let-go >> "$HOME/awake"',
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd")


def stand_in(home, **others):
    (folder := home.root / "bin").mkdir(exist_ok=True)
    for name, script in (STAND_INS | others).items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
    home.env["PATH"] = f"{folder}:{home.env['PATH']}"


@pytest.fixture
def home(tmp_path):
    with closing(Home(tmp_path / '50% of $HOME\'s "é"')) as home:
        stand_in(home)
        yield home


def status(home):
    return json.loads(home.cli("service", "status", "--json"))


def verify(unit, folder):
    """systemd's own reading of the unit, with no service manager involved."""
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    env = {"PATH": os.defpath, "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    done = subprocess.run(["systemd-analyze", "--user", "verify", unit], env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.program
@linux
def test_install_status_and_uninstall(home, tmp_path):
    store = "postgresql://me:s3cret@/db?host=/nowhere"
    assert "loginctl enable-linger" in home.cli("service", "install", DOGGEDLY_STORE=store, ANTHROPIC_API_KEY="dummy")
    [unit], saved = (home.root / ".config/systemd/user").iterdir(), variables_file(home.settings)
    assert ("s3cret" in unit.read_text(), "s3cret" in saved.read_text()) == (False, True)
    assert ("dummy" in saved.read_text(), saved.stat().st_mode & 0o777) == (False, 0o600)
    (home.root / "linger").touch()
    assert status(home) == {"installed": True, "file": str(unit), "at_boot": True, "problem": None}
    (home.root / "enabled").rename(home.root / "aside")
    assert "not enabled" in home.cli("service", "status")
    (home.root / "aside").rename(home.root / "enabled")
    copy = shutil.copy(unit, tmp_path)
    assert "Removed" in home.cli("service", "uninstall")
    assert not any(path.exists() for path in (unit, saved, home.root / "enabled"))
    assert not home.processes()
    assert verify(copy, tmp_path) == (0, "")


@pytest.mark.program
@linux
def test_a_refused_install_leaves_nothing(home):
    assert "uses a cluster" in home.cli("service", "install", code=2, TEMPORAL_ADDRESS="127.0.0.1:1")
    tag = json.dumps([str(home.settings.home), "worker", "run", "lane", "nonce"])
    assert "your own terminal" in home.cli("service", "install", code=2, **{TAG_VARIABLE: tag})
    stand_in(home, systemctl="echo No bus >&2; exit 1")
    assert "No bus" in home.cli("service", "install", code=2)
    assert not [*home.root.rglob("*.service"), *home.root.rglob("service.json")]


@pytest.mark.parametrize("command", [["/bin/true", "a\nExecStart=/bin/false"], ["/it's/python"]])
def test_a_path_that_a_unit_cannot_hold_is_refused(command):
    with pytest.raises(SetupError, match="path"):
        systemd_unit(command)


@pytest.mark.program
def test_the_launchd_agent(home, monkeypatch):
    for name in ("PATH", "HOME"):
        monkeypatch.setenv(name, home.env[name])
    service = Launchd(Settings(home=home.settings.home))
    service.install()
    agent = plistlib.loads((home.root / f"Library/LaunchAgents/{service.name}.plist").read_bytes())
    assert (agent["Label"], agent["RunAtLoad"]) == (service.name, True)
    assert agent["ProgramArguments"] == [sys.executable, "-P", "-m", "doggedly.host.boot", str(home.settings.home)]
    for state, problem in (("enabled", None), ("disabled", "it is not enabled")):
        (home.root / "overrides").write_text(f'\t"{service.name}" => {state}\n')
        assert service.problem() == problem
    assert (service.uninstall(), service.uninstall(), service.file.exists()) == (True, False, False)
    calls = (home.root / "calls").read_text().splitlines()
    assert [calls[0], calls[-1]] == [f"{verb} gui/{os.getuid()}/{service.name}" for verb in ("enable", "bootout")]


@linux
@pytest.mark.slow
def test_a_run_keeps_the_machine_awake_and_carries_on_by_the_units_command(alone):
    p, home = alone, alone.home
    stand_in(home)
    p.env |= {"PATH": home.env["PATH"], "DOGGEDLY_KEEP_AWAKE": "true", "DOGGEDLY_STORE": f"sqlite:///{p.root}/own.db"}
    p.cli("service", "install")
    run = p.start(p.task("if first boot; then mark working; sleep 600; fi; touch made"))
    p.until_marked("working")
    awake = home.root / "awake"
    assert until(lambda: awake.exists() and awake.read_text()) == "held\n"
    pids = home.status()["pids"]
    home.kill(pids["supervisor"], pids["server"], *pids["workers"])
    until(lambda: awake.read_text() == "held\nlet-go\n")

    [unit] = (home.root / ".config/systemd/user").iterdir()
    command = shlex.split(unit.read_text().partition("ExecStart=")[2].splitlines()[0])
    subprocess.run(command, env={"HOME": str(home.root), "PATH": os.defpath}, cwd="/", check=True, timeout=200)
    view = p.until_ended(run)
    assert (view["status"], view["sessions"]) == ("succeeded", 1)
    assert until(lambda: p.git("ls-tree", "--name-only", view["branch"], "made"))
