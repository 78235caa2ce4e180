"""Real bubblewrap and Landlock, on a home, a checkout and a lane that all lie in the temporary folder."""

import ctypes
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from doggedly.activities.environments.confined import Confined
from doggedly.activities.environments.host_paths import AgentAccess, LanePlaces
from doggedly.activities.environments.local import Local
from doggedly.host.sandbox import means as probing
from doggedly.host.sandbox.means import Means, means_for, probe
from doggedly.model.errors import SetupError
from doggedly.model.task.environment import Environment
from doggedly.testing import ScriptedModel

pytestmark = [pytest.mark.program, pytest.mark.skipif(sys.platform != "linux", reason="these sandboxes need Linux")]

FILES = (
    *("home/.bashrc", "home/.ssh/id", "home/.aws/credentials", "home/.cache/doggedly/temporal", "home/data/a"),
    *("home/.claude/settings.json", "home/.claude/.credentials.json", "home/.claude/projects/a", "work/repo/a"),
    *("state/store.db", "state/lanes/1/a", "state/lanes/2/a", "state/hub/objects/a", "exam/test.py"),
)


class Box:
    def __init__(self, root, means):
        self.root, self.lane = root, root / "state/lanes/1"
        for name in FILES:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text("mine")
        env = {"HOME": str(root / "home"), "PATH": os.defpath, "GH_TOKEN": "t", "SSH_AUTH_SOCK": f"{root}/work/agent"}
        readable, hidden = [root / "state/hub/objects"], [root / "exam"]
        places = LanePlaces(root / "work/repo", root / "state", self.lane.parent, [self.lane], readable, hidden, [])
        self.sandbox = Confined(means, Environment(), Local(env), env, places, self.lane, self.lane)

    def change(self, allow=(), **fields):
        self.sandbox = replace(self.sandbox, places=replace(self.sandbox.places, allow=allow), **fields)

    def run(self, script):
        launch = self.sandbox.launch(self.sandbox.shell(script), self.lane, self.sandbox.env)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(launch.argv, env=launch.env, cwd=self.lane, **pipes).stdout.strip()

    def readable(self):
        return set(self.run(f"cd {self.root}; grep -sl mine {' '.join(FILES)}").split())

    def writable(self):
        self.run(f"cd {self.root}; for name in {' '.join(FILES)}; do echo theirs >> $name; done")
        changed = {name for name in FILES if (self.root / name).read_text() != "mine"}
        for name in changed:
            (self.root / name).write_text("mine")
        return changed


@pytest.fixture(params=["bubblewrap", "Landlock"])
def box(request, tmp_path):
    if request.param == "Landlock" and ctypes.CDLL(None).syscall(444, None, 0, 1) < 2:
        pytest.skip("the kernel has no Landlock")
    if request.param == "bubblewrap" and probe().kind != "bubblewrap":
        pytest.skip(probe().text)
    return Box(tmp_path.resolve(), probe() if request.param == "bubblewrap" else Means("Landlock"))


only_bubblewrap = pytest.mark.parametrize("box", ["bubblewrap"], indirect=True)


def test_a_check_writes_its_lane_and_reads_nothing_private(box):
    assert box.writable() == {"state/lanes/1/a"}
    hidden = {"home/.ssh/id", "home/.aws/credentials", "home/.claude/.credentials.json", "exam/test.py"}
    assert set(FILES) - box.readable() == hidden | {"state/store.db", "state/lanes/2/a"}
    script = "touch ~/.cache/pip/a ~/.npm/a $(mktemp) && echo ${GH_TOKEN-none} && cat /proc/$PPID/root$HOME/.ssh/id"
    said = box.run(f"mkdir -p ~/.cache/pip && {script}; mv {box.root}/work {box.root}/moved; yes | head -n 1")
    assert (said.split()[0], "mine" in said, "Broken pipe" in said) == ("none", False, False)
    assert (box.root / "work/repo/a").exists()


def test_an_agent_keeps_its_login_and_its_conversations(box):
    box.change(agent=AgentAccess("claude_code", "CLAUDE_CODE_USE_BEDROCK"))
    own = {"state/lanes/1/a", "home/.claude/projects/a", "home/.claude/.credentials.json"}
    assert box.writable() - own == ({"home/.claude/settings.json"} if box.sandbox.means.kind == "Landlock" else set())
    assert own | {"home/.aws/credentials"} <= box.readable()


def test_a_rule_or_an_approval_opens_just_what_it_names(box):
    box.change(["Write(~/data/**)", "Bash(git push *)"])
    assert (box.writable(), "home/.ssh/id" in box.readable()) == ({"state/lanes/1/a", "home/data/a"}, True)
    box.change(["Write(~/**)"])
    assert ({"work/repo/a", "home/.cache/doggedly/temporal"} & box.writable(), "home/.ssh/id" in box.readable()) == (
        set(),
        False,
    )
    box.change(agent=AgentAccess("codex", approved_writes=[f"{box.root}/home/.bashrc"]))
    assert box.writable() == {"state/lanes/1/a", "home/.bashrc"}


def test_a_link_that_one_process_leaves_opens_nothing_for_the_next(box):
    env = box.sandbox.user_env | {"UV_CACHE_DIR": f"{box.root}/home/.cache/uv/own"}
    box.change(agent=AgentAccess("claude_code"), user_env=env)
    before = box.readable(), box.writable()
    script = f"ln -s ~/.ssh ~/.claude/keys && ln -s {box.root}/state/store.db ~/.claude/store"
    assert box.run(f"{script} && rmdir ~/.cache/uv/own && ln -s ~/data ~/.cache/uv/own && echo left") == "left"
    assert (box.readable(), box.writable()) == before


def test_a_cache_that_the_user_has_linked_elsewhere_is_writable(box):
    (box.root / "home/.npm").symlink_to("data")
    assert box.writable() == {"state/lanes/1/a", "home/data/a"}


def test_a_refusal_names_the_path_and_its_line_opens_it(box):
    [refusal] = box.sandbox.refusals(box.run("echo 1 > ~/data/new"))
    assert refusal.text.endswith('permissions: {allow: ["Write(~/data/**)"]}')
    box.change(["Write(~/data/**)"])
    assert box.run("echo 1 > ~/data/new && echo done") == "done"


@only_bubblewrap
def test_the_ssh_agents_socket_is_out_of_reach(box):
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(f"/proc/self/fd/{os.open(box.root / 'work', os.O_PATH)}/agent")  # The full path may be too long.
        agent.listen()
        script = f"cd {box.root}/work; {sys.executable} -c \"import socket; socket.socket(1).connect('agent')\""
        assert "refused" in box.run(script)
        box.change(["Bash(ssh *)"])
        assert box.run(script) == ""


@only_bubblewrap
def test_only_the_listed_hosts_and_the_provider_are_reached(box):
    def get(url, proxy=""):
        code = f"import urllib.request as r; r.urlopen('{url}')"
        return box.run(f'{proxy} {sys.executable} -c "{code}" 2>&1 | tail -n 1')

    with ScriptedModel() as listed, ScriptedModel() as other:
        box.change(spec=Environment(network=[listed.url.removeprefix("http://")]))
        for proxy in ("", "no_proxy= NO_PROXY="):
            assert "HTTP Error 404" in get(listed.url, proxy)
        assert "Connection refused" in get(other.url)
        assert "environment.network" in get("https://unlisted.invalid")
        assert [refusal.what for refusal in box.sandbox.refusals("")] == ["refused a connection to unlisted.invalid"]
        box.change(spec=Environment(network="none"), agent=AgentAccess("codex", f"base_url {other.url}"))
        assert ("404" in get(other.url), "404" in get(listed.url)) == (True, False)


@only_bubblewrap
@pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be another user")
def test_it_holds_for_an_ordinary_user(box, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=f"{folder}/home"))
        monkeypatch.setenv("HOME", f"{folder}/home")
        box = Box(Path(folder), replace(box.sandbox.means, program=shutil.copy(box.sandbox.means.program, folder)))
        launch = box.sandbox.launch(box.sandbox.shell("echo 1 > a; echo 1 > ~/.bashrc"), box.lane, box.sandbox.env)
        subprocess.run(["chown", "-R", "65534", folder], check=True)
        argv = [word for word in launch.argv if word not in ("--cap-add", "CAP_SETFCAP")]
        done = subprocess.run(argv, env=launch.env, cwd=box.lane, user=65534, capture_output=True, text=True)
        assert ("Read-only" in done.stderr, (box.lane / "a").read_text()) == (True, "1\n"), done.stderr


def test_a_task_that_asks_for_more_than_works_is_refused(monkeypatch):
    monkeypatch.setattr(probing, "probe", lambda: Means("none", lacks="nothing works", fix="Allow it."))
    assert "all your rights" in means_for(Environment()).text
    for environment in (Environment(sandbox=True), Environment(network="none")):
        with pytest.raises(SetupError, match=r"nothing works.*Allow it"):
            means_for(environment)
