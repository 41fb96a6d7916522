"""A clean stop or a reload keeps the events that their source cannot read again."""

import json
import signal
import socket
import ssl
import threading
import time
from contextlib import suppress
from functools import partial

import pytest

from testbed.lines import Log, read_lines
from testbed.ports import free_address, split
from testbed.rsyslog import rsyslog_forwarder
from testbed.topologies import file_sink, pipeline, tail
from testbed.waiting import PATIENCE
from tiers import Hub, relay_to, wait_trouble

SMALL = {"type": "memory", "capacity": "16KiB"}


def connect(address):
    return socket.create_connection(split(address), PATIENCE)


def messages(log, count):
    log.write(count)
    return [f"<13>{log.line(number)}\n".encode() for number in range(log.written - count, log.written)]


def fill_socket(client, log):
    """Sends until the kernels at both ends are full, or 1 MB has gone."""
    client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 128 * 1024)
    client.setblocking(False)
    with suppress(BlockingIOError, ssl.SSLWantWriteError):
        while log.written < 15_000:
            # The line that does not fit whole is not counted.
            message = f"<13>{log.line(log.written)}\n".encode()
            if client.send(message) < len(message):
                break
            log.written += 1


def fill_channel(hub, client, log):
    client.sendall(b"".join(messages(log, 500)))
    hub.node.wait_topology(
        lambda status: status["channels"]["queue"]["used"] >= status["channels"]["queue"]["capacity"],
        "a full channel",
    )


def restart_unblocked(hub):
    assert hub.node.stop() == 0
    hub.node.start()
    hub.unblock()


@pytest.fixture
def tls(authority):
    """A listener's options, and a way to connect to it."""
    identity = authority.issue("hub")
    context = ssl.create_default_context(cafile=identity.ca)
    options = {"transport": "tcp", "tls": {"cert": identity.cert, "key": identity.key}}
    return options, lambda address: context.wrap_socket(connect(address), server_hostname="localhost")


@pytest.mark.parametrize("kind", ["syslog", "tls", "netcat", "file"])
def test_a_stop_during_an_outage_saves_a_full_channel_and_full_sockets(nodes, log, tls, kind):
    options, dial = tls if kind == "tls" else ({}, connect)
    if kind == "netcat":
        hub = Hub(nodes, "netcat", blocked=True, channel=SMALL, acknowledge=False)
    else:
        channel = SMALL | {"type": "file"} if kind == "file" else SMALL
        hub = Hub(nodes, "syslog", blocked=True, channel=channel, **options)
    with dial(hub.address) as client:
        fill_channel(hub, client, log)
        fill_socket(client, log)
        restart_unblocked(hub)
    audit = log.wait_delivered(hub.lines)
    assert audit.exact
    assert hub.node.stop() == 0
    assert not list(hub.node.data_dir.glob("channels/*/*/*.seg"))


def test_a_stop_takes_the_datagrams_that_wait_behind_a_full_channel(nodes, log):
    hub = Hub(nodes, "syslog", blocked=True, channel={"type": "memory", "capacity": "1KiB"})
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.sendto(b"x" * 2000, split(hub.address))
        hub.node.wait_events(queued=1)
        for message in messages(log, 100):
            client.sendto(message, split(hub.address))
    restart_unblocked(hub)
    assert log.wait_delivered(hub.lines).exact


def test_a_stop_takes_the_clients_that_wait_to_be_accepted(nodes, log):
    hub = Hub(nodes, "syslog")
    hub.node.freeze()
    for message in messages(log, 300):
        with connect(hub.address) as client:
            client.sendall(message)
    hub.node.signal(signal.SIGTERM)
    hub.node.thaw()
    assert hub.node.wait() == 0
    assert log.audit(hub.lines()).once


def test_a_sender_that_never_pauses_loses_at_most_its_last_write(nodes, log):
    hub = Hub(nodes, "syslog")

    def send():
        with connect(hub.address) as client, suppress(OSError):
            for _ in range(100_000):
                client.sendall(f"<13>{log.line(log.written)}\n".encode())
                log.written += 1
                time.sleep(0.001)

    sender = threading.Thread(target=send)
    sender.start()
    hub.wait_lines(100)
    assert hub.node.stop() == 0
    sender.join()
    assert log.audit(hub.lines()).missing in ([], [log.written - 1])


def test_a_sender_that_was_held_up_and_goes_on_loses_nothing_that_it_had_sent(nodes, tmp_path):
    log = Log(tmp_path / "wide.log", width=4000)
    hub = Hub(nodes, "syslog", blocked=True, channel=SMALL)

    def send():
        with connect(hub.address) as client, suppress(OSError):
            for _ in range(50_000):
                client.sendall(f"<13>{log.line(log.written)}\n".encode())
                log.written += 1

    sender = threading.Thread(target=send)
    sender.start()
    hub.wait_source(lambda source: "blocked_since" in source, "a blocked source")
    before = log.written
    restart_unblocked(hub)
    sender.join()
    hub.node.wait_topology(lambda status: status["events"]["queued"] == 0, "the saved events")
    numbers = log.numbers(hub.lines())
    assert len(numbers) >= before
    assert numbers == list(range(len(hub.lines())))


def test_rsyslog_loses_nothing_through_restarts(nodes, log, stack, tmp_path):
    hub = Hub(nodes, "syslog")
    log.write(100)
    retries = 'action.resumeRetryCount="-1" action.resumeInterval="1"'
    stack.enter_context(rsyslog_forwarder(log.path, hub.address, tmp_path, retries).spawn())
    with log.flowing(2000):
        for _ in range(2):
            hub.node.wait_events(out=200)
            assert hub.node.stop() == 0
            hub.node.start()
    assert log.wait_delivered(hub.lines).exact


def test_netcat_is_answered_for_what_a_stop_saves(nodes):
    hub = Hub(nodes, "netcat", blocked=True)
    with connect(hub.address) as client, client.makefile() as answers:
        client.sendall(b"one\ntwo\nunfinished")
        hub.node.wait_events(queued=2)
        hub.node.signal(signal.SIGTERM)
        assert answers.read() == "OK\n" * 3
    assert hub.node.wait() == 0
    hub.node.start()
    hub.unblock()
    assert hub.wait_lines(3) == ["one", "two", "unfinished"]


def test_a_stop_saves_what_a_command_wrote_up_to_its_exit(nodes, log, tmp_path):
    out, ready = tmp_path / "out.log", tmp_path / "ready"
    log.write(200)
    script = (
        f"trap 'tail -n 100 {log.path}; exit' TERM; head -n 100 {log.path}; sleep 90 & touch {ready}; wait"
    )
    source = {"type": "exec", "command": script}
    node = nodes.run(pipeline(source, relay_to(free_address())), "--allow-exec")
    node.wait_for(ready.exists, "the command")
    assert node.stop() == 0
    node.configure(pipeline(source | {"command": "sleep 90"}, file_sink(out))).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact


@pytest.mark.parametrize("change", ["port", "protocol", "tls", "removed", "renamed with its channel"])
def test_a_reload_that_ends_connections_first_takes_what_they_sent(nodes, log, tls, tmp_path, change):
    hub = Hub(nodes, "syslog", blocked=True, channel=SMALL, transport="tcp")
    source = {
        "port": {"type": "syslog", "listen": free_address()},
        "protocol": {"type": "relay", "listen": hub.address},
        "tls": {"type": "syslog", "listen": hub.address, **tls[0]},
    }.get(change, tail(tmp_path / "other.log"))
    successor = pipeline(source, file_sink(hub.path), SMALL)
    if change == "removed":
        successor["sources"] = {"other": successor["sources"]["in"]}
    with connect(hub.address) as client:
        fill_channel(hub, client, log)
        fill_socket(client, log)
        if change == "renamed with its channel":
            detour = pipeline(source, {"type": "null"})
            detour["sources"] = {"other": source | {"channels": ["other"]}}
            detour["channels"] = {"other": SMALL}
            detour["sinks"]["out"]["channel"] = "other"
            hub.node.reload(detour)
            hub.node.wait_events(queued=log.written)
        hub.node.reload(successor)
        assert log.wait_delivered(hub.lines).exact


def test_events_that_can_be_read_again_are_not_saved_and_do_not_repeat(nodes, log, tmp_path):
    out, address, sent = tmp_path / "out.log", free_address(), Log(tmp_path / "sent.log")

    def mixed(sink):
        topology = pipeline(tail(log.path), sink)
        topology["sources"]["syslog"] = {"type": "syslog", "listen": address, "channels": ["queue"]}
        return topology

    node = nodes.run(mixed(relay_to(free_address())))
    wait_trouble(node, "refused")
    with connect(address) as client:
        for _ in range(3):
            log.write(100)
            client.sendall(b"".join(messages(sent, 100)))
            node.wait_events(queued=log.written + sent.written)
    assert node.stop() == 0
    [saved] = json.loads(node.local("queue", "list", "--json").stdout)["queues"]
    assert saved["events"] == sent.written
    node.configure(mixed(file_sink(out))).start()
    node.wait_events(out=600)
    assert node.stop() == 0
    assert log.audit(read_lines(out)).exact
    assert sent.audit(read_lines(out)).exact


def test_an_optional_channel_keeps_what_a_stop_reads_from_the_sockets(nodes, log, tmp_path):
    address, outs = free_address(), [tmp_path / "required.log", tmp_path / "optional.log"]

    def forked(required, optional):
        selector = {"type": "replicating", "channels": ["queue"], "optional": ["spare"]}
        topology = pipeline({}, required, SMALL)
        topology["sources"]["in"] = {"type": "syslog", "listen": address, "selector": selector}
        topology["channels"]["spare"] = SMALL
        topology["sinks"]["spare"] = optional | {"channel": "spare"}
        return topology

    node = nodes.run(forked(relay_to(free_address()), relay_to(free_address())))
    with connect(address) as client:
        client.sendall(b"".join(messages(log, 500)))
        node.wait_taken(1)
        fill_socket(client, log)
        assert node.stop() == 0
    node.configure(forked(*map(file_sink, outs))).start()
    for out in outs:
        assert log.wait_delivered(partial(read_lines, out)).exact


def test_a_stop_saves_what_a_silent_destination_holds(nodes, log, stack):
    silent = stack.enter_context(socket.create_server(split(free_address())))
    address = free_address()
    source = {"type": "syslog", "listen": address}
    sink = {"type": "lumberjack", "hosts": ["{}:{}".format(*silent.getsockname())]}
    node = nodes.run(pipeline(source, sink), "--stop-timeout", "1s")
    with connect(address) as client:
        client.sendall(b"".join(messages(log, 100)))
    node.wait_topology(lambda status: status["sinks"]["out"]["in_flight"] == 100, "events in flight")
    node.stop()
    out = node.config.with_name("out.log")
    node.configure(pipeline(source, file_sink(out))).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact
