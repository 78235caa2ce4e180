"""The exporter on a recorded store, and the variables that steer it."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib import metadata

import pytest

from doggedly.host.stack.daemons import EXPORTER, python_command
from doggedly.model import events as e
from doggedly.model.errors import SetupError
from doggedly.telemetry.otlp import Otlp
from doggedly.telemetry.variables import protocol, register_run, registered_runs, validate_telemetry
from doggedly.worker import exporter
from tests.support.recorded import Recorded

ENDPOINT = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"}


@pytest.fixture
def run(tmp_path):
    run = Recorded(tmp_path)
    run.attempt("g.a", "a")
    yield run
    run.store.close()


@pytest.fixture
def new_exporter(run, collector, monkeypatch):
    def new(**more):
        variables = collector.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "2", "OTEL_METRIC_EXPORT_INTERVAL": "inf", **more}
        for name in [name for name in os.environ if name.startswith("OTEL_")]:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        register_run(run.settings, run.run, variables)
        return exporter.Exporter(run.settings, run.store, Otlp(), variables)

    return new


def test_exporters_that_take_turns_send_each_span_once(run, collector, new_exporter, monkeypatch):
    first, second = new_exporter(), new_exporter(OTEL_EXPORTER_OTLP_HEADERS="x-team=shop")
    monkeypatch.setattr(exporter, "EVENTS_PER_BATCH", 2)
    assert first.send([run.run])
    run.attempt("g.b", "b")
    run.end()
    assert second.send([run.run])
    assert first.send([run.run])

    collector.whole_trace()
    assert (len(collector.spans), collector.total("doggedly.sessions")) == (3, 2)
    assert "shop" in {headers["x-team"] for headers in collector.headers}
    assert registered_runs(run.settings) == {}


@pytest.mark.parametrize("collector", ["grpc"], indirect=True)
def test_it_speaks_grpc(run, collector, new_exporter):
    run.end()
    assert new_exporter().send([run.run])
    assert collector.whole_trace().name == "invoke_workflow Fix it"


def test_it_catches_up_after_an_outage(run, collector, new_exporter):
    run.end()
    sender, collector.down = new_exporter(), True
    assert not sender.send([run.run])
    assert run.run in registered_runs(run.settings)
    collector.down = False
    assert sender.send([run.run])
    collector.whole_trace()
    assert (len(collector.spans), collector.total("doggedly.sessions")) == (2, 1)


def test_it_gives_up_a_day_after_the_end(run, collector, new_exporter):
    run.store.append(run.run, {"end": e.RunEnded(at=datetime.now(UTC) - timedelta(days=2), status="failed")})
    collector.down = True
    assert not new_exporter().send([run.run])
    assert registered_runs(run.settings) == {}


def test_a_forgotten_run_is_let_go(run, new_exporter):
    sender = new_exporter()
    run.store.delete(run.run)
    assert sender.send([run.run])
    assert registered_runs(run.settings) == {}


@pytest.mark.parametrize(
    "off",
    [
        {"OTEL_TRACES_EXPORTER": "none"},
        {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0"},
    ],
)
def test_metrics_go_on_without_spans(run, collector, new_exporter, off):
    run.end()
    assert new_exporter(**off).send([run.run])
    assert (collector.spans, collector.total("doggedly.sessions")) == ([], 1)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"OTEL_SERVICE_NAME": "shop", "OTEL_EXPORTER_OTLP_ENDPOINT": ""}, (None, None)),
        (ENDPOINT | {"OTEL_SDK_DISABLED": "True"}, (None, None)),
        (ENDPOINT | {"OTEL_EXPORTER_OTLP_METRICS_PROTOCOL": "grpc"}, ("http/protobuf", "grpc")),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:1/v1/traces"}, ("http/protobuf", None)),
        ({"OTEL_METRICS_EXPORTER": "console, otlp"}, (None, "http/protobuf")),
    ],
)
def test_what_turns_a_signal_on(env, expected):
    assert (protocol(env, "TRACES"), protocol(env, "METRICS")) == expected


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    ours = metadata.distribution("doggedly")
    monkeypatch.setattr(metadata.Distribution, "discover", lambda name: iter([ours] if name == "doggedly" else []))
    validate_telemetry({})
    with pytest.raises(SetupError, match=r"pip install .*opentelemetry-exporter-otlp"):
        validate_telemetry(ENDPOINT)


def test_an_endpoint_needs_its_scheme():
    with pytest.raises(SetupError, match="must be a URL"):
        validate_telemetry({"OTEL_EXPORTER_OTLP_ENDPOINT": "localhost:4318"})


@pytest.mark.git
def test_variables_that_the_sdk_refuses_are_logged_and_not_tried_again(run, collector):
    variables = collector.env | {"OTEL_METRIC_EXPORT_INTERVAL": "0"}
    register_run(run.settings, run.run, variables)
    run.settings.logs.mkdir(exist_ok=True)
    subprocess.run(python_command(EXPORTER, "", run.settings.home), env=run.env | variables, check=True)
    assert "interval value 0" in (run.settings.logs / "telemetry.log").read_text()
    assert registered_runs(run.settings) == {}


@pytest.mark.program
def test_only_the_exporter_imports_the_sdk():
    program = "import sys, doggedly.cli, doggedly.client.temporal, doggedly.worker.process; print(*sys.modules)"
    assert "opentelemetry" not in subprocess.check_output([sys.executable, "-c", program], text=True)
