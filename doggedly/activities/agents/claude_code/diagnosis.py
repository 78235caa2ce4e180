"""Whether Claude Code starts, and whether it has a login. No secret is read."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from doggedly.activities.agents.claude_code import launch
from doggedly.activities.agents.protocol import Diagnosis

INSTALL = "pip install --force-reinstall --only-binary claude-agent-sdk claude-agent-sdk"
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


def diagnose(env: Mapping[str, str]) -> Diagnosis:
    version = None
    with TemporaryDirectory() as home, suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output([launch.program(), "--version"], env={"HOME": home}, text=True, timeout=60)
        version = printed.strip().partition(" ")[0]
    log_in = f"Set ANTHROPIC_API_KEY, or run: {shlex.quote(str(launch.program()))} auth login"
    return Diagnosis(installed=version is not None, version=version, login=_login(env), install=INSTALL, log_in=log_in)


def _login(env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
    folder = Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home()) / ".claude")
    if any(map(env.get, KEYS)) or (folder / ".credentials.json").is_file():
        return "found"
    # A cloud has its own ways to log in, and macOS keeps the login in the keychain.
    return "unknown" if any(map(env.get, CLOUDS)) or sys.platform == "darwin" else "missing"
