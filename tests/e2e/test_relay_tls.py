"""Relay over TLS: who is admitted, and rotation."""

import shutil
import time

from testbed.certificates import Authority
from testbed.topologies import pipeline, tail
from tiers import Hub, relay_to, sink_status, wait_sink, wait_trouble

DAY = 86_400_000


def days_left(status):
    return round((status["certificate_expires"] - time.time() * 1000) / DAY)


def test_only_clients_with_a_trusted_certificate_are_admitted(nodes, log, authority, tmp_path):
    hub = Hub(nodes, tls=authority.issue("hub").tls())
    trusted = authority.issue("agent").tls()
    stranger = Authority(tmp_path / "strangers").issue("agent").tls()
    log.write(1000)
    agent = nodes.run(pipeline(tail(log.path), relay_to(hub.address)))
    wait_trouble(agent, 'both ends or neither have "tls"')
    for tls, trouble in [
        ({"ca": trusted["ca"]}, "the peer wants a client certificate"),
        (stranger | {"ca": trusted["ca"]}, "the peer does not accept this end's certificate"),
        (trusted | {"ca": stranger["ca"]}, "the peer's certificate is not trusted"),
    ]:
        agent.reload(pipeline(tail(log.path), relay_to(hub.address, tls=tls)))
        wait_trouble(agent, trouble)
    assert hub.source()["in"] == 0

    agent.reload(pipeline(tail(log.path), relay_to(hub.address, tls=trusted)))
    assert log.wait_delivered(hub.lines).exact


def test_the_certificate_must_name_the_host(nodes, log, authority):
    identity = authority.issue("hub", hosts="DNS:localhost")
    hub = Hub(nodes, tls={"cert": identity.cert, "key": identity.key})
    log.write(10)
    agent = nodes.run(pipeline(tail(log.path), relay_to(hub.address, tls={"ca": identity.ca})))
    wait_trouble(agent, "the peer's certificate is not for 127.0.0.1")
    named = hub.address.replace("127.0.0.1", "localhost")
    agent.reload(pipeline(tail(log.path), relay_to(named, tls={"ca": identity.ca})))
    assert log.wait_delivered(hub.lines).exact

    authority.issue("hub", hosts="IP:127.0.0.1", days=5)
    hub.wait_source(lambda source: days_left(source) == 5, "the new certificate")
    agent.stop()
    wait_trouble(agent.start(), "the peer's certificate is not for localhost")


def test_certificates_rotate_under_load(nodes, log, authority):
    hub = Hub(nodes, tls=authority.issue("hub").tls())
    agent = nodes.run(pipeline(tail(log.path), relay_to(hub.address, tls=authority.issue("agent").tls())))
    assert days_left(hub.source()) == days_left(sink_status(agent)) == 30
    with log.flowing(5000):
        hub.wait_lines(1)
        authority.issue("hub", days=60)
        hub.wait_source(lambda source: days_left(source) == 60, "the collector's new certificate")
        assert days_left(sink_status(agent)["hosts"][hub.address]) == 30, "the connection was not kept"
        authority.issue("agent", days=90)
        wait_sink(agent, lambda sink: days_left(sink) == 90, "the agent's new certificate")
        hub.wait_lines(len(hub.lines()) + 1000)
    assert log.wait_delivered(hub.lines).exact
    assert days_left(sink_status(agent)["hosts"][hub.address]) == 60


def test_a_bad_replacement_is_reported_and_the_old_certificate_serves_on(nodes, log, authority):
    identity = authority.issue("hub")
    hub = Hub(nodes, tls=identity.tls())
    shutil.copy(authority.issue("other").cert, identity.cert)
    hub.node.wait_for(lambda: 'it is not the key of "cert"' in hub.node.log(), "the mismatch to be logged")
    identity.cert.write_text("not a certificate")
    hub.node.wait_topology(lambda status: "it holds no certificate" in status.get("error", ""), "the error")
    log.write(10)
    nodes.once(pipeline(tail(log.path), relay_to(hub.address, tls=authority.issue("agent").tls())))
    assert log.audit(hub.lines()).exact


def test_a_connected_client_is_cut_off_when_its_authority_is_no_longer_trusted(
    nodes, log, authority, tmp_path
):
    tls = authority.issue("hub").tls()
    hub = Hub(nodes, tls=tls)
    agent = nodes.run(pipeline(tail(log.path), relay_to(hub.address, tls=authority.issue("agent").tls())))
    log.write(10)
    agent.wait_events(out=10)
    hub.reload(tls=tls | {"ca": Authority(tmp_path / "others").cert})
    log.write(10)
    wait_trouble(agent, "the peer does not accept this end's certificate")
    assert len(hub.lines()) == 10


def test_pem_files_may_have_a_bom_and_crlf(nodes, log, authority):
    identity = authority.issue("both")
    for path in (identity.ca, identity.cert, identity.key):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    hub = Hub(nodes, tls=identity.tls())
    log.write(10)
    nodes.once(pipeline(tail(log.path), relay_to(hub.address, tls=identity.tls())))
    assert log.audit(hub.lines()).exact
