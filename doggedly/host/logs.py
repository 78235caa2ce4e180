"""One log for structlog, the standard library and Temporal's SDK."""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor

from doggedly.core.secrets import Redactor

MAX_BYTES = 5 * 2**20
REDACTOR: ContextVar[Callable[[], Redactor]] = ContextVar("redactor", default=Redactor)
"""Gives the secrets of the run that is being worked for."""
_MAX_TRACES = 10_000
_traces: dict[str, str] = {}


def name_trace(run: str, trace_id: int) -> None:
    """Adds this trace id to every later log line about the run."""
    _traces[run] = f"{trace_id:032x}"
    if len(_traces) > _MAX_TRACES:
        del _traces[next(iter(_traces))]


def configure_logging(level: str = "warning", *, file: Path | None = None) -> None:
    """Logs JSON lines to a file of bounded size, or else to stderr. A terminal gets readable lines."""
    own = Redactor(os.environ)
    annotate: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,  # Plain tracebacks: local variables may hold keys.
        _name_run,
        lambda _, __, line: _redacted(line, own),
    ]
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *annotate,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    handler: logging.Handler = logging.StreamHandler()
    render: Processor = structlog.processors.JSONRenderer()
    if file:
        handler = RotatingFileHandler(file, maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8")
    elif sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=annotate, processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, render]
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)


def _name_run(_: object, __: str, line: EventDict) -> EventDict:
    """Adds the run and its trace id to a line. Temporal's SDK puts the workflow's id on its own records."""
    record = line.get("_record")
    about = getattr(record, "temporal_workflow", None) or getattr(record, "temporal_activity", None) or {}
    if run := line.get("run") or (about.get("workflow_id") or "").partition("/")[0]:
        line["run"] = run
        if run in _traces:
            line["trace_id"] = _traces[run]
    return line


def _redacted(line: EventDict, own: Redactor) -> EventDict:
    redactor = REDACTOR.get()()
    return {key: own.json(redactor.json(value)) for key, value in line.items()}


def trim(file: Path) -> None:
    """Bounds a file that another process holds open for appending, and keeps the older part beside it."""
    with suppress(OSError):
        if file.stat().st_size > MAX_BYTES:
            shutil.copyfile(file, f"{file}.1")
            file.write_bytes(b"")
