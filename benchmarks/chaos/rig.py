"""All that a round of faults may break: a disk with a home and a repository, a database and a cluster, made for it."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.chaos.cluster import Cluster, cluster_in
from benchmarks.chaos.disk import Disk, DiskError, mounted_disk, stop_all
from benchmarks.chaos.invariants import Mark
from benchmarks.chaos.model import Script
from benchmarks.chaos.repositories import git
from doggedly.host.settings import Settings
from doggedly.host.stack.binary import temporal_binary
from doggedly.host.stack.connect import stop_stack
from doggedly.testing import ScriptedModel
from tests.support.servers.postgres import Postgres, running_postgres

WORKLOADS = Path(__file__).with_name("workloads")


@dataclass
class Rig:
    root: Path
    postgres: Postgres | None = None
    cluster: Cluster | None = None
    image: Disk | None = None
    keep: bool = True
    """Whether its folder stays after the round."""

    @property
    def disk(self) -> Path:
        """Holds the user's HOME, the Doggedly home and the repository. It is a mount if faults hit it."""
        return self.root / "disk"

    @property
    def repo(self) -> Path:
        return self.disk / "repo"

    @property
    def settings(self) -> Settings:
        return Settings()

    @property
    def hubs(self) -> list[Path]:
        """On a cluster, the shared one and each machine's mirror."""
        others = [self.cluster.hub, *self.root.glob("cluster/*/home/hubs/*.git")] if self.cluster else []
        return [*self.settings.hubs.glob("*.git"), *others]

    def log(self, text: str, *, quiet: bool = False) -> None:
        line = f"{time.strftime('%H:%M:%S')} {text}"
        with (self.root / "faults.log").open("a") as log:
            print(line, file=log)
        if not quiet:
            print(line, flush=True)

    def marks(self, run: str) -> list[Mark]:
        log = self.root / "marks" / run / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [Mark(float(at), kind, words) for at, kind, *words in map(str.split, lines)]

    def progress(self) -> int:
        """Grows whenever an agent does something."""
        return sum(log.stat().st_size for log in self.root.glob("marks/*/log"))

    def processes(self, run: str | None = None) -> list[psutil.Process]:
        """What this rig has running, or only in one run's lanes. It does not rely on the runtime's tag."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                ours = process.environ().get("CHAOS_MARKS") == str(self.root / "marks") and pid != os.getpid()
                if ours and (run is None or f"/runs/{run}/lanes/" in process.cwd()):
                    found.append(process)
        return found

    def stop_stack(self) -> None:
        if self.cluster:
            self.cluster.stop()
        else:
            stop_stack(self.settings)


@contextmanager
def rigged(layout: str, agent_seconds: float, *, own_disk: bool) -> Iterator[Rig]:
    """Replaces this process's environment, so that no setting of the user's reaches an agent or misdirects a fault."""
    rig = Rig(Path(tempfile.mkdtemp(prefix=f"chaos-{layout}-")).resolve())
    with ExitStack() as stack:
        stack.callback(lambda: rig.keep or shutil.rmtree(rig.root))
        programs = [WORKLOADS, Path(sys.executable).parent, temporal_binary().parent, _folder_of("git"), os.defpath]
        model = stack.enter_context(ScriptedModel(Script(rig.root / "marks", agent_seconds)))
        env = model.env(rig.disk / "user") | {
            "PATH": os.pathsep.join(map(str, programs)),
            "DOGGEDLY_HOME": str(rig.disk / "home"),
            "DOGGEDLY_KEEP_AWAKE": "false",
            "CHAOS_MARKS": str(rig.root / "marks"),
            "CHAOS_AGENT_SECONDS": str(agent_seconds),
        }
        if layout != "sqlite":
            rig.postgres = stack.enter_context(running_postgres())
            env["DOGGEDLY_STORE"] = rig.postgres.create()
        if own_disk:
            stack.enter_context(_own_disk(rig))
        if layout == "cluster":
            rig.cluster = stack.enter_context(cluster_in(rig.root / "cluster", env["DOGGEDLY_STORE"]))
            env |= rig.cluster.env
        stack.callback(_set_environment, dict(os.environ))
        _set_environment(env)
        stack.callback(_end_everything, rig)
        for folder in (rig.repo, rig.disk / "user"):
            folder.mkdir(parents=True)
        git(rig.repo, "init", "-q").check_returncode()
        git(rig.repo, "commit", "-q", "--allow-empty", "-m", "Start").check_returncode()
        if rig.image:
            rig.image.sync()
        if rig.cluster:
            rig.cluster.start()
        yield rig


def _folder_of(program: str) -> Path:
    return Path(shutil.which(program) or sys.exit(f"{program} is not on PATH. Install it.")).parent


def _set_environment(env: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env)


@contextmanager
def _own_disk(rig: Rig) -> Iterator[None]:
    """An ext4 image, or else a tmpfs, which can still be filled. A kept rig's files stay at their paths."""
    saved = rig.root / "saved"
    try:
        with ExitStack() as stack:
            try:
                rig.image = stack.enter_context(mounted_disk(rig.disk))
            except DiskError as error:
                print(f"The power will not be cut, as that needs root, a loop device and mkfs.ext4: {error}")
                stack.enter_context(small_disk(rig.disk))
            stack.callback(lambda: rig.keep and subprocess.run(["cp", "--archive", rig.disk, saved]))
            yield
    finally:
        if saved.exists():
            shutil.rmtree(rig.disk)
            saved.rename(rig.disk)


@contextmanager
def small_disk(folder: Path, size: str = "512m") -> Iterator[Path | None]:
    folder.mkdir(exist_ok=True)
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
    try:
        rig.stop_stack()
    finally:
        for process in stop_all(rig.processes):
            with suppress(psutil.Error):
                process.kill()
