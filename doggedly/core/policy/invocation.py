"""One simple command, in the form that the rules on remote things, databases and the machine read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from doggedly.core.policy.shell_parser import MARK

_MAX_OPERANDS = 16
"""No subcommand comes later than this."""
_VARIABLE = re.compile(rf"{MARK}\$\{{?(\w+)\}}?{MARK}")
_LOOPBACK = re.compile(r"(?:[\w-]+\.)*localhost(?:\.localstack\.cloud)?|127(?:\.\d+){3}|0\.0\.0\.0|\[?::1\]?")
_ADDRESS = re.compile(r"(?:[\w+:]+://)?(?:[^/]*@)?(\[[^]]*\]|::1|[^/:?]*)(?::([^/?]*))?(?:/([^?]*))?")
_PACKAGES = {
    "aws-cdk": "cdk",
    "awscli": "aws",
    "firebase-tools": "firebase",
    "@railway/cli": "railway",
    "@aws-amplify/cli": "amplify",
}


@dataclass(frozen=True)
class Concern:
    """Why the default policy asks about a command, if it does."""

    text: str = ""
    targets: tuple[str, ...] = ()
    """The named things that it acts on. If the agent made all of them, there is no question."""
    creates: tuple[str, ...] = ()


@dataclass(frozen=True)
class Invocation:
    path: str
    """The program as it was written, or the package that a runner such as npx was given."""
    words: Sequence[str]
    stdin: Sequence[str] | None
    variables: Mapping[str, str]
    """The agent's environment, with what the call has assigned. No value may reach a message."""

    @cached_property
    def program(self) -> str:
        package = re.sub(r"(?<=\w)(@[\w.^~-]+|==.*)$", "", self.path)
        return _PACKAGES.get(package) or package.rpartition("/")[2].removesuffix("-cli")

    @cached_property
    def operands(self) -> list[tuple[str, bool]]:
        """The first words that are no options, each with whether it may be the value of the option before it."""
        pairs = zip(self.words, ["", *self.words], strict=False)
        return [
            (word, before.startswith("-") and "=" not in before and before != "--")
            for word, before in pairs
            if not word.startswith("-")
        ][:_MAX_OPERANDS]

    def says(self, phrases: str) -> str:
        """The first of these subcommands that the command has, whichever of its options take a value."""
        return next((phrase for phrase in phrases.split(", ") if phrase and self._starts_with(phrase.split())), "")

    def values(self, names: str) -> list[str]:
        """The values of these options, as in `-h x`, `--host x` and `--host=x`."""
        found = []
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            name, equals, value = word.partition("=")
            if name in names.split():
                found.append(self.resolved(value if equals else following))
        return found

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def resolved(self, word: str) -> str:
        return _VARIABLE.sub(lambda found: self.variables.get(found[1], found[0]), word)

    def _starts_with(self, phrase: list[str]) -> bool:
        matched = {0}
        for word, may_be_value in self.operands:
            further = {count + 1 for count in matched if fnmatchcase(word, phrase[count])}
            if len(phrase) in further:
                return True
            matched = further | matched if may_be_value else further
        return False


def address(text: str) -> tuple[str, str, str]:
    """The host, port and path of a URL, or of `user@host:port`."""
    found = _ADDRESS.match(text)
    return (found[1].lower(), found[2] or "", found[3] or "") if found else (text, "", "")


def is_loopback(text: str) -> bool:
    return bool(_LOOPBACK.fullmatch(address(text)[0]))
