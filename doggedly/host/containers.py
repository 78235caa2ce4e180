"""Container labels and clean-up. A note in the home says which engine has an attempt's container.

The engine is the one that the run's own shell would use, of which a reaper or a later worker knows nothing else.
"""

import json
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from doggedly.host import children
from doggedly.host.files import write_private
from doggedly.host.process_ids import living_pid
from doggedly.host.processes import Tag, end_processes

ENGINE_SECONDS = 120

_NAMES = ("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS")
_PREFIXES = ("XDG_", "CONTAINER_", "CONTAINERS_", "PODMAN_", "STORAGE_", "DOCKER_")
_REMOVAL_TRIES = 3


@dataclass(frozen=True)
class Engine:
    program: str
    env: dict[str, str]

    @classmethod
    def of_shell(cls, program: str, shell: Mapping[str, str]) -> "Engine":
        return cls(program, {k: value for k, value in shell.items() if k in _NAMES or k.startswith(_PREFIXES)})

    def ask(self, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *args],
            env=self.env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=ENGINE_SECONDS,
        )


def register_container(engine: Engine, tag: Tag) -> list[str]:
    """Notes that the attempt is about to have a container, and gives the options that label it."""
    folder = _notes(Path(tag.home))
    folder.mkdir(exist_ok=True)
    write_private(folder / f"{tag.nonce}.json", json.dumps({"engine": asdict(engine), "tag": asdict(tag)}).encode())
    labels = {"run": tag.run, "lane": tag.lane, "attempt": tag.nonce}
    return [f"--label=doggedly.{name}={value}" for name, value in labels.items()]


def end_attempts(home: Path, match: Callable[[Tag], bool], *, recent: bool = True) -> bool:
    """Ends the containers and processes of this home whose tag matches. False if an engine may still have one.

    Its note then stays, for the next caller. Without `recent`, the attempts may have been abandoned long ago.
    """

    def wanted(tag: Tag) -> bool:
        return tag.home == str(home) and match(tag)

    notes = {}
    for file in _notes(home).glob("[!.]*.json"):
        with suppress(FileNotFoundError, ValueError):
            note = json.loads(file.read_bytes())
            if wanted(tag := Tag(**note["tag"])):
                notes[file] = (Engine(**note["engine"]), tag)
    # Containers first, since an engine's helpers may carry the tag and are needed for a tidy end.
    gone = [file for file, note in notes.items() if _remove(*note)]
    launched = children.recorded(home, wanted)
    if end_processes(wanted, lambda: children.survivors(launched, recent=recent)):
        # One of them may have been making a container.
        gone = [file for file, note in notes.items() if _remove(*note)]
    for file in (*gone, *launched):
        file.unlink(missing_ok=True)
    return len(gone) == len(notes)


def end_abandoned(home: Path) -> None:
    """Ends the containers and processes of this home whose worker is dead."""
    end_attempts(home, lambda tag: living_pid(tag.worker) is None, recent=False)


def _remove(engine: Engine, tag: Tag) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        for _ in range(_REMOVAL_TRIES):
            listed = engine.ask("ps", "--all", "--quiet", f"--filter=label=doggedly.attempt={tag.nonce}")
            if listed.returncode == 0 and not listed.stdout.strip():
                return True
            # This fails for a container that is just removing itself, so the next listing decides.
            engine.ask("rm", "--force", "--volumes", *listed.stdout.split())
    return False


def _notes(home: Path) -> Path:
    return home / "containers"
