"""The kafka sink and source against a broker that wants TLS, a password or permission."""

import time

import pytest

from kafka_cases import (
    committed,
    json_source,
    kafka_source,
    numbers_in,
    produce,
    source_status,
    write_documents,
)
from testbed.kafka import PASSWORDS
from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, kafka_sink, pipeline, tail
from tiers import relay_to

pytestmark = pytest.mark.xdist_group("secured-kafka")


def wait_trouble(node, part):
    def trouble():
        text = node.topology()["sinks"]["out"].get("trouble", "")
        return text if part in text else None

    return node.wait_for(trouble, f"trouble with {part!r}")


def login(user, password=None, mechanism="PLAIN"):
    return {"mechanism": mechanism, "username": user, "password": password or PASSWORDS[user]}


def test_a_client_certificate_is_replaced_under_load(nodes, log, secured_kafka):
    topic = secured_kafka.create_topic()
    tls = secured_kafka.authority.issue("writer").tls()
    node = nodes.run(pipeline(tail(log.path), kafka_sink(secured_kafka.tls_address, topic, tls=tls)))

    with log.flowing(500):
        node.wait_events(out=1)
        secured_kafka.authority.issue("writer")
        status = node.wait_topology(lambda status: status["reload"].get("replaced"), "the new certificate")
        node.wait_events(out=log.written + 1)

    assert status["reload"]["replaced"] == ["sinks.out"]
    assert not log.wait_delivered(lambda: secured_kafka.lines(topic)).missing


def test_a_broker_that_another_authority_signed_gets_nothing(nodes, log, secured_kafka, authority):
    topic = secured_kafka.create_topic()
    tls = secured_kafka.authority.issue("writer").tls() | {"ca": str(authority.cert)}
    log.write(5)

    node = nodes.run(pipeline(tail(log.path), kafka_sink(secured_kafka.tls_address, topic, tls=tls)))

    assert "certificate" in wait_trouble(node, "cannot log in")
    assert secured_kafka.lines(topic) == []


def test_a_password_is_taken_up_from_its_file_and_never_shown(nodes, log, secured_kafka, tmp_path):
    topic = secured_kafka.create_topic()
    user, password = tmp_path / "user", tmp_path / "password"
    user.write_text("writer\n")
    password.write_text("not-the-password\n")
    sink = kafka_sink(secured_kafka.sasl_tls_address, topic, tls={"ca": str(secured_kafka.authority.cert)})
    sink["sasl"] = login(f"${{file:{user}}}", f"${{file:{password}}}")
    node = nodes.run(pipeline(tail(log.path), sink))

    with log.flowing(500):
        wait_trouble(node, "cannot log in")
        password.write_text(PASSWORDS["writer"] + "\r\n")
        node.wait_events(out=1)

        password.write_text("")
        assert "is empty" in node.wait_topology(lambda status: status.get("error"), "the report")["error"]
        node.wait_events(out=log.written + 1)

        user.write_text("deputy")
        password.write_text(PASSWORDS["deputy"])
        node.wait_topology(lambda status: "error" not in status, "the new password")
        node.wait_events(out=log.written + 1)

    assert not log.wait_delivered(lambda: secured_kafka.lines(topic)).missing
    assert node.topology()["events"]["dead_lettered"] == 0
    for secret in ("not-the-password", *PASSWORDS.values()):
        assert secret not in node.log() + str(node.status())


def test_a_client_certificate_exports_its_expiry(nodes, secured_kafka):
    topic = secured_kafka.create_topic()
    tls = secured_kafka.authority.issue("writer", days=7).tls()
    source = kafka_source(secured_kafka, topic, brokers=[secured_kafka.tls_address], tls=tls)

    node = nodes.run(pipeline(source, kafka_sink(secured_kafka.tls_address, topic, tls=tls)))

    for status in (source_status(node), node.topology()["sinks"]["out"]):
        assert round((status["certificate_expires"] / 1000 - time.time()) / 86_400) == 7


def test_a_user_who_may_write_nothing_has_events_set_aside_until_allowed(nodes, log, secured_kafka):
    topic = secured_kafka.create_topic()
    log.write(100)
    node = nodes.run(
        pipeline(tail(log.path), kafka_sink(secured_kafka.sasl_address, topic, sasl=login("outsider")))
    )

    node.wait_events(dead_lettered=100)
    assert node.topology()["dead_lettered"] == {"forbidden_topic": 100}
    secured_kafka.allow("outsider", topic)

    node.wait_events(out=100)
    assert log.audit(secured_kafka.lines(topic)).exact


def test_forbidden_topics_stop_no_agent_and_are_replayed_when_allowed(nodes, log, secured_kafka):
    allowed, hidden, visible = topics = [secured_kafka.create_topic() for _ in range(3)]
    secured_kafka.allow("stranger", *topics)
    secured_kafka.allow("stranger", visible, operation="Describe")
    address = free_address()
    sink = kafka_sink(secured_kafka.sasl_address, "%{to}", sasl=login("stranger"))
    collector = nodes.run(pipeline({"type": "relay", "listen": address}, sink))
    agent = nodes.run(
        pipeline(json_source(log.path), relay_to(address), {"type": "memory", "capacity": "256KiB"})
    )

    def write(numbers):
        write_documents(log.path, ({"to": to, "n": n} for n in numbers for to in topics))

    write(range(100))
    agent.wait_events(out=300)
    secured_kafka.revoke("stranger", hidden, visible)
    write(range(100, 5000))

    agent.wait_events(out=15_000)
    assert numbers_in(secured_kafka, allowed) == list(range(5000))
    status = collector.topology()
    assert status["dead_lettered"] == {"forbidden_topic": 9800}
    assert "not authorized" in status["sinks"]["out"]["refused"]["forbidden_topic"]["detail"]

    # After a restart it must learn what is still forbidden without replaying it.
    collector.stop()
    collector.start()
    secured_kafka.allow("stranger", hidden)
    assert collector.wait_events(out=4900)["dead_lettered"] == 0
    secured_kafka.allow("stranger", visible)
    collector.wait_events(out=9800)
    for topic in (hidden, visible):
        assert sorted(numbers_in(secured_kafka, topic)) == list(range(5000))


def test_access_that_comes_and_goes_under_load_loses_and_repeats_nothing(nodes, log, secured_kafka):
    topic = secured_kafka.create_topic(partitions=3)
    secured_kafka.allow("stranger", topic)
    node = nodes.run(
        pipeline(tail(log.path), kafka_sink(secured_kafka.sasl_address, topic, sasl=login("stranger")))
    )

    with log.flowing(2000):
        node.wait_events(out=1)
        secured_kafka.revoke("stranger", topic)
        node.wait_events(dead_lettered=1000)
        secured_kafka.allow("stranger", topic)

    node.wait_events(out=log.written)
    assert log.audit(secured_kafka.lines(topic)).once


def test_failed_commits_are_shown_until_one_succeeds(nodes, log, secured_kafka, tmp_path):
    topic = secured_kafka.create_topic()
    secured_kafka.allow_reader("stranger", topic, f"{topic}-readers")
    produce(secured_kafka, topic, {"value": "line"})
    source = kafka_source(secured_kafka, topic, brokers=[secured_kafka.sasl_address], sasl=login("stranger"))
    node = nodes.run(pipeline(source, kafka_sink(free_address(), "nowhere")))
    node.wait_events(queued=1)
    secured_kafka.allow("stranger", topic, operation="Describe")
    secured_kafka.revoke("stranger", topic, operation="Read")

    node.reload(pipeline(source, file_sink(tmp_path / "out.log")))

    node.wait_for(lambda: "cannot commit" in source_status(node).get("trouble", ""), "the failed commit")
    assert source_status(node)["failed_commits"] > 0
    secured_kafka.allow("stranger", topic, operation="Read")
    node.wait_for(lambda: committed(secured_kafka, topic) == 1, "the commit")
    node.wait_for(lambda: "trouble" not in source_status(node), "the trouble to end")


@pytest.mark.parametrize(
    ("topic", "options", "is_created"),
    [
        ("typo-%{app}", {}, False),
        ("wanted-%{app}", {"create_topics": True}, True),
        ("fixed", {}, True),
        ("fixed-typo", {"create_topics": False}, False),
    ],
)
def test_topics_are_created_only_as_the_sink_allows(nodes, log, secured_kafka, topic, options, is_created):
    write_documents(log.path, [{"app": "web"}])

    node = nodes.run(pipeline(json_source(log.path), kafka_sink(secured_kafka.address, topic, **options)))

    node.wait_events(**{"out" if is_created else "dead_lettered": 1})
    assert (topic.replace("%{app}", "web") in secured_kafka.topics()) == is_created


def test_allowing_a_sink_to_create_topics_replays_what_awaited_them(nodes, log, secured_kafka):
    write_documents(log.path, [{"app": "late", "n": 1}])
    sink = kafka_sink(secured_kafka.address, "allowed-%{app}")
    node = nodes.run(pipeline(json_source(log.path), sink))
    node.wait_events(dead_lettered=1)

    node.reload(pipeline(json_source(log.path), sink | {"create_topics": True}))

    node.wait_events(out=1)
    assert numbers_in(secured_kafka, "allowed-late") == [1]


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_the_sink_and_the_source_log_in_with_scram(nodes, log, secured_kafka, tmp_path, mechanism):
    topic = secured_kafka.create_topic()
    log.write(10)
    client = {"brokers": [secured_kafka.sasl_address], "sasl": login("writer", mechanism=mechanism)}

    nodes.once(pipeline(tail(log.path), kafka_sink(secured_kafka.address, topic) | client))
    nodes.once(pipeline(kafka_source(secured_kafka, topic, **client), file_sink(tmp_path / "out.log")))

    assert log.audit(read_lines(tmp_path / "out.log")).exact
