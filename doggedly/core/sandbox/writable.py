"""The paths outside a lane that its processes may write."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from itertools import takewhile

from doggedly.model.task.permissions import split_rule

_CACHES = (
    "~/.cache ~/Library/Caches ~/.npm ~/.pnpm-store ~/.local/share/pnpm/store ~/Library/pnpm/store ~/.yarn/berry "
    "~/.bun/install/cache ~/.node-gyp ~/.cargo/registry ~/.cargo/git ~/go/pkg ~/.m2/repository ~/.m2/wrapper "
    "~/.gradle/caches ~/.gradle/wrapper ~/.gradle/daemon ~/.gradle/native ~/.gradle/.tmp ~/.gradle/workers "
    "~/.ivy2 ~/.nuget/packages ~/.bundle/cache ~/.composer/cache ~/.pub-cache ~/.hex/packages ~/.ccache ~/.conda/pkgs"
)
_CACHE_VARIABLES = {
    **dict.fromkeys(("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "GOCACHE"), ("",)),
    **dict.fromkeys(("GOMODCACHE", "npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "CCACHE_DIR"), ("",)),
    "CARGO_HOME": ("registry", "git"),
    "GOPATH": ("pkg",),
}


def caches(env: Mapping[str, str]) -> list[str]:
    """Where the usual package managers and compilers keep what they can fetch or build again."""
    named = [f"{env[name]}/{part}" for name, parts in _CACHE_VARIABLES.items() if env.get(name) for part in parts]
    usual = [env["HOME"] + path[1:] for path in _CACHES.split()] if env.get("HOME") else []
    return [posixpath.normpath(path) for path in (*usual, *named) if path.startswith("/")]


def opened_by(rules: Iterable[str], home: str) -> list[str]:
    """The path of each rule such as `Write(~/data/**)`, up to its first wildcard. A folder ends in a slash."""
    paths = []
    for tool, pattern in map(split_rule, rules):
        if tool in ("write", "edit", "patch") and pattern and pattern.startswith(("/", "~/")):
            parts = re.sub("^~", lambda _: home, pattern).split("/")
            plain = list(takewhile(lambda part: not re.search(r"[*?[]", part), parts))
            paths.append("/".join(plain) + "/" * (plain != parts))
    return paths
