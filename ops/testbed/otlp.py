"""OpenTelemetry's own programs: the Collector's OTLP receiver, and the Python SDK with its messages."""

import json
from pathlib import Path
from typing import Any, Self

from testbed import go
from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.process import Process
from testbed.pypi import Packages

SDK = Packages(
    "opentelemetry-sdk==1.46.2",
    "opentelemetry-api==1.46.2",
    "opentelemetry-exporter-http-transport==0.67b2",
    "opentelemetry-exporter-otlp-common==0.67b2",
    "opentelemetry-exporter-otlp-proto-common==1.46.2",
    "opentelemetry-exporter-otlp-proto-grpc==1.46.2",
    "opentelemetry-exporter-otlp-proto-http==1.46.2",
    "opentelemetry-proto==1.46.2",
    "opentelemetry-semantic-conventions==0.67b2",
    "googleapis-common-protos==1.76.0",
    "grpcio==1.86.1",
    "protobuf==7.37.1",
    "typing-extensions==4.16.0",
)


class OtlpReceiver(Process):
    """Refuses a request in which a body is "refuse CODE ...", as the Collector does for that gRPC code."""

    def __init__(self, folder: Path) -> None:
        self.address = free_address()
        self.url = f"http://{self.address}"
        self._output = folder / "requests.json"
        program = go.built(Path(__file__).with_name("otlp_receiver"))
        super().__init__([program, "-listen", self.address, "-output", self._output], folder / "receiver.log")

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        return self.spawn_until_logged(
            "listening", f"the OTLP receiver to listen on {self.address}", pause=0.02
        )

    def requests(self) -> list[dict[str, Any]]:
        """Those that it accepted, in OTLP's JSON."""
        return [json.loads(line) for line in read_lines(self._output)]

    def records(self) -> list[dict[str, Any]]:
        return [
            record
            for request in self.requests()
            for resource in request["resourceLogs"]
            for scope in resource["scopeLogs"]
            for record in scope["logRecords"]
        ]

    def lines(self) -> list[str]:
        """The bodies that are strings."""
        bodies = (record.get("body", {}) for record in self.records())
        return [body["stringValue"] for body in bodies if "stringValue" in body]
