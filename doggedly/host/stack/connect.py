"""Connects to Temporal: the user's own cluster, or a local stack that starts when it is needed."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from doggedly.host.process_ids import living_pid
from doggedly.host.processes import current_tag
from doggedly.host.secrets.keys import KEYS_VARIABLE, read_keys
from doggedly.host.settings import Settings
from doggedly.host.stack.access import client_env, read_token
from doggedly.host.stack.cluster import cluster_config
from doggedly.host.stack.daemons import end_daemons, launch_supervisor
from doggedly.host.stack.database import choose_program, prepare
from doggedly.host.stack.state import (
    HOST,
    NAMESPACE,
    StackState,
    digest,
    installed_build,
    last_use,
    make_folders,
    read_state,
    stack_lock,
)
from doggedly.model.errors import SetupError

if TYPE_CHECKING:
    from temporalio.client import Client
    from temporalio.converter import DataConverter
    from temporalio.envconfig import ClientConnectConfig

START_SECONDS = 120
CONNECT_SECONDS = 20
_DOWN = "The local stack is not running. Start it with `doggedly up`."

# A process replaces a stack only when it first meets it, or two versions that each wait on a run would take turns.
_met: set[Path] = set()


class Pids(TypedDict):
    supervisor: int | None
    server: int | None
    workers: list[int]


@dataclass(frozen=True)
class StackStatus:
    running: bool
    """The local server is up and supervised. A cluster is not asked, and counts as running."""
    address: str | None
    namespace: str
    ui: str | None = None
    pids: Pids = field(default_factory=lambda: Pids(supervisor=None, server=None, workers=[]))
    """Living processes only."""
    local: bool = True
    """False for the user's own cluster."""
    problem: str | None = None


def stack_status(settings: Settings) -> StackStatus:
    """Reads the stack's state. Starts nothing and connects to nothing."""
    if cluster := cluster_config():
        return StackStatus(True, cluster["target_host"], cluster.get("namespace", NAMESPACE), local=False)
    state = read_state(settings)
    pids = Pids(
        supervisor=living_pid(state.supervisor),
        server=living_pid(state.server),
        workers=[pid for worker in state.workers if (pid := living_pid(worker))],
    )
    problem = state.problem if pids["supervisor"] else None
    if not is_serving(state):
        return StackStatus(False, None, NAMESPACE, pids=pids, problem=problem)
    return StackStatus(True, state.address, NAMESPACE, f"http://{HOST}:{state.ui_port}", pids, problem=problem)


def owner_token(settings: Settings) -> str | None:
    """The token of the local stack's public ports. None while it is down, and for an agent or a check."""
    state = read_state(settings)
    if cluster_config() or not (is_serving(state) and state.server_port) or current_tag(settings.home):
        return None
    return read_token(settings.stack_dir)


def owner_env(settings: Settings) -> dict[str, str]:
    """The variables with which the owner's own Temporal clients reach the local stack."""
    token = owner_token(settings)
    return client_env(read_state(settings).address, NAMESPACE, token) if token else {}


def is_serving(state: StackState) -> bool:
    return bool(state.ready and living_pid(state.supervisor) and living_pid(state.server))


async def connect(settings: Settings, *, start: bool = True) -> Client:
    """A client of the user's cluster, or else of the local stack, which is started unless `start` is false.

    While waiting on a run, call it again now and then and use the new client: that brings back a dead stack,
    whose address may have changed.
    """
    if cluster := cluster_config():
        return await _connect_cluster(cluster)
    if not start and not living_pid(read_state(settings).supervisor):
        raise SetupError(_DOWN)
    await asyncio.to_thread(_claim, settings, start=start)
    deadline = time.monotonic() + START_SECONDS
    import temporalio.client  # noqa: F401

    import doggedly.host.secrets.sealed_converter  # noqa: F401  (slow, so it is done while the server starts)

    while time.monotonic() < deadline:
        state = read_state(settings)
        if not living_pid(state.supervisor):
            await asyncio.to_thread(_claim, settings, start=start)
        elif state.problem and (start or not state.ready):
            raise SetupError(state.problem)
        elif is_serving(state):
            with suppress(RuntimeError, TimeoutError):
                config: ClientConnectConfig = {"target_host": state.server_address, "namespace": NAMESPACE}
                return await _open(config, _converter(settings if state.server_port else None))
        await asyncio.sleep(0.02)
    raise SetupError(
        f"The local Temporal server did not answer within {START_SECONDS} s. "
        f"See the logs in {settings.logs}, then run `doggedly down` and try again."
    )


def stop_stack(settings: Settings) -> bool:
    """Ends all of this home's processes, and says whether there were any. Open runs carry on at the next start."""
    if not settings.stack_dir.is_dir():
        return bool(end_daemons(settings))
    with stack_lock(settings):
        return bool(end_daemons(settings))


def _claim(settings: Settings, *, start: bool) -> None:
    """Makes sure that a supervisor runs, and restarts its idle timer."""
    make_folders(settings)
    with stack_lock(settings):
        last_use(settings).touch()
        state = read_state(settings)
        alive = living_pid(state.supervisor)
        if not start:
            if not alive:
                raise SetupError(_DOWN)
            return
        if alive and state.store != digest(settings.store_url):
            raise SetupError(
                "The local stack was started with another DOGGEDLY_STORE than this command has. "
                "Use the same one, or run `doggedly down` first."
            )
        keys = tuple(read_keys())
        if alive and state.keys != keys:
            raise SetupError(
                f"The local stack has the encryption keys {list(state.keys)}, and this command has {list(keys)}. "
                f"Use the same {KEYS_VARIABLE}, or run `doggedly down` first."
            )
        if not alive or (_may_replace(settings) and _is_outdated(state)):
            temporal = choose_program(settings)
            end_daemons(settings)
            prepare(settings, temporal)
            launch_supervisor(settings, temporal)
        _met.add(settings.home)


def _may_replace(settings: Settings) -> bool:
    """An agent that runs its own copy of Doggedly must not take down the stack that runs the agent."""
    return settings.home not in _met and not current_tag(settings.home)


def _is_outdated(state: StackState) -> bool:
    """Whether to replace a stack. One that fails to start counts, as the user may have repaired the cause since."""
    if state.server_port is None:
        return True
    return state.build != installed_build() or not Path(state.python).exists() or state.problem is not None


async def _connect_cluster(config: ClientConnectConfig) -> Client:
    try:
        return await _open(config, _converter(None))
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise unreachable(config, error) from None


def unreachable(config: ClientConnectConfig, error: Exception) -> SetupError:
    return SetupError(
        f"Temporal at {config['target_host']} does not answer: {str(error) or 'timed out'}\n"
        "Correct TEMPORAL_ADDRESS, TEMPORAL_API_KEY or the client profile, or remove it to use the local stack."
    )


def _converter(sealing: Settings | None) -> DataConverter:
    from doggedly.host.secrets.encryption import data_converter
    from doggedly.host.secrets.seal import Seal
    from doggedly.host.secrets.sealed_converter import sealed_converter

    return sealed_converter(Seal.of(sealing.stack_dir)) if sealing else data_converter()


async def _open(config: ClientConnectConfig, converter: DataConverter) -> Client:
    from temporalio.client import Client
    from temporalio.service import PayloadLimitsConfig

    quiet = PayloadLimitsConfig(payloads_warn_size=0)  # The SDK would warn on the terminal of a task that is allowed.
    async with asyncio.timeout(CONNECT_SECONDS):
        return await Client.connect(**config, data_converter=converter, payload_limits=quiet)
