"""Secret answers. They pass through owner-only files, and the run's record holds only the name of a variable."""

import shutil
from pathlib import Path

from filelock import FileLock

from doggedly.host.files import write_private
from doggedly.host.settings import Settings
from doggedly.model.payloads.questions import Question


def save_secret(settings: Settings, run: str, question: Question, value: str) -> str:
    """Saves a secret answer, and returns what to send as the answer's `choice`."""
    folder = _folder(settings, run)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = folder / f"{question.secret_variable}.{question.id}"
    with FileLock(folder / "lock"):
        if not file.exists():  # The first answer wins.
            write_private(file, value.encode(errors="replace"))
    return f"${question.secret_variable}"


def load_secrets(settings: Settings, run: str) -> dict[str, str]:
    """A run's secret answers, by the name of their variable."""
    files = sorted(_folder(settings, run).glob("DOGGEDLY_SECRET_*"), key=lambda path: path.stat().st_mtime_ns)
    return {path.name.partition(".")[0]: path.read_text(encoding="utf-8") for path in files}


def drop_secrets(settings: Settings, run: str) -> None:
    shutil.rmtree(_folder(settings, run), ignore_errors=True)


def _folder(settings: Settings, run: str) -> Path:
    return settings.run_dir(run) / "secrets"
