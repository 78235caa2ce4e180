"""One worker process. Workflows and activities have a process each, so that a busy workflow delays no heartbeat."""

import asyncio
import ctypes
import logging
import os
import platform
import resource
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal, cast

import structlog
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.plugin import SimplePlugin
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError

from doggedly.activities.slots import WorkerSlots
from doggedly.host.containers import end_abandoned
from doggedly.host.logs import configure_logging
from doggedly.host.reaper import start_reaper
from doggedly.host.secrets.seal import Seal
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.host.stack.connect import is_serving, unreachable
from doggedly.host.stack.state import NAMESPACE, read_state
from doggedly.model.errors import DoggedlyError, SetupError
from doggedly.store.runs import Store
from doggedly.worker.health import serve_probes, worker_probes
from doggedly.worker.lane_cleanup import keep_sweeping
from doggedly.worker.lost_attempts import RunningAttempts
from doggedly.worker.queues import activity_workers, workflow_workers
from doggedly.worker.server import SEARCH_ATTRIBUTES
from doggedly.worker.stuck.activities import LoopWatch
from doggedly.worker.stuck.failing import fail_stuck_runs
from doggedly.worker.stuck.frozen import heartbeat_file, keep_heartbeating
from doggedly.worker.stuck.workflows import WatchedActivations
from doggedly.workspace.remote import require_hub

Role = Literal["workflow", "activity"]

SPARE_THREADS = 32
OPEN_FILES = 8192
LOCAL_GRACE_SECONDS = 3
_M_ARENA_MAX = -8
CRASHED = 70
"""The exit code of a worker that had started, which tells the supervisor that the set-up is not to blame."""

log = structlog.get_logger("doggedly.worker.process")


async def work(settings: Settings, role: Role, *, local: bool) -> int:
    """Works until SIGTERM or SIGINT, and gives the exit code."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(settings.most_at_once + SPARE_THREADS))
    slots = None
    if settings.hub and role == "activity" and not local:
        require_hub(settings.hub, os.environ)
        slots = WorkerSlots(settings)
    plugin = _plugin(settings, role, slots, Seal.of(settings.stack_dir) if local else None)
    client = await (_connect_local(settings, plugin) if local else _connect_cluster(plugin))
    if role == "activity":
        attempts = [RunningAttempts(settings)] if local else []
        workers, watch = activity_workers(client, slots, attempts), LoopWatch().run()
        for each in attempts:
            await each.fail_those_of_dead_workers(client)
    else:
        await fail_stuck_runs(client, settings)
        activations = WatchedActivations(settings.home)
        workers, watch = workflow_workers(client, activations), activations.watch_for_blocking()
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    if settings.health_port and not local:
        serve_probes(settings.health_port, worker_probes(client, Store(settings.store_url), stop))
    running = [asyncio.create_task(worker.run()) for worker in workers]
    running.append(asyncio.create_task(watch))
    if local:
        running.append(asyncio.create_task(keep_heartbeating(heartbeat_file(settings, role))))
    if slots:
        running.append(asyncio.create_task(keep_sweeping(settings, Store(settings.store_url))))
    host = slots.host.model_dump() if slots else None
    log.info("worker started", role=role, address=client.service_client.config.target_host, pid=os.getpid(), host=host)
    await asyncio.wait([*running, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    if failed := next((task for task in running if task.done()), None):
        log.error("worker failed", exc_info=failed.exception())
        return CRASHED
    # Activities that stop in time checkpoint and are retried at once, and the others when their heartbeat is missed.
    with suppress(TimeoutError):
        async with asyncio.timeout(LOCAL_GRACE_SECONDS if local else settings.grace_seconds):
            await asyncio.gather(*(worker.shutdown() for worker in workers))
    log.info("worker stopped", role=role)
    return 0


def _plugin(settings: Settings, role: Role, slots: WorkerSlots | None, seal: Seal | None) -> SimplePlugin:
    """Each role imports only its own code, which saves memory and time at its start."""
    if role == "activity":
        from doggedly.worker.activity_plugin import activity_plugin

        return activity_plugin(settings, slots, seal)
    from doggedly.worker.workflow_plugin import workflow_plugin

    return workflow_plugin(settings, seal)


async def _connect_local(settings: Settings, plugin: SimplePlugin) -> Client:
    """Waits for the server, which starts at the same time."""
    supervisor = os.getppid()
    while supervisor != 1 and os.getppid() == supervisor:  # An orphan gets another parent, usually init.
        if is_serving(state := read_state(settings)):
            with suppress(RuntimeError):
                return await Client.connect(state.server_address, namespace=NAMESPACE, plugins=[plugin])
        await asyncio.sleep(0.03)
    raise SetupError("The supervisor is gone. Start the local stack with `doggedly up`.")


async def _connect_cluster(plugin: SimplePlugin) -> Client:
    config = cluster_config()
    if not config:
        raise SetupError("Set TEMPORAL_ADDRESS to the cluster that this worker is to serve.")
    config["plugins"] = [plugin]
    try:
        client = await Client.connect(**config)
    except (RuntimeError, ValueError) as error:
        raise unreachable(config, error) from None
    await _register_search_attributes(client)
    return client


async def _register_search_attributes(client: Client) -> None:
    operator, namespace = client.operator_service, client.namespace
    try:
        known = await operator.list_search_attributes(ListSearchAttributesRequest(namespace=namespace))
        keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
        if missing := {name: keyword for name in SEARCH_ATTRIBUTES if name not in known.custom_attributes}:
            await operator.add_search_attributes(
                AddSearchAttributesRequest(namespace=namespace, search_attributes=missing)
            )
    except RPCError as error:  # Managed clusters keep this to their operators.
        log.warning("the namespace needs these Keyword search attributes", names=SEARCH_ATTRIBUTES, error=str(error))


def _allow_open_files() -> None:
    """Each busy slot holds pipes and locks, and a shell allows as few as 256 open files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < OPEN_FILES else OPEN_FILES, hard))


def _share_one_heap() -> None:
    """glibc gives each thread a heap that stays at its peak. Python's threads take turns, and so need only one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def main(role: Role, home: str | None = None) -> int:
    """With a home this is a worker of its local stack, and without one a foreground worker of a cluster."""
    _share_one_heap()
    settings = Settings(home=home) if home else Settings()
    settings.make_home()
    configure_logging(settings.log_level, file=settings.logs / f"{role}-worker.log" if home else None)
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"))
    Runtime.set_default(
        Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(LoggingConfig.default.filter, forwarding)))
    )
    if role == "activity":
        _allow_open_files()
        start_reaper(settings.home)
        end_abandoned(settings.home)
    # Not `asyncio.run`, which would wait for every thread of an activity that was given up on.
    return asyncio.new_event_loop().run_until_complete(work(settings, role, local=bool(home)))


if __name__ == "__main__":
    code = 1
    try:
        code = main(cast(Role, sys.argv[1]), *sys.argv[2:])
    except DoggedlyError as error:
        print(f"error: {error}", file=sys.stderr)
        code = 2
    except KeyboardInterrupt:
        code = CRASHED
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(code)
