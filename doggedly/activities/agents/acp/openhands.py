"""The OpenHands CLI."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from doggedly.activities.agents.acp import calls
from doggedly.activities.agents.acp.calls import Act, Call, Json
from doggedly.activities.agents.acp.dialect import NO_SUBAGENTS, Dialect, write_json
from doggedly.activities.agents.acp.driver import Preset
from doggedly.activities.agents.acp.settings import PresetExtra, servers
from doggedly.activities.agents.common.endings import provider_failure
from doggedly.activities.agents.common.settings import effort
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.agents.protocol import CAPABILITIES, Session
from doggedly.activities.environments.venue import Needs
from doggedly.core.sessions.own_tools import SERVER
from doggedly.host.transcripts import Transcript, literal
from doggedly.model.agents import AgentSpec, Ending, EndingKind, Usage
from doggedly.model.errors import InputError, SetupError

SETTINGS = "agent_settings.json"
LOG_IN = "Run `openhands` once to choose a model, or set LLM_API_KEY and agent.model."
OLD_KEYS = {  # The value that describes what happens anyway, and what to do in place of any other.
    "mode": ("cli", "OpenHands runs as a local program. Remove it."),
    "server_url": (None, "OpenHands runs as a local program. Remove it. LLM_BASE_URL names a model's server."),
    "runtime": ("local", "Use environment.type."),
    "agent_cls": ("CodeActAgent", "OpenHands has one agent now. Remove it."),
    "max_iterations": (None, "Use resources.max_steps_per_session."),
}
BY_CODE: dict[str, EndingKind] = {
    "AuthenticationError": "key_refused",
    "LLMAuthenticationError": "key_refused",
    "LLMRateLimitError": "rate_limited",
    "LLMServiceUnavailableError": "unavailable",
    "LLMTimeoutError": "unavailable",
    "LLMContextWindowExceedError": "context_full",
    "MaxIterationsReached": "session_limit",
}
KINDS = {"terminal": "execute", "file_editor": "edit"}
NOTES = ("think", "finish", "task_tracker")
SUBAGENTS = ("task", "delegate")


class OpenHandsExtra(PresetExtra):
    @model_validator(mode="before")
    @classmethod
    def _no_old_keys(cls, extra: dict[str, Any]) -> dict[str, Any]:
        given = {key: extra[key] for key in OLD_KEYS if extra.get(key) is not None}
        problems = [
            f"{key}: {value} is not supported. {OLD_KEYS[key][1]}"
            for key, value in given.items()
            if str(value).lower() != str(OLD_KEYS[key][0]).lower()
        ]
        if problems:
            raise ValueError("\n".join(problems))
        return {key: value for key, value in extra.items() if key not in OLD_KEYS}


class _Dialect(Dialect):
    """Over ACP, OpenHands names neither the calls that it asks about nor the kind of an error. Its event files do."""

    interruptible = False  # It ignores a cancel while it waits for permission, and later runs what was pending.
    _totals = Usage(usd=0)
    _resumed = False
    _model: str | None = None

    def launch(self, private: Path) -> tuple[list[str], dict[str, str]]:
        env, session = self.session.env, self.session
        own = folder(env)
        self._conversations = _conversations(env)
        # Its ACP mode takes a model only from the settings file, so it gets a copy of the user's.
        (copy := private / "openhands").mkdir()
        for entry in own.glob("*"):
            if entry.name not in (SETTINGS, "mcp.json"):
                (copy / entry.name).symlink_to(entry.absolute())
        agent = _settings(env, session.spec.model, effort(session.spec))
        write_json(copy / SETTINGS, agent)
        self._model = agent["llm"]["model"]
        # It would run a call that has no result again, unasked. `session/load` would drop the MCP servers.
        history = self._events(session.conversation) if session.conversation else []
        begun = any(event.get("source") == "user" for event in history)
        if begun and not _pending(history) and (state := self._state(str(session.conversation))):
            self._resumed = True
            self._totals = _spent(state)
        arguments = ["--resume", str(session.conversation)] if self._resumed else []
        return arguments, {
            **{name: value for name, value in env.items() if name != "TMUX"},
            "OPENHANDS_PERSISTENCE_DIR": str(copy),
            "OPENHANDS_CONVERSATIONS_DIR": str(self._conversations),
            "OPENHANDS_WORK_DIR": str(session.cwd),
            # Sessions would share one tmux server, with the environment and the tag of the first.
            "TMUX_TMPDIR": "/tmp" if session.venue.isolated else str(private),
        }

    def choices(self) -> dict[str, str | None]:
        return {}

    def resumed_at_launch(self) -> bool:
        return self._resumed

    def is_noise(self, update: Json) -> bool:
        is_thought = update["sessionUpdate"] == "agent_thought_chunk"
        return is_thought and str(update["content"].get("text")).startswith("System Prompt:")

    def acts(self, call: Call, request: Json) -> list[Act] | None:
        if not (pending := _pending(self._events(self.conversation))):
            return None
        return [self._act(event) for event in pending if event["tool_name"] not in NOTES]

    def is_saved(self) -> bool:
        """It rewrites its state in place. After a refusal it does so until it is waiting for the model again."""
        running = self._state(self.conversation).get("execution_status") == "running"
        return running and not _pending(self._events(self.conversation))

    def refusal(self, act: Act) -> str | None:
        return NO_SUBAGENTS if act.tool in SUBAGENTS else None

    def notice(self, notification: Json) -> None:
        meta = notification.get("_meta") or {}
        if not (metrics := (meta.get("field_meta") or meta).get("openhands.dev/metrics")):
            return
        before = self._totals
        now = _usage(metrics["input_tokens"], metrics["output_tokens"], metrics["cache_read_tokens"], metrics["cost"])
        if now.context_tokens > before.context_tokens:
            self._totals = now
            added = {name: max(0, (value or 0) - getattr(before, name)) for name, value in now}
            if self.conversation:  # It gives a model that it has no price for a cost of 0.
                self.report(Usage(**added | {"usd": added["usd"] or None}), self._model)

    def turn_ended(self, response: Json) -> None:
        """The notifications have told all the usage."""

    def failure(self, code: int | None) -> Ending | None:
        events = self._events(self.conversation) if self.conversation else []
        if events and (last := events[-1])["kind"] == "ConversationErrorEvent":
            return provider_failure(BY_CODE.get(last["code"], "errored"), last["detail"])
        return super().failure(code)

    def _act(self, event: Json) -> Act:
        name, call = event["tool_name"], event["tool_call_id"]
        arguments = {key: value for key, value in event["action"].items() if key != "kind"}
        if name in KINDS:
            kind = "read" if (name, arguments.get("command")) == ("file_editor", "view") else KINDS[name]
            return calls.act(call, {"kind": kind, "rawInput": arguments}, ())
        if not event["action"]["kind"].startswith("MCP"):
            return Act(call, name, arguments)
        # It puts the server's name before a tool's only if there are several.
        tool = calls.mcp_name(name, self.servers) or f"mcp__{next(iter(self.servers), SERVER)}__{name}"
        return Act(call, tool, arguments.get("data") or {})

    def _folder(self, conversation: str) -> Path:
        return self._conversations / conversation.replace("-", "")

    def _state(self, conversation: str) -> Json:
        try:
            return dict(json.loads((self._folder(conversation) / "base_state.json").read_bytes()))
        except (FileNotFoundError, ValueError):  # It is being written, or was when its process was killed.
            return {}

    def _events(self, conversation: str) -> list[Json]:
        paths = (self._folder(conversation) / "events").glob("event-*.json")
        try:
            return [json.loads(path.read_bytes()) for path in sorted(paths, key=lambda p: int(p.name.split("-")[1]))]
        except ValueError:  # A killed process left half a file.
            return []


def folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("OPENHANDS_PERSISTENCE_DIR") or Path(env.get("HOME") or Path.home()) / ".openhands")


def _conversations(env: Mapping[str, str]) -> Path:
    return Path(env.get("OPENHANDS_CONVERSATIONS_DIR") or folder(env) / "conversations")


def _settings(env: Mapping[str, str], model: str | None, effort: str | None) -> Json:
    """The user's saved settings, or else those of the LLM_ variables, with the task's model and effort."""
    path = folder(env) / SETTINGS
    named = {"model": env.get("LLM_MODEL"), "api_key": env.get("LLM_API_KEY"), "base_url": env.get("LLM_BASE_URL")}
    try:
        agent: Json = json.loads(path.read_bytes()) if path.exists() else {"kind": "Agent", "tools": [], "llm": named}
        agent["llm"] |= {key: value for key, value in (("model", model), ("reasoning_effort", effort)) if value}
    except (ValueError, LookupError, TypeError) as error:
        raise SetupError(f"{path} cannot be read: {error!r}. {LOG_IN}") from None
    if not agent["llm"].get("model"):
        raise SetupError(f"OpenHands has no model. {LOG_IN}")
    if effort:  # With some models, its default budget would take the effort's place.
        agent["llm"]["extended_thinking_budget"] = None
    agent["llm"]["num_retries"] = 1  # The runtime backs off, durably.
    if not path.exists():
        condensing = agent["llm"] | {"usage_id": "condenser"}
        agent["condenser"] = {"kind": "LLMSummarizingCondenser", "llm": condensing}
    return agent


def _usage(prompt: int, output: int, cached: int, usd: float) -> Usage:
    return Usage(input_tokens=max(0, prompt - cached), output_tokens=output, cache_read_tokens=cached, usd=usd)


def _spent(state: Json) -> Usage:
    """The totals from which a resumed conversation counts on."""
    total = Usage(usd=0)
    for metrics in state["stats"]["usage_to_metrics"].values():
        tokens = metrics["accumulated_token_usage"]
        prompt, output, cached = tokens["prompt_tokens"], tokens["completion_tokens"], tokens["cache_read_tokens"]
        total = total.plus(_usage(prompt, output, cached, metrics["accumulated_cost"]))
    return total


def _pending(events: list[Json]) -> list[Json]:
    answered = {event.get("tool_call_id") for event in events if event["kind"] != "ActionEvent"}
    return [e for e in events if e["kind"] == "ActionEvent" and e.get("action") and e["tool_call_id"] not in answered]


class OpenHands(Preset):
    capabilities = frozenset(CAPABILITIES) - {"steer"}
    dialect = _Dialect
    extra = OpenHandsExtra
    name = "openhands"
    arguments = ("acp",)
    installer = "uv tool install openhands --python 3.12"
    log_in = LOG_IN
    state_variables = ("OPENHANDS_PERSISTENCE_DIR", "OPENHANDS_CONVERSATIONS_DIR")

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        spec = super().resolve(spec, folder)
        # It hands the headers of a remote server to its MCP client in the wrong form.
        if remote := [name for name, server in servers(spec.mcp_config_path).items() if server.type != "stdio"]:
            raise InputError(f"agent.mcp_config_path: OpenHands needs the server {remote[0]} as a command, not a url.")
        return spec

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        super().preflight(spec, env, cwd)
        _settings(env, spec.model, None)

    def disclose(
        self, spec: AgentSpec, snapshot: SettingsSnapshot, folder: Path, *, container: bool
    ) -> dict[str, list[str]]:
        name = folder / ".openhands/hooks.json"
        return {"Hooks": [f"those in {name}"]} if (snapshot.files / name).is_file() else {}

    def login_settings(self, snapshot: SettingsSnapshot) -> str:
        with suppress(SetupError):
            llm = _settings(snapshot.env, None, None)["llm"]
            return f"{llm['model']} {llm.get('base_url')}"
        return ""

    def transcript(self, session: Session, conversation: str) -> Transcript:
        return Transcript(str(_conversations(session.env)), [literal(conversation.replace("-", ""))])

    def needs(self, spec: AgentSpec) -> Needs:
        if not spec.model:
            raise SetupError("In a container OpenHands has none of your saved settings. Set agent.model.")
        return replace(super().needs(spec), logins=("LLM_API_KEY",), variables=("LLM_BASE_URL",), online=True)

    def version(self, program: str, env: Mapping[str, str]) -> str | None:
        """Reads the version from the program's Python environment, as `--version` imports all of OpenHands."""
        sites = map(str, Path(program).resolve().parents[1].glob("lib/python*/site-packages"))
        return next((found.version for found in distributions(name=self.name, path=list(sites))), None)

    def login(self, env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
        return "found" if env.get("LLM_API_KEY") or (folder(env) / SETTINGS).is_file() else "missing"
