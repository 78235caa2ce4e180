"""Files that hold secrets, that others read at any moment, or that another process writes."""

import os
import tempfile
from pathlib import Path

from doggedly.host import durability


def write_private(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replaces the file in one step with one that only its owner can read.

    Without `durable`, a power cut may leave it empty.
    """
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        (durability.replace if durable else os.replace)(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)


def last_line(file: Path) -> str:
    """The last line of a process's output, for an error message."""
    lines = file.read_text(errors="replace").strip().splitlines() if file.exists() else []
    return "".join(filter(str.isprintable, lines[-1]))[:500] if lines else "it printed nothing"
