"""Starts and queries Temporal's single-binary server through its CLI, as the SDK is heavy."""

import asyncio
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from doggedly.host.stack.access import API_HOST
from doggedly.host.stack.state import HOST, NAMESPACE
from doggedly.model.payloads.run import STATUS_ATTRIBUTE, STRATEGY_ATTRIBUTE

SEARCH_ATTRIBUTES = (STATUS_ATTRIBUTE, STRATEGY_ATTRIBUTE)
RETENTION = "8760h"

TUNING = {
    # By default these throttles put 100 ms under every activity and 1 s under every timer.
    "history.transferProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxPollRPS": 1000,
    "history.visibilityProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxTimeShift": "10ms",
    # A forgotten run is deleted only once its end is acknowledged, by default up to 30 s later.
    "history.transferProcessorUpdateAckInterval": "2s",
    "history.visibilityProcessorUpdateAckInterval": "2s",
    "frontend.enableServerVersionCheck": False,
}


def server_command(temporal: Path, database: Path, port: int, http_port: int) -> list[str]:
    """With no Web UI, and an HTTP API for the proxy alone, none of its ports gives a web page anything of a run."""
    return [
        *(str(temporal), "server", "start-dev", "--ip", HOST, "--port", str(port), "--http-port", str(http_port)),
        *("--headless", f"--dynamic-config-value=frontend.httpAllowedHosts={json.dumps([API_HOST])}"),
        # A run that is deleted must not stay in the file's free pages.
        *("--log-format", "json", "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "secure_delete=ON"),
        *(f"--search-attribute={name}=Keyword" for name in SEARCH_ATTRIBUTES),
        *(f"--dynamic-config-value={key}={json.dumps(value)}" for key, value in TUNING.items()),
        *("--db-filename", str(database)),  # Last, where `end_daemons` looks for it.
    ]


def pages_command(temporal: Path, database: Path, port: int, ui_port: int) -> list[str]:
    """A server with no runs and no workers, as the Web UI's pages are inside the program and start no other way."""
    return [
        *(str(temporal), "server", "start-dev", "--ip", HOST, "--port", str(port), "--ui-port", str(ui_port)),
        *("--dynamic-config-value=frontend.enableServerVersionCheck=false", "--sqlite-pragma", "synchronous=OFF"),
        *("--db-filename", str(database)),
    ]


def listens(pid: int, *ports: int) -> bool:
    """Whether it is this very process that holds the ports, or its child if it is a version manager's shim."""
    with suppress(psutil.Error):
        server = psutil.Process(pid)
        sockets = [each for process in (server, *server.children()) for each in process.net_connections("tcp4")]
        return {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN} >= set(ports)
    return False


async def extend_retention(temporal: Path, address: str) -> bool:
    """Raises the namespace's retention, which by default forgets a run a day after it ends."""
    return await _run_cli(temporal, address, "operator", "namespace", "update", "--retention", RETENTION) is not None


async def may_have_open_runs(temporal: Path, address: str) -> bool:
    answer = await _run_cli(
        temporal, address, "workflow", "count", "--query", 'ExecutionStatus="Running"', "-o", "json"
    )
    try:
        return answer is None or int(json.loads(answer).get("count", 0)) > 0
    except ValueError:
        return True


async def _run_cli(temporal: Path, address: str, *arguments: str) -> bytes | None:
    """The command's output, or None if it failed."""
    try:
        process = await asyncio.create_subprocess_exec(
            *(str(temporal), *arguments, "--address", address, "--namespace", NAMESPACE),
            stdout=subprocess.PIPE,
            env=os.environ | {"TEMPORAL_CONFIG_FILE": os.devnull},  # The user's profile may ask for TLS.
        )
    except OSError:
        return None
    try:
        with suppress(TimeoutError):
            output, _ = await asyncio.wait_for(process.communicate(), 30)
            return None if process.returncode else output
        return None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
