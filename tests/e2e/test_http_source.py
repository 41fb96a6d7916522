"""The http source, with curl."""

import gzip
import json
import socket
import subprocess

import zstandard

from testbed.ports import split
from testbed.waiting import PATIENCE
from tiers import Hub

JSON = ("-H", "Content-Type: application/json; charset=UTF-8")


def curl(hub, body, *flags, scheme="http"):
    """The status, and the response's text."""
    command = ["curl", "-q", "-sS", "--noproxy", "*", "-w", "%{http_code}", "--data-binary", "@-", *flags]
    said = subprocess.run(
        [*command, f"{scheme}://{hub.address}/logs"],
        input=body,
        capture_output=True,
        timeout=PATIENCE,
        check=True,
    ).stdout.decode()
    return int(said[-3:]), said[:-3].strip()


def test_each_format_is_recognised_and_safe_by_the_time_of_the_answer(nodes):
    hub = Hub(nodes, "http", codec="json")
    flume = b'[{"headers": {"a.b": "c"}, "body": "one"}, {}]'
    expected = []
    for body, flags, documents in [
        (flume, JSON, [{"a.b": "c", "message": "one"}, {"message": ""}]),
        (flume, (), [{"a.b": "c", "message": "one"}, {"message": ""}]),
        (b'{"message": "two", "n": 2}\r\n\r\n{"n": 3}', (), [{"message": "two", "n": 2}, {"n": 3}]),
        (rb'{"message": "cut \ud83d", "n": NaN}', JSON, [{"message": "cut \ufffd", "n": None}]),
        (b"[INFO] four\nfive\n", (), [{"message": "[INFO] four"}, {"message": "five"}]),
        (gzip.compress(b"six"), ("-H", "Content-Encoding: gzip"), [{"message": "six"}]),
        (zstandard.compress(b"6") * 2, ("-H", "Content-Encoding: zstd"), [{"message": "66"}]),
        (b"seven", ("-H", "Transfer-Encoding: chunked"), [{"message": "seven"}]),
        (b"eight", ("-H", "Expect: 100-continue", "--expect100-timeout", "600"), [{"message": "eight"}]),
        (b"nine", ("--http1.0",), [{"message": "nine"}]),
        (b"ten", ("--http2",), [{"message": "ten"}]),
        (b"", (), []),
    ]:
        assert curl(hub, body, *flags) == (200, "")
        expected += documents
        assert [json.loads(line) for line in hub.lines()] == expected


def test_a_bad_request_is_explained_and_nothing_of_it_is_kept(nodes):
    hub = Hub(nodes, "http", max_size="64KiB")
    bomb = gzip.compress(bytes(50 << 20), 9)
    for body, flags, status, words in [
        (b'{"n": 1}\n{"n": ', JSON, 400, "line 2: the text is not JSON"),
        (b"junk", ("-H", "Content-Encoding: gzip"), 400, "damaged"),
        (b"x" * 100_000, (), 413, "larger than 64KiB"),
        (b"x" * 2_000_000, (), 413, "larger than 64KiB"),
        (b"x" * 100_000, ("-H", "Transfer-Encoding: chunked"), 413, "larger than 64KiB"),
        (bomb, ("-H", "Content-Encoding: gzip"), 413, "larger than 64KiB"),
        (b"x", ("-H", "Content-Encoding: br"), 415, "use gzip"),
        (b"--b\r\n\r\nx\r\n--b--", ("-H", "Content-Type: multipart/form-data; boundary=b"), 415, "multipart"),
        (b"\n\x01x", ("-H", "Content-Type: application/x-protobuf"), 415, "send JSON or lines"),
        (gzip.compress(b"x"), (), 415, "Content-Encoding: gzip"),
        (b"x", ("-X", "DELETE"), 405, "POST"),
        (b"x", ("-H", "Long: " + "x" * 90_000), 431, "too large"),
    ]:
        answer = curl(hub, body, *flags)
        assert answer[0] == status and words in answer[1], answer
    assert hub.source()["in"] == 0
    assert hub.node.peak_rss() < 32 << 20


def test_a_body_is_read_as_its_head_frames_it_or_is_refused(nodes):
    hub = Hub(nodes, "http")
    packed = gzip.compress(b"expanded\n")
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    for head, body, status in [
        (b"HTTP/1.0", b"no length\n", 411),
        (b"HTTP/1.1", b"no length\n", 411),
        (b"HTTP/1.1\r\nTransfer-Encoding: gzip", packed, 400),
        (b"HTTP/1.1\r\nTransfer-Encoding: gzip\r\nContent-Length: %d" % len(packed), packed, 400),
        (b"HTTP/1.1\r\nTransfer-Encoding: compress, chunked", chunks, 501),
        (b"HTTP/1.1\r\nTransfer-Encoding: GZIP, chunked", chunks, 200),
    ]:
        with socket.create_connection(split(hub.address), PATIENCE) as client, client.makefile() as answer:
            client.sendall(b"POST / " + head + b"\r\n\r\n" + body)
            assert int(answer.readline().split()[1]) == status, head
    assert hub.lines() == ["expanded"]


def test_a_token_over_tls_guards_the_source_and_can_rotate(nodes, authority, tmp_path):
    identity, secret = authority.issue("hub"), tmp_path / "token"
    secret.write_text("first-secret\n")
    hub = Hub(nodes, "http", token=f"${{file:{secret}}}", tls={"cert": identity.cert, "key": identity.key})

    def status(*flags):
        return curl(hub, b"line", "--cacert", identity.ca, *flags, scheme="https")[0]

    assert status() == status("--oauth2-bearer", "first") == 401
    assert status("--oauth2-bearer", "first-secret") == 200
    secret.write_text("second-secret\n")
    hub.node.wait_for(lambda: status("--oauth2-bearer", "second-secret") == 200, "the new token")
    assert status("--oauth2-bearer", "first-secret") == 401
    assert hub.lines() == ["line"] * 2


def test_events_that_do_not_become_safe_get_503(nodes):
    hub = Hub(nodes, "http", blocked=True, timeout="1s", channel={"type": "memory", "capacity": "1MiB"})
    refusal = (503, "the events were not safe within 1s; send them again")
    assert curl(hub, b"x" * 2_000_000) == refusal
    assert curl(hub, b"no room for this") == refusal
    assert hub.source()["in"] == 1


def test_pipelined_requests_are_answered_in_order_across_a_reload(nodes):
    hub = Hub(nodes, "http", format="json", timeout="1h")

    def post(body, extra=""):
        return f"POST / HTTP/1.1\r\nEmpty:\r\n{extra}Content-Length: {len(body)}\r\n\r\n{body}".encode()

    requests = post('{"message": "a"}') + post("bad") + post('{"message": "b"}', "Connection: close\r\n")
    with socket.create_connection(split(hub.address), PATIENCE) as client, client.makefile() as answers:
        client.sendall(requests[:-5])
        hub.wait_lines(1)
        hub.reload(max_connections=9)
        client.sendall(requests[-5:])
        assert [line.split()[1] for line in answers if line.startswith("HTTP/")] == ["200", "400", "200"]
    assert hub.lines() == ["a", "b"]
