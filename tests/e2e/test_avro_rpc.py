"""Avro RPC in both directions, against a real Flume agent."""

import json
import socket
import struct
import zlib

import pytest

from testbed.certificates import Authority
from testbed.java import jars, java, write_properties
from testbed.places import ROOT
from testbed.ports import free_address, split
from testbed.process import Process, run
from testbed.topologies import pipeline, tail
from testbed.waiting import PATIENCE
from tiers import Hub, wait_connected, wait_trouble

WAYS = {
    "plain": {},
    "deflate": {"compression": "deflate"},
    "tls": {"tls": True},
    "narrow": {},
}
HANDSHAKE = bytes(16) + b"\0" + bytes(16) + b"\0"


class Flume(Process):
    """For each way: an avro source at inlets[way], a memory channel, and an avro sink to outlets[way]."""

    def __init__(self, folder):
        self.identity = Authority(folder).issue("flume")
        self.inlets = {way: free_address() for way in WAYS}
        self.outlets = {way: free_address() for way in WAYS}
        keys, trust = folder / "keys.p12", folder / "trust.p12"
        run(
            "openssl",
            "pkcs12",
            "-export",
            "-in",
            self.identity.cert,
            "-inkey",
            self.identity.key,
            "-out",
            keys,
            "-passout",
            "pass:secret",
        )
        run(
            "keytool",
            "-importcert",
            "-noprompt",
            "-file",
            self.identity.ca,
            "-keystore",
            trust,
            "-storepass",
            "secret",
        )

        settings = dict.fromkeys(("sources", "channels", "sinks"), " ".join(WAYS))
        for way, options in WAYS.items():
            both = {
                "type": "avro",
                "compression-type": options.get("compression", "none"),
                "ssl": "tls" in options,
            }
            source = dict(zip(("bind", "port"), split(self.inlets[way]), strict=True)) | {"channels": way}
            source |= {"keystore": keys, "keystore-password": "secret", "keystore-type": "PKCS12"}
            sink = dict(zip(("hostname", "port"), split(self.outlets[way]), strict=True)) | {"channel": way}
            sink |= {"truststore": trust, "truststore-password": "secret", "truststore-type": "PKCS12"}
            channel = {"type": "memory", "capacity": 10_000, "keep-alive": 0}
            if way == "narrow":
                channel["transactionCapacity"] = sink["batch-size"] = 10
            for kind, values in {"sources": source | both, "sinks": sink | both, "channels": channel}.items():
                settings |= {f"{kind}.{way}.{key}": value for key, value in values.items()}
        write_properties(folder / "flume.properties", {f"a.{key}": value for key, value in settings.items()})

        class_path = jars("flume-1.11.0-bench", ROOT / "ops/benchmark/flume.pom.xml")
        main = [
            "org.apache.flume.node.Application",
            "--name",
            "a",
            "--conf-file",
            folder / "flume.properties",
        ]
        super().__init__([*java(class_path, "256m"), *main], folder / "flume.log")


@pytest.fixture(scope="module")
def flume(tmp_path_factory):
    with Flume(tmp_path_factory.mktemp("flume")).spawn() as agent:
        yield agent


def avro_to(address, **options):
    return {"type": "avro", "hosts": [address], "max_backoff": "200ms", **options}


def text(value):
    return bytes([2 * len(value)]) + value


def frame(serial, *buffers):
    return struct.pack(">II", serial, len(buffers)) + b"".join(struct.pack(">I", len(b)) + b for b in buffers)


def test_events_pass_through_flume_and_back(nodes, flume, tmp_path):
    fields = {"topic": "shop", "n": 7, "host": {"name": "é"}, "tags": ["a"], "none": None}
    headers = {"topic": "shop", "n": "7", "host.name": "é", "tags": '["a"]'}
    lines = [f"line {n}" for n in range(1000)] + ["x" * 200_000]
    (tmp_path / "in.log").write_text("\n".join(lines) + "\n")
    source = tail(tmp_path / "in.log", interceptors=[{"type": "static", "fields": fields}])
    hubs = {}
    for way in ("plain", "deflate", "tls"):
        options, own = dict(WAYS[way]), {}
        if "tls" in options:
            options["tls"] = {"ca": flume.identity.ca}
            own["tls"] = {"cert": flume.identity.cert, "key": flume.identity.key}
        hubs[way] = Hub(nodes, "avro", codec="json", listen=flume.outlets[way], **own)
        nodes.run(pipeline(source, avro_to(flume.inlets[way], **options)))
    for way, hub in hubs.items():
        assert hub.wait_documents(len(lines)) == [headers | {"message": line} for line in lines], way


def test_a_batch_that_flume_refuses_is_kept_and_explained(nodes, flume, log):
    hub = Hub(nodes, "avro", listen=flume.outlets["narrow"])
    log.write(50)
    agent = nodes.run(pipeline(tail(log.path), avro_to(flume.inlets["narrow"])))
    assert wait_trouble(agent, "transactionCapacity")["out"] == 0
    agent.reload(pipeline(tail(log.path), avro_to(flume.inlets["narrow"], batch_size=10)))
    assert log.wait_delivered(hub.lines).exact


@pytest.mark.parametrize("compression", ["none", "deflate"])
def test_two_nodes_connect_while_blocked_and_deliver_once_unblocked(nodes, log, compression):
    hub = Hub(nodes, "avro", blocked=True, channel={"type": "memory", "capacity": "1MiB"})
    with socket.create_connection(split(hub.address), PATIENCE) as filler:
        events = b"\x80\xf1\x04" + (b"\0" + text(b"f" * 60)) * 40_000 + b"\0"
        filler.sendall(frame(1, HANDSHAKE + b"\0" + text(b"appendBatch") + events))
        hub.node.wait_events(queued=40_000)
    log.write(500)
    agent = nodes.run(pipeline(tail(log.path), avro_to(hub.address, compression=compression, timeout="1h")))
    wait_connected(agent)
    hub.unblock()
    assert log.wait_delivered(hub.lines).exact


def test_a_single_append_may_come_in_several_buffers(nodes):
    hub = Hub(nodes, "avro", codec="json")
    sized_block = b"\x01\x08" + text(b"a") + text(b"b") + b"\0"
    with socket.create_connection(split(hub.address), PATIENCE) as client, client.makefile("rb") as replies:
        client.sendall(frame(5, HANDSHAKE, b"\0" + text(b"append"), b"", sized_block + text(b"hi")))
        assert replies.read(19) == frame(5, bytes(7))
    assert json.loads(hub.lines()[0]) == {"a": "b", "message": "hi"}


def test_a_bad_call_costs_only_its_connection(nodes):
    hub = Hub(nodes, "avro", max_size="1MiB")
    for data, reason in [
        (b"GET / HTTP/1.1\r\n\r\n", "is not Avro RPC"),
        (zlib.compress(frame(1, bytes(64 << 20))), "larger than 1MiB"),
        (frame(1, HANDSHAKE + b"\0" + text(b"erase")), 'the call "erase" is not one of Flume\'s'),
        (frame(1, HANDSHAKE + b"\0" + text(b"appendBatch") + b"\xfe\xff\xff\xff\x0f"), "ends too early"),
    ]:
        with socket.create_connection(split(hub.address), PATIENCE) as client:
            client.sendall(data)
            assert client.recv(1) == b""
        assert reason in hub.source()["last_failure"]
    assert hub.source()["in"] == 0
    assert hub.node.peak_rss() < 32 << 20
