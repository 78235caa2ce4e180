"""Starts Codex's process."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from doggedly.activities.agents.codex import home
from doggedly.activities.agents.codex.rpc import MAX_LINE_BYTES
from doggedly.activities.agents.codex.settings import CodexExtra, toml
from doggedly.activities.agents.protocol import Session
from doggedly.activities.environments.venue import Needs
from doggedly.host.children import record_child
from doggedly.host.install import install_command
from doggedly.model.errors import SetupError
from doggedly.workspace import files

NO_SANDBOX = (
    "Codex's sandbox cannot start here. On Linux it needs bubblewrap and unprivileged user namespaces. Allow those, "
    "or choose to go without it: set agent.extra.sandbox to danger-full-access. Codex said: {}"
)
DEFAULTS = (
    # Tests bind loopback, which the sandbox counts as the network.
    "sandbox_workspace_write.network_access=true",
    "features.default_mode_request_user_input=true",
    "suppress_unstable_features_warning=true",
    # The runtime backs off, durably. Codex would try a refused connection for ever.
    "features.unbounded_connection_retries=false",
    # A login shell would put the lane's programs behind the machine's on PATH.
    "allow_login_shell=false",
    "features.shell_snapshot=false",
    # A steer would drop a model call that is already paid for.
    "features.instant_interrupt=false",
    # These act without asking the client, or carry on after the turn.
    *(f"features.{name}=false" for name in ("unified_exec_tty", "hooks", "plugins", "apps", "goals", "memories")),
)


def program() -> Path:
    try:
        import codex_cli_bin  # type: ignore[import-untyped]
    except ImportError:
        raise SetupError(f"The codex agent is not installed. Run: {install_command('codex')}") from None
    return Path(codex_cli_bin.bundled_codex_path())


def flags(extra: CodexExtra) -> list[str]:
    return [*(word for setting in (*DEFAULTS, *extra.config_overrides) for word in ("-c", setting)), *extra.extra_args]


def needs(extra: CodexExtra) -> Needs:
    check = '"$0" --version || exit; "$0" sandbox /bin/sh -c : || { echo "$1" >&2; exit 1; }'
    sandboxed = ["/bin/sh", "-c", check, str(program()), NO_SANDBOX.format("see above.")]
    return Needs(
        files=[program().parents[1]],
        folders=extra.additional_dirs,
        logins=("CODEX_API_KEY", "OPENAI_API_KEY"),
        variables=("OPENAI_BASE_URL",),
        online=True,
        trial=[str(program()), "--version"] if extra.sandbox == "danger-full-access" else sandboxed,
    )


def environment(session: Session) -> dict[str, str]:
    mirror = None if session.venue.isolated else home.mirrored(home.users(session.env))
    return {**session.env, **({"CODEX_HOME": str(mirror)} if mirror else {})}


def _key_flags(env: Mapping[str, str]) -> list[str]:
    """The server reads no key from its environment. It is given one by a login, which must not be stored."""
    if not home.key_variable(env):
        return []
    address = ["-c", f"openai_base_url={toml(url)}"] if (url := env.get("OPENAI_BASE_URL")) else []
    return ["-c", "cli_auth_credentials_store=ephemeral", *address]


async def spawn(session: Session, extra: CodexExtra, stderr: Path) -> asyncio.subprocess.Process:
    argv, pipe = [str(program()), "app-server", *_key_flags(session.env), *flags(extra)], asyncio.subprocess.PIPE
    start = session.launch(argv, environment(session))
    with files.create(stderr) as log:
        child = await asyncio.create_subprocess_exec(
            *start.argv,
            cwd=session.cwd,
            env=start.env,
            stdin=pipe,
            stdout=pipe,
            stderr=log,
            limit=MAX_LINE_BYTES,
            start_new_session=True,
        )
    record_child(child.pid, start.env)
    return child
