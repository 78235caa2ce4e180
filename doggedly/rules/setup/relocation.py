"""Rewrites the paths of one folder into those of another, in variables, commands and scripts."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_QUOTING = re.compile(r"""\\.|'[^']*(?:'|\Z)|"(?:\\.|[^"\\])*(?:"|\Z)""", re.DOTALL)
_REST = r"""[^\s'"`:;,|&<>()]*"""


@dataclass(frozen=True)
class Relocation:
    sources: Sequence[str]
    """The folder's absolute path, in each spelling."""
    target: str
    stays: Callable[[str], bool] = lambda inside: False
    """Given a path from the folder's top, whether it is to be left as it is."""

    def text(self, text: str) -> str:
        return self._replace(text, lambda before: self.target)

    def shell(self, command: str) -> str:
        """The new path is quoted as its place in the command needs."""
        return self._replace(command, self._quoted)

    def _replace(self, text: str, spelt: Callable[[str], str]) -> str:
        if not any(source in text for source in self.sources):
            return text
        sources = "|".join(map(re.escape, sorted(self.sources, key=len, reverse=True)))
        # The target may lie inside the folder, and a flag such as -I may touch the path.
        before = r"(?:(?<![\w.~/$}-])|(?<=-[IL])|(?<=://)|(?<=:///))"
        pattern = rf"{re.escape(self.target)}(?![\w.-])|{before}({sources})(?![\w.+@-])(?=({_REST}))"

        def moved(found: re.Match[str]) -> str:
            inside = found[2] and found[2].strip("/")
            return found[0] if not found[1] or (inside and self.stays(inside)) else spelt(text[: found.start()])

        return re.sub(pattern, moved, text)

    def _quoted(self, before: str) -> str:
        last = [found[0] for found in _QUOTING.finditer(f"{before}\0") if found[0].endswith("\0")]
        if last and last[0][0] == "'":
            return self.target.replace("'", "'\\''")
        if last and last[0][0] == '"':
            return re.sub(r'["$`\\]', r"\\\g<0>", self.target)
        return shlex.quote(self.target)
