"""Lumberjack in both directions: against go-lumber, and frame by frame."""

import json
import socket
import struct
import subprocess
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from testbed import go
from testbed.lines import read_lines
from testbed.ports import free_address, split
from testbed.process import Process
from testbed.topologies import pipeline, tail
from testbed.waiting import PATIENCE
from tiers import Hub, wait_connected, wait_sink, wait_trouble

MIB = 1 << 20
METADATA = {"@metadata": {"beat": "filebeat", "version": "7.17.5"}}
DOCUMENTS = [
    {
        "@timestamp": "2024-05-06T07:08:09.123Z",
        "message": 'stack\n\tat "é€😀" \u0000',
        "log": {"offset": 2**70, "file": {"path": "/var/log/a.log"}, "flags": ["multiline"]},
        "a.b": {"empty": {}, "none": None, "ratio": 0.25, "list": [[], True]},
    },
    {"message": ""},
    {"message": {"not": "text"}},
    {},
]


@pytest.fixture(scope="module")
def lumber():
    return go.built(Path(__file__).with_name("lumber"))


def flags(**options):
    return [f"-{name}={value}" for name, value in options.items()]


def start_sending(lumber, address, documents, **options):
    sender = subprocess.Popen([lumber, *flags(send=address, **options)], stdin=subprocess.PIPE, text=True)
    with sender.stdin:
        sender.stdin.writelines(json.dumps(document) + "\n" for document in documents)
    return sender


def numbered(count):
    return [{"message": f"line {n}"} for n in range(count)]


def window(size, version=b"2"):
    return version + b"W" + struct.pack(">I", size)


def event(sequence, text=b'{"message":"m"}'):
    return b"2J" + struct.pack(">II", sequence, len(text)) + text


def packed(frames):
    stream = zlib.compress(frames)
    return b"2C" + struct.pack(">I", len(stream)) + stream


def events(count, first=1):
    return b"".join(event(sequence) for sequence in range(first, first + count))


def next_ack(reader, version=b"2", patient=True):
    deadline = time.monotonic() + PATIENCE
    while frame := reader.read(6):
        assert frame[:2] == version + b"A" and time.monotonic() < deadline
        if (sequence := struct.unpack(">I", frame[2:])[0]) or not patient:
            return sequence
    return None


@pytest.fixture
def send(stack):
    """send(address, data) connects and sends, and returns the connection as a file."""

    def connect(address, data):
        with socket.create_connection(split(address), PATIENCE) as connection:
            connection.sendall(data)
            return stack.enter_context(connection.makefile("rb"))

    return connect


class Server:
    """Reads uncompressed windows, and leaves each to `answer(connection, size)`, which may say "close"."""

    def __init__(self, stack, answer):
        self.answer = answer
        self.address = free_address()
        self.windows = []
        self._listener = stack.enter_context(socket.create_server(split(self.address)))
        stack.callback(self._listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, connection):
        with connection, connection.makefile("rb") as reader, suppress(OSError, struct.error):
            while True:
                size = struct.unpack(">2xI", reader.read(6))[0]
                texts = [reader.read(struct.unpack(">6xI", reader.read(10))[0]) for _ in range(size)]
                self.windows.append([text.decode() for text in texts])
                if self.answer(connection, size) == "close":
                    return


def acknowledge(connection, sequence):
    connection.sendall(b"2A" + struct.pack(">I", sequence))


def lumberjack_to(*addresses, **options):
    return {"type": "lumberjack", "hosts": list(addresses), "max_backoff": "100ms", **options}


@pytest.mark.parametrize("level", [0, 3])
def test_go_lumber_sends_documents_that_leave_unchanged(nodes, lumber, level):
    hub = Hub(nodes, "lumberjack", codec="json")
    sent = [document | METADATA for document in DOCUMENTS] + numbered(20_000)
    assert start_sending(lumber, hub.address, sent, level=level).wait(PATIENCE) == 0
    assert [json.loads(line) for line in hub.lines()] == DOCUMENTS + numbered(20_000)


@pytest.mark.parametrize("compression", ["deflate", "none"])
def test_documents_pass_from_go_lumber_to_go_lumber_over_mutual_tls(
    nodes, lumber, authority, stack, tmp_path, compression
):
    tls = authority.issue("peer").tls()
    inlet, outlet = free_address(), free_address()
    receiver = stack.enter_context(
        Process([lumber, *flags(listen=outlet, **tls)], tmp_path / "received").spawn()
    )
    source = {"type": "lumberjack", "listen": inlet, "tls": tls}
    nodes.run(pipeline(source, lumberjack_to(outlet, tls=tls, compression=compression, batch_size=700)))
    sent = [document | METADATA for document in DOCUMENTS] + numbered(5000)
    assert start_sending(lumber, inlet, sent, **tls).wait(PATIENCE) == 0
    assert [json.loads(line) for line in read_lines(receiver.log_file) if line.startswith("{")] == sent


def test_a_blocked_window_outlasts_the_clients_timeout_and_the_idle_timeout(nodes, lumber, stack):
    hub = Hub(nodes, "lumberjack", blocked=True, idle_timeout="1s")
    sender = start_sending(lumber, hub.address, numbered(100), timeout="4s", window=30)
    stack.callback(sender.kill)
    hub.node.wait_events(**{"in": 1})
    with pytest.raises(subprocess.TimeoutExpired):
        sender.wait(5)
    hub.unblock()
    assert sender.wait(PATIENCE) == 0
    assert hub.lines() == [f"line {n}" for n in range(100)]


def test_pipelined_windows_get_one_ack_each_in_order(nodes, send):
    hub = Hub(nodes, "lumberjack")
    reader = send(
        hub.address, window(3) + events(3) + window(900) + packed(events(900)) + window(2) + events(2)
    )
    assert [next_ack(reader) for _ in range(3)] == [3, 900, 2]
    assert len(hub.lines()) == 905


def test_the_habits_of_other_clients_are_understood(nodes, send):
    hub = Hub(nodes, "lumberjack")
    nested = window(3) + packed(event(1) + packed(event(2))) + packed(event(3))
    counting_on = window(2) + events(2, first=4)
    cut_short = window(5) + events(1) + window(1) + event(1, b"not json")
    reader = send(hub.address, nested + counting_on + cut_short)
    assert [next_ack(reader) for _ in range(4)] == [3, 5, 1, 1]
    assert hub.lines() == ["m"] * 6 + ["not json"]


def test_version_one_frames_are_read(nodes, send):
    hub = Hub(nodes, "lumberjack", codec="json")
    texts = b"".join(struct.pack(">I", len(text)) + text for text in (b"line", b"hello", b"host", b"web-1"))
    reader = send(hub.address, window(1, b"1") + b"1D" + struct.pack(">II", 7, 2) + texts)
    assert next_ack(reader, b"1", patient=False) == 7
    assert hub.wait_documents(1) == [{"host": "web-1", "message": "hello"}]


def test_bad_frames_cost_their_connection_after_what_was_good_is_acknowledged(nodes, send):
    hub = Hub(nodes, "lumberjack", max_size="64KiB")
    for frame, reason in [
        (b"GET /", "does not speak Lumberjack"),
        (b"2J" + struct.pack(">II", 2, 1 << 31), "larger than 64KiB"),
        (b"2D" + struct.pack(">II", 2, 1 << 31), "larger than 64KiB"),
        (packed(event(2, bytes(64 * MIB))), "larger than 64KiB"),
        (packed(event(2)[:-1]), "does not end where"),
        (b"2C\0\0\0\4junk", "damaged"),
        (packed(packed(packed(packed(event(2))))), "nested"),
    ]:
        reader = send(hub.address, window(2) + event(1) + frame)
        assert (next_ack(reader), next_ack(reader)) == (1, None)
        assert reason in hub.source()["last_failure"]
    assert hub.node.peak_rss() < 32 * MIB


def test_many_blocked_senders_of_large_windows_stay_within_one_budget(nodes, send):
    hub = Hub(nodes, "lumberjack", blocked=True, buffer="4MiB")
    large = window(4) + packed(
        b"".join(event(n, b'{"message":"%s"}' % (b"x" * 300_000)) for n in range(1, 5))
    )
    # All have sent before the first is decoded.
    hub.node.freeze()
    readers = [send(hub.address, large) for _ in range(300)]
    hub.node.thaw()
    assert {next_ack(reader, patient=False) for reader in readers} == {0}
    hub.node.reload(hub.topology() | {"sinks": {"out": {"type": "null", "channel": "queue"}}})
    assert {next_ack(reader) for reader in readers} == {4}
    assert hub.node.topology()["events"]["out"] == 1200
    assert hub.node.peak_rss() < 48 * MIB


def test_the_sink_sends_again_whatever_was_not_validly_acknowledged(nodes, log, stack):
    def too_low(connection, _):
        acknowledge(connection, 4)
        return "close"

    script = [
        too_low,
        lambda connection, size: acknowledge(connection, size + 1),
        lambda *_: "close",
        acknowledge,
    ]
    server = Server(stack, lambda *window: script.pop(0)(*window))
    log.write(10)
    agent = nodes.run(pipeline(tail(log.path), lumberjack_to(server.address, compression="none")))
    agent.wait_events(out=10)
    assert [log.numbers(texts) for texts in server.windows] == [list(range(10))] + [list(range(4, 10))] * 3
    assert "unexpected acknowledgement: got 7 for a window of 6" in agent.log()


def test_the_sink_leaves_hosts_that_make_no_progress_and_returns_when_they_heal(nodes, log, stack):
    def only_keep_alives(connection, _):
        for _ in range(10 * int(PATIENCE)):
            acknowledge(connection, 0)
            time.sleep(0.1)

    stuck, silent = Server(stack, only_keep_alives), Server(stack, lambda *_: None)
    sink = lumberjack_to(stuck.address, silent.address, compression="none", balance=False)
    agent = nodes.run(pipeline(tail(log.path), sink | {"timeout": "2s", "patience": "1s"}))
    wait_connected(agent)
    log.write(10)
    agent.wait_for(lambda: f"{silent.address}: no answer for 2s" in agent.log(), "both to be given up")
    assert f"{stuck.address}: it acknowledged nothing for 1s" in agent.log()
    stuck.answer = silent.answer = acknowledge
    status = wait_sink(agent, lambda sink: sink["out"] == 10, "delivery")
    assert any("last_ack" in host for host in status["hosts"].values())


def test_shuffled_sinks_spread_over_the_hosts_and_each_keeps_to_one(nodes, log, stack):
    servers = [Server(stack, acknowledge) for _ in range(2)]
    sink = lumberjack_to(*[server.address for server in servers], compression="none", balance=False)
    # All of 24 sinks choose the same host once in eight million runs.
    names = [f"s{n}" for n in range(24)]
    topology = pipeline(tail(log.path), sink)
    (source,) = topology["sources"].values()
    source["channels"] = names
    topology["channels"] = {name: {"type": "memory"} for name in names}
    topology["sinks"] = {name: sink | {"channel": name, "shuffle": True} for name in names}
    agent = nodes.run(topology)
    wait_connected(agent, *names)
    log.write(1)
    agent.wait_for(lambda: sum(len(server.windows) for server in servers) == len(names), "every copy")
    assert all(server.windows for server in servers)


def test_the_sink_names_a_port_that_speaks_something_else(nodes, log):
    hub = Hub(nodes, "relay")
    log.write(1)
    wait_trouble(
        nodes.run(pipeline(tail(log.path), lumberjack_to(hub.address))), "the response is not Lumberjack"
    )
