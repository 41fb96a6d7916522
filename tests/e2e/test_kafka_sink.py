"""The kafka sink against a real broker."""

import json
import random
import time

from kafka_cases import json_source, write_documents
from testbed.lines import Log
from testbed.ports import free_address
from testbed.topologies import kafka_sink, pipeline, tail

MIB = 1 << 20


def wait_trouble(node, sink="out"):
    return node.wait_topology(lambda status: "trouble" in status["sinks"][sink], "trouble")["sinks"][sink][
        "trouble"
    ]


def test_lines_arrive_unchanged_and_in_order(nodes, log, kafka, topic, arrived):
    log.write(30_000)
    with log.path.open("ab") as file:
        file.write(b"\xff\x00 not text\n")

    nodes.once(pipeline(tail(log.path), kafka_sink(kafka.address, topic)))

    records = arrived.records()
    assert [record.value for record in records[:-1]] == [log.line(n).encode() for n in range(30_000)]
    assert (records[-1].value, records[-1].key, records[-1].headers) == (b"\xff\x00 not text", None, {})


def test_key_partition_time_and_headers_come_from_fields(nodes, log, kafka):
    topic = kafka.create_topic(partitions=12)
    documents = [
        {"n": 0, "user": "foobar", "at": "2024-05-06T07:08:09.123Z", "trace": "t-1"},
        {"n": 1, "user": "abc", "at": 1700000000000},
        {"n": 2, "user": "foobar", "lane": 11},
        {"n": 3},
    ]
    write_documents(log.path, documents)
    sink = kafka_sink(kafka.address, topic, key="%{user}", partition="%{lane}", timestamp="at")
    sink["headers"] = {"trace": "%{trace}", "via": "rollway"}

    nodes.once(pipeline(json_source(log.path), sink))

    with kafka.reader(topic) as reader:
        keyed, also, placed, bare = sorted(reader.records(), key=lambda record: json.loads(record.value)["n"])
    # Java's murmur2 gives -790332482 for "foobar" and 479470107 for "abc".
    assert (keyed.key, keyed.partition) == (b"foobar", (-790332482 & 0x7FFFFFFF) % 12)
    assert (also.key, also.partition) == (b"abc", 479470107 % 12)
    assert (keyed.timestamp, also.timestamp) == (1714979289123, 1700000000000)
    assert keyed.headers == {"trace": b"t-1", "via": b"rollway"}
    assert placed.partition == 11
    assert (bare.key, bare.headers) == (None, {"via": b"rollway"})


def test_records_without_a_key_spread_over_the_partitions(nodes, log, kafka):
    topic = kafka.create_topic(partitions=3)
    log.write(200_000)

    nodes.once(pipeline(tail(log.path), kafka_sink(kafka.address, topic)))

    with kafka.reader(topic) as reader:
        assert log.audit(reader.lines()).once
        assert {record.partition for record in reader.records()} == {0, 1, 2}


def test_sinks_with_one_configuration_share_a_connection(nodes, log, kafka, kafka_proxy):
    topics = [kafka.create_topic() for _ in range(4)]
    log.write(10)

    def fan_out(count):
        return {
            "name": "main",
            "sources": {"in": tail(log.path, channels=topics[:count])},
            "channels": {name: {"type": "memory"} for name in topics[:count]},
            "sinks": {name: kafka_sink(kafka_proxy.address, name, channel=name) for name in topics[:count]},
        }

    node = nodes.run(fan_out(1))
    node.wait_events(out=10)
    with_one = kafka_proxy.accepted
    node.reload(fan_out(4))
    log.write(10)
    node.wait_events(out=50)

    assert kafka_proxy.accepted == with_one


def test_correcting_the_broker_delivers_what_was_read_before(nodes, log, kafka, topic, arrived):
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), kafka_sink(free_address(), topic)))
    assert "cannot reach Kafka" in wait_trouble(node)
    node.wait_events(queued=100)

    node.reload(pipeline(tail(log.path), kafka_sink(kafka.address, topic)))
    log.write(100)

    assert log.wait_delivered(arrived.lines).exact
    assert node.wait_events(out=200)["in"] == 200


def test_an_outage_of_a_minute_loses_nothing_within_bounded_memory(nodes, own_kafka, tmp_path):
    topic = own_kafka.create_topic()
    log = Log(tmp_path / "logs/app.log", width=1000)
    channel = {"type": "memory", "capacity": "2MiB"}
    node = nodes.run(pipeline(tail(log.path), kafka_sink(own_kafka.address, topic), channel))
    log.write(10_000)
    node.wait_events(out=10_000)
    settled = node.rss()

    with log.flowing(1000):
        own_kafka.stop()
        stopped, peak = time.monotonic(), 0
        wait_trouble(node)
        while time.monotonic() - stopped < 60:
            peak = max(peak, node.rss())
            time.sleep(1)
        held = node.topology()
    own_kafka.start()

    events = node.wait_events(out=log.written)
    assert log.audit(own_kafka.lines(topic)).exact
    assert events["dead_lettered"] == events["dropped"] == 0
    assert "blocked_since" in held["sources"]["in"]
    assert held["events"]["queued"] * 1000 < 3 * MIB
    assert peak < settled + 6 * MIB


def test_an_oversized_record_is_set_aside_and_its_neighbours_arrive(nodes, log, kafka):
    topic = kafka.create_topic(config={"max.message.bytes": "100000"})
    noise = random.Random(1)
    log.write(500)
    with log.path.open("a") as file:
        file.write(noise.randbytes(150_000).hex() + "\n")
    log.write(500)
    with log.path.open("a") as file:
        file.write(noise.randbytes(600_000).hex() + "\n")
    log.write(500)

    node = nodes.once(pipeline(tail(log.path, max_record="2MiB"), kafka_sink(kafka.address, topic)))

    lines = kafka.lines(topic)
    assert log.audit(lines).exact
    assert len(lines) == 1500
    assert "too_large" in node.local("dead-letters", "list").stdout


def test_requests_shrink_to_what_the_broker_takes(nodes, log, kafka):
    topic = kafka.create_topic(config={"max.message.bytes": "20000"})
    log.write(5000)

    node = nodes.run(pipeline(tail(log.path), kafka_sink(kafka.address, topic, compression="none")))

    assert node.wait_events(out=5000)["dead_lettered"] == 0
    assert log.audit(kafka.lines(topic)).exact
    assert "batch.size" in node.log()


def test_a_record_that_the_topic_forbids_is_set_aside(nodes, log, kafka):
    topic = kafka.create_topic(config={"cleanup.policy": "compact"})
    write_documents(log.path, [{"n": n} | ({} if n in (7, 150) else {"id": n}) for n in range(200)])

    node = nodes.run(pipeline(json_source(log.path), kafka_sink(kafka.address, topic, key="%{id}")))

    node.wait_events(out=198, dead_lettered=2)
    assert node.topology()["dead_lettered"] == {"invalid_record": 2}
    assert len(kafka.lines(topic)) == 198


def test_a_missing_topic_holds_up_no_other_and_replays_when_it_appears(nodes, log, kafka, topic, arrived):
    late = f"{topic}-late"
    topology = pipeline(
        json_source(log.path), kafka_sink(kafka.address, "%{to}"), {"type": "memory", "capacity": "256KiB"}
    )
    write_documents(log.path, ({"to": to, "n": n} for n in range(10_000) for to in (topic, late)))
    node = nodes.run(topology)

    node.wait_events(out=10_000, dead_lettered=10_000)
    assert node.topology()["dead_lettered"] == {"missing_topic": 10_000}
    assert arrived.count() == 10_000
    node.stop()
    node.start()
    kafka.create_topic(late)

    node.wait_events(out=10_000)
    assert sorted(json.loads(line)["n"] for line in kafka.lines(late)) == list(range(10_000))
    assert arrived.count() == 10_000


def test_topics_are_judged_after_rendering_and_keep_their_case(nodes, log, kafka):
    mixed = kafka.create_topic("MixedCase")
    fallback = kafka.create_topic()
    illegal = ["a b", "a/b", "..", "x" * 250, "né"]
    write_documents(log.path, [{"to": to} for to in ["", *illegal, mixed]] + [{"other": 1}])
    topology = {
        "name": "main",
        "sources": {"in": json_source(log.path) | {"channels": ["strict", "lenient"]}},
        "channels": {"strict": {"type": "memory"}, "lenient": {"type": "memory"}},
        "sinks": {
            "strict": kafka_sink(kafka.address, "%{to}", channel="strict"),
            "lenient": kafka_sink(kafka.address, f"%{{missing:{fallback}}}", channel="lenient"),
        },
    }

    node = nodes.run(topology)

    node.wait_events(out=9, dead_lettered=7)
    assert node.topology()["dead_lettered"] == {"illegal_topic": 7}
    assert kafka.lines(mixed) == [json.dumps({"to": mixed})]
    assert len(kafka.lines(fallback)) == 8


def test_a_partition_that_cannot_be_makes_a_dead_letter(nodes, log, kafka, topic):
    write_documents(log.path, [{"lane": lane} for lane in (0, 5, "first", -1)])

    node = nodes.run(pipeline(json_source(log.path), kafka_sink(kafka.address, topic, partition="%{lane}")))

    node.wait_events(out=1, dead_lettered=3)
    assert node.topology()["dead_lettered"] == {"illegal_partition": 3}


def test_a_group_leaves_a_dead_cluster_and_returns_to_it(nodes, log, kafka, kafka_proxy):
    first, second = kafka.create_topic(), kafka.create_topic()
    topology = pipeline(tail(log.path), kafka_sink(kafka_proxy.address, first))
    topology["sinks"]["spare"] = kafka_sink(kafka.address, second, channel="queue")
    topology["sink_groups"] = {"both": {"type": "failover", "sinks": ["out", "spare"], "max_penalty": "1s"}}
    node = nodes.run(topology)

    def out(sink):
        return node.topology()["sinks"][sink]["out"]

    with log.flowing(500):
        node.wait_for(lambda: out("out") > 0, "the first sink to deliver")
        kafka_proxy.stop()
        node.wait_for(lambda: out("spare") > 0, "the spare to take over")
        before = out("out")
        kafka_proxy.start()
        node.wait_for(lambda: out("out") > before, "the first sink to return")

    assert not log.wait_delivered(lambda: kafka.lines(first, second)).missing
