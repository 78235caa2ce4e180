"""Splits shell text into simple commands, without running or expanding anything.

A word comes out with its quotes removed, and with the source of each expansion between two MARKs.
"""

import re
from dataclasses import dataclass, field

MARK = "\0"
MAX_DEPTH = 20
MAX_STEPS = 100_000

_BLANK = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_SEPARATOR = re.compile(r"&&|\|\||\|&|;;&?|;&|[;|\n]|&(?!>)")
_REDIRECT = re.compile(r"\d{0,4}(<<<|<<-?|&>>?|>>|>&|<&|>\||<>|[<>](?!\())[ \t]*")
_BARE = re.compile(r"[^ \t\r\n;&|()<>'\"\\$`]+")
_QUOTED = re.compile(r"[^\"\\$`]+")
_NAME = re.compile(r"\$(?:[A-Za-z_]\w*|[\d@*#?$!-])")
_TILDE = re.compile(r"(\w+=)?(~[\w.-]*)(?![^/\s;&|()<>])")
_SINGLE = re.compile(r"'([^']*)'")
_ANSI = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_ARITHMETIC = re.compile(r"\(\((?:[^()`]|(?<!\$)\([^()`]*+\))*+\)\)")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!"})


class Unreadable(Exception):
    """The call is past a limit, or has no shape that can be judged."""


class UnclosedQuote(Unreadable):
    pass


@dataclass
class Budget:
    """Bounds the work on one call, over all the scripts nested in it."""

    steps: int = MAX_STEPS

    def spend(self, steps: int = 1, depth: int = 0) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Unreadable("it is too long")
        if depth > MAX_DEPTH:
            raise Unreadable(f"it nests more than {MAX_DEPTH} deep")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    redirects: list[tuple[str, str]] = field(default_factory=list)
    subshells: dict[str, list["Command"]] = field(default_factory=dict)
    """The groups and substitutions in it, by their source."""
    stdin: str | None = None
    """A here-document."""
    then: str = ""
    """The operator after it."""


def parse(text: str, budget: Budget, depth: int = 0) -> list[Command]:
    return _Reader(text, budget, depth).commands()


def plain(word: str) -> str:
    return word.replace(MARK, "")


class _Reader:
    def __init__(self, text: str, budget: Budget, depth: int) -> None:
        self._text, self._budget, self._depth = text, budget, depth
        self._at = 0
        self._documents: list[tuple[Command, str, bool, bool]] = []

    def commands(self, *, nested: bool = False) -> list[Command]:
        self._depth += 1
        found, cases = [Command()], 0
        while self._take(_BLANK) and self._at < len(self._text):
            command = found[-1]
            if self._skip(")"):
                if nested and not cases:
                    break
                if cases:
                    command.words.clear()
                found.append(Command())
            elif command.words[:1] == ["[["] and command.words[-1] != "]]" and self._text[self._at] in "<>&|":
                self._at += 1
            elif separator := self._take(_SEPARATOR):
                command.then = separator[0]
                found.append(Command())
                if separator[0] == "\n":
                    self._read_documents()
            else:
                cases = max(0, cases + self._part(found))
        self._depth -= 1
        return [command for command in found if command.words or command.redirects or command.subshells]

    def _part(self, found: list[Command]) -> int:
        """Reads a redirection, a group or a word. Returns 1 where a `case` opens, and -1 where one closes."""
        command, start = found[-1], self._at
        if redirect := self._take(_REDIRECT):
            self._redirect(command, redirect[1])
        elif self._take(_ARITHMETIC):
            pass
        elif self._skip("("):
            group = self.commands(nested=True)
            command.subshells[self._text[start : self._at]] = group
            if not group:  # The name of a function, whose body follows.
                found[-1] = Command()
        else:
            word = self._word(command)
            if word == "{" and command.words[:1] == ["function"]:
                command.words.clear()
            elif not command.words and word == "esac":
                return -1
            elif command.words or word not in _KEYWORDS:
                command.words.append(word)
                return 1 if command.words == ["case"] else 0
        return 0

    def _redirect(self, command: Command, operator: str) -> None:
        start = self._at
        target = self._word(command)
        if operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<"):
            expands = not re.search(r"['\"\\]", self._text[start : self._at])
            self._documents.append((command, plain(target), operator == "<<-", expands))
        elif target and not (operator.endswith("&") and re.fullmatch(r"\d*-?", target)):
            command.redirects.append((operator, target))

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for command, end, indented, expands in documents:
            tabs = "\t*" if indented else ""
            last = re.compile(rf"^{tabs}{re.escape(end)}(?:\r?$|(?=\)))", re.MULTILINE).search(self._text, self._at)
            command.stdin = self._text[self._at : last.start() if last else None]
            self._at = last.end() if last else len(self._text)
            if expands and ("$(" in command.stdin or "`" in command.stdin):
                _Reader(command.stdin, self._budget, self._depth)._until("", command)

    def _word(self, command: Command) -> str:
        parts = [f"{tilde[1] or ''}{MARK}{tilde[2]}{MARK}"] if (tilde := self._take(_TILDE)) else []
        while self._at < len(self._text):
            if bare := self._take(_BARE):
                parts.append(bare[0])
            elif single := self._take(_SINGLE):
                parts.append(single[1])
            elif ansi := self._take(_ANSI):
                parts.append(ansi[1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace"))
            elif self._skip('"') or self._skip('$"'):
                parts.append(self._until('"', command))
            elif self._skip("\\"):
                parts.append(self._text[self._at : self._at + 1].strip("\n"))
                self._at += 1
            elif self._text.startswith(("$", "`", "<(", ">("), self._at):
                parts.append(self._expansion(command))
            elif self._skip("'"):
                raise UnclosedQuote("a quote is not closed")
            else:
                break
        return "".join(parts)

    def _until(self, end: str, command: Command) -> str:
        """Reads text in which only expansions and backslashes are special."""
        parts: list[str] = []
        while self._at < len(self._text):
            if end and self._skip(end):
                return "".join(parts)
            if text := self._take(_QUOTED):
                parts.append(text[0])
            elif self._skip("\\"):
                escaped = self._text[self._at : self._at + 1]
                parts.append(escaped.strip("\n") if escaped in '$`"\\\n' else f"\\{escaped}")
                self._at += 1
            else:
                parts.append(self._expansion(command))
        if end:
            raise UnclosedQuote("a quote is not closed")
        return "".join(parts)

    def _expansion(self, command: Command) -> str:
        start, script = self._at, None
        if self._text.startswith("$((", start) and (arithmetic := _ARITHMETIC.match(self._text, start + 1)):
            self._at = arithmetic.end()
            return "0"
        if self._skip("$(") or self._skip("<(") or self._skip(">("):
            script = self.commands(nested=True)
        elif ticks := self._take(_BACKTICKS):
            script = parse(re.sub(r"\\([`$\\])", r"\1", ticks[1]), self._budget, self._depth)
        elif self._skip("${"):
            self._braces(command)
        elif not self._take(_NAME):
            self._at += 1
            return self._text[start]
        source = self._text[start : self._at]
        if script is not None:
            command.subshells[source] = script
        return f"{MARK}{source}{MARK}"

    def _braces(self, command: Command) -> None:
        self._depth += 1
        while self._at < len(self._text) and not self._skip("}"):
            self._budget.spend(depth=self._depth)
            if self._text[self._at] in "$`":
                self._expansion(command)
            else:
                self._at += 2 if self._text[self._at] == "\\" else 1
        self._depth -= 1

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._budget.spend(depth=self._depth)
            self._at = match.end()
        return match

    def _skip(self, text: str) -> bool:
        if there := self._text.startswith(text, self._at):
            self._budget.spend(depth=self._depth)
            self._at += len(text)
        return there
