"""A process that follows runs in the store, and sends their telemetry to the collector that its OTEL_* variables name.

No run waits for it. Its position in a run moves only once the collector has the spans, so it can catch up at any time.
"""

import os
import signal
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from itertools import islice
from queue import SimpleQueue

import structlog

from doggedly.host.logs import configure_logging, name_trace
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.model.views.telemetry import Trace
from doggedly.store.runs import Store
from doggedly.store.sent_notifications import SentNotification, SentNotifications
from doggedly.telemetry.otlp import Otlp
from doggedly.telemetry.spans import Tracer, trace_id
from doggedly.telemetry.variables import (
    Variables,
    otel_variables,
    register_run,
    registered_runs,
    runs_registered_with,
    unregister_run,
)

EVENTS_PER_BATCH = 1000
POLL_SECONDS = 1
MAX_RETRY_SECONDS = 30
IDLE_SECONDS = 600
SHUTDOWN_SECONDS = 4
GIVE_UP_AFTER = timedelta(days=1)
"""How long after a run's end its collector is still tried."""
_POSITION_KEY = "telemetry"

log = structlog.get_logger("doggedly.worker.exporter")


class ExportFailed(Exception):
    """The collector is down, or refuses."""


class Exporter:
    def __init__(self, settings: Settings, store: Store, otlp: Otlp, variables: Variables) -> None:
        self._settings = settings
        self._store = store
        self._otlp = otlp
        self._variables = variables
        self._sent: dict[str, int] = {}
        self.stopping = threading.Event()

    def work(self) -> None:
        """Returns after one last round once it is stopped, or when no run has needed it for a while."""
        needed = time.monotonic()
        pause = float(POLL_SECONDS)
        while time.monotonic() - needed < IDLE_SECONDS:
            last = self.stopping.is_set()
            runs = runs_registered_with(self._settings, self._variables)
            needed = time.monotonic() if runs else needed
            pause = POLL_SECONDS if self.send(runs) else min(2 * pause, MAX_RETRY_SECONDS)
            if last:
                break
            self.stopping.wait(pause)
        self._otlp.flush_metrics()

    def send(self, runs: list[str]) -> bool:
        """Whether all that there was to send has been taken."""
        taken, ended = True, False
        for run in runs:
            try:
                ended |= self._follow(run)
            except ExportFailed:
                taken = False
                self._give_up_if_overdue(run)
            except Exception:  # Such as a store that is down.
                taken = False
                log.exception("telemetry failed, and will be tried again", run=run)
        if ended:
            self._otlp.flush_metrics()
        return taken

    def _follow(self, run: str) -> bool:
        """Sends what is new. True if the run has ended, and nothing is left."""
        if not (cursor := self._store.cursor(run)):  # It has been forgotten.
            self._unregister(run, cursor)
        while self._sent.get(run, 0) < cursor:
            positions = SentNotifications(self._store.db, run)
            if (position := positions.hold(_POSITION_KEY)) is None:  # Another worker's exporter is at it.
                return False
            try:
                position, tracer = self._send_batch(run, position)
            finally:
                positions.release(_POSITION_KEY, position)
            self._otlp.measure(tracer.measurements)
            self._sent[run] = position.version
            if tracer.trace.ended and position.version >= cursor:
                self._unregister(run, position.version)
                return True
        return False

    def _send_batch(self, run: str, position: SentNotification) -> tuple[SentNotification, Tracer]:
        tracer = Tracer(run, Trace.model_validate_json(position.place or "{}"))
        events = list(islice(self._store.events(run, position.version), EVENTS_PER_BATCH))
        tracer.see(events)
        id = trace_id(run, tracer.trace.execution)
        name_trace(run, id)
        if not self._otlp.send(id, tracer.spans):
            raise ExportFailed
        return SentNotification(position.version + len(events), tracer.trace.model_dump_json()), tracer

    def _unregister(self, run: str, cursor: int) -> None:
        variables = registered_runs(self._settings).get(run)
        unregister_run(self._settings, run)
        self._sent.pop(run, None)
        if self._store.cursor(run) > cursor and run not in registered_runs(self._settings):  # It was resumed just now.
            register_run(self._settings, run, variables or self._variables)

    def _give_up_if_overdue(self, run: str) -> None:
        view = self._store.view(run)
        if view.ended_at and datetime.now(UTC) - view.ended_at > GIVE_UP_AFTER:
            log.error("the collector has not taken the run's spans for a day, so they are given up", run=run)
            self._unregister(run, view.cursor)
        else:
            log.warning("the collector did not take the run's spans, and will be tried again", run=run)


def main(home: str) -> None:
    """Exports until stdin closes, which it does however the worker ends."""
    settings = Settings(home=home)
    configure_logging(settings.log_level, file=None if cluster_config() else settings.logs / "telemetry.log")
    over: SimpleQueue[object] = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: over.put(None))
    variables = otel_variables(os.environ)
    try:
        otlp = Otlp()
    except Exception:  # Starting again would not mend it.
        for run in runs_registered_with(settings, variables):
            log.exception("the run's OTEL_* variables cannot be used, so it sends no telemetry", run=run)
            unregister_run(settings, run)
        return
    exporter = Exporter(settings, Store(settings.store_url), otlp, variables)

    def work() -> None:
        try:
            exporter.work()
        finally:
            over.put(None)

    working = threading.Thread(target=work, daemon=True)
    working.start()
    threading.Thread(target=lambda: over.put(os.read(0, 1)), daemon=True).start()
    over.get()
    exporter.stopping.set()
    working.join(SHUTDOWN_SECONDS)


if __name__ == "__main__":
    code = 0
    try:
        main(sys.argv[-1])
    except Exception:
        log.exception("the exporter failed")
        code = 1
    os._exit(code)  # The SDK's threads would wait for a collector that is down.
