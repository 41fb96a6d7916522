"""The syslog and netcat sources, with util-linux's logger, rsyslog and bare sockets."""

import socket
import ssl
import struct
import time
from datetime import datetime

import pytest

from testbed.ports import split
from testbed.process import run
from testbed.rsyslog import rsyslog_forwarder
from testbed.waiting import PATIENCE
from tiers import Hub


def connect(address):
    return socket.create_connection(split(address), PATIENCE)


def test_logger_is_understood_in_both_formats_on_every_transport(nodes):
    hub = Hub(nodes, "syslog", codec="json", listen="127.0.0.1:0", peer_field="peer")
    host, port = split(hub.source()["listen"])
    ways = [
        [form, *transport]
        for form in ("--rfc3164", "--rfc5424=notq")
        for transport in (["--udp"], ["--tcp"], ["--tcp", "--octet-count"])
    ]
    for number, way in enumerate(ways):
        text = f"café: {number}"
        run("logger", "-n", host, "-P", port, "-t", "shop", "--id=42", "-p", "local3.err", *way, text)
        document = hub.wait_documents(number + 1)[number]
        assert (
            abs(datetime.fromisoformat(document.pop("@timestamp")).timestamp() - time.time()) < 2 * PATIENCE
        )
        assert socket.gethostname().startswith(document["syslog"].pop("host"))
        syslog = {"priority": 155, "facility": 19, "severity": 3, "level": "err", "app": "shop", "pid": "42"}
        assert document == {"message": text, "peer": host, "syslog": syslog}, way


def test_the_zone_applies_on_both_transports_and_follows_a_reload(nodes):
    hub = Hub(nodes, "syslog", codec="json", listen="127.0.0.1:0", zone="Asia/Tokyo")
    address = hub.source()["listen"]
    message = b"<13>2024-05-06 09:00:00 web su: ok\n"
    with connect(address) as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        stream.sendall(message)
        datagrams.sendto(message, split(address))
        hub.wait_documents(2)
        hub.reload(zone="-02:00")
        stream.sendall(message)
        datagrams.sendto(message, split(address))
        hours = [document["@timestamp"][11:13] for document in hub.wait_documents(4)]
    assert hours == ["00", "00", "11", "11"]
    assert "no time zone" in hub.node.try_reload(hub.topology(zone="Mars/Olympus"))


def test_structured_data_and_line_feeds_survive_octet_counting(nodes):
    hub = Hub(nodes, "syslog", codec="json", transport="tcp")
    host, port = split(hub.address)
    data = ["--sd-id", "cart@1", "--sd-param", 'item="a \\"b\\""', "--msgid", "PAID"]
    run("logger", "-n", host, "-P", port, "--tcp", "--octet-count", "--rfc5424=notq", *data, "one\ntwo")
    [document] = hub.wait_documents(1)
    assert document["message"] == "one\ntwo"
    assert document["syslog"]["id"] == "PAID"
    assert document["syslog"]["data"] == {"cart@1": {"item": 'a "b"'}}


@pytest.mark.parametrize(
    "action",
    [
        'template="RSYSLOG_TraditionalForwardFormat"',
        'template="RSYSLOG_ForwardFormat" TCP_Framing="octet-counted"',
        'template="RSYSLOG_SyslogProtocol23Format"',
    ],
)
def test_rsyslog_forwards_a_file_through_reloads(nodes, log, stack, tmp_path, action):
    hub = Hub(nodes, "syslog")
    log.write(1000)
    stack.enter_context(rsyslog_forwarder(log.path, hub.address, tmp_path, action).spawn())
    with log.flowing(2000):
        for turn in range(3):
            hub.wait_lines(len(hub.lines()) + 1)
            hub.reload(max_connections=10 + turn)
    assert log.wait_delivered(hub.lines).exact
    assert hub.lines()[0] == log.line(0)


def test_syslog_over_tls_cuts_long_messages_and_counts_them(nodes, authority):
    identity = authority.issue("hub")
    tls = {"cert": identity.cert, "key": identity.key}
    hub = Hub(nodes, "syslog", transport="tcp", tls=tls, max_size="1KiB", keep_header=True)
    context = ssl.create_default_context(cafile=identity.ca)
    with context.wrap_socket(connect(hub.address), server_hostname="localhost") as client:
        client.sendall(b"<13>" + b"x" * 200_000 + b"\n5004 <13>" + b"y" * 5000 + b"<13>last")
    assert hub.wait_lines(3) == ["<13>" + "x" * 1020, "<13>" + "y" * 1020, "<13>last"]
    assert hub.node.topology()["dropped"] == {"too_large": 2}
    assert "UDP would bypass TLS" in hub.node.try_reload(hub.topology(transport="both"))


def test_datagrams_that_find_no_room_are_counted(nodes):
    hub = Hub(nodes, "syslog", transport="udp", blocked=True, channel={"type": "memory", "capacity": "1MiB"})
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        for _ in range(2000):
            client.sendto(b"<13>" + b"x" * 10_000, split(hub.address))
    hub.unblock()
    events = hub.node.wait_events(**{"in": 2000})
    assert events["in"] == 2000
    assert hub.node.topology()["dropped"] == {
        "udp_overflow": 2000 - len(hub.wait_lines(2000 - events["dropped"]))
    }


def test_netcat_answers_each_line_once_it_is_safe(nodes):
    hub = Hub(nodes, "netcat", blocked=True, max_size="1KiB")
    with connect(hub.address) as client:
        client.sendall(b"\xef\xbb\xbfone\r\n\n" + b"x" * 300_000 + b"\nunfinished")
        client.shutdown(socket.SHUT_WR)
        hub.node.wait_events(queued=3)
        client.settimeout(0.2)
        with pytest.raises(TimeoutError):
            client.recv(1)
        client.settimeout(PATIENCE)
        hub.unblock()
        with client.makefile() as answers:
            assert answers.read() == "OK\nOK\nFAILED: the line is longer than max_size\nOK\n"
    assert hub.lines() == ["one", "", "unfinished"]
    assert hub.node.topology()["dropped"] == {"too_large": 1}


def test_netcat_reads_all_from_a_client_that_has_already_gone(nodes, log):
    hub = Hub(nodes, "netcat", acknowledge=False)
    log.write(50_000)
    with connect(hub.address) as client:
        client.sendall(log.path.read_bytes())
    assert log.wait_delivered(hub.lines).exact


def test_a_reset_connection_keeps_its_unfinished_line(nodes):
    hub = Hub(nodes, "netcat")
    with connect(hub.address) as client:
        client.sendall(b"one\ntw")
        assert client.recv(3) == b"OK\n"
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert hub.wait_lines(2) == ["one", "tw"]
