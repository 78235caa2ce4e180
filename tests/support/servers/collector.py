"""An OTLP receiver on loopback, for both protocols."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc

from tests.support.stack import until


def values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


class Collector:
    def __init__(self, protocol="http/protobuf"):
        self.spans, self.headers, self.resources, self.raw = [], [], [], b""
        self.down, self.refused = False, 0
        """Over HTTP, it refuses everything while it is `down`."""
        self._points = {}
        if protocol == "grpc":
            server = grpc.server(ThreadPoolExecutor(2))
            trace_service_pb2_grpc.add_TraceServiceServicer_to_server(SimpleNamespace(Export=self._traces), server)
            metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(SimpleNamespace(Export=self._metrics), server)
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            self.close = lambda: server.stop(0)
        else:
            server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
            server.collector, port = self, server.server_port
            threading.Thread(target=server.serve_forever, args=[0.05]).start()
            self.close = lambda: (server.shutdown(), server.server_close())
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}", "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]

    def parent(self, span):
        return next(other for other in self.spans if other.span_id == span.parent_span_id)

    def total(self, name, **labels):
        """A counter's value, or a histogram's count, over all exporters. A label goes by the end of its name."""
        return sum(
            point.count if hasattr(point, "count") else point.as_double or point.as_int
            for (_, metric, _), point in list(self._points.items())
            if metric == name
            and labels.items() <= {key.split(".")[-1]: v for key, v in values(point.attributes).items()}.items()
        )

    def whole_trace(self, ends=1):
        """Waits for the run's end, checks that all spans make one tree with none twice, and returns its root."""
        until(lambda: self.total("doggedly.run.duration") >= ends)
        ids = {span.span_id for span in self.spans}
        [root] = [span for span in self.spans if not span.parent_span_id]
        assert (len(ids), {span.trace_id for span in self.spans}) == (len(self.spans), {root.trace_id})
        assert {span.parent_span_id for span in self.spans} <= {*ids, b""}
        return root

    def _traces(self, request, _=None):
        self.raw += request.SerializeToString()
        for batch in request.resource_spans:
            self.resources.append(values(batch.resource.attributes))
            self.spans += [span for scope in batch.scope_spans for span in scope.spans]
        return traces.ExportTraceServiceResponse()

    def _metrics(self, request, _=None):
        self.raw += request.SerializeToString()
        self._points |= {
            (str(batch.resource), metric.name, str(sorted(values(point.attributes).items()))): point
            for batch in request.resource_metrics
            for scope in batch.scope_metrics
            for metric in scope.metrics
            for point in getattr(metric, metric.WhichOneof("data")).data_points
        }
        return metrics.ExportMetricsServiceResponse()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        collector, body = self.server.collector, self.rfile.read(int(self.headers["Content-Length"]))
        collector.headers.append(self.headers)
        if down := collector.down:
            collector.refused += 1
        elif self.path == "/v1/traces":
            collector._traces(traces.ExportTraceServiceRequest.FromString(body))
        else:
            collector._metrics(metrics.ExportMetricsServiceRequest.FromString(body))
        self.send_response(503 if down else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
