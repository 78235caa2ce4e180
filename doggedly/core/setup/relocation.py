"""Rewrites the paths of one folder into those of another, in variables, commands and scripts."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

_QUOTING = re.compile(r"""\\.|'[^']*(?:'|\Z)|"(?:\\.|[^"\\])*(?:"|\Z)""", re.DOTALL)
_REST = r"""[^\s'"`:;,|&<>()]*"""
_HOME = r"~|\$HOME|\$\{HOME\}"
_WORD = re.compile(r"""(?:\\.|'[^']*'|"[^"]*"|[^\s'"`:;,=|&<>()\\])+""")
_QUOTES = r"""["'\\]*"""


@dataclass(frozen=True)
class Relocation:
    sources: Sequence[str]
    """The folder's absolute path, in each spelling."""
    target: str
    stays: Callable[[str], bool] = lambda inside: False
    """Given a path from the folder's top, whether it is to be left as it is."""
    home: str = ""
    """What `~` and `$HOME` stand for in a command."""

    def text(self, text: str) -> str:
        if not any(source in text for source in self.sources):
            return text
        return self._replace(text, map(re.escape, self._longest_first), lambda found: self.target)

    def shell(self, command: str) -> str:
        """The old path may be quoted in any part. The new one is quoted as its place in the command needs."""
        return self._replace(command, self._in_shell, self._quoted) if self.sources else command

    @property
    def _longest_first(self) -> list[str]:
        return sorted(self.sources, key=len, reverse=True)

    @cached_property
    def _in_shell(self) -> list[str]:
        def loosely(path: str) -> str:
            return _QUOTES.join(map(re.escape, path))

        home = self.home.rstrip("/")
        below = [source.removeprefix(home) for source in self._longest_first if home and source.startswith(f"{home}/")]
        return [*map(loosely, self._longest_first), *(f"(?:{_HOME}){_QUOTES}{loosely(path)}" for path in below)]

    def _replace(self, text: str, sources: Iterable[str], spelt: Callable[[re.Match[str]], str]) -> str:
        # The target may lie inside the folder, and a flag such as -I may touch the path.
        before = r"(?:(?<![\w.~/$}-])|(?<=-[IL])|(?<=://)|(?<=:///))"
        pattern = rf"{re.escape(self.target)}(?![\w.-])|{before}({'|'.join(sources)})(?![\w.+@-])(?=({_REST}))"

        def moved(found: re.Match[str]) -> str:
            inside = found[2] and found[2].strip("/")
            return found[0] if not found[1] or (inside and self.stays(inside)) else spelt(found)

        return re.sub(pattern, moved, text)

    def _quoted(self, found: re.Match[str]) -> str:
        before, after = (_open_quote(found.string[:end]) for end in found.span())
        spellings = {"'": self.target.replace("'", "'\\''"), '"': re.sub(r'["$`\\]', r"\\\g<0>", self.target)}
        return spellings.get(before, shlex.quote(self.target)) + ("" if before == after else before + after)


def words_of(commands: Iterable[str], home: str) -> list[str]:
    """The words of commands that may be paths, without their quotes and with the home folder spelt out."""
    words = (re.sub(r"""\\(.)|["']""", r"\1", word) for command in commands for word in _WORD.findall(command))
    return [re.sub(rf"^({_HOME})(?=/)", lambda _: home.rstrip("/"), word) for word in words if "/" in word]


def _open_quote(start: str) -> str:
    """The quote that is open at the end of this much of a command, if any."""
    last = [found[0] for found in _QUOTING.finditer(f"{start}\0") if found[0].endswith("\0")]
    return last[0][0].strip("\\") if last else ""
