"""The otlp source and sink, against the OpenTelemetry SDK, the Collector's receiver and Python's protobuf."""

import gzip
import http.client
import json
import socket
import subprocess
import time
from pathlib import Path

import pytest
import zstandard

from testbed.http_front import Response
from testbed.otlp import SDK
from testbed.ports import free_address, split
from testbed.topologies import pipeline, tail
from testbed.waiting import PATIENCE, wait_until
from tiers import Hub, wait_sink, wait_trouble

PROTOBUF, JSON = "application/x-protobuf", "application/json"
# The records that the application always logs.
SAMPLES = 4


@pytest.fixture(scope="module")
def messages():
    return SDK.load("opentelemetry.proto.collector.logs.v1.logs_service_pb2")


def start_application(*endpoints, count=0, **settings):
    command = [*SDK.python(), Path(__file__).with_name("otlp_application.py"), str(count), *endpoints]
    variables = {f"OTEL_EXPORTER_OTLP_{name.upper()}": str(value) for name, value in settings.items()}
    # Nothing is inherited, since the SDK would obey the machine's proxy, authorities and OTEL_ settings.
    variables["OTEL_EXPORTER_OTLP_TIMEOUT"] = str(PATIENCE)
    return subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True)


def run_application(*endpoints, **options):
    """What the SDK complained of."""
    application = start_application(*endpoints, **options)
    complaints = application.communicate(timeout=PATIENCE)[1]
    assert application.returncode == 0, complaints
    return complaints


def post(hub, body, content_type=JSON, path="/v1/logs", method="POST", **headers):
    """The response, and its body."""
    connection = http.client.HTTPConnection(*split(hub.address), timeout=PATIENCE)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        connection.request(method, path, body, {"Content-Type": content_type, **headers})
        response = connection.getresponse()
        return response, response.read()
    finally:
        connection.close()


def status_message(response, body):
    if response.headers["Content-Type"] == JSON:
        return json.loads(body)["message"]
    return SDK.load("google.rpc.status_pb2").Status.FromString(body).message


def request_of(*bodies):
    records = [{"body": {"stringValue": body}} for body in bodies]
    return json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}).encode()


def test_the_sdks_logs_become_events(nodes):
    hub = Hub(nodes, "otlp", codec="json")
    assert run_application(f"http://{hub.address}", count=300, compression="gzip") == ""
    first, structured, _, bodiless, *numbered = (json.loads(line) for line in hub.lines())
    assert first == {
        "@timestamp": "2024-05-06T07:08:09.123456789Z",
        "observed_timestamp": "2024-05-06T07:08:10.000Z",
        "level": "WARNING",
        "severity_number": 13,
        "trace_id": "5b8efff798038103d269b633813fc60c",
        "span_id": "eee19b7ec3c1b174",
        "trace_flags": 1,
        "event_name": "cart.full",
        "resource": {
            "attributes": {"service.name": "shop", "process.pid": 42},
            "schema_url": "urn:schema:resource",
        },
        "scope": {
            "name": "cart",
            "version": "2.1",
            "attributes": {"team": "web"},
            "schema_url": "urn:schema:scope",
        },
        "attributes": {
            "user.id": 2**63 - 1,
            "ratio": 2.0,
            "tags": ["a", "b"],
            "digest": {"@bytes": "aGk="},
            "level": True,
        },
        "message": 'the cart is "full" é€😀',
    }
    order = {"id": -7, "lines": [{"price": 0.1}, None, []], "limit": {"@double": "Infinity"}}
    assert structured["message"] == {"order": order}
    assert (bodiless["event_name"], "message" in bodiless) == ("cart.emptied", False)
    assert [event["message"] for event in numbered] == [f"line {n}" for n in range(300)]


def test_the_sdk_needs_the_token_and_trusts_the_certificate(nodes, authority):
    identity = authority.issue("hub")
    hub = Hub(nodes, "otlp", token="sesame", tls={"cert": identity.cert, "key": identity.key})
    url = f"https://{hub.address}"
    assert "401" in run_application(url, certificate=identity.ca)
    assert hub.lines() == []
    assert run_application(url, certificate=identity.ca, headers="authorization=Bearer%20sesame") == ""
    assert hub.node.events()["out"] == SAMPLES


def test_events_that_are_not_safe_get_503_and_the_sdk_sends_them_again(nodes, front):
    hub = Hub(nodes, "otlp", blocked=True, timeout="200ms")
    response, body = post(hub, request_of("waits"))
    assert (response.status, response.headers["Retry-After"]) == (503, "1")
    assert "not safe within 200ms" in status_message(response, body)

    recorder = front(hub.address)
    application = start_application(recorder.url, count=1)
    wait_until(lambda: any(request.status == 503 for request in recorder.requests), "a 503 for the SDK")
    hub.unblock()
    application.communicate(timeout=PATIENCE)
    assert recorder.requests[-1].status == 200 and "line 0" in hub.lines()


def test_json_is_read_with_each_compression_and_answered_in_json(nodes):
    hub = Hub(nodes, "otlp")
    ways = {"identity": bytes, "gzip": gzip.compress, "zstd": zstandard.compress}
    for coding, compress in ways.items():
        response, body = post(
            hub, compress(request_of(coding)), f"{JSON}; charset=utf-8", Content_Encoding=coding
        )
        assert (response.status, response.headers["Content-Type"], body) == (200, JSON, b"{}")
    assert hub.lines() == list(ways)


def test_a_bad_request_gets_a_status_in_its_own_encoding_and_nothing_of_it_is_kept(nodes):
    hub = Hub(nodes, "otlp", max_size="64KiB")
    half_bad = request_of("good", "bad").replace(b'"bad"', b"7")
    for body, options, status, words in [
        (half_bad, {}, 400, '"stringValue" is not a string'),
        (b"\x0a\x05ab", {"content_type": PROTOBUF}, 400, "not Protobuf"),
        (b"junk", {"content_type": PROTOBUF, "Content_Encoding": "zstd"}, 400, "damaged"),
        (gzip.compress(bytes(20 << 20)), {"Content_Encoding": "gzip"}, 413, "larger than 64KiB"),
        (zstandard.compress(bytes(20 << 20)), {"Content_Encoding": "zstd"}, 413, "larger than 64KiB"),
        (b"", {"content_type": PROTOBUF, "path": "/v1/traces"}, 404, "send traces elsewhere"),
        (b"", {"path": "/v1/metrics"}, 404, "send metrics elsewhere"),
        (b"", {"path": "/"}, 404, "post logs to /v1/logs"),
        (b"", {"method": "PUT"}, 405, "POST"),
        (b"", {"content_type": PROTOBUF, "Content_Encoding": "\xe9"}, 415, "use gzip or zstd"),
        (b"a line", {"content_type": "text/plain"}, 415, "is not OTLP's"),
    ]:
        response, answer = post(hub, body, **options)
        encoding = PROTOBUF if options.get("content_type") == PROTOBUF else JSON
        assert (response.status, response.headers["Content-Type"]) == (status, encoding)
        assert words in status_message(response, answer)
    assert hub.node.events()["in"] == 0


def test_a_grpc_client_is_told_what_to_set(nodes):
    hub = Hub(nodes, "otlp")
    complaints = run_application(f"grpc://{hub.address}")
    assert "UNIMPLEMENTED" in complaints and "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf" in complaints
    hub.wait_source(lambda source: "not gRPC" in str(source), "the reason in status")


def sink(url, **options):
    return {"type": "otlp", "url": url, "max_backoff": "100ms", "linger": "10ms", **options}


def attributes(owner):
    return {pair["key"]: pair["value"] for pair in owner.get("attributes", [])}


def text(value):
    return {"stringValue": value}


def append(log, *lines):
    with log.path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def test_the_sdks_records_pass_through_a_node_and_its_disk_unchanged(nodes, front, otlp_receiver, messages):
    direct, relayed = front(otlp_receiver.address), front(otlp_receiver.address)
    source = {"type": "otlp", "listen": free_address()}
    node = nodes.run(pipeline(source, sink(relayed.url), {"type": "file"}))
    assert run_application(direct.url, f"http://{source['listen']}", count=50) == ""
    node.wait_events(out=SAMPLES + 50)

    (sent,), (forwarded,) = direct.requests, relayed.requests
    decode = messages.ExportLogsServiceRequest.FromString
    expected = decode(sent.body)
    # For no body, the SDK writes an empty value, and the sink nothing.
    bodiless = expected.resource_logs[0].scope_logs[0].log_records[3]
    assert bodiless.body.ByteSize() == 0
    bodiless.ClearField("body")
    assert decode(forwarded.body) == expected
    first, second = otlp_receiver.requests()
    assert first == second


def test_the_receivers_json_passes_through_a_node_unchanged(nodes, otlp_receiver):
    assert run_application(otlp_receiver.url) == ""
    (original,) = otlp_receiver.requests()
    hub = Hub(nodes, "otlp")
    hub.node.reload(pipeline({"type": "otlp", "listen": hub.address}, sink(otlp_receiver.url)))
    assert post(hub, json.dumps(original))[0].status == 200
    assert otlp_receiver.requests() == [original, original]


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_parsed_json_becomes_a_log_record(nodes, log, otlp_receiver, compression):
    document = {
        "@timestamp": "2024-05-06T07:08:09.123456789Z",
        "level": "error",
        "message": "payment failed",
        "trace_id": "5b8efff798038103d269b633813fc60c",
        "span_id": "unknown",
        "service": {"name": "shop"},
        "order": {"id": 2**53 + 1, "total": 9.5, "paid": False},
    }
    append(log, json.dumps(document))
    source = tail(log.path, interceptors=[{"type": "parse_json"}, {"type": "host"}])
    started = time.time_ns() // 10**6 * 10**6
    options = {"compression": compression, "resource": {"tier": "%{service.name}-eu", "zone": "%{zone}"}}
    nodes.once(pipeline(source, sink(otlp_receiver.url, **options)))

    (logs,) = otlp_receiver.requests()[0]["resourceLogs"]
    resource = {
        "tier": text("shop-eu"),
        "service.name": text("shop"),
        "host.name": text(socket.gethostname()),
    }
    assert attributes(logs["resource"]) == resource
    (record,) = otlp_receiver.records()
    assert started <= int(record.pop("observedTimeUnixNano")) <= time.time_ns()
    order = {"id": {"intValue": str(2**53 + 1)}, "total": {"doubleValue": 9.5}, "paid": {"boolValue": False}}
    assert record | {"attributes": attributes(record)} == {
        "timeUnixNano": "1714979289123456789",
        "severityNumber": 17,
        "severityText": "error",
        "body": text("payment failed"),
        "traceId": document["trace_id"],
        "attributes": {
            "span_id": text("unknown"),
            "order": {"kvlistValue": {"values": [{"key": key, "value": order[key]} for key in order]}},
        },
    }


def test_syslog_that_is_not_utf8_and_deep_json_pass_pythons_protobuf(nodes, log, front, messages):
    server = front()
    source = {"type": "syslog", "listen": free_address()}
    node = nodes.run(pipeline(source, sink(server.url)))
    with socket.create_connection(split(source["listen"]), PATIENCE) as connection:
        connection.sendall(b'<154>1 2024-05-06T07:08:09Z web-1 shop - - [a@1 b="\xff"] caf\xe9\n')
    node.wait_events(out=1)
    append(log, '{"a":' * 60 + "1" + "}" * 60)
    nodes.once(pipeline(tail(log.path, interceptors=[{"type": "parse_json"}]), sink(server.url)))

    syslog, deep = (
        messages.ExportLogsServiceRequest.FromString(each.body).resource_logs[0] for each in server.requests
    )
    resource = {pair.key: pair.value.string_value for pair in syslog.resource.attributes}
    assert resource == {"service.name": "shop", "host.name": "web-1"}
    (record,) = syslog.scope_logs[0].log_records
    assert (record.severity_text, record.severity_number, record.body.string_value) == (
        "crit",
        18,
        "caf\ufffd",
    )
    assert str(deep).count("kvlist_value") == 30


def test_a_restart_of_the_receiver_loses_nothing(nodes, log, otlp_receiver):
    node = nodes.run(pipeline(tail(log.path), sink(otlp_receiver.url)))
    with log.flowing(2000):
        node.wait_events(out=200)
        otlp_receiver.kill()
        wait_trouble(node, otlp_receiver.address)
        otlp_receiver.start()
    log.wait_delivered(otlp_receiver.lines)
    wait_sink(node, lambda status: "trouble" not in status, "the trouble to end")
    assert node.events()["dead_lettered"] == 0


def test_records_that_the_receiver_refuses_become_dead_letters_alone(nodes, log, otlp_receiver):
    # The receiver answers 400 for the first, and 500 for the second.
    for refused in ["refuse 3", "refuse 13"]:
        log.write(40)
        append(log, refused)
    log.write(40)
    node = nodes.run(pipeline(tail(log.path), sink(otlp_receiver.url)))
    node.wait_events(out=120, dead_lettered=2)
    assert log.audit(otlp_receiver.lines()).once
    assert node.status()["dead_letters"]["reasons"] == {"invalid": 2}
    assert "the receiver was told to refuse this" in node.local("dead-letters", "list").stdout


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_retry_waits_for_retry_after(nodes, log, front, otlp_receiver, status):
    answers = iter([Response(status, {"Retry-After": "1"})])
    server = front(otlp_receiver.address, hook=lambda _: next(answers, None))
    log.write(10)
    nodes.run(pipeline(tail(log.path), sink(server.url))).wait_events(out=10)
    refused, accepted = server.requests
    assert accepted.arrived - refused.arrived >= 1
    assert log.audit(otlp_receiver.lines()).exact


def test_a_wrong_key_path_or_server_waits_and_loses_nothing(nodes, log, front, otlp_receiver):
    server = front(otlp_receiver.address, authorization="Key right-key")

    def topology(path="", key="right-key"):
        return pipeline(tail(log.path), sink(server.url + path, headers={"Authorization": f"Key {key}"}))

    log.write(100)
    node = nodes.run(topology(key="wrong-key"))
    assert "wrong-key" not in str(wait_trouble(node, "401"))
    node.reload(topology(path="/logs"))
    wait_trouble(node, "404")
    server.hook = lambda _: Response(403)
    node.reload(topology())
    wait_trouble(node, "403")
    server.hook = lambda _: Response(200, {"Content-Type": "text/html"}, b"<html>Sign in</html>")
    wait_trouble(node, "that is not OTLP's")
    assert node.events()["out"] == 0

    server.hook = None
    assert node.wait_events(out=100)["dead_lettered"] == 0
    assert log.audit(otlp_receiver.lines()).once


def test_a_partial_success_is_counted_as_dropped_and_not_sent_again(nodes, log, front, messages):
    partial = {"rejected_log_records": 3, "error_message": "3 records are too old"}
    body = messages.ExportLogsServiceResponse(partial_success=partial).SerializeToString()
    server = front(hook=lambda _: Response(200, {"Content-Type": PROTOBUF}, body))
    log.write(10)
    node = nodes.run(pipeline(tail(log.path), sink(server.url)))
    events = node.wait_events(out=7, dropped=3)
    assert (events["out"], events["queued"], len(server.requests)) == (7, 0, 1)
    assert node.topology()["dropped"] == {"partial_success": 3}
    wait_sink(node, lambda status: "3 records are too old" in str(status), "the server's message")


def test_tls_through_a_proxy(nodes, log, front, otlp_receiver, authority, forward_proxy):
    identity = authority.issue("receiver")
    server = front(otlp_receiver.address, tls=identity, mutual=True)
    log.write(100)
    nodes.once(pipeline(tail(log.path), sink(server.url, tls=identity.tls(), proxy=forward_proxy.url)))
    assert log.audit(otlp_receiver.lines()).exact
    assert set(forward_proxy.requests()) == {("CONNECT", server.address)}
