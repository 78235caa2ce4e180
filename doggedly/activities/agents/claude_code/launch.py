"""The command line and environment of one Claude Code process."""

import json
import uuid
from importlib.metadata import distribution
from pathlib import Path

from doggedly.activities.agents.claude_code import settings, tools
from doggedly.activities.agents.common_keys import effort, mcp_servers
from doggedly.activities.agents.extra import read_extra
from doggedly.activities.agents.protocol import Session
from doggedly.activities.agents.submit_tool import SERVER, SUBMIT
from doggedly.activities.environments.venue import Needs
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
    # With no setting sources CLAUDE.md is not read, except from a folder that is added by flag.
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


def environment(session: Session) -> dict[str, str]:
    # CLAUDECODE says that a run was started from another Claude Code, which would make this one act as nested.
    return DEFAULTS | {name: value for name, value in session.env.items() if name != "CLAUDECODE"} | REQUIRED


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


def command(session: Session, extra: settings.ClaudeExtra, conversation: str, *, resume: bool) -> list[str]:
    """Long and secret values go in files in the scratch folder, which this writes."""

    def file(name: str, text: str | None) -> Path | None:
        if not text:
            return None
        (session.scratch / name).touch(mode=0o600)
        (session.scratch / name).write_text(text, encoding="utf-8")
        return session.scratch / name

    toolset = tools.Toolset.of(session)
    servers = dict(mcp_servers(session.spec.mcp_config_path)) if session.access == "write" else {}
    ours = {SERVER: {"type": "sdk", "name": SERVER, "alwaysLoad": True}}
    appended = [extra.append_system_prompt, None if session.schema is None else SUBMIT_INSTRUCTION]
    caps = [usd for usd in (session.usd_left, extra.max_budget_usd) if usd is not None]
    values = {
        "input-format": "stream-json",
        "output-format": "stream-json",
        "resume" if resume else "session-id": conversation,
        "setting-sources": "",
        "add-dir": session.cwd,
        "system-prompt-snapshot": "off",
        "system-prompt-file": file("system.md", extra.system_prompt),
        "append-system-prompt-file": file("append.md", "\n\n".join(filter(None, appended))),
        # Claude Code refuses bypassPermissions as root, so the gate allows each call instead.
        "permission-mode": "acceptEdits" if extra.permission_mode == "acceptEdits" else "default",
        "permission-prompt-tool": "stdio",
        "tools": None if toolset.rules is None else ",".join(toolset.built_in),
        "allowedTools": ",".join(toolset.rules) if toolset.rules else None,
        "disallowedTools": ",".join(tools.NEVER),
        "mcp-config": file("mcp.json", json.dumps({"mcpServers": servers})) if servers else None,
        "model": session.spec.model,
        "effort": effort(session.spec, extra.effort),
        "max-budget-usd": min(caps, default=None),
    }
    return [
        str(program()),
        *(f"--{flag}={value}" for flag, value in values.items() if value is not None),
        *(f"--add-dir={folder}" for folder in extra.additional_dirs),
        *([] if session.schema is None else [f"--mcp-config={json.dumps({'mcpServers': ours})}"]),
        *("--verbose", "--include-partial-messages", "--forward-subagent-text", "--strict-mcp-config"),
        # A deferred call must wait until the gate is in place, and a replaced key must not lose the conversation.
        *(("--await-initialize", "--allow-account-switch") if resume else ()),
        *extra.extra_args,
    ]
