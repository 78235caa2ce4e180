"""Recognises a service that a set-up command starts, which would be gone before any session or check."""

import json
import re
from collections.abc import Sequence

from doggedly.core.text import headline

_BUILD_DAEMON = re.compile(
    r"GradleDaemon|KotlinCompileDaemon|kotlin-daemon|mvnd|sccache|ccache|esbuild|watchman|turbo\b.*daemon|nx\b.*daemon"
    r"|VBCSCompiler|MSBuild|bazel|buck2?d|dmypy|eslint_d|prettierd|spring (server|app)|telemetry|fsmonitor"
    r"|update-notifier|git\b.*\b(gc|maintenance|credential-cache)|gpg-agent|dirmngr|keyboxd|\[mux\]|dbus-"
    r"|adb\b|sbt-launch|epmd|conmon|slirp4netns|pasta|rootlessport|aardvark-dns|catatonit"
)
"""Programs that stay only to make the next command quicker, or that a container engine keeps."""


def services(command_lines: Sequence[str]) -> list[str]:
    return [line for line in command_lines if line and not _BUILD_DAEMON.search(line)]


def starts_in_background(command: str) -> bool:
    """Whether a command has a `&`. A container's processes cannot be seen once its command has ended."""
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", command)
    return bool(re.search(r"(?<![&>|])&(?![&>])", unquoted)) and not re.search(r"\bwait\b", unquoted)


def refusal(command: str, left: Sequence[str]) -> str:
    named = f"`{headline(left[0], 100)}`" if left else "a process"
    start = json.dumps(re.sub(r"\s*&\s*$", "", command), ensure_ascii=False)
    return (
        f"the set-up command `{command}` leaves {named} running, and all that set-up starts ends with it.\n"
        "If the agent or a check needs it, make it a service in doggedly.yaml or the task file:\n"
        "  environment:\n    services:\n"
        f"      - {{name: server, command: {start}, ready: A COMMAND THAT EXITS 0 ONCE IT IS UP}}\n"
        "If not, have the command stop it or wait for it."
    )
