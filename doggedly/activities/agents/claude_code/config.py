"""Merges the user's and the repository's Claude Code settings for one lane.

Claude Code is not left to read them: it would take a repository's logins and allow rules, and each file as it is now.
"""

import filecmp
import json
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from doggedly.activities.agents.claude_code import rules, user_files
from doggedly.activities.agents.claude_code.user_files import LOCAL, LOGIN_KEYS, Json, listed, mapping
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, down_to
from doggedly.core.sessions.own_tools import SERVER

PROVIDER = re.compile(
    r"(ANTHROPIC|CLAUDE|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX|OTEL|DISABLE|ENABLE)_.*|.*_PROXY"
    r"|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED|SSL_CERT_(FILE|DIR)|API_TIMEOUT_MS|MAX_THINKING_TOKENS",
    re.IGNORECASE,
)
"""The variables that choose a login or an endpoint, or that steer Claude Code itself."""
_LIMITS = re.compile(r"BASH_\w+_(TIMEOUT_MS|LENGTH)|MCP_(TOOL_)?TIMEOUT|MAX_MCP_OUTPUT_TOKENS")
_RUNTIME = re.compile(r"DOGGEDLY_.*|HOME|PWD|CLAUDE_CONFIG_DIR|CLAUDE_ENV_FILE|GIT_(DIR|WORK_TREE|INDEX_FILE)")
_PREFERENCES = (
    *("model", "effortLevel", "alwaysThinkingEnabled", "outputStyle", "language", "attribution", "includeCoAuthoredBy"),
    *("includeGitInstructions", "respectGitignore", "skillOverrides"),
)
"""All that a repository may set, besides what is read here."""
_READ_HERE = (
    *("$schema", "env", "permissions", "hooks", "disableAllHooks", "claudeMdExcludes", "mcpServers", "projects"),
    *("enableAllProjectMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers", "statusLine"),
    *("enabledPlugins", "extraKnownMarketplaces"),
)
_LOOSENING = ("allow", "defaultMode", "additionalDirectories")
_UNRUN_HOOKS = ("PermissionRequest", "WorktreeCreate", "WorktreeRemove")
"""The first would answer in a person's place."""
_SCRIPT = re.compile(r"""(?<![^\s"'=;&|(])("?\$\{?CLAUDE_PROJECT_DIR\}?"?/)?([\w.@+/-]+)("?)""")
_BEFORE_A_SCRIPT = re.compile(r"""(^|[;&|(\n]|\b(\w*sh|python[\d.]*|node|bun|tsx|ruby|perl|run|source))\s*["']?$""")
"""Any other file that a hook names is what it works on, and must be the lane's."""


@dataclass
class Config:
    settings: Json = field(default_factory=dict)
    """The user's other keys, which go to Claude Code as they are."""
    preferences: Json = field(default_factory=dict)
    """The repository's preferences, such as the model."""
    env: dict[str, str] = field(default_factory=dict)
    """For Claude Code's process."""
    command_env: dict[str, str] = field(default_factory=dict)
    """A repository's variables, which reach commands and hooks but not Claude Code's process."""
    permissions: Json = field(default_factory=dict)
    ask: list[str] = field(default_factory=list)
    hooks: dict[str, list[Json]] = field(default_factory=dict)
    written_hooks: list[tuple[str, Json]] = field(default_factory=list)
    """Each hook with its event, as the user would know it."""
    servers: Json = field(default_factory=dict)
    excluded: list[str] = field(default_factory=list)
    """Globs of instruction files that are not to be read."""
    origins: dict[str, str] = field(default_factory=dict)
    """The file that each variable and each key of `settings` comes from."""
    left_out: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Layer:
    name: str
    """The file, as the user knows it."""
    data: Json
    folder: Path | None = None
    """The project's folder in the repository. None for the user's settings for all projects."""
    own: bool = True


def read(snapshot: SettingsSnapshot, lane: Path, folder: Path, stand_in: Path, *, container: bool = False) -> Config:
    """`folder` is the working folder, relative to the lane. The session finds the snapshot's files in `stand_in`."""
    return _Reader(snapshot, lane, folder, stand_in, container).read()


class _Reader:
    def __init__(self, snapshot: SettingsSnapshot, lane: Path, folder: Path, stand_in: Path, container: bool) -> None:
        self._snapshot, self._lane, self._folder, self._container = snapshot, lane, folder, container
        self._stand_in, self._config = stand_in, Config()

    def read(self) -> Config:
        layers = self._layers()
        switches = [layer.data["disableAllHooks"] for layer in layers if layer.own and "disableAllHooks" in layer.data]
        user_disabled_hooks = bool(switches and switches[-1])
        for layer in layers:
            self._keys(layer)
            self._variables(layer)
            self._permissions(layer)
        for layer in layers:
            if not (user_disabled_hooks or (layer.data.get("disableAllHooks") and not layer.own)):
                self._hooks(layer)
        self._servers(layers)
        return self._config

    def _layers(self) -> list[_Layer]:
        snapshot = self._snapshot
        layers = [_Layer(str(user_files.config_dir(snapshot.env) / "settings.json"), user_files.settings(snapshot))]
        for folder in down_to(self._folder):
            for name in ((folder / each).as_posix() for each in (".claude/settings.json", LOCAL)):
                if name.endswith(LOCAL) and name in snapshot.untracked:
                    layers.append(
                        _Layer(name, user_files.own_settings(snapshot.files / name, snapshot.checkout / name), folder)
                    )
                else:
                    layers.append(_Layer(name, self._repository_json(name), folder, own=False))
        return layers

    def _repository_json(self, name: str) -> Json:
        try:
            return user_files.read_json(self._snapshot.files / name)
        except (OSError, ValueError, RecursionError) as error:
            self._config.left_out.append(f"{name}, which cannot be read: {error}")
            return {}

    def _leave_out(self, names: list[str], layer: _Layer, why: str) -> None:
        if names:
            self._config.left_out.append(f"{', '.join(names)} in {layer.name}: {why}")

    def _keys(self, layer: _Layer) -> None:
        config = self._config
        rest = {key: value for key, value in layer.data.items() if key not in _READ_HERE}
        for glob in map(str, listed(layer.data.get("claudeMdExcludes"))):
            config.excluded += [
                glob.replace(str(self._snapshot.checkout), str(top)) for top in (self._stand_in, self._lane)
            ]
        plugins = [name for name, enabled in mapping(layer.data.get("enabledPlugins")).items() if enabled]
        self._leave_out([f"the plugin {name}" for name in plugins], layer, "plugins are not loaded")
        if not layer.own:
            config.preferences |= {key: rest[key] for key in rest if key in _PREFERENCES}
            config.settings = {key: value for key, value in config.settings.items() if key not in config.preferences}
            self._leave_out([key for key in rest if key not in _PREFERENCES], layer, "a repository cannot set this")
            return
        unusable = [key for key in rest if self._container and key in (*LOGIN_KEYS, "sandbox")]
        self._leave_out(unusable, layer, "the container has none of your programs")
        config.settings |= {key: value for key, value in rest.items() if key not in unusable}
        config.origins |= dict.fromkeys(rest, layer.name)

    def _variables(self, layer: _Layer) -> None:
        config, refused = self._config, []
        for name, given in mapping(layer.data.get("env")).items():
            value = given if isinstance(given, str) else json.dumps(given)
            value = re.sub(f"{re.escape(str(self._snapshot.checkout))}(?=[/:]|$)", lambda _: str(self._lane), value)
            if name in self._snapshot.task_variables:
                continue
            malformed = "\0" in value or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
            if malformed or _RUNTIME.fullmatch(name) or (self._container and name == "PATH"):
                refused.append(name)
            elif layer.own or _LIMITS.fullmatch(name):
                config.env[name], config.origins[name] = value, layer.name
                config.command_env.pop(name, None)
            elif PROVIDER.fullmatch(name) or name == "PATH":
                refused.append(name)
            else:
                config.command_env[name] = value
        why = "the runtime sets this" if layer.own else "a repository cannot set this"
        self._leave_out([f"env.{name}" for name in refused], layer, why)

    def _permissions(self, layer: _Layer) -> None:
        config, snapshot, given = self._config, self._snapshot, mapping(layer.data.get("permissions"))
        project = snapshot.checkout / (self._folder if layer.folder is None else layer.folder)
        root = user_files.config_dir(snapshot.env) if layer.folder is None else project
        places = {
            "root": root,
            "home": user_files.home(snapshot.env),
            "checkout": snapshot.checkout,
            "lane": self._lane,
        }
        # A rule of the user's for `.env` is meant for the whole lane, also when the work starts in a package.
        cwds = [snapshot.checkout / folder for folder in down_to(self._folder)] if layer.folder is None else [project]
        for kind, into in (("deny", config.permissions.setdefault("deny", [])), ("ask", config.ask)):
            for rule in (rule for rule in listed(given.get(kind)) if isinstance(rule, str)):
                into += [each for cwd in cwds for each in rules.anchored(rule, cwd=cwd, **places) if each not in into]
        others = {key: value for key, value in given.items() if key not in ("deny", "ask") and value}
        taken = {key: value for key, value in others.items() if layer.own and key not in _LOOSENING}
        config.permissions |= taken
        self._leave_out(
            [f"permissions.{key}" for key in others if key not in taken], layer, "the task's policy decides"
        )

    def _hooks(self, layer: _Layer) -> None:
        events = {event: groups for event, groups in mapping(layer.data.get("hooks")).items() if listed(groups)}
        if self._container and layer.folder is None:
            self._leave_out(["hooks"] if events else [], layer, "the container has none of your programs")
            return
        self._leave_out([f"hooks.{event}" for event in events if event in _UNRUN_HOOKS], layer, "the runtime decides")
        for event in (event for event in events if event not in _UNRUN_HOOKS):
            for group in map(mapping, events[event]):
                written = [mapping(hook) for hook in listed(group.get("hooks"))]
                self._config.written_hooks += [(event, hook) for hook in written]
                hooks = [self._in_lane(hook, layer.folder) for hook in written]
                self._config.hooks.setdefault(event, []).append(group | {"hooks": hooks})

    def _in_lane(self, hook: Json, folder: Path | None) -> Json:
        """A command runs in its project's folder, with its script as it was at the start."""
        if not isinstance(command := hook.get("command"), str):
            return hook
        project = self._lane / (self._folder if folder is None else folder)
        if "args" in hook:  # No shell reads these.
            words = [
                str(word).replace("${CLAUDE_PROJECT_DIR}", str(project)) for word in (command, *listed(hook["args"]))
            ]
            first, *rest = [*(str(self._original(project / word) or word) for word in words[:2]), *words[2:]]
            return hook | {"command": first, "args": rest}
        command = _SCRIPT.sub(lambda found: self._script(found, project), command)
        exports = dict(self._config.command_env)
        if project != self._lane / self._folder:
            exports["CLAUDE_PROJECT_DIR"] = str(project)
            command = f'cd "$CLAUDE_PROJECT_DIR" || exit\n{command}'
        return hook | {"command": shell_exports(exports) + command}

    def _script(self, found: re.Match[str], project: Path) -> str:
        before = found.string[: found.start()]
        odd_quote = '"' if found[0].count('"') % 2 else ""
        is_script = ".claude/" in found[2] or _BEFORE_A_SCRIPT.search(before)
        if not (is_script and (original := self._original(project / found[2]))):
            return found[0]
        is_quoted = before.count('"') % 2 or before.count("'") % 2
        return (str(original) if is_quoted else shlex.quote(str(original))) + odd_quote

    def _original(self, path: Path) -> Path | None:
        """Where the snapshot's copy of a file of the lane is put, if the lane's differs or is missing."""
        path = Path(os.path.normpath(path))
        if not path.is_relative_to(self._lane) or self._snapshot.files == self._lane:
            return None
        name = path.relative_to(self._lane)
        copy = self._snapshot.files / name
        if not os.path.isfile(copy):  # noqa: PTH113
            return None
        # Scripts in a folder for hooks call each other.
        names = (
            [each.name for each in copy.parent.iterdir() if each.is_file()] if "hooks" in name.parts else [name.name]
        )
        same, _, _ = filecmp.cmpfiles(copy.parent, path.parent, names, shallow=False)
        return None if same == names else self._stand_in / name

    def _servers(self, layers: list[_Layer]) -> None:
        config, user = self._config, layers[0].data
        projects = [mapping(user["projects"].get(str(self._snapshot.checkout / f))) for f in down_to(self._folder)]
        shared: Json = {}
        for folder in down_to(self._folder):
            shared |= mapping(self._repository_json((folder / ".mcp.json").as_posix()).get("mcpServers"))
        local = {name: server for project in projects for name, server in mapping(project.get("mcpServers")).items()}
        own = user["mcpServers"] | local
        if self._container and own:
            config.left_out.append(f"your MCP servers {', '.join(own)}: the container has none of your programs")
        off = [
            name
            for source in (*projects, *(layer.data for layer in layers))
            for key in ("disabledMcpServers", "disabledMcpjsonServers")
            for name in listed(source.get(key))
        ]
        found = shared if self._container else user["mcpServers"] | shared | local
        for name, server in found.items():
            if name == SERVER or not (isinstance(server, dict) and server.keys() & {"command", "url"}):
                config.left_out.append(f"the MCP server {name}: it needs a command or a url, and a name of its own")
            elif name not in off:
                config.servers[name] = server


def shell_exports(env: dict[str, str]) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())
