"""Whether Claude Code starts, and whether it has a login. No secret is shown."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from doggedly.activities.agents.claude_code import config, disclosure, launch
from doggedly.activities.agents.common.settings_snapshot import of_checkout
from doggedly.activities.agents.protocol import Diagnosis
from doggedly.host.install import reinstall_command
from doggedly.model.errors import SetupError


def install() -> str:
    return reinstall_command("claude-agent-sdk", only_binary=True)


def diagnose(env: Mapping[str, str]) -> Diagnosis:
    version = None
    with TemporaryDirectory() as home, suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output([launch.program(), "--version"], env={"HOME": home}, text=True, timeout=60)
        version = printed.strip().partition(" ")[0]
    log_in = f"Set ANTHROPIC_API_KEY, or run: {shlex.quote(str(launch.program()))} auth login"
    try:
        login = _login(env)
    except SetupError as error:
        login, log_in = "missing", str(error)
    return Diagnosis(installed=version is not None, version=version, login=login, install=install(), log_in=log_in)


def _login(env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
    here = Path.cwd()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    configuration = config.read(of_checkout(top, here, env), top, here.relative_to(top), top)
    # A cloud has its own ways to log in, and macOS keeps the login in the keychain.
    if disclosure.cloud({**env, **configuration.env}):
        return "unknown"
    if disclosure.login(configuration, env):
        return "found"
    return "unknown" if sys.platform == "darwin" else "missing"
