"""An activity's context, and the helpers for its heartbeats, retries and blocking calls."""

import asyncio
import errno
import functools
import itertools
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import sqlalchemy as sa
import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError

from doggedly.activities.agents.claude_code import user_files
from doggedly.activities.copied_secrets import copied_settings
from doggedly.activities.retained import run_retained
from doggedly.core.secrets import Redactor
from doggedly.core.text import clip, storable
from doggedly.host.secrets.answers import load_secrets
from doggedly.host.secrets.shell_env import load_env
from doggedly.host.settings import Settings
from doggedly.model.errors import EngineDown, InputError, SetupError
from doggedly.model.events import Event
from doggedly.model.payloads.requests import BAD_SETUP, LaneRequest, SessionRequest
from doggedly.store.runs import Store
from doggedly.store.sessions import Sessions, Superseded
from doggedly.workspace.git import DiskFull, GitError
from doggedly.workspace.remote import HubUnreachable

P = ParamSpec("P")
T = TypeVar("T")

_MAX_FAULTS = 6
_OUTAGE_SECONDS = 60

log = structlog.get_logger("doggedly.activities")


@dataclass(frozen=True)
class Context:
    """One activity's run, and the worker's services."""

    settings: Settings
    store: Store
    run: str
    side_job: str = ""
    """Names work beside the run, such as a check on demand, which has a folder and an environment of its own."""
    execution: str = ""
    host: str = ""
    """This worker's name on a cluster."""

    @functools.cached_property
    def sessions(self) -> Sessions:
        return Sessions(self.store.db, self.run, holder=f"{self.host}/{fresh_key()}")

    @property
    def _owner(self) -> str:
        return f"{self.run}/{self.side_job}" if self.side_job else self.run

    @property
    def folder(self) -> Path:
        return self.settings.run_dir(self._owner)

    def shell_env(self) -> dict[str, str]:
        """The environment of the shell that started or resumed the run."""
        return load_env(self.settings, self._owner)

    def redactor(self, request: object = None) -> Redactor:
        """A redactor for the secrets of this worker, the run's shell and answers, and the request's task."""
        shell_env = self.shell_env()
        environments = [dict(os.environ), shell_env]
        if isinstance(request, LaneRequest):
            environments.append(request.site.environment.env)
            environments += copied_settings(Path(request.site.origin.repo), request.site.workspace.copy_in)
        if isinstance(request, SessionRequest) and isinstance(env := request.agent.extra.get("env"), dict):
            environments.append({name: str(value) for name, value in env.items()})
        is_claude = isinstance(request, SessionRequest) and request.agent.type == "claude_code"
        environments += user_files.variables(self.folder, shell_env if is_claude else None)
        return Redactor(*environments, answers=load_secrets(self.settings, self.run))

    async def emit(self, *events: Event) -> None:
        """Stores this attempt's events. A retry does its work anew, so it has events of its own."""
        await blocking(self.store.append, self.run, {fresh_key(): event for event in events})


def context_of(settings: Settings, store: Store) -> Context:
    """The context of the running activity. A subrun's activities belong to its parent run."""
    info = activity.info()
    run, _, side_job = (info.workflow_id or "").partition("/")
    return Context(settings, store, run, "" if side_job.startswith("sub-") else side_job, info.workflow_run_id or "")


def now() -> datetime:
    return datetime.now(UTC)


def fresh_key() -> str:
    return os.urandom(12).hex()


async def blocking(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls a function in a thread. A cancellation waits for it, so no thread writes on in a lane that was let go."""
    return await uninterrupted(asyncio.to_thread(function, *args, **kwargs))


async def retry_outages(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `blocking`, but retries through a brief outage. A retry of the activity would cost the agent its turn."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return await blocking(function, *args, **kwargs)
        except Exception as error:
            if not is_transient(error) or time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.5)


async def uninterrupted(work: Awaitable[T]) -> T:
    """Delays a cancellation until `work` is done."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        if not task.cancelled() and task.exception():
            log.warning("work failed during a cancellation", exc_info=task.exception())
        raise


def supervised(function: Callable[..., Awaitable[T]]) -> Callable[..., Awaitable[T]]:
    """Heartbeats while the activity runs, and tells Temporal which of its failures are worth a retry."""

    @functools.wraps(function)
    async def wrapper(*args: Any) -> T:
        info = activity.info()
        heartbeats = asyncio.create_task(_heartbeat())
        try:
            return await run_retained(lambda: function(*args))
        except ApplicationError:
            raise
        except (HubUnreachable, Superseded) as error:
            log.warning("activity will be tried again", error=str(error))
            raise ApplicationError(_message(error), type=type(error).__name__) from None
        except (InputError, SetupError) as error:
            # An engine that worked at set-up is waited for, as it must be after a reboot.
            final = not isinstance(error, EngineDown) or info.activity_type == "set_up"
            raise ApplicationError(_message(error), type=BAD_SETUP, non_retryable=final) from None
        except Exception as error:
            log.exception("activity failed", attempt=info.attempt)
            faults = 0 if is_transient(error) else next(_faults(info.workflow_run_id, info.activity_id))
            final = faults >= _MAX_FAULTS
            raise ApplicationError(_message(error), type=type(error).__name__, non_retryable=final) from error
        finally:
            heartbeats.cancel()

    return wrapper


@functools.lru_cache(maxsize=4096)
def _faults(execution: str | None, activity_id: str) -> Iterator[int]:
    """Counts an activity's faults on this worker. Temporal's attempt number would count crashes and outages too."""
    return itertools.count(1)


async def _heartbeat() -> None:
    # The first beat is late, so that a short activity costs no extra request.
    while True:
        await asyncio.sleep(0.5)
        activity.heartbeat()


def is_transient(error: Exception) -> bool:
    """A database or a hub that is down, or a disk that is full, is waited out."""
    outages = sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.TimeoutError | HubUnreachable
    return isinstance(error, outages) or _is_full_disk(error)


def _is_full_disk(error: Exception) -> bool:
    if isinstance(error, shutil.Error | GitError):  # `copytree` and a remote hub give the cause only as text.
        return tells_of_full_disk(str(error))
    return isinstance(error, DiskFull) or (isinstance(error, OSError) and error.errno == errno.ENOSPC)


def tells_of_full_disk(message: str) -> bool:
    return os.strerror(errno.ENOSPC) in message


def _message(error: Exception) -> str:
    return storable(clip(str(error) or type(error).__name__, 6000))
