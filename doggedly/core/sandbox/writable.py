"""The paths outside a lane that its processes may write."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile

from doggedly.model.task.permissions import split_rule

_IN_GRADLE = "caches wrapper daemon native .tmp workers notifications"
_CACHES = {
    "": "~/.cache ~/.npm $XDG_CACHE_HOME $PIP_CACHE_DIR $UV_CACHE_DIR $POETRY_CACHE_DIR $npm_config_cache "
    "$NPM_CONFIG_CACHE $YARN_CACHE_FOLDER $COREPACK_HOME $GOCACHE $GOMODCACHE $CCACHE_DIR $HF_HOME",
    "sandbox-exec": "~/Library/Caches ~/Library/pnpm/store",
    "pnpm": "~/.local/share/pnpm/store $PNPM_HOME/store $XDG_DATA_HOME/pnpm/store ~/.local/state/pnpm "
    "~/.local/share/pnpm/.tools",
    "yarn": "~/.yarn/berry",
    "bun": "~/.bun/install/cache",
    "cargo": "~/.cargo/registry ~/.cargo/git $CARGO_HOME/registry $CARGO_HOME/git",
    "go": "~/go/pkg $GOPATH/pkg ~/.config/go/telemetry",
    "java": "~/.m2/repository ~/.m2/wrapper "
    + " ".join(f"{home}/{name}" for home in ("~/.gradle", "$GRADLE_USER_HOME") for name in _IN_GRADLE.split()),
    "sbt": "~/.ivy2 ~/.sbt/boot",
    "dotnet": "~/.nuget/packages ~/.local/share/NuGet",
    "bundle": "~/.bundle/cache",
    "composer": "~/.composer/cache",
    "dart": "~/.pub-cache/hosted",
    "mix": "~/.hex/packages",
    "conda": "~/.conda/pkgs",
}
"""By the program that uses them. Programs and settings lie beside several of them, and stay read-only."""


def caches(env: Mapping[str, str], is_installed: Callable[[str], object]) -> list[str]:
    """Where the package managers and compilers keep what they can fetch or build again."""
    paths = [path for program, each in _CACHES.items() if not program or is_installed(program) for path in each.split()]
    found = re.findall(r"-Dmaven\.repo\.local=(/\S+)", f"{env.get('MAVEN_OPTS')} {env.get('MAVEN_ARGS')}")
    for start, _, rest in (path.replace("~", "$HOME").partition("/") for path in paths):
        if (value := env.get(start[1:], "")).startswith("/"):
            found.append(posixpath.normpath(f"{value}/{rest}"))
    return found


def opened_by(rules: Iterable[str], home: str, tools: Iterable[str] = ("write", "edit", "patch")) -> list[str]:
    """The path of each rule such as `Write(~/data/**)`, up to its first wildcard. A folder ends in a slash."""
    paths = []
    for tool, pattern in map(split_rule, rules):
        if tool in tools and pattern and pattern.startswith(("/", "~/")):
            parts = re.sub("^~", lambda _: home, pattern).split("/")
            plain = list(takewhile(lambda part: not re.search(r"[*?[]", part), parts))
            paths.append("/".join(plain) + "/" * (plain != parts))
    return paths
