"""One log for structlog, the standard library and Temporal's SDK."""

import logging
import shutil
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog
from structlog.typing import Processor

MAX_BYTES = 5 * 2**20


def configure_logging(level: str = "warning", *, file: Path | None = None) -> None:
    """Logs JSON lines to a file of bounded size, or with no file, readable lines to stderr."""
    annotate: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,  # Plain tracebacks: local variables may hold keys.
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
    handler: logging.Handler
    render: Processor
    if file:
        handler = RotatingFileHandler(file, maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8")
        render = structlog.processors.JSONRenderer()
    else:
        handler = logging.StreamHandler()
        render = structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=annotate, processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, render]
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)


def trim(file: Path) -> None:
    """Bounds a file that another process holds open for appending, and keeps the older part beside it."""
    with suppress(OSError):
        if file.stat().st_size > MAX_BYTES:
            shutil.copyfile(file, f"{file}.1")
            file.write_bytes(b"")


def last_line(file: Path) -> str:
    """A process's last words, for an error message."""
    lines = file.read_text(errors="replace").strip().splitlines() if file.exists() else []
    return "".join(filter(str.isprintable, lines[-1]))[:500] if lines else "it printed nothing"
