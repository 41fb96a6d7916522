"""An application that logs through the OpenTelemetry SDK: otlp_application.py COUNT ENDPOINT...

Each endpoint gets the same records. The SDK's own environment variables set the rest.
"""

import importlib
import sys

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource


def exporter_to(endpoint):
    if not endpoint.startswith("grpc://"):
        return OTLPLogExporter(f"{endpoint}/v1/logs")
    module = importlib.import_module("opentelemetry.exporter.otlp.proto.grpc.log_exporter")
    return module.OTLPLogExporter(endpoint.removeprefix("grpc://"), insecure=True)


def main(count, endpoints):
    provider = LoggerProvider(Resource({"service.name": "shop", "process.pid": 42}, "urn:schema:resource"))
    for endpoint in endpoints:
        # Only the shutdown exports, so that each endpoint gets one request.
        exporter = exporter_to(endpoint)
        provider.add_log_record_processor(BatchLogRecordProcessor(exporter, schedule_delay_millis=600_000))
    cart = provider.get_logger("cart", "2.1", "urn:schema:scope", {"team": "web"})
    span = trace.SpanContext(
        0x5B8EFFF798038103D269B633813FC60C, 0xEEE19B7EC3C1B174, False, trace.TraceFlags(1)
    )
    cart.emit(
        timestamp=1714979289123456789,
        observed_timestamp=1714979290000000000,
        context=trace.set_span_in_context(trace.NonRecordingSpan(span)),
        severity_number=SeverityNumber.WARN,
        severity_text="WARNING",
        event_name="cart.full",
        body='the cart is "full" é€😀',
        attributes={"user.id": 2**63 - 1, "ratio": 2.0, "tags": ["a", "b"], "digest": b"hi", "level": True},
    )
    cart.emit(body={"order": {"id": -7, "lines": [{"price": 0.1}, None, []], "limit": float("inf")}})
    cart.emit(body=b"\x00\xff raw", severity_text="ERROR")
    cart.emit(event_name="cart.emptied")
    for number in range(count):
        provider.get_logger("numbers").emit(body=f"line {number}")
    provider.shutdown()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
