"""The s3 sink, against a real server."""

import base64
import hashlib
import json
import random
import re
import shutil
import threading
from pathlib import Path

import pytest

from kafka_cases import committed, json_source, kafka_source, produce, write_documents
from s3_cases import (
    dead_letters,
    is_upload,
    quick_sink,
    s3_error,
    shown_by,
    uploads,
    wait_no_trouble,
    wait_trouble,
)
from testbed.forward_proxy import PASSWORD as PROXY_PASSWORD
from testbed.http_front import HANG_UP, Response
from testbed.ports import split
from testbed.s3 import REGION, ROOT_KEYS, Keys, s3_sink, unpack
from testbed.topologies import pipeline, tail
from testbed.waiting import PATIENCE, wait_until

MIB = 1 << 20


@pytest.fixture
def stored(s3, bucket):
    """stored() gives the lines of the bucket's objects."""
    return lambda: s3.lines(bucket)


@pytest.fixture
def gate(front, s3):
    """A way to the shared server that records requests, and can answer in its place."""
    return front(s3.address)


@pytest.fixture
def ship(nodes, log, bucket):
    """ship(endpoint, keys, **options) starts a node that sends `log` to the bucket."""
    return lambda endpoint, keys=ROOT_KEYS, **options: nodes.run(
        pipeline(tail(log.path), quick_sink(endpoint, bucket, keys, **options))
    )


def wait_staged(node, log):
    def is_staged(status):
        files = status["sources"]["in"].get("files", [])
        return any(file["acknowledged"] == log.path.stat().st_size for file in files)

    node.wait_topology(is_staged, "every line to be acknowledged")


def folders(objects):
    """The lines of the objects, by all but the last part of their keys."""
    found = {}
    for key, lines in objects.items():
        found.setdefault(key.rpartition("/")[0], []).extend(lines)
    return found


@pytest.mark.parametrize(
    ("options", "suffix", "content_type"),
    [
        ({}, ".log.gz", "application/gzip"),
        ({"compression": "zstd"}, ".log.zst", "application/zstd"),
        ({"compression": "none"}, ".log", "text/plain"),
        ({"compression": "none", "codec": "json"}, ".ndjson", "application/x-ndjson"),
    ],
)
def test_once_stores_one_object_in_the_chosen_format(nodes, log, s3, bucket, options, suffix, content_type):
    log.write(5000)
    node = nodes.once(pipeline(tail(log.path), s3_sink(s3.url, bucket, prefix="logs/%Y/", **options)))

    [(key, lines)] = s3.objects(bucket).items()
    assert re.fullmatch(rf"logs/\d{{4}}/\d{{8}}T\d{{6}}Z-{node.id}-\w+{re.escape(suffix)}", key)
    assert log.audit(lines).exact and len(lines) == log.written
    head = s3.client.head_object(Bucket=bucket, Key=key, ChecksumMode="ENABLED")
    assert (head["ContentType"], head.get("ContentEncoding")) == (content_type, None)
    assert base64.b64decode(head["ChecksumSHA256"]) == hashlib.sha256(s3.content(bucket, key)).digest()


def test_an_object_ends_at_its_size(ship, log, s3, bucket, stored):
    log.write(10_000)
    node = ship(s3.url, roll_size="100KiB", roll_interval="1h", compression="none")
    node.wait_for(lambda: len(s3.keys(bucket)) == 5, "the full objects")
    assert all(90 * 1024 < entry["Size"] <= 100 * 1024 for entry in s3.listing(bucket))
    wait_staged(node, log)
    assert node.stop() == 0
    assert log.audit(stored()).once


def test_an_object_ends_at_its_age(ship, log, s3, bucket, stored):
    ship(s3.url, roll_interval="300ms")
    for count in (1, 2, 3):
        log.write(10)
        assert log.wait_delivered(stored).once
        assert len(s3.keys(bucket)) == count


def test_a_clean_stop_uploads_what_is_staged(ship, log, s3, bucket, stored):
    node = ship(s3.url, roll_interval="1h")
    log.write(1000)
    wait_staged(node, log)
    assert s3.keys(bucket) == []
    assert node.stop() == 0
    assert log.audit(stored()).exact


def test_objects_are_large_and_memory_is_small(nodes, s3, bucket, log):
    noise = random.Random(1)
    digest = hashlib.sha256()
    with log.path.open("wb") as file:
        for _ in range(100):
            block = base64.encodebytes(noise.randbytes(750_000))
            digest.update(block)
            file.write(block)
    sink = s3_sink(s3.url, bucket, compression="zstd", roll_count=100 * block.count(b"\n"))
    node = nodes.run(pipeline(tail(log.path), sink))

    [entry] = node.wait_for(lambda: s3.listing(bucket), "the object")
    assert entry["Size"] > 70 * MIB and node.peak_rss() < 48 * MIB
    assert hashlib.sha256(unpack(entry["Key"], s3.content(bucket, entry["Key"]))).digest() == digest.digest()


def test_a_lost_answer_neither_overwrites_nor_repeats_the_object(ship, log, s3, bucket, gate, stored):
    def lose_the_first_answer(request):
        if uploads(gate) != [request]:
            return None
        gate.forward(request)
        return HANG_UP

    gate.hook = lose_the_first_answer
    log.write(100)
    node = ship(gate.url)
    node.wait_for(lambda: [request.status for request in uploads(gate)] == [0, 412], "the second attempt")
    assert node.stop() == 0
    assert len(uploads(gate)) == 2 and len(s3.keys(bucket)) == 1 and log.audit(stored()).exact


def test_a_node_with_the_same_id_and_a_new_data_folder_overwrites_nothing(nodes, log, s3, bucket):
    log.write(10)
    for _ in range(3):
        node = nodes.make("--once", name="same").configure(pipeline(tail(log.path), s3_sink(s3.url, bucket)))
        assert node.spawn().wait() == 0
        shutil.rmtree(node.data_dir)
    assert [log.audit(lines).exact for lines in s3.objects(bucket).values()] == [True] * 3


def test_a_store_without_conditional_writes_works(ship, log, gate, stored):
    gate.hook = lambda request: s3_error(501, "NotImplemented") if request.headers["If-None-Match"] else None
    ship(gate.url)
    for _ in range(2):
        log.write(10)
        assert log.wait_delivered(stored).once
    assert [request.status for request in gate.requests].count(501) == 1


def test_a_501_for_another_reason_keeps_the_condition(ship, log, gate, stored):
    gate.hook = lambda _: s3_error(501, "NotImplemented")
    log.write(10)
    node = ship(gate.url)
    wait_trouble(node, "501 NotImplemented")
    # The store recovers between two attempts, never between the two requests of one.
    gate.hook = lambda request: None if request.headers["If-None-Match"] else s3_error(501, "NotImplemented")
    assert log.wait_delivered(stored).exact
    assert [request.headers["If-None-Match"] for request in gate.succeeded() if is_upload(request)] == ["*"]


def test_a_bucket_with_object_lock_takes_objects(nodes, log, s3):
    bucket = s3.create_bucket(ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    s3.client.put_object_lock_configuration(
        Bucket=bucket, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    log.write(10)
    nodes.once(pipeline(tail(log.path), s3_sink(s3.url, bucket)))
    assert log.audit(s3.lines(bucket)).exact


def test_an_outage_loses_and_repeats_nothing(nodes, log, own_s3, proxy):
    bucket, way = own_s3.create_bucket(), proxy(own_s3.address)
    node = nodes.run(pipeline(tail(log.path), quick_sink(f"http://{way.address}", bucket)))
    with log.flowing(2000):
        node.wait_for(lambda: own_s3.keys(bucket), "an object")
        own_s3.kill()
        wait_trouble(node, way.address)
        # While MinIO starts, it asks clients to come back in a minute.
        way.stop()
        own_s3.start()
        way.start()
    assert log.wait_delivered(lambda: own_s3.lines(bucket)).once
    wait_no_trouble(node)


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ({"secret_access_key": "wrong-secret"}, 'check "secret_access_key"'),
        ({"access_key_id": "nobody"}, 'check "access_key_id"'),
        ({"region": "us-west-2"}, f'set "region" to "{REGION}"'),
        ({"bucket": "missing"}, "create the bucket"),
    ],
)
def test_a_wrong_option_waits_for_a_reload(nodes, log, s3, bucket, stored, wrong, advice):
    sink = quick_sink(s3.url, bucket)
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), sink | wrong))
    assert s3.address in wait_trouble(node, advice)
    assert node.events()["out"] == 0

    node.reload(pipeline(tail(log.path), sink))
    assert log.wait_delivered(stored).exact and dead_letters(node) == {}
    assert "wrong-secret" not in shown_by(node) and ROOT_KEYS.secret_access_key not in shown_by(node)


def test_staged_events_go_with_the_rotated_key(ship, log, s3, bucket, gate, stored, tmp_path):
    def write_keys(keys):
        for name, value in keys.options().items():
            (tmp_path / name).write_text(value)

    old, new = s3.writer(bucket), s3.writer(bucket)
    write_keys(old)
    node = ship(gate.url, Keys(**{name: f"${{file:{tmp_path / name}}}" for name in old.options()}))
    log.write(100)
    log.wait_delivered(stored)

    def revoke(request):
        is_old = f"={old.access_key_id}/" in request.headers["Authorization"]
        return s3_error(403, "InvalidAccessKeyId") if is_old else None

    gate.hook = revoke
    log.write(100)
    wait_trouble(node, "InvalidAccessKeyId")
    write_keys(new)
    assert log.wait_delivered(stored).once
    wait_no_trouble(node)


@pytest.mark.parametrize("point", ["staged", "sent", "stored"])
def test_kill_9_loses_nothing_and_repeats_no_object(ship, log, s3, bucket, gate, stored, point):
    reached, killed = threading.Event(), threading.Event()

    def hold(request):
        if killed.is_set() or not is_upload(request):
            return None
        if point == "stored":
            gate.forward(request)
        reached.set()
        killed.wait(PATIENCE)
        return HANG_UP

    gate.hook = hold
    log.write(1000)
    node = ship(gate.url, roll_interval="1h", roll_count=2000 if point == "staged" else 1000)
    wait_staged(node, log)
    assert point == "staged" or reached.wait(PATIENCE)
    node.kill()
    killed.set()

    # The staged events are now the only copy.
    log.path.write_text("")
    node.command.append("--once")
    assert node.spawn().wait() == 0
    assert log.audit(stored()).exact and len(s3.keys(bucket)) == 1
    assert uploads(gate)[-1].status == (412 if point == "stored" else 200)


def test_kill_9_inside_a_body_leaves_nothing_unfinished(ship, log, s3, bucket, stored, proxy):
    way = proxy(s3.address)
    node = ship(f"http://{way.address}", compression="none", roll_interval="1h", roll_count=300_000)
    log.write(299_999)
    wait_staged(node, log)
    way.stall()
    log.write(1)
    wait_staged(node, log)
    node.wait_for(lambda: has_unsent_bytes(way.address), "the upload to stall")
    node.kill()
    way.resume()
    wait_until(lambda: way.connections() == 0, "the server to see the end of the upload")
    assert (s3.keys(bucket), s3.unfinished_uploads(bucket)) == ([], [])

    log.path.write_text("")
    node.start()
    assert log.wait_delivered(stored).exact and len(s3.keys(bucket)) == 1


def has_unsent_bytes(address):
    """Whether a connection to this port has over 64 KiB in its send queue."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    port = f":{split(address)[1]:04X}"
    return any(row[2].endswith(port) and int(row[4].partition(":")[0], 16) > 1 << 16 for row in rows)


def test_kill_9_again_and_again_loses_nothing(ship, log, s3, bucket, gate, stored):
    node = ship(gate.url)
    with log.flowing(5000):
        for _ in range(6):
            before = len(uploads(gate))
            node.wait_for(
                lambda before=before: len(uploads(gate)) > before + 1, "two more uploads", pause=0.005
            )
            node.kill()
            node.start()
    log.wait_delivered(stored)
    assert s3.unfinished_uploads(bucket) == []
    bodies = {}
    assert all(bodies.setdefault(each.target, each.raw_body) == each.raw_body for each in uploads(gate))


def test_a_denied_prefix_holds_up_no_other(nodes, log, s3, bucket):
    keys = s3.writer(bucket, "logs/*", denied="logs/audit/*")
    node = nodes.run(pipeline(json_source(log.path), quick_sink(s3.url, bucket, keys, prefix="logs/%{app}/")))
    write_documents(log.path, [{"app": "audit"}] * 5)
    written = 0

    def write_until_rejected():
        nonlocal written
        written += 1
        write_documents(log.path, [{"app": "web"}])
        return dead_letters(node)

    assert node.wait_for(write_until_rejected, "the dead letters") == {"forbidden_path": 5}
    node.wait_for(lambda: len(s3.lines(bucket)) == written, "the other events")
    assert list(folders(s3.objects(bucket))) == ["logs/web"]
    assert "AccessDenied" in node.local("dead-letters", "list").stdout


def test_a_denial_of_everything_makes_no_dead_letter(ship, log, gate, stored):
    gate.hook = lambda request: s3_error(403, "AccessDenied") if is_upload(request) else None
    log.write(100)
    node = ship(gate.url, prefix="%{app:web}/", roll_count=10)
    wait_trouble(node, "allow s3:PutObject")
    node.wait_for(lambda: len(uploads(gate)) >= 15, "more attempts")
    gate.hook = None
    assert log.wait_delivered(stored).once and dead_letters(node) == {}


def test_a_value_stays_text_in_the_key(nodes, log, s3, bucket):
    expected = {
        "../../other": "_._.._other",
        "..": "_.",
        "": "_",
        "a/b": "a_b",
        "a\r\nX-Amz-Acl: public-read": "a__X-Amz-Acl: public-read",
        **{
            text: text
            for text in ["a?uploads", "a#b", "a%2Fb", "100%", "a b+c", "k=v&<x>", "~*'\"", "журнал😀"]
        },
    }
    write_documents(log.path, [{"app": value} for value in expected])
    write_documents(log.path, [{"app": "x" * 1000}, {"other": 1}])
    sink = s3_sink(s3.url, bucket, prefix="logs/%{app}/", codec="json")
    node = nodes.once(pipeline(json_source(log.path), sink))

    found = folders(s3.objects(bucket))
    assert {json.loads(line)["app"]: folder for folder, [line] in found.items()} == {
        value: f"logs/{folder}" for value, folder in expected.items()
    }
    listed = node.local("dead-letters", "list").stdout
    assert "S3's limit of 1024" in listed and "missing_field" in listed


def test_the_longest_prefix_gives_a_key_that_s3_takes(nodes, log, front):
    store = front(hook=lambda _: Response(200, {"ETag": '"1"'}), max_body=20)
    write_documents(
        log.path, [{"app": "x" * size, "n": f"line {n}"} for size in range(900, 1024, 4) for n in range(8)]
    )
    sink = s3_sink(store.url, "b", prefix="%{app}", compression="none", max_backoff="100ms")
    only_n = {"type": "rename", "fields": {"n": "@body"}}
    nodes.once(pipeline(tail(log.path, interceptors=[{"type": "parse_json"}, only_n]), sink))
    assert 1000 < max(len(request.target.removeprefix("/b/")) for request in store.succeeded()) <= 1024


def test_thousands_of_prefixes_take_little_memory(nodes, log, s3, bucket):
    count = 2000
    write_documents(log.path, [{"app": n % count, "text": "x" * 200} for n in range(count * 10)])
    sink = s3_sink(s3.url, bucket, prefix="%{app}-", roll_count=10)
    node = nodes.run(pipeline(json_source(log.path), sink))
    node.wait_for(lambda: len(s3.keys(bucket)) >= count, "an object for each prefix", pause=1)
    assert node.peak_rss() < 48 * MIB and node.descriptors() < 100
    assert sorted(int(key.partition("-")[0]) for key in s3.keys(bucket)) == list(range(count))


def test_tls_is_verified(nodes, log, s3, bucket, stored, front, authority):
    secure = front(s3.address, tls=authority.issue("store"))
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), quick_sink(secure.url, bucket)))
    wait_trouble(node, "not trusted")
    assert secure.requests == []
    node.reload(pipeline(tail(log.path), quick_sink(secure.url, bucket, tls={"ca": authority.cert})))
    assert log.wait_delivered(stored).exact


@pytest.mark.parametrize("method", ["PUT", "CONNECT"])
def test_a_proxy_carries_signed_requests(ship, log, s3, stored, front, authority, forward_proxy, method):
    log.write(100)
    if method == "PUT":
        node = ship(s3.url, proxy=forward_proxy.url, prefix="day=1/a b/")
    else:
        secure = front(s3.address, tls=authority.issue("store"))
        node = ship(secure.url, proxy=forward_proxy.url, tls={"ca": authority.cert})
    assert log.wait_delivered(stored).exact
    assert {seen for seen, _ in forward_proxy.requests()} - {"GET"} == {method}
    assert PROXY_PASSWORD not in shown_by(node)


def test_a_bucket_can_be_part_of_the_host(ship, log, bucket, front):
    # As a proxy it is given the name, which nothing then has to resolve.
    store = front(hook=lambda _: Response(200, {"ETag": '"1"'}))
    log.write(1)
    node = ship("http://store.invalid", addressing="virtual", proxy=store.url, prefix="logs/")
    [request] = node.wait_for(lambda: uploads(store), "the upload")
    assert request.headers["Host"] == f"{bucket}.store.invalid"
    assert request.target.startswith(f"http://{bucket}.store.invalid/logs/2")


def test_retry_after_is_honoured(ship, log, gate, stored):
    slow_down = s3_error(503, "SlowDown", {"Retry-After": "1"})
    gate.hook = lambda request: slow_down if uploads(gate) == [request] else None
    log.write(100)
    ship(gate.url)
    assert log.wait_delivered(stored).exact
    first, second = uploads(gate)
    assert second.arrived - first.arrived >= 1


def test_what_is_not_a_success_is_sent_again(ship, log, s3, gate, front, stored):
    elsewhere = front(s3.address)
    answers = [
        s3_error(200, "InternalError", {"ETag": '"1"'}),
        Response(200, body=b"<html>Welcome</html>"),
        s3_error(409, "ConditionalRequestConflict"),
        s3_error(307, "TemporaryRedirect", {"Location": elsewhere.url}),
        s3_error(500, "InternalError"),
    ]
    gate.hook = lambda request: answers.pop() if answers and is_upload(request) else None
    log.write(100)
    ship(gate.url)
    assert log.wait_delivered(stored).exact
    assert len(uploads(gate)) == 6 and elsewhere.accepted == 0


def test_a_body_that_changes_on_the_way_is_not_stored(ship, log, gate, stored):
    def damage_the_first(request):
        if uploads(gate) == [request]:
            request.raw_body = request.raw_body.replace(b"x", b"y", 1)

    gate.hook = damage_the_first
    log.write(100)
    ship(gate.url, compression="none")
    assert log.wait_delivered(stored).exact
    assert uploads(gate)[0].status == 400


def test_an_object_that_is_too_large_goes_in_halves(ship, log, gate, stored):
    gate.max_body = 20_000
    log.write(500)
    with log.path.open("a") as file:
        file.write("y" * 30_000 + "\n")
    log.write(500)
    node = ship(gate.url, compression="none")
    assert log.wait_delivered(stored).once
    assert node.wait_for(lambda: dead_letters(node), "the dead letter") == {"too_large": 1}


def test_a_secret_that_the_server_quotes_is_not_shown(ship, log, front):
    keys = Keys("id", "the-secret-key", "the/session+token")
    store = front(hook=lambda request: Response(400, body=request.headers["X-Amz-Security-Token"].encode()))
    log.write(1)
    node = ship(store.url, keys)
    wait_trouble(node, "400 (***)")
    assert keys.secret_access_key not in shown_by(node) and keys.session_token not in shown_by(node)


def test_kafka_to_s3(nodes, kafka, topic, log, s3, bucket, stored):
    log.write(3000)
    produce(kafka, topic, *({"value": log.line(n)} for n in range(log.written)))
    source = kafka_source(kafka, topic, topic_field="topic")
    node = nodes.run(pipeline(source, s3_sink(s3.url, bucket, prefix="%{topic}/")))
    node.wait_for(lambda: committed(kafka, topic) == log.written, "the offsets to be committed")
    node.kill()

    node.start()
    assert node.stop() == 0
    assert log.audit(stored()).exact and list(folders(s3.objects(bucket))) == [topic]
