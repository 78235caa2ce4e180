"""A program's output as a terminal would leave it: progress bars in their last state, and no codes."""

import re

from doggedly.core.text import plain

_CODE = re.compile(
    r"(\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-9AB]|\x1b[=>78]|[\r\n\b\a])"
)
_MOVE = re.compile(r"\x1b\[([0-9]{0,4})(?:;[0-9]*)?([A-HJK])")
_WIDTH = 500


def as_printed(output: str) -> str:
    """Text can erase what came before it, so this is not for a command or a file that a person is to judge."""
    if not re.search(r"[\x1b\r\b\a]", output):
        return plain(output)
    screen = _Screen()
    for index, part in enumerate(_CODE.split(output)):
        if index % 2:
            screen.obey(part)
        elif part:
            screen.write(part)
    return plain("\n".join(line.rstrip(" ") for line in screen.lines))


class _Screen:
    def __init__(self) -> None:
        self.lines = [""]
        self._row = self._column = 0

    def write(self, text: str) -> None:
        line, end = self.lines[self._row].ljust(self._column), self._column + len(text)
        self.lines[self._row] = line[: self._column] + text + line[end:]
        self._column = end

    def obey(self, code: str) -> None:
        if code == "\n":
            self._row, self._column = self._row + 1, 0
            if self._row == len(self.lines):
                self.lines.append("")
        elif code == "\r":
            self._column = 0
        elif code == "\b":
            self._column = max(0, self._column - 1)
        elif found := _MOVE.fullmatch(code):
            (self._erase if found[2] in "JK" else self._move)(found[2], int(found[1] or 0))

    def _move(self, letter: str, count: int) -> None:
        count = max(count, 1)
        rows = {"A": -count, "F": -count, "B": count, "E": count}.get(letter, 0)
        self._row = min(max(self._row + rows, 0), len(self.lines) - 1)
        columns = {"C": self._column + count, "D": self._column - count, "E": 0, "F": 0, "G": count - 1}
        self._column = min(max(columns.get(letter, self._column), 0), max(_WIDTH, len(self.lines[self._row])))
        if letter == "H" and self.lines[self._row]:  # A new screen goes below the old one, as in the scrollback.
            self.obey("\n")

    def _erase(self, letter: str, mode: int) -> None:
        line = self.lines[self._row]
        if mode == 0:
            self.lines[self._row] = line[: self._column]
            if letter == "J":
                del self.lines[self._row + 1 :]
        elif letter == "K":
            self.lines[self._row] = " " * self._column + line[self._column :] if mode == 1 else ""
