"""The files that have a service manager run one command when the user's session begins."""

import plistlib
from collections.abc import Sequence

from doggedly.model.errors import SetupError

RETRY_SECONDS = 30


def systemd_unit(command: Sequence[str]) -> bytes:
    """A unit with no ExecStop, which at a logout would also end a stack that a terminal had started."""
    program, *arguments = _printable(command)
    if set(program) & set("\"'\\"):
        raise SetupError(f"systemd cannot run {program}. Install Doggedly under a path with no quote or backslash.")
    # Variables are expanded in the arguments alone, and specifiers everywhere.
    words = [program, *(word.replace("\\", "\\\\").replace('"', '\\"').replace("$", "$$") for word in arguments)]
    line = " ".join(f'"{word}"' for word in words).replace("%", "%%")
    return f"""\
# Written by `doggedly service install`.
[Unit]
Description=Carry on Doggedly's open runs

[Service]
Type=oneshot
ExecStart={line}
# The stack runs on in this unit's control group, where an agent that runs out of memory must not end it.
RemainAfterExit=yes
OOMPolicy=continue
Restart=on-failure
RestartSec={RETRY_SECONDS}

[Install]
WantedBy=default.target
""".encode()


def launchd_agent(label: str, command: Sequence[str], log: str) -> bytes:
    return plistlib.dumps(
        {
            "Label": label,
            "ProgramArguments": _printable(command),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RETRY_SECONDS,
            "AbandonProcessGroup": True,
            "ProcessType": "Interactive",  # Otherwise launchd throttles the agents and the checks.
            "StandardErrorPath": log,
        }
    )


def _printable(command: Sequence[str]) -> list[str]:
    for word in command:
        if not word.isprintable():
            raise SetupError(f"A service cannot name the path {word!r}. Use one with printable characters only.")
    return list(command)
