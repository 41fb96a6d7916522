"""The kafka source, and Flume's event format, against a real broker."""

import io
import json

import avro.io
import avro.schema
import pytest

from kafka_cases import committed, kafka_source, produce
from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, kafka_sink, pipeline, tail

FLUME_EVENT = avro.schema.parse(
    json.dumps(
        {
            "type": "record",
            "name": "AvroFlumeEvent",
            "fields": [
                {"name": "headers", "type": {"type": "map", "values": "string"}},
                {"name": "body", "type": "bytes"},
            ],
        }
    )
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out/all.log"


def test_records_become_events_with_only_the_fields_asked_for(nodes, kafka, topic, out):
    produce(
        kafka,
        topic,
        {
            "value": b'{"message": "a", "n": 12345678901234567890}',
            "key": b"k",
            "timestamp": 5,
            "headers": {"h": b"v", "x": b"y"},
        },
        {"value": b"not JSON", "timestamp": 6},
    )
    fields = {
        "topic_field": "kafka.topic",
        "offset_field": "kafka.offset",
        "timestamp_field": "at",
        "key_field": "key",
    }

    nodes.once(
        pipeline(
            kafka_source(kafka, topic, codec="json", headers={"h": "trace"}, **fields),
            file_sink(out, codec="json"),
        )
    )

    assert [json.loads(line) for line in read_lines(out)] == [
        {
            "message": "a",
            "n": 12345678901234567890,
            "kafka": {"topic": topic, "offset": 0},
            "at": 5,
            "key": "k",
            "trace": "v",
        },
        {"message": "not JSON", "kafka": {"topic": topic, "offset": 1}, "at": 6},
    ]
    assert committed(kafka, topic) == 2


def test_only_what_is_safe_is_committed(nodes, log, kafka, topic, out):
    log.write(1000)
    produce(kafka, topic, *({"value": line} for line in read_lines(log.path)))
    node = nodes.run(pipeline(kafka_source(kafka, topic), kafka_sink(free_address(), "nowhere")))
    node.wait_events(queued=1000)
    node.wait_topology(lambda status: "trouble" in status["sinks"]["out"], "trouble")
    node.stop()
    assert committed(kafka, topic) == 0

    node.configure(pipeline(kafka_source(kafka, topic), file_sink(out))).start()

    assert log.wait_delivered(lambda: read_lines(out)).exact
    node.wait_for(lambda: committed(kafka, topic) == 1000, "the commit")


def test_starting_at_the_end_skips_nothing_that_comes_while_the_node_is_down(nodes, kafka, topic, out):
    produce(kafka, topic, {"value": "old"})
    node = nodes.run(pipeline(kafka_source(kafka, topic, start="end"), file_sink(out)))
    node.wait_for(lambda: committed(kafka, topic) == 1, "the starting place to be committed")
    node.stop()
    produce(kafka, topic, {"value": "new"})
    node.start().wait_events(out=1)
    assert read_lines(out) == ["new"]


def test_reloads_restarts_and_a_second_member_repeat_nothing(nodes, log, kafka, out):
    topic = kafka.create_topic(partitions=4)
    other_out = out.with_name("other.log")
    nodes.run(pipeline(tail(log.path), kafka_sink(kafka.address, topic)))
    first = nodes.run(pipeline(kafka_source(kafka, topic), file_sink(out)))

    def wait_reading(node, partitions):
        node.wait_topology(
            lambda status: status["sources"]["in"]["partitions"] == partitions, "its partitions"
        )
        node.wait_events(out=node.topology()["events"]["out"] + 1)

    with log.flowing(2000):
        wait_reading(first, 4)
        first.reload(pipeline(kafka_source(kafka, topic, key_field="key"), file_sink(out)))
        wait_reading(first, 4)
        second = nodes.run(pipeline(kafka_source(kafka, topic), file_sink(other_out)))
        wait_reading(second, 2)
        first.stop()
        wait_reading(second, 4)

    assert log.wait_delivered(lambda: read_lines(out, other_out)).once


def test_a_missing_topic_is_named(nodes, kafka, out):
    node = nodes.run(pipeline(kafka_source(kafka, "never-made"), file_sink(out)))

    node.wait_topology(lambda status: "never-made" in status["sources"]["in"].get("trouble", ""), "trouble")

    assert node.stop() == 0


def test_avro_reads_the_sinks_flume_format(nodes, log, kafka, topic, arrived):
    log.write(1)
    fields = {"dc": "east", "host.name": "web-1", "n": 7, "tags": ["a"], "@metadata.x": "hidden"}

    nodes.once(
        pipeline(
            tail(log.path, interceptors=[{"type": "static", "fields": fields}]),
            kafka_sink(kafka.address, topic, codec="flume"),
        )
    )

    event = avro.io.DatumReader(FLUME_EVENT).read(
        avro.io.BinaryDecoder(io.BytesIO(arrived.records()[0].value))
    )
    headers = {"dc": "east", "host.name": "web-1", "n": "7", "tags": '["a"]'}
    assert event == {"headers": headers, "body": log.line(0).encode()}


def test_the_source_reads_the_flume_format_that_avro_writes(nodes, kafka, topic, out):
    value = io.BytesIO()
    avro.io.DatumWriter(FLUME_EVENT).write(
        {"headers": {"a.b": "é", "topic": "first"}, "body": b"text"}, avro.io.BinaryEncoder(value)
    )
    produce(kafka, topic, {"value": value.getvalue()}, {"value": b"plain"})

    node = nodes.run(
        pipeline(kafka_source(kafka, topic, codec="flume", topic_field="topic"), file_sink(out, codec="json"))
    )

    node.wait_events(out=2)
    assert [json.loads(line) for line in read_lines(out)] == [
        {"a.b": "é", "topic": "first", "message": "text"},
        {"topic": topic, "message": "plain"},
    ]
    assert node.topology()["sources"]["in"]["undecoded"] == 1
