"""Bad and numerous clients of a relay port."""

import random
import resource
import select
import struct

import pytest

from relay_peer import ALIVE, HELLO, WELCOME, Client, batch, signal
from tiers import Hub

MIB = 1 << 20
GOOD = batch([b"good"])
BAD_FRAMES = {
    "is not the protocol": (random.Random(1).randbytes(5000), "not a Rollway batch"),
    "is oversized": (
        b"\xf7RWB" + struct.pack("<BBHIIIIQ", 1, 0, 0, 1 << 31, 1 << 31, 1, 0, 0),
        "past the limit",
    ),
    "expands past the limit": (batch([bytes(32 * MIB)], compress=True), "past the limit of 8MiB"),
    "expands past its own word": (batch([bytes(32 * MIB)], True, MIB), "does not expand to the size"),
    "is damaged": (GOOD[:-1] + b"X", "checksum is wrong"),
    "is a damaged signal": (signal(ALIVE)[:-1] + b"X", "checksum is wrong"),
    "is a second hello": (signal(HELLO), "unexpected signal"),
}
BAD_OPENINGS = {
    "http": (b"GET / HTTP/1.1\r\n\r\n", "does not speak the relay protocol"),
    "a newer version": (signal(HELLO, version=2), "upgrade the older end"),
    "no hello": (GOOD, "does not speak the relay protocol"),
}


@pytest.fixture
def many_descriptors():
    """For the test, and for the nodes that it starts."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))


def test_a_bad_frame_costs_only_its_connection(nodes, stack):
    hub = Hub(nodes)
    bystander = stack.enter_context(Client(hub.address))
    for number, (name, (frame, reason)) in enumerate(BAD_FRAMES.items(), 1):
        with Client(hub.address) as client:
            client.send(GOOD + frame)
            assert client.acknowledged() == 1, name
            assert reason in client.dismissal(), name
        bystander.send(GOOD)
        assert bystander.acknowledged() == number
    for name, (opening, reason) in BAD_OPENINGS.items():
        with Client(hub.address, greet=False) as client:
            client.send(opening)
            assert reason in client.dismissal(), name

    assert hub.lines() == ["good"] * 2 * len(BAD_FRAMES)
    assert hub.source()["failed_connections"] == len(BAD_FRAMES) + len(BAD_OPENINGS)
    assert hub.node.peak_rss() < 32 * MIB


def test_frames_may_arrive_a_byte_at_a_time(nodes):
    hub = Hub(nodes)
    with Client(hub.address) as client:
        for byte in batch([b"a" * 100, b"b"], compress=True):
            client.send(bytes([byte]))
            hub.node.status()
        assert client.acknowledged() == 1
    assert hub.lines() == ["a" * 100, "b"]


def test_a_reload_tells_connected_clients_the_new_terms(nodes):
    hub = Hub(nodes, max_size="1MiB", idle_timeout="1h")
    with Client(hub.address) as client:
        hub.node.reload(hub.topology(max_size="4KiB", idle_timeout="10m"))
        assert client.read() == (WELCOME, struct.pack("<QQ", 4096, 600_000))
        client.send(batch([b"y" * 5000]))
        assert hub.wait_lines(1) == ["y" * 5000]


def test_an_idle_half_frame_is_closed(nodes):
    hub = Hub(nodes, idle_timeout="1s")
    with Client(hub.address, greet=False) as client:
        client.send(signal(HELLO) + GOOD[:-2])
        assert client.read()[0] == WELCOME
        assert client.dismissal() == "idle for 1s"
    assert "in the middle of a message" in hub.source()["last_failure"]


def test_a_half_frame_that_fills_the_buffer_makes_way_for_others(nodes, stack):
    hub = Hub(nodes, buffer="64KiB", idle_timeout="1h")
    large = batch([b"z" * 100_000])
    stalled = stack.enter_context(Client(hub.address))
    stalled.send(large[:70_000])
    hub.wait_source(lambda source: source.get("buffered") == 70_000, "the buffer to fill")
    stalled.send(large[70_000:71_000])
    hub.wait_source(lambda source: source.get("buffered") == 71_000, "the overdraft")
    with Client(hub.address) as client:
        client.send(large)
        assert client.acknowledged() == 1
    assert "while other clients waited for memory" in hub.source()["last_failure"]


def test_clients_past_the_limit_are_turned_away(nodes):
    hub = Hub(nodes, max_connections=1)
    with Client(hub.address), Client(hub.address, greet=False) as extra:
        assert extra.read() is None
    assert '"max_connections"' in hub.source()["last_failure"]
    hub.wait_source(lambda source: source["connections"] == 0, "the first to leave")
    with Client(hub.address) as client:
        client.send(GOOD)
        assert client.acknowledged() == 1


def test_a_thousand_blocked_senders_keep_memory_bounded_and_all_finish(many_descriptors, nodes, stack):
    hub = Hub(nodes, blocked=True)
    clients = [stack.enter_context(Client(hub.address)) for _ in range(1000)]
    large = batch([b"x" * 50_000] * 10, compress=True)
    for part in (large[:1000], large[1000:]):
        for client in clients:
            client.send(part)
    assert {client.read()[0] for client in clients} == {ALIVE}
    assert hub.source()["connections"] == 1000

    hub.node.reload(hub.topology() | {"sinks": {"out": {"type": "null", "channel": "queue"}}})
    assert {client.acknowledged() for client in clients} == {1}
    assert hub.node.wait_events(out=10_000)["in"] == 10_000
    assert hub.node.peak_rss() < 48 * MIB


def test_interleaved_large_frames_do_not_deadlock_a_small_buffer(nodes, stack):
    hub = Hub(nodes, buffer="256KiB")
    large = batch([b"x" * 1_000_000])
    clients = [stack.enter_context(Client(hub.address)) for _ in range(60)]
    unsent = {client.socket: memoryview(large) for client in clients}
    while unsent:
        writable = select.select([], list(unsent), [], 60)[1]
        assert writable
        for end in writable:
            unsent[end] = unsent[end][end.send(unsent[end][:32_768]) :]
            if not unsent[end]:
                del unsent[end]
    assert {client.acknowledged() for client in clients} == {1}
    assert hub.node.peak_rss() < 40 * MIB
