"""The OTEL_* variables of each run that has telemetry to send. They can hold keys, so they stay in owner-only files."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Literal, get_args

from doggedly.host.files import write_private
from doggedly.host.install import install_command
from doggedly.host.settings import Settings
from doggedly.model.errors import SetupError
from doggedly.model.views.telemetry import Caller

Signal = Literal["TRACES", "METRICS"]
Variables = dict[str, str]

_PACKAGES = {
    "http/protobuf": "opentelemetry-exporter-otlp-proto-http",
    "grpc": "opentelemetry-exporter-otlp-proto-grpc",
}
_OR_OFF = "To run without telemetry, set OTEL_SDK_DISABLED=true."


def protocol(env: Mapping[str, str], signal: Signal) -> str | None:
    """How the signal is sent. None if it is not: it needs an endpoint, or `otlp` as its exporter."""
    exporters = _value(env, f"OTEL_{signal}_EXPORTER")
    wanted = "otlp" in map(str.strip, exporters.split(",")) if exporters else _option(env, signal, "ENDPOINT")
    if not wanted or _value(env, "OTEL_SDK_DISABLED") == "true":
        return None
    return _option(env, signal, "PROTOCOL") or "http/protobuf"


def otel_variables(env: Mapping[str, str]) -> Variables:
    """The OTEL_* variables, or none if they turn nothing on."""
    if not (protocol(env, "TRACES") or protocol(env, "METRICS")):
        return {}
    return {name: value for name, value in env.items() if name.startswith("OTEL_") and value}


def validate_telemetry(env: Mapping[str, str]) -> None:
    """Refuses variables that ask for what cannot be sent."""
    for signal in get_args(Signal):
        if not (wanted := protocol(env, signal)):
            continue
        endpoint = _option(env, signal, "ENDPOINT")
        if wanted != "grpc" and endpoint and not endpoint.startswith(("http://", "https://")):
            raise SetupError(f"OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://localhost:4318. {_OR_OFF}")
        if wanted not in _PACKAGES:
            raise SetupError(f"OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or grpc, not {wanted!r}. {_OR_OFF}")
        try:
            metadata.distribution(_PACKAGES[wanted])
        except metadata.PackageNotFoundError:
            raise SetupError(
                f"your OTEL_* variables need an OTLP exporter. Install it: {install_command('otlp')}\n{_OR_OFF}"
            ) from None


def caller() -> Caller:
    """This process, as it asks for a run."""
    return Caller(at=datetime.now(UTC), traceparent=os.environ.get("TRACEPARENT", "")[:200] or None)


def register_run(settings: Settings, run: str, variables: Variables) -> None:
    _folder(settings).mkdir(mode=0o700, exist_ok=True)
    write_private(_folder(settings) / run, json.dumps(variables, sort_keys=True).encode())


def unregister_run(settings: Settings, run: str) -> None:
    (_folder(settings) / run).unlink(missing_ok=True)


def registered_runs(settings: Settings) -> dict[str, Variables]:
    runs = {}
    for file in _folder(settings).glob("[!.]*"):
        with suppress(OSError, ValueError):  # It has just been unregistered, or a power cut emptied it.
            runs[file.name] = json.loads(file.read_bytes())
    return runs


def runs_registered_with(settings: Settings, variables: Variables) -> list[str]:
    return [run for run, own in registered_runs(settings).items() if own == variables]


def _folder(settings: Settings) -> Path:
    return settings.home / "telemetry"


def _option(env: Mapping[str, str], signal: Signal, name: str) -> str:
    return _value(env, f"OTEL_EXPORTER_OTLP_{signal}_{name}") or _value(env, f"OTEL_EXPORTER_OTLP_{name}")


def _value(env: Mapping[str, str], name: str) -> str:
    return env.get(name, "").strip().lower()
