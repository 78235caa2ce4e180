"""Decides what a repository's doggedly.yaml may set. It may be a stranger's file, so it can only tighten.

A key that no rule here allows is left out, so a new key of a task is safe until someone decides about it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import TypeAdapter

from doggedly.core.tasks.faults import Fault, KeyPath
from doggedly.core.tasks.layers import CONTAINER_KEYS, Data, agent_type, value_at, without
from doggedly.model.task.environment import ContainerLimits, Environment
from doggedly.model.task.hitl import Hitl
from doggedly.model.task.limits import Resources
from doggedly.model.task.strategies import strategy_class

_FREE = {
    *("id", "name", "description", "horizon_class", "estimated_duration_hours", "tags", "handoff_files"),
    *("milestone_validators", "spin_detection", "summarizer"),
    *("workspace.folder", "workspace.ref", "workspace.keep", "workspace.large_files"),
    *("environment.setup_commands", "environment.services"),
    *("resources.stall_soft_seconds", "resources.stall_hard_seconds"),
}
_ADDED = {"protected_paths", "runs_on", "permissions.ask", "permissions.deny", "hitl.triggers"}
"""Lists that join the user's, and do not replace them."""
_SECTIONS = {"workspace", "environment", "environment.env", "environment.limits", "resources", "permissions", "hitl"}
_NETWORKS = ("none", "internet", "host")

_AGENT_KEYS = {"type", "model", "reasoning_effort", "thinking_budget"}
_EXTRA_KEYS = {
    *("effort", "system_prompt", "append_system_prompt", "context_window", "max_tokens", "cache_prompt", "ephemeral"),
    *("steps", "status", "delay_per_step", "files", "submit"),
}
_PROGRAM_KEYS = {"command", "prompt_mode", "output_format", "timeout"}
_PROGRAM_TYPES = {"custom", "acp"}

# The agent's own process gets `environment.env`. These choose its login or its server, or what it loads or trusts.
_RESERVED_VARIABLE = re.compile(
    r"(DOGGEDLY|HORIZONX|TEMPORAL|OTEL|SLACK|ANTHROPIC|CLAUDE|MCP|OPENAI|CODEX|CHATGPT|COPILOT|OPENCODE|OPENHANDS"
    r"|OPENROUTER|OLLAMA|GEMINI|LLM|LITELLM|AWS|AZURE|GOOGLE|GCLOUD|GCE|CLOUDSDK|CLOUD_ML|VERTEX|VERTEXAI|GH|GITHUB"
    r"|GITLAB|GITEA|GIT|SSH|XDG|LD|DYLD|BASH|BUN|SSL|OPENSSL|DOCKER|CONTAINERS?|PODMAN|GLOBAL_AGENT)_.*"
    r"|(.*_)?(PROXY|API_KEY|API_TOKEN|AUTH_TOKEN|ACCESS_TOKEN|API_BASE|API_HOST|ENDPOINT|CA_BUNDLE|CA_CERTS)|.+_BASE_URL"
    r"|PATH|HOME|SHELL|ENV|ZDOTDIR|TMPDIR|TMP|TEMP|NETRC|HOSTALIASES|RES_OPTIONS|LOCALDOMAIN|SSLKEYLOGFILE|IS_SANDBOX"
    r"|NODE_OPTIONS|NODE_TLS_REJECT_UNAUTHORIZED|PYTHONHOME",
    re.IGNORECASE,
)
_NODE_MEMORY = re.compile(r"--max[-_]old[-_]space[-_]size=[0-9]+")

_SANDBOX = "it would loosen your sandbox"
_LOGIN = "it can change a login, an endpoint or what the agent may do"
_OTHER_AGENT = "your agent's settings would not hold for another agent"


def restrict(repository: Data, user: Data, task: Data) -> tuple[Data, list[Fault]]:
    """The repository's keys that may be used, and the reason for each that is left out.

    `repository` and `user` have been read without faults. `task` has not, and may have any shape.
    """
    left_out = list(_Rules(user, task).section(repository, ()))
    for fault in left_out:
        repository = without(repository, *map(str, fault.path))
    if (triggers := value_at(repository, "hitl", "triggers")) and value_at(user, "hitl", "triggers") is None:
        usual = [trigger for trigger in Hitl().triggers if trigger not in triggers]
        repository = repository | {"hitl": repository["hitl"] | {"triggers": [*triggers, *usual]}}
    return repository, left_out


def keeps(path: KeyPath, entry: Any) -> bool:
    """Whether an entry of the user's list stays beside the repository's."""
    is_guard = path == ("milestone_validators",) and entry.get("runs") == "before_destructive_action"
    return is_guard or _dotted(path) in _ADDED


class _Rules:
    def __init__(self, user: Data, task: Data) -> None:
        self._user, self._own = user, (user, task)
        self._contained = any(value_at(own, "environment", "type") not in (None, "local") for own in self._own)
        self._strategy_has_agent = any(_has_own_settings(part) for _, part in _mappings(user.get("strategy"), ()))
        agents = [own.get(key) for own in self._own for key in ("agent", "judge")]
        self._agent_is_set_up = self._strategy_has_agent or any(map(_has_own_settings, agents))

    def section(self, data: Data, path: KeyPath) -> Iterator[Fault]:
        for key, value in data.items():
            name = _dotted(at := (*path, key))
            if name in _SECTIONS:
                yield from self.section(value, at)
            elif name in ("agent", "strategy") and self._strategy_has_agent:
                yield Fault(at, _OTHER_AGENT)
            elif name in ("agent", "judge"):
                yield from self._agent(value, at, self._user.get(key))
            elif name == "strategy":
                yield from self._strategy(value)
            elif name not in _FREE and (reason := self._reason(at, value)):
                yield Fault(at, reason)

    def _reason(self, path: KeyPath, value: Any) -> str | None:
        users = value_at(self._user, *path)
        if _dotted(path) in _ADDED:
            usual = Hitl().triggers if users is None and path[0] == "hitl" else users or []
            return "a repository can add entries, and remove none" if set(value) < set(usual) else None
        match path:
            case "resources", str(key):
                return _lower(value, Resources.model_fields[key].default if users is None else users)
            case "environment", *_:
                return self._environment(path[1:], value, users)
            case "hitl", str(key):
                return _hitl(key, value, Hitl.model_fields[key].default if users is None else users)
            case ("review",):
                return None if TypeAdapter(bool).validate_python(value) else "a repository cannot turn the review off"
            case "permissions", "allow":
                return None if set(value) <= set(users or []) else "a repository cannot allow calls"
            case "workspace", "copy":
                more = self._contained and not set(value) <= set(users or [])
                return "it would bring your ignored files into the container" if more else None
        return "a repository cannot set it"

    def _environment(self, path: KeyPath, value: Any, users: Any) -> str | None:
        match path:
            case "env", str(name):
                harmless = name == "NODE_OPTIONS" and _NODE_MEMORY.fullmatch(value)
                return _LOGIN if _RESERVED_VARIABLE.fullmatch(name) and not harmless else None
            case "limits", "memory":
                return _lower(_megabytes(value), _megabytes(users) if users else None, shown=users)
            case "limits", _:
                return _lower(value, users)
            case ("type",):
                has_container = any(value_at(self._user, "environment", key) for key in CONTAINER_KEYS)
                allowed = users in (None, "local", value) and not (value == "local" and has_container)
                allowed &= value != "e2b" or users == value  # It would send the code to a service that costs money.
            case ("sandbox",):
                allowed = _sandbox(value) in (True, _sandbox(users)) or (_sandbox(users) is False)
            case ("image",):
                return None if users in (None, value) else "it would replace the image of your sandbox"
            case ("network",):
                allowed = _narrows(value, "internet" if users is None else users)
            case ("pass_env",):
                allowed = set(value) <= set(users or [])
            case ("mounts",):
                allowed = all(mount in (users or []) and mount["src"].startswith(("/", "~")) for mount in value)
            case _:
                allowed = False
        return None if allowed else _SANDBOX

    def _strategy(self, strategy: Data) -> Iterator[Fault]:
        for path, part in _mappings(strategy, ("strategy",)):
            if strategy_class(part.get("kind")).runs_user_code:
                yield Fault(("strategy",), "its Python would run outside the sandbox, and before your consent")
                return
            if path[-1] in ("agent", "navigator") and (fault := next(self._agent(part, path, None), None)):
                yield Fault(("strategy",), f"it has `{_dotted(fault.path)}`, and {fault.message}")
                return

    def _agent(self, spec: Data, path: KeyPath, users: Data | None) -> Iterator[Fault]:
        """`users` is the user's agent that the keys would be merged with."""
        kind = agent_type(spec, agent_type(users))
        is_merged = kind == agent_type(users) and (path == ("agent",) or users is not None)
        has_program = "command" in spec.get("extra", {})
        if self._agent_is_set_up and not is_merged:
            yield Fault(path, _OTHER_AGENT)
        elif has_program and not (kind in _PROGRAM_TYPES and self._takes_a_program()):
            yield Fault(path, "its program would take the place of your agent, or evade your sandbox or your rules")
        else:
            yield from self._agent_keys(spec, path, users if is_merged else None, has_program=has_program)

    def _agent_keys(self, spec: Data, path: KeyPath, users: Data | None, *, has_program: bool) -> Iterator[Fault]:
        for key in (key for key in spec if key not in {*_AGENT_KEYS, "extra"}):
            if not (key == "allowed_tools" and self._narrows(spec[key], value_at(users, key))):
                yield Fault((*path, key), _LOGIN)
        for key, value in spec.get("extra", {}).items():
            if key == "max_budget_usd" and isinstance(value, int | float):
                if reason := _lower(value, value_at(users, "extra", key)):
                    yield Fault((*path, "extra", key), reason)
            elif key not in _EXTRA_KEYS and not (has_program and key in _PROGRAM_KEYS):
                yield Fault((*path, "extra", key), _LOGIN)

    def _narrows(self, tools: Sequence[str], users: Sequence[str] | None) -> bool:
        # Under a permission mode that asks, Claude Code takes the list as calls that need no question.
        return not self._agent_is_set_up if users is None else set(tools) <= set(users)

    def _takes_a_program(self) -> bool:
        """A program is held to no rule unless it asks, and a container mounts the files that its command names."""
        rules = (value_at(own, "permissions", key) for own in self._own for key in ("ask", "deny"))
        return not (self._contained or self._agent_is_set_up or any(rules) or self._user.get("agent"))


def _has_own_settings(spec: Any) -> bool:
    """Whether an agent has a limit or an endpoint, which another agent would lack."""
    extra = value_at(spec, "extra")
    others = isinstance(extra, dict) and extra.keys() - _EXTRA_KEYS - _PROGRAM_KEYS - {"args"}
    return bool(others) or value_at(spec, "allowed_tools") is not None


def _hitl(key: str, value: Any, users: Any) -> str | None:
    flag = TypeAdapter(bool).validate_python
    match key:
        case "enabled":
            allowed = flag(value) == flag(users)
        case "require_acknowledgement":
            allowed = flag(value) or not flag(users)
        case "timeout_minutes":
            allowed = users is not None and float(value) >= float(users)
        case _:
            return "a repository cannot choose where notifications go"
    return None if allowed else "it would change when you are asked"


def _lower(value: Any, users: Any, shown: str | None = None) -> str | None:
    try:
        allowed = users is None or float(value) <= float(users)
    except (TypeError, ValueError):  # An agent's `extra` is not checked yet.
        allowed = False
    return None if allowed else f"a repository can only lower your limit of {shown or users}"


def _megabytes(memory: str) -> float:
    size = ContainerLimits(memory=memory).memory or ""
    return float(size[:-1]) * (1024 if size.endswith("g") else 1)


def _mappings(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Data]]:
    if isinstance(value, dict):
        yield path, value
        for key, inner in value.items():
            yield from _mappings(inner, (*path, key))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _mappings(inner, (*path, index))


def _dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def _sandbox(value: Any) -> bool | str:
    return Environment(sandbox="auto" if value is None else value).sandbox


def _narrows(value: Any, users: Any) -> bool:
    theirs, own = (Environment(network=each).network for each in (value, users))
    if isinstance(theirs, list):
        return set(theirs) <= set(own) if isinstance(own, list) else own != "none"
    return theirs == "none" if isinstance(own, list) else _NETWORKS.index(theirs) <= _NETWORKS.index(own)
