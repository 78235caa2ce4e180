"""A sandbox's access to each path, and the words in which bubblewrap and Seatbelt take it."""

import json
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Literal

Access = Literal["read", "write", "hidden", "private"]
"""A `private` folder is empty and writable, and what is written there is thrown away."""
PathRules = Mapping[str, Access]
"""By real path. The rule of the nearest folder above holds, and with none a path can be read."""


def access_at(rules: PathRules, path: str) -> Access:
    while path and path not in rules:
        path = path.rpartition("/")[0]
    return rules.get(path or "/", "read")


def is_tighter(one: Access, other: Access) -> bool:
    order = ("hidden", "private", "read", "write")
    return order.index(one) < order.index(other)


def needed(rules: PathRules) -> dict[str, Access]:
    """The rules that change something, each folder before what is in it."""
    kept: dict[str, Access] = {}
    for path in sorted(rules):
        if rules[path] == "private" or rules[path] != access_at(kept, path):
            kept[path] = rules[path]
    return kept


def bubblewrap_options(rules: PathRules, files: Collection[str]) -> list[str]:
    """`files` are those of the hidden paths that are not folders."""
    mounts = needed(rules)
    for path in [path for path, access in mounts.items() if access != "write"]:
        # A mount point cannot be renamed. Any other folder above could be moved away, and replaced.
        for parent in map(str, PurePosixPath(path).parents):
            if access_at(mounts, parent) == "write":
                mounts[parent] = "write"
    options, last = [], []
    for path, access in sorted(mounts.items()):
        if access in ("read", "write"):
            options += ["--ro-bind-try" if access == "read" else "--bind-try", path, path]
        elif path in files:
            options += ["--dev-bind", "/dev/null", path]
        else:
            options += ["--tmpfs", path]
            last += ["--remount-ro", path] * (access == "hidden")
    return options + last


def seatbelt_profile(rules: PathRules) -> str:
    """In a profile the last rule that matches holds."""
    lines = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
    for path, access in needed(rules).items():
        where = f"(subpath {json.dumps(path, ensure_ascii=False)})"
        reads = "allow" if access in ("read", "write") else "deny"
        lines.append(f"({reads} file-read-data {where})")
        lines.append(f"({reads} network-outbound (remote unix-socket {where}))")
        lines.append(f"({'allow' if access == 'write' else 'deny'} file-write* {where})")
    return "\n".join(lines)
