"""What the user's and the repository's files for Codex forbid, and what of them is left out."""

import ast
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

from doggedly.activities.agents.codex import home
from doggedly.activities.agents.codex.rpc import Json
from doggedly.activities.agents.common.settings import host
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, as_first_read, down_to, text_of

_MAX_SPELLINGS = 200
_BY_DECISION = {"forbidden": "deny", "prompt": "ask"}


@dataclass(frozen=True)
class Limits:
    deny: list[str]
    """Rules of the policy, such as `Bash(git push *)`."""
    ask: list[str]
    unreadable: Json
    """The entries of the user's permission profile that deny a path."""


def limits(snapshot: SettingsSnapshot, lane: Path, folder: Path) -> Limits:
    def users() -> Json:
        files = sorted(home.users(snapshot.env).glob("rules/*.rules"))
        return {
            "rules": [rule for file in files for rule in _rules(file)],
            "unreadable": _unreadable(_config(snapshot.env)),
        }

    own = as_first_read(snapshot, "codex", users)
    files = [file for each in down_to(folder) for file in sorted((snapshot.files / each).glob(".codex/rules/*.rules"))]
    rules = [*own["rules"], *(rule for file in files for rule in _rules(file))]
    in_lane = {
        f"{lane}{path.removeprefix(str(snapshot.checkout))}": access
        for path, access in own["unreadable"].items()
        if Path(path).is_relative_to(snapshot.checkout)
    }
    deny, ask = ([rule for kind, rule in rules if kind == wanted] for wanted in ("deny", "ask"))
    return Limits(deny, ask, own["unreadable"] | in_lane)


def rows(snapshot: SettingsSnapshot, folder: Path, *, container: bool) -> dict[str, list[str]]:
    env, config, left_out = snapshot.env, _config(snapshot.env), []
    own = home.users(env) / "config.toml"
    for name in (f"{each / '.codex' / file}" for each in down_to(folder) for file in ("config.toml", "hooks.json")):
        if (snapshot.files / name).is_file():
            left_out.append(f"{name}: of a repository's settings, only rules that forbid or prompt are taken")
    if config.get("hooks") or (home.users(env) / "hooks.json").is_file():
        left_out.append("your hooks: they act without asking")
    if config.get("plugins"):
        left_out.append("your plugins: they act without asking")
    if container and config:
        left_out.append(f"{own}, with its provider and MCP servers: the container sees none of your files")
        config = {}
    servers = [name for name, server in _table(config, "mcp_servers").items() if _table(server).get("enabled", True)]
    shown = {"Login": [_login(env, config, own, container=container)], "MCP servers": servers, "Left out": left_out}
    return {title: lines for title, lines in shown.items() if lines}


def _login(env: Mapping[str, str], config: Json, own: Path, *, container: bool) -> str:
    name = str(config.get("model_provider") or "openai")
    if name != "openai":
        url = _table(_table(config, "model_providers"), name).get("base_url")
        return f"the provider {name} in {own}" + (f", through {host(str(url))}" if url else "")
    key = next(filter(env.get, ("CODEX_API_KEY", "OPENAI_API_KEY")), None) if container else home.key_variable(env)
    url_from_shell = env.get("OPENAI_BASE_URL") if key else None
    url = url_from_shell or config.get("openai_base_url")
    login = f"{key} from your shell" if key else "your Codex login"
    return login + (f", through {host(str(url))}" if url else "")


def _config(env: Mapping[str, str]) -> Json:
    with suppress(ValueError):  # Codex itself says what is wrong with it, before any spend.
        return tomllib.loads(text_of(home.users(env) / "config.toml"))
    return {}


def _table(value: Any, key: str | None = None) -> Json:
    found = value if key is None else value.get(key)
    return found if isinstance(found, dict) else {}


def _unreadable(config: Json) -> Json:
    profiles, name = dict(_table(config, "permissions")), config.get("default_permissions")
    found: Json = {}
    while profile := _table(profiles.pop(str(name), None)):
        for path, access in _table(profile, "filesystem").items():
            if below := {key: value for key, value in _table(access).items() if value in ("deny", "none")}:
                found[path] = found.get(path, {}) | below
            elif access in ("deny", "none"):
                found[path] = access
        name = profile.get("extends")
    return found


def _rules(file: Path) -> Iterator[list[str]]:
    """The rules that forbid or prompt, each with its kind. Starlark's calls and literals are Python's."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for call in ast.walk(ast.parse(text_of(file))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "prefix_rule":
                with suppress(ValueError, TypeError, KeyError):
                    given = dict(zip(("pattern", "decision"), call.args, strict=False))
                    given |= {str(word.arg): word.value for word in call.keywords}
                    kind = _BY_DECISION[ast.literal_eval(given["decision"])]
                    choices = [[word] if isinstance(word, str) else word for word in ast.literal_eval(given["pattern"])]
                    for words in islice(product(*choices), _MAX_SPELLINGS):
                        yield [kind, f"Bash({' '.join(words)} *)"]
