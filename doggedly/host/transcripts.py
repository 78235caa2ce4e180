"""Records where agents keep a run's conversations, so that they are deleted when the run is forgotten."""

import glob
import hashlib
import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from doggedly.host.files import write_private

_COMMAND_SECONDS = 120


@dataclass(frozen=True)
class Transcript:
    """How to delete one conversation."""

    folder: str = ""
    patterns: Sequence[str] = ()
    """Globs within `folder`."""
    command: Sequence[str] = ()
    """The agent's own command for it, if it also keeps a database."""
    env: Mapping[str, str] = field(default_factory=dict)


def state_variables(env: Mapping[str, str], *names: str) -> dict[str, str]:
    """The variables that lead a program to its files. They hold no secret."""
    return {name: value for name, value in env.items() if name in ("HOME", "PATH", *names) or name.startswith("XDG_")}


def record_transcript(run_dir: Path, transcript: Transcript) -> None:
    content = json.dumps(asdict(transcript)).encode()
    file = run_dir / "transcripts" / hashlib.sha256(content).hexdigest()[:16]
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        write_private(file, content)


def delete_transcripts(run_dir: Path) -> list[str]:
    """Returns what could not be deleted, and why."""
    failures = []
    for file in run_dir.glob("transcripts/[0-9a-f]*"):
        try:
            _delete(Transcript(**json.loads(file.read_bytes())))
        except (OSError, subprocess.TimeoutExpired) as error:
            failures.append(str(error))
    return failures


def _delete(transcript: Transcript) -> None:
    if transcript.command:
        # It also fails for a conversation that was never stored, or that the user has deleted.
        subprocess.run(
            transcript.command, env=transcript.env, cwd="/", input=b"", capture_output=True, timeout=_COMMAND_SECONDS
        )
    for pattern in transcript.patterns:
        for path in list(Path(transcript.folder).glob(pattern)):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def literal(conversation: str) -> str:
    """An agent's id for a conversation, as a part of a glob that matches nothing else."""
    return glob.escape(conversation.replace("/", "_")) if len(conversation) >= 8 else "no-conversation"
