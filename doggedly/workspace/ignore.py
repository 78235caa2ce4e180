"""What stays out of commits."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

HANDOFF_FOLDER = ".doggedly"
DEPENDENCIES = "node_modules"


@dataclass(frozen=True)
class Private:
    """Paths whose state in a working tree never reaches a commit."""

    paths: tuple[str, ...] = ()

    @classmethod
    def of(cls, paths: Iterable[str]) -> "Private":
        return cls((HANDOFF_FOLDER, *(PurePosixPath(path).as_posix() for path in paths)))

    def holds(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{own}/") for own in self.paths)

    def bars(self, path: str) -> bool:
        """Whether a new file at `path` stays out even when it is added by force."""
        return self.holds(path) or f"{path}/".startswith(".venv/") or "/__pycache__/" in f"/{path}"

    def inside(self, folder: str) -> "Private":
        """The same paths, as seen from a submodule."""
        return Private(tuple(path[len(folder) + 1 :] for path in self.paths if path.startswith(f"{folder}/")))

    def patterns(self) -> list[str]:
        return ["/.venv", "__pycache__/", *(f"/{_escaped(path)}" for path in self.paths)]

    def options(self) -> list[str]:
        """The patterns as options, which outrank every ignore file."""
        return [f"--exclude={pattern}" for pattern in self.patterns()]


def rooted(folder: str, text: str) -> str:
    """Rewrites the ignore file of `folder` so that it means the same when read at the root."""
    lines = []
    for line in text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n"):
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        if line.startswith("#") or not pattern.strip(" /"):
            continue
        if folder:
            anchored = "/" in pattern.rstrip(" ").removesuffix("/")
            pattern = f"/{_escaped(folder)}/" + (pattern.removeprefix("/") if anchored else f"**/{pattern}")
        lines.append(f"{sign}{pattern}\n")
    return "".join(lines)


def _escaped(path: str) -> str:
    return re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
