"""Sends spans and measurements with OpenTelemetry's SDK, which reads this process's OTEL_* variables."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from importlib import import_module, metadata
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from doggedly.model.views.telemetry import Attributes, Span
from doggedly.telemetry.metrics import METRICS, Measurement, Metric
from doggedly.telemetry.variables import Signal, protocol

_EPOCH = datetime.fromtimestamp(0, UTC)


class _GivenIds(IdGenerator):
    trace = span = 0

    def generate_trace_id(self) -> int:
        return self.trace

    def generate_span_id(self) -> int:
        return self.span


class Otlp:
    """An OTLP sender for one thread. Spans are sent at once, so that the caller knows whether they arrived."""

    def __init__(self) -> None:
        version = metadata.version("doggedly")
        ours = {"service.name": "doggedly", "service.version": version, "service.instance.id": str(uuid.uuid4())}
        resource = Resource.create(ours).merge(OTELResourceDetector().detect())
        self._ids = _GivenIds()
        self._traces = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        self._tracer = self._traces.get_tracer("doggedly", version)
        self._spans: SpanExporter | None = _exporter("TRACES", "trace_exporter", "OTLPSpanExporter")
        exporter = _exporter("METRICS", "metric_exporter", "OTLPMetricExporter")
        readers = [PeriodicExportingMetricReader(exporter)] if exporter else []
        self._metrics = MeterProvider(readers, resource, shutdown_on_exit=False)
        self._meter = self._metrics.get_meter("doggedly", version)
        self._instruments = {metric: self._instrument(metric) for metric in METRICS}

    def send(self, trace_id: int, spans: Sequence[Span]) -> bool:
        """Exports spans. False if the collector did not take them."""
        # The sampler is asked as for a root, so that a run is traced whole or not at all.
        sampled = self._traces.sampler.should_sample(None, trace_id, "").decision is Decision.RECORD_AND_SAMPLE
        if not (self._spans and spans and sampled):
            return True
        return self._spans.export([self._built(trace_id, span) for span in spans]) is SpanExportResult.SUCCESS

    def measure(self, measurements: Iterable[Measurement]) -> None:
        for metric, value, labels in measurements:
            self._instruments[metric](value, labels)

    def flush_metrics(self) -> None:
        self._metrics.force_flush()

    def _instrument(self, metric: Metric) -> Callable[[float, Attributes], None]:
        name, unit, description, buckets = metric
        if buckets is None:
            return self._meter.create_counter(name, unit, description).add
        return self._meter.create_histogram(name, unit, description, explicit_bucket_boundaries_advisory=buckets).record

    def _built(self, trace_id: int, span: Span) -> ReadableSpan:
        self._ids.trace, self._ids.span = trace_id, span.id
        context = Context()
        if span.parent:
            parent = trace.SpanContext(trace_id, span.parent, False, trace.TraceFlags(trace.TraceFlags.SAMPLED))
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent), context)
        built = self._tracer.start_span(
            span.name, context, trace.SpanKind[span.kind], span.attributes, _links(span), _nanoseconds(span.start)
        )
        if span.error is not None:
            built.set_status(trace.StatusCode.ERROR, span.error)
        built.end(_nanoseconds(span.end))
        assert isinstance(built, ReadableSpan)
        return built


def _exporter(signal: Signal, module: str, name: str) -> Any:
    if not (how := protocol(os.environ, signal)):
        return None
    package = {"grpc": "grpc", "http/protobuf": "http"}[how]
    return getattr(import_module(f"opentelemetry.exporter.otlp.proto.{package}.{module}"), name)()


def _links(span: Span) -> list[trace.Link]:
    if not span.link:
        return []
    caller = trace.get_current_span(TraceContextTextMapPropagator().extract({"traceparent": span.link}))
    return [trace.Link(caller.get_span_context())] if caller.get_span_context().is_valid else []


def _nanoseconds(at: datetime) -> int:
    return (at - _EPOCH) // timedelta(microseconds=1) * 1000
