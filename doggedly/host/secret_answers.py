"""Secret answers. They pass through owner-only files, and the run's record holds only the name of a variable."""

from pathlib import Path

from doggedly.host.files import write_private
from doggedly.host.settings import Settings
from doggedly.model.questions import Question


def save_secret(settings: Settings, run: str, question: Question, value: str) -> str:
    """Returns what to send as the answer's `choice`."""
    folder = _folder(settings, run)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(folder / question.secret_variable, value.encode(errors="replace"))
    return f"${question.secret_variable}"


def load_secrets(settings: Settings, run: str) -> dict[str, str]:
    """By the name of their variable."""
    files = _folder(settings, run).glob("DOGGEDLY_SECRET_*")
    return {path.name: path.read_text(encoding="utf-8") for path in files}


def drop_secrets(settings: Settings, run: str) -> None:
    for name in load_secrets(settings, run):
        (_folder(settings, run) / name).unlink(missing_ok=True)


def _folder(settings: Settings, run: str) -> Path:
    return settings.run_dir(run) / "secrets"
