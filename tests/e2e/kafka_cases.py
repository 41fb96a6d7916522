"""What the Kafka tests share."""

import json

from confluent_kafka import Consumer, Producer, TopicPartition

from testbed.records import client_settings
from testbed.topologies import tail


def write_documents(path, documents):
    with path.open("a") as file:
        file.writelines(json.dumps(document) + "\n" for document in documents)


def json_source(path):
    return tail(path, interceptors=[{"type": "parse_json"}])


def numbers_in(kafka, topic):
    """The member `n` of each document in the topic."""
    return [json.loads(line)["n"] for line in kafka.lines(topic)]


def kafka_source(kafka, topic, **options):
    common = {"type": "kafka", "brokers": [kafka.address], "topics": [topic], "group": f"{topic}-readers"}
    return common | {"properties": {"heartbeat.interval.ms": 200, "session.timeout.ms": 6000}} | options


def source_status(node):
    return node.topology()["sources"]["in"]


def produce(kafka, topic, *records):
    producer = Producer(client_settings(kafka.address))
    for record in records:
        producer.produce(topic, **record)
    assert producer.flush(90) == 0


def committed(kafka, topic, otherwise=0):
    consumer = Consumer(client_settings(kafka.address) | {"group.id": f"{topic}-readers"})
    try:
        offset = consumer.committed([TopicPartition(topic, 0)], timeout=90)[0].offset
    finally:
        consumer.close()
    return otherwise if offset < 0 else offset
