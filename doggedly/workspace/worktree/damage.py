"""Recognises and restores the files whose content had not reached the disk before a power cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from doggedly.workspace.git import Git, nul_joined, readable

_BLOCK_BYTES = 4096
_MAX_COMPARED_BYTES = 50_000_000


@dataclass
class Restored:
    put_back: list[str] = field(default_factory=list)
    """They have the checkpoint's content again."""
    removed: list[str] = field(default_factory=list)
    """They were made after the checkpoint, and nothing of their content was left."""
    unsure: list[str] = field(default_factory=list)
    """They differ from the checkpoint and look whole, but may lack their last edit."""

    def add(self, folder: str, inner: "Restored") -> None:
        self.put_back += [f"{folder}/{path}" for path in inner.put_back]
        self.removed += [f"{folder}/{path}" for path in inner.removed]
        self.unsure += [f"{folder}/{path}" for path in inner.unsure]


def looks_damaged(content: bytes, saved: bytes | None) -> bool:
    """A file system leaves unwritten data as nothing, as zeros, or cut off at the end of a block."""
    if not content.strip(b"\0"):
        return True
    if not saved:
        return False
    zeroed = content.endswith(b"\0") and b"\0" not in saved
    return zeroed or (len(content) % _BLOCK_BYTES == 0 and saved.startswith(content))


def restore_files(git: Git, changed: Sequence[str]) -> Restored:
    """`git` has the checkpoint as its index, from which the files at `changed` differ."""
    restored, tracked = Restored(), set(git.records("ls-files", "-z"))
    for path in dict.fromkeys(changed):
        file = git.cwd / path
        if not _is_comparable(file):
            restored.unsure.append(readable(path))
            continue
        saved = git.run("cat-file", "--filters", f":0:{path}").stdout if path in tracked else None
        if (content := file.read_bytes()) == saved:
            continue
        if not looks_damaged(content, saved):
            restored.unsure.append(readable(path))
        elif saved is None:
            file.unlink()
            restored.removed.append(readable(path))
        else:
            git.run("checkout-index", "-f", "-z", "--stdin", stdin=nul_joined([path]))
            restored.put_back.append(readable(path))
    return restored


def _is_comparable(file: Path) -> bool:
    return not file.is_symlink() and file.is_file() and file.stat().st_size <= _MAX_COMPARED_BYTES
