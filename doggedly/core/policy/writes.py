"""Which paths a command writes or deletes, as far as its words say."""

import posixpath
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Literal

from doggedly.core.policy.options import split
from doggedly.core.policy.shell_parser import MARK

Targets = list[tuple[Literal["write", "replace", "delete"], str]]

_DELETE = ("rm", "rmdir", "unlink", "shred")
_WRITE_OPERANDS = {"tee": "", "touch": "-d -t -r --date --reference", "mkdir": "-m --mode", "truncate": "-s -r --size"}
_WRITE_OPTIONS = {
    "curl": "-o --output --output-dir",
    "wget": "-O -P --output-document --directory-prefix",
    "sort": "-o --output",
    "unzip": "-d",
}
_GIT_CHANGES = re.compile(
    "add|am|apply|checkout|cherry-pick|clean|commit|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch"
)


def targets(program: str, words: Sequence[str], home: str) -> Targets:
    if program in _DELETE:
        return [("delete", path) for path in split(words, "-n -s" if program == "shred" else "").operands]
    if program in _WRITE_OPERANDS:
        return _written(split(words, _WRITE_OPERANDS[program]).operands)
    if names := _WRITE_OPTIONS.get(program):
        return _written([path for path in split(words, f"{names} -H -X").values(names) if path != "-"])
    if program == "git":
        return _git(words, home)
    return _OTHERS[program](program, words) if program in _OTHERS else []


def find_roots(words: Sequence[str]) -> list[str]:
    rest = [word for word in words if word not in ("-H", "-L", "-P")]
    return list(takewhile(lambda word: not word.startswith(("-", "(", "!")), rest)) or ["."]


def found(words: Sequence[str]) -> list[str]:
    """Globs for what `find` finds."""
    names = [words[at + 1] for at, word in enumerate(words[:-1]) if word == "-name"]
    name = names[0] if len(names) == 1 and not {"!", "-not", "-o"} & set(words) else "*"
    return [posixpath.join(root, name) for root in find_roots(words)]


def _written(paths: Sequence[str]) -> Targets:
    return [("write", path) for path in paths]


def _copy(program: str, words: Sequence[str]) -> Targets:
    valued = {"rsync": "-e -f --exclude --include --filter", "install": "-t -m -o -g", "scp": "-i -o -P"}
    given = split(words, valued.get(program, "-t -S --target-directory"))
    if program == "install" and given.has("-d"):
        return _written(given.operands)
    folders = [] if program == "rsync" else given.values("-t --target-directory")
    sources, ends = (given.operands, folders) if folders else (given.operands[:-1], given.operands[-1:])
    if program == "ln":
        return [("replace", path) for path in (ends if sources else ["."])]
    if program in ("rsync", "scp") and ends and re.match(r"[^/]+:", ends[0]):
        return [("write", f"{MARK}{ends[0]}{MARK}")]
    moved: Targets = [("delete", path) for path in sources if program == "mv"]
    return _written(ends) + moved


def _in_place(program: str, words: Sequence[str]) -> Targets:
    scripts = "-e -f --expression --file" if program == "sed" else "-e -E"
    # The suffix of a backup is no option, and on macOS it is a word of its own, often empty.
    given = split([re.sub(r"^(-[a-z]*i)\..*", r"\1", word) for word in words if word], f"{scripts} -I -M -m")
    if not given.has("-i --in-place"):
        return []
    return _written(given.operands if given.has(scripts) else given.operands[1:])


def _mode(_program: str, words: Sequence[str]) -> Targets:
    given = split(words)
    no_mode = given.has("--reference -r -w -x")
    return _written(given.operands if no_mode else given.operands[1:])


def _find(_program: str, words: Sequence[str]) -> Targets:
    deleted: Targets = [("delete", path) for path in found(words) if "-delete" in words]
    return deleted + _written([words[at + 1] for at, word in enumerate(words[:-1]) if re.match("-f(print|ls)", word)])


def _tar(_program: str, words: Sequence[str]) -> Targets:
    given = split([f"-{words[0].removeprefix('-')}", *words[1:]] if words else [], "-f -C --file --directory")
    if given.has("-x --extract") and not given.has("-O"):
        return _written(given.values("-C --directory") or ["."])
    return _written([path for path in given.values("-f --file") if path != "-" and given.has("-c -r -u --create")])


def _dd(_program: str, words: Sequence[str]) -> Targets:
    return _written([word[3:] for word in words if word.startswith("of=")])


def _git(words: Sequence[str], home: str) -> Targets:
    action = words[0] if words else ""
    given = split(words[1:], "-b -c -o --branch --depth --origin --filter")
    if action == "clone":
        return _written(given.operands[1:2] or [posixpath.basename(source) for source in given.operands])
    if action == "init":
        return _written(given.operands[:1] or ["."])
    if action == "config" and given.has("--global --system"):
        changes = given.has("--unset --unset-all") or (len(given.operands) > 1 and given.operands[0] != "get")
        file = f"{home}/.gitconfig" if given.has("--global") else "/etc/gitconfig"
        return _written([file]) if changes else []
    if action in ("branch", "tag"):
        return _written(["."]) if given.has("-d -D -f -m -M --delete --force") else []
    looks = action == "stash" and given.operands[:1] in (["list"], ["show"])
    return _written(["."]) if _GIT_CHANGES.fullmatch(action) and not looks else []


_OTHERS: dict[str, Callable[[str, Sequence[str]], Targets]] = {
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync", "scp"), _copy),
    **dict.fromkeys(("sed", "perl"), _in_place),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _mode),
    "find": _find,
    "tar": _tar,
    "dd": _dd,
}
