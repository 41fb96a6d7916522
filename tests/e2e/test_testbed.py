"""The other tests are only as good as these checks."""

import json

from confluent_kafka import Producer


def test_the_audit_tells_gaps_repeats_and_disorder_apart(log):
    log.write(6)
    audit = log.audit(log.line(n) for n in [0, 2, 1, 2, 5])
    assert (audit.missing, audit.repeated, audit.late) == ([3, 4], [2], [1])


def test_the_audit_finds_lines_in_json_but_not_cut_or_foreign_ones(log):
    log.write(3)
    arrived = [json.dumps({"message": log.line(0)}), log.line(1)[:-1], "other-" + log.line(2)]
    assert log.audit(arrived).missing == [1, 2]


def test_a_client_of_the_kafka_proxy_cannot_go_around_it(kafka_proxy, topic, arrived):
    producer = Producer({"bootstrap.servers": kafka_proxy.address, "log_level": 0})
    producer.produce(topic, b"first")
    assert arrived.lines(at_least=1) == ["first"]
    assert producer.flush(60) == 0

    kafka_proxy.stop()
    producer.produce(topic, b"second")
    assert producer.flush(0.5) == 1
    kafka_proxy.start()
    assert arrived.lines(at_least=2) == ["first", "second"]
