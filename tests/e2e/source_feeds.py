"""A real input for each type of source. Each is a Log, so write() gives the source numbered lines."""

import json
import os
import select
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import Producer

from testbed.lines import Log
from testbed.ports import free_address, split
from testbed.records import client_settings
from testbed.topologies import pipeline, tail
from testbed.waiting import PATIENCE


def text_of(lines):
    return "".join(f"{line}\n" for line in lines).encode()


class Feed(Log):
    """`fixture(name)` gives a pytest fixture. `source` holds the options that read this input."""

    flags = ()

    def __init__(self, fixture):
        super().__init__(fixture("tmp_path") / "feed/app.log")
        self.source = tail(self.path)


class SpoolFolder(Feed):
    def __init__(self, fixture):
        super().__init__(fixture)
        self.source = {"type": "spooldir", "directory": self.path.parent, "settle": "0s"}

    def _append(self, lines):
        partial = self.path.parent.with_suffix(".partial")
        partial.write_bytes(text_of(lines))
        partial.rename(self.path.with_name(f"{self.written:08}.log"))


class Topic(Feed):
    def __init__(self, fixture):
        super().__init__(fixture)
        address, self._topic = fixture("kafka").address, fixture("topic")
        self._producer = Producer(client_settings(address) | {"enable.idempotence": True})
        # With a fixed id, a restarted node need not wait for its old session to end.
        properties = {"group.instance.id": "subject"}
        self.source = {"type": "kafka", "brokers": [address], "topics": [self._topic], "group": self._topic}
        self.source |= {"properties": properties}

    def _append(self, lines):
        for line in lines:
            self._producer.produce(self._topic, line)
        assert self._producer.flush(PATIENCE) == 0


class Agent(Feed):
    """A node that sends the log through the sink of the same type."""

    def __init__(self, fixture, kind):
        super().__init__(fixture)
        self.source = {"type": kind, "listen": free_address()}
        sink = {"type": kind, "hosts": [self.source["listen"]], "max_backoff": "100ms"}
        if kind == "avro":
            sink["batch_size"] = 5000
        fixture("nodes").run(pipeline(tail(self.path), sink), name="agent")


class Sender(Feed):
    """Sends from a thread, since the source may make it wait."""

    def __init__(self, fixture):
        super().__init__(fixture)
        self._thread = ThreadPoolExecutor(1)
        self.is_closed = False
        fixture("stack").callback(self._close)

    def send(self, lines):
        raise NotImplementedError

    def _append(self, lines):
        self._thread.submit(self.send, lines)

    def _close(self):
        self.is_closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)


class Command(Sender):
    flags = ("--allow-exec",)

    def __init__(self, fixture):
        os.mkfifo(path := fixture("tmp_path") / "pipe")
        # Open for reading too, so that `cat` never sees the end, and unread lines outlast it.
        self._fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        fixture("stack").callback(os.close, self._fd)
        super().__init__(fixture)
        self.source = {"type": "exec", "command": ["cat", path]}

    def send(self, lines):
        rest = memoryview(text_of(lines))
        while rest and not self.is_closed:
            if select.select([], [self._fd], [], 0.05)[1]:
                rest = rest[os.write(self._fd, rest) :]


class TcpClient(Sender):
    def __init__(self, fixture, kind, prefix="", **options):
        super().__init__(fixture)
        self.source = {"type": kind, "listen": free_address(), **options}
        self._prefix = prefix

    def send(self, lines):
        with socket.create_connection(split(self.source["listen"]), PATIENCE) as connection:
            connection.sendall(text_of(self._prefix + line for line in lines))


class HttpClient(Sender):
    """Posts again until it gets a 200."""

    def __init__(self, fixture):
        super().__init__(fixture)
        self.source = {"type": "http", "listen": free_address(), "format": "lines", "timeout": "2m"}

    def request(self, lines):
        return urllib.request.Request(f"http://{self.source['listen']}/", text_of(lines))

    def send(self, lines):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + PATIENCE
        while lines and not self.is_closed and time.monotonic() < deadline:
            try:
                opener.open(self.request(lines[:5000]), timeout=PATIENCE).close()
                lines = lines[5000:]
            except OSError:
                time.sleep(0.05)


class OtlpClient(HttpClient):
    def __init__(self, fixture):
        super().__init__(fixture)
        self.source = {"type": "otlp", "listen": self.source["listen"], "timeout": "2m"}

    def request(self, lines):
        records = [{"body": {"stringValue": line}} for line in lines]
        body = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).encode()
        url = f"http://{self.source['listen']}/v1/logs"
        return urllib.request.Request(url, body, {"Content-Type": "application/json"})
