"""All that a round of faults may break: a home on a small disk, a database and a repository, each made for it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.chaos.invariants import Mark
from doggedly.host.settings import Settings
from doggedly.host.stack.binary import temporal_binary
from doggedly.host.stack.connect import stop_stack
from tests.support.servers.postgres import Postgres, running_postgres

WORKLOADS = Path(__file__).with_name("workloads")


@dataclass(frozen=True)
class Rig:
    root: Path
    settings: Settings
    postgres: Postgres | None
    disk: Path | None
    """The file system that holds the home and nothing else, if one could be mounted."""

    @property
    def repo(self) -> Path:
        return self.root / "repo"

    def git(self, *args: str) -> str:
        command = ["git", "-c", "user.name=Chaos", "-c", "user.email=chaos@localhost", *args]
        return subprocess.run(command, cwd=self.repo, capture_output=True, text=True).stdout.strip()

    def marks(self, run: str) -> list[Mark]:
        log = self.root / "marks" / run / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [Mark(float(at), kind, words) for at, kind, *words in map(str.split, lines)]

    def progress(self) -> int:
        """Grows whenever an agent does something."""
        return sum(log.stat().st_size for log in self.root.glob("marks/*/log"))

    def processes(self, run: str | None = None, among: Iterable[int] | None = None) -> list[psutil.Process]:
        """What this rig has running, or only in one run's lanes. It does not rely on the runtime's tag."""
        found = []
        for pid in psutil.pids() if among is None else sorted(among):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                env = process.environ()
                ours = env.get("CHAOS_MARKS") == str(self.root / "marks") and process.pid != os.getpid()
                if ours and (run is None or f"/runs/{run}/lanes/" in env.get("PWD", "")):
                    found.append(process)
        return found


@contextmanager
def rigged(store: str, agent_seconds: float, evidence: Path | None) -> Iterator[Rig]:
    """Replaces this process's environment, so that no setting of the user's can point a fault at their own things."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chaos-"))).resolve()
        postgres = stack.enter_context(running_postgres()) if store == "postgres" else None
        disk = stack.enter_context(small_disk(root / "disk"))
        programs = [WORKLOADS, Path(sys.executable).parent, temporal_binary().parent, os.environ["PATH"]]
        env = {
            "PATH": os.pathsep.join(map(str, programs)),
            "HOME": str(root),
            "DOGGEDLY_HOME": str(root / "disk" / "home"),
            "DOGGEDLY_STORE": postgres.create() if postgres else "",
            "CHAOS_MARKS": str(root / "marks"),
            "CHAOS_AGENT_SECONDS": str(agent_seconds),
        }
        stack.callback(_set_environment, dict(os.environ))
        _set_environment(env)
        rig = Rig(root, Settings(), postgres, disk)
        if evidence:
            stack.callback(_keep, rig, evidence / store)
        stack.callback(_end_everything, rig)
        rig.repo.mkdir()
        rig.git("init", "-q")
        rig.git("commit", "-q", "--allow-empty", "-m", "Start")
        yield rig


def _set_environment(env: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env)


@contextmanager
def small_disk(folder: Path, size: str = "256m") -> Iterator[Path | None]:
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "chaos", folder]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        print(f"No disk will be filled, as a tmpfs cannot be mounted: {' '.join(done.stderr.split())}")
        yield None
        return
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _end_everything(rig: Rig) -> None:
    stop_stack(rig.settings)
    for process in rig.processes():
        with suppress(psutil.Error):
            process.kill()


def _keep(rig: Rig, folder: Path) -> None:
    for source in (rig.settings.home, rig.root / "marks", rig.repo):
        if source.exists():
            shutil.copytree(source, folder / source.name, symlinks=True, dirs_exist_ok=True)
