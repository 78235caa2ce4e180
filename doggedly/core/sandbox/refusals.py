"""Recognises a sandbox's refusals in a program's output, and says which line lifts each."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from doggedly.core.sandbox.credentials import ALL, Credentials
from doggedly.core.text import one_line

_READ_ONLY = r"read-only file ?system|\bEROFS\b"
_DENIED = re.compile(rf"{_READ_ONLY}|permission denied|\bEACCES\b|operation not permitted|\bEPERM\b", re.IGNORECASE)
_MISSING = re.compile("no such file|not found|not exist|ENOENT|cannot|could ?n.t|unable|refused|denied", re.IGNORECASE)
_PATH = re.compile(r"""['"`‘](/[^'"`’\n]+)|(?<![\w./:])(/[^\s'"`’:,()]+)|: (/[^:\n]+): """)  # noqa: RUF001
_SUDO = re.compile(r'sudo: .*("no new privileges"|must be owned by uid 0|is owned by uid)')
_SIGNS = (
    *("read-only", "erofs", "denied", "eacces", "not permitted", "eperm"),
    *("no such file", "not found", "not exist", "enoent", "cannot", "couldn", "could n", "unable", "refused"),
    "sudo: ",
)
"""Each line that the three patterns above match has one of these, which are far quicker to look for."""
_TELLING = [each for each in ALL if each.missed != Credentials.missed]
_MAX_LINES, _MAX_CHARS, _MAX_REFUSALS = 200, 2000, 3
_WHERE = "add this to the task or to ~/.config/doggedly/config.yaml"
_OFF = "environment: {sandbox: false}"


@dataclass(frozen=True)
class Refusal:
    what: str
    setting: str
    written: str = ""
    """The path, if a write was refused."""

    @property
    def text(self) -> str:
        return one_line(f"The sandbox {self.what}. To allow that, {_WHERE}: {self.setting}", 1000)


@dataclass(frozen=True)
class Closed:
    """What a sandbox keeps from its processes."""

    home: str
    is_read_only: Callable[[str], bool]
    """Whether the user could write a path, and the sandbox cannot."""
    hidden: Sequence[tuple[Credentials, Sequence[str]]]
    """Those that the user has, each with its paths."""


def may_hold_refusal(output: str) -> bool:
    """A quick test, which spares most output a look at the machine."""
    lower = output.lower()
    return any(sign in lower for sign in _SIGNS) or any(re.search(each.missed, output) for each in _TELLING)


def refusals_in(output: str, closed: Closed) -> list[Refusal]:
    return list(dict.fromkeys(_refusals(output, closed)))[:_MAX_REFUSALS]


def is_last_word(output: str, refusals: Iterable[Refusal]) -> bool:
    """Whether the program ended on a refused write, and did not carry on after it."""
    own = [line for line in output.strip().splitlines() if not is_refusal(line)]
    return any(refusal.written in line for refusal in refusals for line in own[-1:])


def got_further(output: str, trial: str) -> bool:
    """Whether most of what a program printed once its writes were allowed is new, so that a refusal had stopped it."""
    before, after = ({without_numbers(line) for line in text.splitlines() if line.strip()} for text in (output, trial))
    return len(after - before) > len(after & before)


def without_numbers(text: str) -> str:
    """Times, process ids and random names differ from one start of a program to the next."""
    return re.sub(r"(?<![a-z])[0-9a-f]{8,}|[\d.]+", "0", text)


def of_host(host: str) -> Refusal:
    return Refusal(f"refused a connection to {host}", f"{host} in the list environment.network")


def is_refusal(text: str) -> bool:
    return text.startswith("The sandbox ") and _WHERE in text


def for_agent(texts: Iterable[str]) -> str:
    said = " ".join(texts)
    return (
        f"{said} This is no fault of the project's, and only the user can change that setting. Use your own folder or "
        "a temporary one if you can. If the work cannot be done without it, say so in your report."
    )


def _refusals(output: str, closed: Closed) -> Iterator[Refusal]:
    lines = [line[:_MAX_CHARS] for line in output.splitlines()]
    # Some programs name the path on the line before the error.
    denied = [(line, before) for before, line in zip(["", *lines], lines, strict=False) if _DENIED.search(line)]
    for line, before in denied[:_MAX_LINES]:
        found = next(filter(closed.is_read_only, [*reversed(_paths(line)), *_paths(before)[-1:]]), None)
        if found:
            yield _of_write(found, closed.home)
    missing = "\n".join(filter(_MISSING.search, lines))
    for credentials, paths in closed.hidden:
        if any(path in missing for path in paths) or re.search(credentials.missed, output):
            what = f"hides {credentials.name} ({', '.join(_short(path, closed.home) for path in paths[:3])})"
            yield Refusal(what, _allow(f"Bash({credentials.program} *)"))
    if _SUDO.search(output):
        yield Refusal("lets no program gain rights, as sudo does", _OFF)


def _paths(line: str) -> list[str]:
    """Not the script that a shell names at the start of its message."""
    line = re.sub(r"^[^:]*: (line )?\d+:", ":", line)
    return [posixpath.normpath("".join(groups)) for groups in _PATH.findall(line)]


def _of_write(path: str, home: str) -> Refusal:
    folder = posixpath.dirname(path)
    pattern = path if folder in (home, "/") else f"{folder}/**"
    return Refusal(f"refused a write to {path}", _allow(f"Write({_short(pattern, home)})"), path)


def _allow(rule: str) -> str:
    return f"permissions: {{allow: [{json.dumps(rule, ensure_ascii=False)}]}}"


def _short(path: str, home: str) -> str:
    return f"~{path[len(home) :]}" if path.startswith(f"{home}/") else path
