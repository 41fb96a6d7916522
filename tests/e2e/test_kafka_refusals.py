"""Records and topics that a real broker refuses must not hold up or reorder the others."""

import json
import random
import time

import pytest

from kafka_cases import json_source, numbers_in, write_documents
from testbed.topologies import kafka_sink, pipeline

HOUR = 3_600_000
NOISE = random.Random(1).randbytes(30_000).hex()

# The topic's settings, what spoils a document given the time, and the reason and a word of the cause.
RULES = {
    "future": ({}, lambda now: {"at": now + 2 * HOUR}, "invalid_record", "timestamp"),
    "past": (
        {"message.timestamp.before.max.ms": str(HOUR)},
        lambda now: {"at": now - 2 * HOUR},
        "invalid_record",
        "timestamp",
    ),
    "keyless": ({"cleanup.policy": "compact"}, lambda now: {"user": None}, "invalid_record", "no key"),
    "large": ({"max.message.bytes": "20000"}, lambda now: {"noise": NOISE}, "too_large", "large"),
}


def millis():
    return int(time.time() * 1000)


@pytest.mark.parametrize(
    ("rule", "partitions", "key"),
    [
        ("future", 1, None),
        ("future", 6, None),
        ("future", 6, "%{user}"),
        ("past", 1, None),
        ("keyless", 6, "%{user}"),
        ("large", 3, "%{user}"),
    ],
)
def test_refused_records_leave_the_others_in_order(nodes, log, kafka, rule, partitions, key):
    config, spoil, reason, cause = RULES[rule]
    topic = kafka.create_topic(partitions=partitions, config=config)
    count, now = 10_000 if rule == "large" else 60_000, millis()
    bad = set(random.Random(2).sample(range(1, count), count // 100 - 1)) | {0}
    write_documents(
        log.path,
        ({"n": n, "user": f"u{n % 50}", "at": now} | (spoil(now) if n in bad else {}) for n in range(count)),
    )
    sink = kafka_sink(kafka.address, topic, timestamp="at") | ({"key": key} if key else {})

    node = nodes.run(pipeline(json_source(log.path), sink))

    node.wait_events(out=count - len(bad), dead_lettered=len(bad))
    with kafka.reader(topic) as reader:
        arrived = [(record.partition, json.loads(record.value)["n"]) for record in reader.records()]
    assert sorted(n for _, n in arrived) == [n for n in range(count) if n not in bad]
    for partition in range(partitions):
        numbers = [n for place, n in arrived if place == partition]
        assert numbers == sorted(numbers)
    status = node.topology()
    assert status["dead_lettered"] == {reason: len(bad)}
    assert status["sinks"]["out"]["refused"][reason]["events"] == len(bad)
    assert cause in status["sinks"]["out"]["refused"][reason]["detail"]
    assert "trouble" not in status["sinks"]["out"]


def test_small_requests_under_way_do_not_overtake_a_refused_one(nodes, log, kafka, topic):
    now = millis()
    write_documents(log.path, ({"n": n, "at": now + 2 * HOUR * (n % 50 == 0)} for n in range(150)))
    sink = kafka_sink(kafka.address, topic, timestamp="at", properties={"batch.num.messages": 2})

    nodes.run(pipeline(json_source(log.path), sink)).wait_events(out=147, dead_lettered=3)

    assert numbers_in(kafka, topic) == [n for n in range(150) if n % 50]


def test_refused_records_can_be_replayed_once_the_topic_takes_them(nodes, log, kafka, topic):
    now = millis()
    write_documents(log.path, ({"n": n, "at": now + 2 * HOUR * (n % 100 == 0)} for n in range(50_000)))
    node = nodes.run(pipeline(json_source(log.path), kafka_sink(kafka.address, topic, timestamp="at")))
    node.wait_events(out=49_500, dead_lettered=500)

    kafka.configure_topic(topic, {"message.timestamp.after.max.ms": str(3 * HOUR)})

    # The broker takes a moment to apply it.
    node.wait_for(
        lambda: node.local("dead-letters", "replay", "all") and node.events()["out"] == 50_000, "the replay"
    )
    assert sorted(numbers_in(kafka, topic)) == list(range(50_000))


def test_junk_topics_divert_no_healthy_event_and_are_replayed_if_they_appear(nodes, log, kafka, topic):
    junk = 30_000
    write_documents(log.path, ({"to": f"{topic}-{n}", "n": n} for n in range(junk)))
    write_documents(log.path, ({"to": topic, "n": n} for n in range(1000)))
    node = nodes.run(pipeline(json_source(log.path), kafka_sink(kafka.address, "%{to}")))

    node.wait_events(out=1000, dead_lettered=junk)
    assert node.topology()["dead_lettered"] == {"missing_topic": junk}
    assert numbers_in(kafka, topic) == list(range(1000))
    assert len(list((node.data_dir / "dead-letters").iterdir())) < 300

    kafka.create_topics([f"{topic}-0", f"{topic}-20000"])
    node.wait_events(out=1002)
    assert node.stop() == 0
    kafka.create_topic(f"{topic}-25000")
    node.start().wait_events(out=1)

    assert [numbers_in(kafka, f"{topic}-{n}") for n in (0, 20_000, 25_000)] == [[0], [20_000], [25_000]]


def test_a_topic_that_is_deleted_under_load_is_awaited(nodes, log, kafka, topic):
    doomed = kafka.create_topic()
    node = nodes.run(pipeline(json_source(log.path), kafka_sink(kafka.address, "%{to}")))

    def write(numbers):
        write_documents(log.path, ({"to": to, "n": n} for n in numbers for to in (topic, doomed)))

    write(range(100))
    node.wait_events(out=200)
    kafka.delete_topic(doomed)
    write(range(100, 200))
    node.wait_events(out=300, dead_lettered=100)
    kafka.create_topic(doomed)

    node.wait_events(out=400)
    assert numbers_in(kafka, topic) == list(range(200))
    assert numbers_in(kafka, doomed) == list(range(100, 200))


def test_topics_that_lack_a_broker_hold_up_no_other(nodes, log, own_kafka, stack, tmp_path):
    second = stack.enter_context(own_kafka.add_broker(tmp_path / "second"))
    topics = {"healthy": [1], "leaderless": [2], "short-of-replicas": [1, 2]}
    for topic, brokers in topics.items():
        own_kafka.create_topic_on(topic, brokers, {"min.insync.replicas": str(len(brokers))})
    sink = kafka_sink(own_kafka.address, "%{to}", properties={"request.timeout.ms": 3000})
    node = nodes.run(pipeline(json_source(log.path), sink, {"type": "memory", "capacity": "256KiB"}))

    def write(numbers):
        write_documents(log.path, ({"to": to, "n": n} for n in numbers for to in topics))

    write(range(10))
    node.wait_events(out=30)
    second.stop()
    write(range(10, 10_000))

    node.wait_events(out=10_020, dead_lettered=19_980)
    assert set(node.topology()["dead_lettered"]) == {"unavailable_topic"}
    second.start()

    node.wait_events(out=30_000)
    assert numbers_in(own_kafka, "healthy") == list(range(10_000))
    for topic in topics:
        assert set(numbers_in(own_kafka, topic)) == set(range(10_000))
