"""The kafka sink against a broker that wants TLS, a password or permission."""

import pytest

from testbed.kafka import PASSWORDS
from testbed.topologies import kafka_sink, pipeline, tail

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


def test_events_wait_for_permission_and_make_no_dead_letters(nodes, log, secured_kafka):
    topic = secured_kafka.create_topic()
    log.write(100)
    node = nodes.run(
        pipeline(tail(log.path), kafka_sink(secured_kafka.sasl_address, topic, sasl=login("stranger")))
    )

    wait_trouble(node, "uthoriz")
    secured_kafka.allow("stranger", topic)

    assert node.wait_events(out=100)["dead_lettered"] == 0
    assert log.audit(secured_kafka.lines(topic)).exact


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_scram_works_or_the_library_is_named_as_the_cause(nodes, log, secured_kafka, mechanism):
    topic = secured_kafka.create_topic()
    log.write(10)
    sink = kafka_sink(secured_kafka.sasl_address, topic, sasl=login("writer", mechanism=mechanism))

    node = nodes.run(pipeline(tail(log.path), sink))

    library = tuple(int(part) for part in node.status()["librdkafka"].split(".")[:3])
    if library < (2, 6, 1):
        assert "before 2.6.1 its SCRAM fails against Kafka 4" in wait_trouble(node, "cannot log in")
    else:
        assert log.wait_delivered(lambda: secured_kafka.lines(topic)).exact
