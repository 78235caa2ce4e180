"""Keeps one exporter process running for each set of OTEL_* variables that a run has."""

import asyncio
import json
import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog

from doggedly.host.process_ids import identify
from doggedly.host.secrets.shell_env import load_env
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.host.stack.daemons import EXPORTER, python_command, worker_env
from doggedly.telemetry.variables import Variables, otel_variables, register_run, registered_runs

_RESTART_SECONDS = 10

log = structlog.get_logger(__name__)


class ExporterPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._registered = asyncio.Event()
        # On a cluster the workers' variables are the operator's choice. Locally they are some earlier shell's.
        self._own = otel_variables(os.environ) if cluster_config() else {}

    def register(self, run: str) -> None:
        """Registers the run with an exporter, if it has OTEL_* variables."""
        shell = load_env(self._settings, run)
        if variables := otel_variables(shell) or otel_variables(self._own | shell):
            register_run(self._settings, run, variables)
            self._registered.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        keeping = asyncio.create_task(self._keep())
        try:
            yield
        finally:
            keeping.cancel()

    async def _keep(self) -> None:
        while True:
            self._registered.clear()
            self._processes = {name: process for name, process in self._processes.items() if process.poll() is None}
            wanted = {json.dumps(variables): variables for variables in registered_runs(self._settings).values()}
            for name in wanted.keys() - self._processes.keys():
                try:
                    self._processes[name] = self._spawn(wanted[name])
                except OSError as error:
                    log.error("the exporter cannot start", error=str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._registered.wait(), _RESTART_SECONDS if wanted or self._processes else None)

    def _spawn(self, variables: Variables) -> "subprocess.Popen[bytes]":
        env = {key: value for key, value in worker_env(self._settings).items() if not key.startswith("OTEL_")}
        command = python_command(EXPORTER, identify(os.getpid()) or "", self._settings.home)
        # In a session of its own it outlasts a Ctrl-C, and sends what is left.
        return subprocess.Popen(command, env=env | variables, stdin=subprocess.PIPE, start_new_session=True)
