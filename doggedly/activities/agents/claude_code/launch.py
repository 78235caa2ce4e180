"""The command line and environment of one Claude Code process."""

import json
import os
import shlex
import uuid
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from doggedly.activities.agents.claude_code import config, settings, stand_in, tools, user_files
from doggedly.activities.agents.claude_code.config import Config
from doggedly.activities.agents.claude_code.user_files import Json, listed, mapping
from doggedly.activities.agents.common.settings import claude_effort, effort, mcp_servers, read_extra
from doggedly.activities.agents.common.settings_snapshot import INSTRUCTIONS
from doggedly.activities.agents.protocol import Session
from doggedly.activities.environments.venue import Needs
from doggedly.core.sessions.own_tools import SERVER, SUBMIT
from doggedly.host.files import write_private
from doggedly.model.agents import AgentSpec

SUBMIT_INSTRUCTION = f"Hand in your result by calling the {SUBMIT} tool. A result that is only written out is lost."
DEFAULTS = {
    # The runtime backs off, durably. One retry is left for renewing an expired login.
    "CLAUDE_CODE_MAX_RETRIES": "1",
    "DISABLE_AUTOUPDATER": "1",
    # Its memory files lie outside the lane, so each note would wait for a person's permission.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
}
REQUIRED = {
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    "CLAUDE_CODE_SDK_READS_SESSION_STATE": "1",
    # For the folders of `additional_dirs`.
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
}
LOGINS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
)
PROVIDER = ("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")


def program() -> Path:
    return Path(str(distribution("claude-agent-sdk").locate_file("claude_agent_sdk/_bundled/claude")))


def needs(spec: AgentSpec) -> Needs:
    return Needs(
        files=[program()],
        folders=read_extra(settings.ClaudeExtra, spec).additional_dirs,
        logins=LOGINS,
        variables=PROVIDER,
        online=True,
        trial=[str(program()), "--version"],
    )


def configure(session: Session, extra: settings.ClaudeExtra) -> Config:
    """Reads the settings, and lays out the files that Claude Code is to find. It blocks."""
    snapshot, folder, container = session.settings_files, session.folder, session.venue.isolated
    session.scratch.mkdir(parents=True, exist_ok=True)
    target = _stand_in(session)
    configuration = config.read(snapshot, session.top, folder, target, container=container)
    if session.access == "read":  # These guard calls. The others format, build or commit.
        configuration.hooks = {event: groups for event, groups in configuration.hooks.items() if event == "PreToolUse"}
    users = user_files.instructions(snapshot, session.scratch)
    stand_in.lay(snapshot.files, users, target, folder, container=container, own_tools=session.own_tools)
    # Apart from the rest, since Claude Code drops a whole file for one bad value.
    (target / folder / ".claude/settings.json").write_text(json.dumps(configuration.preferences), "utf-8")
    return configuration


def clean_up(session: Session) -> None:
    """Removes the files that may hold keys, as a run that fails keeps its scratch folders."""
    for name in ("settings.json", "mcp.json", "variables.sh"):
        (session.scratch / name).unlink(missing_ok=True)


def environment(session: Session, configuration: Config) -> dict[str, str]:
    # CLAUDECODE says that a run was started from another Claude Code, which would make this one act as nested.
    env = (
        DEFAULTS
        | {name: value for name, value in session.env.items() if name != "CLAUDECODE"}
        | configuration.env
        | REQUIRED
    )
    if "PATH" in configuration.env:  # The lane's own programs stay in front.
        own = [entry for entry in os.get_exec_path(session.env) if Path(entry).is_relative_to(session.top)]
        env["PATH"] = os.pathsep.join([*own, env["PATH"]])
    if configuration.command_env:
        before = f". {shlex.quote(env['CLAUDE_ENV_FILE'])}\n" if env.get("CLAUDE_ENV_FILE") else ""
        env["CLAUDE_ENV_FILE"] = str(
            _write(session, "variables.sh", before + config.shell_exports(configuration.command_env))
        )
    return env


def projects(session: Session) -> Path:
    """Where Claude Code keeps transcripts, in a folder for each working directory."""
    home = Path(session.env.get("HOME") or Path.home())
    return session.cwd / (session.env.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects"


def can_resume(session: Session) -> bool:
    """A process that was killed early leaves no transcript, or one with no message in it."""
    try:
        name = f"{uuid.UUID(session.conversation or '')}.jsonl"
    except ValueError:
        return False
    for path in projects(session).glob(f"*/{name}"):
        with path.open("rb") as transcript:
            if any(b'"type":"user"' in line for line in transcript):
                return True
    return False


def command(
    session: Session, extra: settings.ClaudeExtra, configuration: Config, conversation: str, *, resume: bool
) -> list[str]:
    """Long and secret values go in files in the scratch folder, which this writes."""
    file = partial(_write, session)
    toolset = tools.Toolset.of(session)
    asked = effort(session.spec, extra.effort)
    usable = {name: server for name, server in configuration.servers.items() if toolset.has_server(name)}
    servers = usable | mcp_servers(session.spec.mcp_config_path) if session.access == "write" else {}
    given, extra_args = settings.split_settings(extra.extra_args, session.cwd)
    ours = {SERVER: {"type": "sdk", "name": SERVER, "alwaysLoad": True}}
    appended = [extra.append_system_prompt, None if session.schema is None else SUBMIT_INSTRUCTION]
    caps = [usd for usd in (session.usd_left, extra.max_budget_usd) if usd is not None]
    values = {
        "input-format": "stream-json",
        "output-format": "stream-json",
        "resume" if resume else "session-id": conversation,
        "setting-sources": "project,local",
        "project-config-root": _stand_in(session) / session.folder,
        "settings": file("settings.json", json.dumps(_settings(session, configuration, given))),
        "add-dir": session.top,
        "agent": extra.subagent,
        "system-prompt-snapshot": "off",
        "system-prompt-file": file("system.md", extra.system_prompt),
        "append-system-prompt-file": file("append.md", "\n\n".join(filter(None, appended))),
        # Claude Code refuses bypassPermissions as root, so `PermissionBridge` allows each call instead.
        "permission-mode": "acceptEdits" if extra.permission_mode == "acceptEdits" else "default",
        "permission-prompt-tool": "stdio",
        "tools": None if toolset.rules is None else ",".join(toolset.built_in),
        "allowedTools": ",".join(toolset.rules) if toolset.rules else None,
        "disallowedTools": ",".join(tools.NEVER),
        "mcp-config": file("mcp.json", json.dumps({"mcpServers": servers})) if servers else None,
        "model": session.spec.model,
        "effort": claude_effort(asked),
        "thinking": "disabled" if asked == "none" else None,
        "max-budget-usd": min(caps, default=None),
    }
    return [
        str(program()),
        *("--checkout-stand-in", str(session.top), str(_stand_in(session))),
        *(f"--{flag}={value}" for flag, value in values.items() if value is not None),
        *(f"--add-dir={folder}" for folder in extra.additional_dirs),
        *([f"--mcp-config={json.dumps({'mcpServers': ours})}"] if session.own_tools else []),
        *("--verbose", "--include-partial-messages", "--forward-subagent-text", "--strict-mcp-config"),
        # A deferred call must wait for `PermissionBridge`, and a replaced key must not lose the conversation.
        *(("--await-initialize", "--allow-account-switch") if resume else ()),
        *extra_args,
    ]


def _settings(session: Session, configuration: Config, given: Json) -> Json:
    """`given` is the task's own `--settings`."""
    # The folders above a lane are Doggedly's. Those above the user's checkout come with the user's own files.
    above = [str(folder / name) for folder in session.top.parents for name in (*INSTRUCTIONS, ".claude/**")]
    tasks, permissions = mapping(given.get("permissions")), dict(configuration.permissions)
    if "PreToolUse" in configuration.hooks:
        # A hook can change a call. This brings the call to `PermissionBridge` in its last form.
        permissions["ask"] = ["*"]
    return {
        **configuration.settings,
        **given,
        "permissions": _joined(permissions, tasks),
        "hooks": _joined(configuration.hooks, mapping(given.get("hooks"))),
        "claudeMdExcludes": [*above, *configuration.excluded, *listed(given.get("claudeMdExcludes"))],
        "disableSkillShellExecution": True,
    }


def _joined(first: Json, second: Json) -> Json:
    both = {key: first[key] + second[key] for key in first if listed(first[key]) and listed(second.get(key))}
    return first | second | both


def _stand_in(session: Session) -> Path:
    return session.scratch / "project"


def _write(session: Session, name: str, text: str | None) -> Path | None:
    if not text:
        return None
    write_private(session.scratch / name, text.encode())
    return session.scratch / name
