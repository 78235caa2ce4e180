"""The commands that cannot write, and what some of them print."""

import posixpath
import re
from collections.abc import Sequence

from doggedly.core.policy.boundaries import within
from doggedly.core.policy.options import split
from doggedly.core.policy.shell_parser import MARK
from doggedly.core.policy.writes import found

_SHOW_FILES = ("cat", "head", "tail", "wc", "nl", "cut", "diff", "cmp", "grep", "rg", "sed")
_ALWAYS = re.compile("cat|head|tail|wc|nl|cut|tr|diff|cmp|grep|ls|stat|du|pwd|cd|echo|true|which|basename|dirname")
_GIT = ("status", "log", "diff", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "merge-base")
_UNLESS = {
    "find": re.compile("-(delete|exec|ok|fprint|fls)"),
    "rg": re.compile("--(pre|hostname-bin)(=|$)"),
    "git": re.compile(r"--(ou|op|ext-|textc)|-\w*O"),
}


def reads_only(words: Sequence[str]) -> bool:
    """Whether a command cannot write.

    Takes the words before expansion, since a value could hold an option that writes.
    """
    program, *rest = words
    if _ALWAYS.fullmatch(program):
        return True
    if any(re.search(f"{MARK}[$`]", word) or ("{" in word and "," in word) for word in rest):
        return False
    if program == "sed":
        lines = len(rest) > 1 and rest[0] == "-n" and re.fullmatch(r"\d+(,(\d+|\$))?p", rest[1])
        return bool(lines) and not split(rest[1:]).options
    if program == "git":
        given = split(rest, "-C", in_order=True)
        if any(name not in ("-C", "--no-pager") for name, _ in given.options):
            return False
        if not given.operands or given.operands[0] not in _GIT:
            return False
    return program in _UNLESS and not any(map(_UNLESS[program].match, rest))


def shown(program: str, words: Sequence[str]) -> list[str]:
    """The files whose content a command prints."""
    if program not in _SHOW_FILES:
        return []
    if program not in ("grep", "rg", "sed"):
        return split(words, "-n -c" if program in ("head", "tail") else "").operands
    given = split(words, "-e -f -A -B -C -m -g -t --include --exclude --exclude-dir")
    return given.operands if given.has("-e -f") else given.operands[1:]


def printed(program: str, words: Sequence[str], piped: list[str] | None, cwd: str, lane: str) -> list[str] | None:
    """What a command prints, with globs for the names of files, or None if only running it would tell."""
    given = split(words)
    match program:
        case "echo":
            return given.operands
        case "date" | "seq" | "basename":
            return ["*"]
        case "dirname":
            return [posixpath.dirname(path) or "." for path in given.operands]
        case "pwd":
            return [cwd]
        case "find":
            return found(words)
        case "ls":
            return given.operands or ["*"]
        case "mktemp":
            given = split(words, "-p")
            folders = given.values("-p") or ([] if given.has("-t") else given.operands) or ["/tmp"]
            return [f"{folders[0]}/tmp.XXXXXXXXXX"]
        case "git" if "--show-toplevel" in words:
            return [lane if within(cwd, lane) else cwd]
        case "git" if given.has("--name-only -l") or "ls-files" in words:
            return [posixpath.join(cwd, "*")]
        case "grep" | "rg" if given.has("-l -L --files --files-with-matches"):
            return shown(program, words) or ["*"]
        case "grep" | "sort" | "uniq" | "head" | "tail" | "cat" if not shown(program, words):
            return piped
    return None
