"""A container's options, start script and forbidden mounts, as pure functions."""

import csv
import io
import ipaddress
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from doggedly.model.task.environment import Environment, Mount, Service

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
"""For an image that sets none."""

_ALWAYS = (
    *("--rm", "--interactive", "--init", "--pull=never", "--stop-timeout=0", "--log-driver=none", "--no-healthcheck"),
    # Without `label=disable`, SELinux would want the user's files relabelled.
    *("--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"),
)
_SYSTEM = re.compile(r"/(usr|s?bin|lib\w*|etc|dev|proc|sys)/")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def options(spec: Environment, mounts: Sequence[Mount], uid: int, gid: int) -> list[str]:
    """The options of the engine's `run` command."""
    limits, podman = spec.limits, spec.type == "podman"
    values = {
        "user": f"{uid}:{gid}",
        "userns": "keep-id" if podman and uid else None,
        "http-proxy": "false" if podman else None,
        "network": None if spec.network == "internet" else spec.network,
        "cpus": limits.cpus,
        "memory": limits.memory,
        "memory-swap": limits.memory,
        "pids-limit": limits.processes,
    }
    given = [f"--{name}={value}" for name, value in values.items() if value is not None]
    return [*_ALWAYS, *given, *(f"--mount={_bind(mount)}" for mount in mounts)]


def _bind(mount: Mount) -> str:
    fields = ["type=bind", f"src={mount.src}", f"dst={mount.dst or mount.src}"]
    if mount.read_only:
        fields.append("readonly")
    csv.writer(line := io.StringIO()).writerow(fields)
    return line.getvalue().removesuffix("\r\n")


def exports(env: Mapping[str, str]) -> str:
    """A shell script that sets the variables. One whose name no shell can hold is left to the image."""
    if any("\0" in value for value in env.values()):
        raise ValueError("embedded null byte")
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items() if _NAME.fullmatch(name))


def with_services(services: Sequence[Service], cwd: str, logs: str) -> str:
    """A shell script that starts the services, waits for each, and then becomes its arguments."""

    def run(command: str) -> str:
        return f'(cd {shlex.quote(cwd)} && exec "$shell" -c {shlex.quote(command)}) </dev/null'

    lines = ["shell=$(command -v bash || echo /bin/sh)"]
    for service in services:
        log = shlex.quote(f"{logs}/service-{service.name}.log")
        late = shlex.quote(f"the service {service.name} was not ready after {service.timeout_seconds:g} s:")
        lines += [
            f"{run(service.command)} >{log} 2>&1 &",
            f"tries={math.ceil(service.timeout_seconds * 5)}",
            f"until {run(service.ready or ':')} >/dev/null 2>&1; do",
            f'  [ "$((tries -= 1))" -ge 0 ] || {{ echo {late} >&2; cat {log} >&2; exit 1; }}; sleep 0.2',
            "done",
        ]
    return "\n".join([*lines, 'exec "$@"'])


def is_system_path(path: str) -> bool:
    """Whether a path names the image's own file, and not one to bring in."""
    return bool(_SYSTEM.match(path))


def unmountable(mount: Mount, home: str, checkout: str) -> str | None:
    """Why a mount is refused, if it is. All three paths must have their links resolved."""
    source = PurePosixPath(mount.src)
    if source.is_relative_to(home) or PurePosixPath(home).is_relative_to(source):
        return f"it would show the Doggedly home, {home}, which holds keys and every run. Mount another folder."
    if not mount.read_only and (source.is_relative_to(checkout) or PurePosixPath(checkout).is_relative_to(source)):
        return "the agent could change your checkout. Add `read_only: true`, or mount a folder elsewhere."
    return None


def unreachable(spec: Environment, variables: Mapping[str, str]) -> str | None:
    """Why an agent with these variables could not reach its model, if that is plain to see."""
    if spec.network == "none" and spec.type != "e2b":
        return "The agent needs its model's provider, and environment.network is `none`. Set it to `internet`."
    for name, value in variables.items():
        if spec.type == "e2b" and name.endswith("_URL") and _is_loopback(value):
            return f"{name} names this machine's loopback, which e2b cannot reach. Serve the model on another address."
        if spec.network != "host" and name.endswith("_URL") and _is_loopback(value):
            return (
                f"{name} names this machine's loopback, which the container cannot reach. Serve the model on another "
                "address, or set environment.network to `host`."
            )
    return None


def _is_loopback(url: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def drops_limits(spec: Environment, warnings: str) -> bool:
    """Both engines only warn when the kernel cannot apply a limit."""
    return bool(spec.limits.model_dump(exclude_none=True) and re.search(r"(?i)limit.*(ignored|discarded)", warnings))
