"""The probe of each type of sink, against real destinations. A new sink gets a line in WORKING."""

import json
import socket
from functools import partial

import pytest

from test_avro_rpc import Flume
from test_lumberjack import flags, lumber  # noqa: F401 (a fixture)
from testbed.http_front import Response
from testbed.kafka import PASSWORDS
from testbed.mount import Mount
from testbed.ports import free_address, split
from testbed.process import Process
from testbed.s3 import s3_sink
from testbed.topologies import file_sink, kafka_sink, pipeline, tail
from tiers import Hub, relay_to

pytestmark = pytest.mark.xdist_group("probes")

PROTOCOLS = ["relay", "lumberjack", "avro"]
# Makes each line's text the field `topic`.
LINE_AS_TOPIC = [{"type": "regex_extractor", "regex": "(?<topic>.+)"}]


@pytest.fixture
def agent(web):
    return web.join()[0]


@pytest.fixture
def rehearse(agent, ctl, log):
    """rehearse(sink) gives what the rehearsal says of that sink."""

    def run(sink, **source):
        return ctl.json("rehearse", pipeline(tail(log.path, **source), sink, name="web"), expect=None)

    return run


@pytest.fixture
def probe(rehearse):
    """probe(sink) gives "VERDICT: DETAIL"."""

    def run(sink):
        found = rehearse(sink)["sinks"]["out"]["probe"]
        assert found["detail"].isprintable() and len(found["detail"].encode()) <= 300
        return f"{found['verdict']}: {found['detail']}"

    return run


@pytest.fixture
def silent(stack):
    """The address of a server that accepts connections, and never reads them."""
    address = free_address()
    stack.enter_context(socket.create_server(split(address)))
    return address


def client(kind, address, **options):
    return {"type": kind, "hosts": [address], **options}


def to_hub(kind, fixture):
    return client(kind, Hub(fixture("nodes"), kind).address)


def to_hdfs(hdfs, path):
    return {"type": "hdfs", "url": hdfs.urls, "path": path}


def wait_listening(process, address):
    def is_listening():
        with socket.socket() as trial:
            return trial.connect_ex(split(address)) == 0

    process.wait_for(is_listening, f"a listener on {address}")


# For each type: what makes a sink that can deliver from `fixture(name)`, and a part of its probe's detail.
WORKING = {
    "file": (lambda fixture: file_sink(fixture("tmp_path") / "out.log"), "out.log would be made"),
    "console": (lambda _: {"type": "console"}, "standard output"),
    "null": (lambda _: {"type": "null"}, "it discards all events"),
    "kafka": (
        lambda fixture: kafka_sink(fixture("kafka").address, fixture("topic")),
        "exists and may be written",
    ),
    "otlp": (lambda fixture: {"type": "otlp", "url": fixture("otlp_receiver").url}, "empty export request"),
    "hdfs": (lambda fixture: to_hdfs(fixture("hdfs"), fixture("hdfs").new_folder()), "may be written"),
    "s3": (lambda fixture: s3_sink(fixture("s3").url, fixture("bucket")), "may write"),
    **{kind: (partial(to_hub, kind), " answers") for kind in PROTOCOLS},
    "elasticsearch": (
        lambda fixture: client("elasticsearch", fixture("opensearch").url, index="logs"),
        "the bulk API answers",
    ),
    "http": (
        lambda fixture: {"type": "http", "url": fixture("front")().url},
        "takes a request without events",
    ),
}


def test_every_type_of_sink_has_a_case(offline_ctl):
    schema = json.loads(offline_ctl("schema").stdout)
    assert set(WORKING) == {
        one["properties"]["type"]["const"] for one in schema["definitions"]["sink"]["anyOf"]
    }


@pytest.mark.parametrize("kind", WORKING)
def test_a_working_destination_delivers(probe, request, kind):
    make_sink, part = WORKING[kind]
    found = probe(make_sink(request.getfixturevalue))
    assert found.startswith("delivers: ") and part in found


def test_an_hdfs_folder_is_checked_and_nothing_is_made(probe, hdfs, silent):
    folder = hdfs.new_folder()
    hdfs.dfs("-mkdir", f"{folder}/closed")
    hdfs.dfs("-touchz", f"{folder}/file")
    for path, verdict, part in [
        ("new/deep/%Y", "delivers", "may be made"),
        ("closed", "fails", "Permission denied"),
        ("closed/new/%{app}", "fails", "Permission denied"),
        ("closed/app=%{app}", "unknown", "only subfolders that exist"),
        ("file", "fails", "is a file"),
        ("file/below", "fails", "move that file"),
    ]:
        found = probe(to_hdfs(hdfs, f"{folder}/{path}"))
        assert found.startswith(f"{verdict}: ") and part in found
    assert probe(to_hdfs(hdfs, folder) | {"url": [f"http://{silent}", *hdfs.urls]}).startswith("delivers: ")
    assert [entry.name for entry in hdfs.entries(folder)] == ["closed", "file"]


def test_a_path_is_checked_and_nothing_is_made(probe, rehearse, log, tmp_path):
    log.write(10)
    assert probe(file_sink(tmp_path / "new/deep/out.log")).startswith("delivers: ")
    assert not (tmp_path / "new").exists()
    assert probe(file_sink(log.path / "out.log")).startswith(f"fails: {log.path} is not a folder")
    assert "--allow-path" in rehearse(file_sink("/var/rollway-elsewhere/out.log"))["rejection"]


def test_a_full_or_read_only_file_system_fails(web, nodes, ctl, log, tmp_path):
    full, frozen = tmp_path / "full", tmp_path / "frozen"
    full.mkdir()
    frozen.mkdir()
    script = (
        f"mount -t tmpfs -o size=64k tmpfs {full} && head -c 64k /dev/zero >{full}/filler && "
        f'mount -t tmpfs -o ro tmpfs {frozen} && exec "$@"'
    )
    node = nodes.make().enrol(ctl.zookeeper)
    node.command[:0] = ["unshare", "-Urm", "setpriv", "--pdeathsig", "KILL", "sh", "-c", script, "sh"]
    web.wait_registered(node.spawn())

    for folder, part in {full: "is full", frozen: "read-only file system"}.items():
        topology = pipeline(tail(log.path), file_sink(folder / "out.log"))
        found = ctl.json("rehearse", topology, expect=None)["sinks"]["out"]["probe"]
        assert found["verdict"] == "fails" and part in found["detail"]


def test_a_mount_that_hangs_fails(probe, stack, tmp_path):
    mount = stack.enter_context(Mount(tmp_path / "remote"))
    with mount.hung():
        found = probe(file_sink(mount.path / "out.log"))
    assert found.startswith(f"fails: the file system of {mount.path}/out.log has not answered")


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_a_collector_gets_no_event_and_sees_no_failure(probe, nodes, log, authority, kind):
    tls = authority.issue("peer").tls()
    hub = Hub(nodes, kind, tls=tls)
    log.write(10)

    assert probe(client(kind, hub.address, tls=tls)) == f"delivers: {hub.address} answers over TLS"

    source = hub.wait_source(lambda source: not source.get("connections"), "the connection to close")
    assert not source.get("failed_connections") and "warn" not in hub.node.log().lower()
    assert hub.node.topology()["events"]["in"] == 0


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_a_collector_that_demands_a_client_certificate_fails(probe, nodes, authority, kind):
    hub = Hub(nodes, kind, tls=authority.issue("hub").tls())
    found = probe(client(kind, hub.address, tls={"ca": str(authority.cert)}))
    assert found.startswith("fails: ") and "wants a client certificate" in found


def test_tls_must_suit_the_collector(probe, nodes, authority):
    tls = authority.issue("peer", hosts="DNS:elsewhere.invalid").tls()
    secure, plain = Hub(nodes, tls=tls).address, Hub(nodes).address
    for sink, part in [
        (relay_to(secure, tls=tls), "certificate is not for 127.0.0.1"),
        (relay_to(secure, tls={}), "certificate is not trusted"),
        (relay_to(secure), '"tls"'),
        (relay_to(plain, tls=tls), '"tls"'),
    ]:
        found = probe(sink)
        assert found.startswith("fails: ") and part in found


def test_collectors_are_discovered(probe, web, ctl, tmp_path):
    sink = {"type": "relay", "discover": {"topology": "hub", "source": "in"}}
    assert probe(sink).startswith('fails: no live node runs source "in" of topology "hub"')

    hub = pipeline({"type": "relay", "listen": free_address()}, {"type": "null"}, name="hub")
    web.apply(hub, "--bake", "0s")
    assert probe(sink) == f"delivers: {hub['sources']['in']['listen']} answers over TLS"


def test_an_otlp_receiver_gets_no_record_and_a_wrong_path_fails(probe, otlp_receiver, log):
    log.write(10)
    assert probe({"type": "otlp", "url": otlp_receiver.url}).startswith("delivers: ")
    found = probe({"type": "otlp", "url": f"{otlp_receiver.url}/logs"})
    assert found.startswith("fails: ") and "404" in found
    assert otlp_receiver.records() == []


def test_go_lumber_tolerates_the_probe(probe, request, authority, stack, tmp_path):
    tls = authority.issue("peer").tls()
    plain, secure = free_address(), free_address()
    servers = []
    for address, options in {plain: {}, secure: tls}.items():
        command = [request.getfixturevalue("lumber"), *flags(listen=address, **options)]
        servers.append(stack.enter_context(Process(command, tmp_path / f"{address}.log").spawn()))
        wait_listening(servers[-1], address)

    assert probe(client("lumberjack", plain)).startswith(f"delivers: {plain} accepts connections;")
    assert probe(client("lumberjack", secure, tls=tls)).startswith(f"delivers: {secure} accepts connections")
    assert probe(client("lumberjack", secure, tls={"ca": tls["ca"]})).startswith(f"fails: {secure}: ")
    assert probe(relay_to(plain, timeout="2s")).startswith("fails: ")
    assert not any("{" in server.log() for server in servers)


def test_flume_answers_the_handshake(probe, stack, tmp_path):
    flume = stack.enter_context(Flume(tmp_path / "flume").spawn())
    ways = {
        "plain": {},
        "deflate": {"compression": "deflate"},
        "tls": {"tls": {"ca": str(flume.identity.ca)}},
    }
    for way, options in ways.items():
        wait_listening(flume, flume.inlets[way])
        assert probe(client("avro", flume.inlets[way], **options)).startswith(
            f"delivers: {flume.inlets[way]} answers"
        )
    assert probe(client("avro", flume.inlets["deflate"], timeout="2s")).startswith("fails: ")


def test_a_fixed_topic_must_exist_with_its_partition(probe, kafka, topic, log):
    log.write(10)
    to = partial(kafka_sink, kafka.address)
    answers = f"{kafka.address} answers"

    assert probe(to(topic, partition="0")) == f"delivers: {answers}; {topic} exists and may be written"
    assert probe(to(topic, partition="1")).startswith(f"fails: {answers}; {topic} has no partition 1")
    assert probe(to("typo")).startswith(
        f"fails: {answers}; typo does not exist; the broker creates no topics"
    )
    assert kafka.lines(topic) == []


def test_brokers_that_refuse_connections_fail(probe):
    found = probe(kafka_sink(free_address(), "logs") | {"brokers": [free_address(), free_address()]})
    assert found.startswith("fails: cannot reach Kafka: none of 2 brokers works") and "refused" in found


def test_a_broker_that_never_answers_fails(probe, silent):
    assert probe(kafka_sink(silent, "logs")).startswith(f"fails: {silent}: no answer for 5s")


def test_one_working_broker_is_enough(probe, kafka, topic, silent):
    by_name = kafka.address.replace("127.0.0.1", "localhost")
    sink = kafka_sink(by_name, topic) | {"brokers": [free_address(), silent, by_name]}
    assert probe(sink).startswith("delivers: ")


def test_the_advertised_address_must_be_reachable(probe, kafka, topic):
    advertised = kafka.proxy()
    found = probe(kafka_sink(advertised.target, topic))
    assert found.startswith("fails: ") and f"broker 1 is advertised as {advertised.address}" in found
    with advertised:
        assert probe(kafka_sink(advertised.target, topic)).startswith("delivers: ")


def as_user(broker, user, topic, password=None, **options):
    login = {"mechanism": "SCRAM-SHA-256", "username": user, "password": password or PASSWORDS[user]}
    tls = {"ca": str(broker.authority.cert)}
    return kafka_sink(broker.sasl_tls_address, topic, **({"tls": tls, "sasl": login} | options))


def test_the_login_and_tls_must_work(probe, secured_kafka, authority):
    topic = secured_kafka.create_topic()
    writer = partial(as_user, secured_kafka, "writer", topic)

    assert probe(writer()) == (
        f"delivers: {secured_kafka.sasl_tls_address} answers over TLS; the login works; "
        f"{topic} exists and may be written"
    )
    found = probe(writer("not-the-password"))
    assert found.startswith("fails: cannot log in to Kafka") and "not-the-password" not in found
    found = probe(writer(tls={"ca": str(authority.cert)}))
    assert found.startswith("fails: TLS to Kafka fails") and "certificate" in found
    for address in (secured_kafka.sasl_address, secured_kafka.tls_address):
        assert probe(kafka_sink(address, topic)).startswith(f"fails: cannot reach Kafka: {address}")


@pytest.fixture(scope="module")
def guarded(secured_kafka):
    """The stranger may write to `open` and to the missing `absent`, and may only describe `visible`."""
    secured_kafka.create_topics(["open", "visible", "hidden"])
    secured_kafka.allow("stranger", "open", "absent")
    secured_kafka.allow("stranger", "visible", operation="Describe")
    return secured_kafka


def test_the_user_must_have_the_right_to_write(probe, guarded):
    for topic, verdict, part in [
        ("open", "delivers", "open exists and may be written"),
        ("visible", "fails", "visible may not be written by this user"),
        ("hidden", "fails", "hidden is forbidden to this user"),
    ]:
        found = probe(as_user(guarded, "stranger", topic))
        assert found.startswith(verdict) and part in found


def test_a_broker_that_creates_topics_creates_none_for_a_probe(probe, guarded):
    for sink, verdict, part in [
        (as_user(guarded, "writer", "absent"), "delivers", "absent would be created on first use"),
        (as_user(guarded, "writer", "absent", create_topics=False), "fails", "absent does not exist"),
        (as_user(guarded, "stranger", "absent"), "unknown", "does not tell whether it creates topics"),
    ]:
        found = probe(sink)
        assert found.startswith(verdict) and part in found
    # The broker creates topics in turn, so one that a probe had asked for would be there before this one.
    guarded.create_topic()
    assert "absent" not in guarded.topics()


def test_topics_that_events_choose_are_refused_one_by_one(rehearse, guarded, log):
    log.path.write_text("open\nvisible\nhidden\nabsent\nnot a topic\n" * 10)

    def refused(user, **options):
        sink = as_user(guarded, user, "%{topic}", **options)
        found = rehearse(sink, interceptors=LINE_AS_TOPIC)["sinks"]["out"]["probe"]
        assert found["verdict"] == "delivers"
        return set(found.get("refused_topics", []))

    assert refused("stranger") == {"visible", "hidden", "absent"}
    assert refused("writer") == {"absent"}
    assert refused("writer", create_topics=True) == set()
    assert "absent" not in guarded.topics()


def test_s3_is_checked_with_the_right_to_write_alone_and_nothing_is_made(probe, s3, bucket):
    keys = s3.writer(bucket, "logs/web/*")
    for options, verdict, part in [
        ({"prefix": "logs/web/%Y/"}, "delivers", "may write"),
        ({"prefix": "logs/web/%{host}/"}, "delivers", "fixed start"),
        ({"prefix": "logs/%{app}/"}, "unknown", "AccessDenied"),
        ({"prefix": "other/%Y/"}, "fails", "allow s3:PutObject"),
        ({"prefix": "logs/%{app}/", "secret_access_key": "wrong"}, "fails", "SignatureDoesNotMatch"),
    ]:
        found = probe(s3_sink(s3.url, bucket, keys, **options))
        assert found.startswith(f"{verdict}: ") and part in found
    assert probe(s3_sink(s3.url, "missing")).startswith(f"fails: {s3.url}/missing answers 404 NoSuchBucket")
    assert s3.keys(bucket) == [] and s3.unfinished_uploads(bucket) == []


@pytest.mark.parametrize("kind", ["elasticsearch", "http"])
def test_a_server_of_requests_fails_for_a_wrong_login_or_no_answer(probe, front, opensearch, silent, kind):
    def sink(url, **options):
        place = {"url": url} if kind == "http" else {"hosts": [url], "index": "logs"}
        return {"type": kind, **place, **options}

    server = front(opensearch.address, authorization="another")
    assert probe(sink(server.url, username="kim", password="private")).startswith(
        f"fails: {server.url}: it answers 401"
    )
    assert [request.body for request in server.requests] == [b""]
    assert "connection refused" in probe(sink(f"http://{free_address()}"))
    assert probe(sink(f"http://{silent}")) == f"fails: http://{silent} has not answered for 5s"


def test_one_host_of_a_cluster_is_enough_and_no_index_is_made(probe, opensearch, front):
    hosts = [f"http://{free_address()}", opensearch.url]
    found = probe({"type": "elasticsearch", "hosts": hosts, "index": "probed"})
    assert found.startswith(f"delivers: 1 of 2 hosts fail; {opensearch.url}: ")
    assert not opensearch.client.indices.exists(index="probed")
    assert "not as the bulk API does" in probe(client("elasticsearch", front().url, index="logs"))


def test_an_http_sink_sends_no_empty_put_and_no_request_for_a_made_up_event(probe, front):
    server = front()
    for options in ({"url": server.url + "/%{app:other}"}, {"url": server.url + "/in", "method": "PUT"}):
        assert probe({"type": "http", **options}).startswith("unknown: ")
    assert [(request.method, request.target) for request in server.requests] == [("HEAD", "/")] * 2


def test_a_store_that_verifies_no_digest_is_left_without_the_probes_object(probe, front):
    server = front(hook=lambda _: Response(200, {"ETag": '"1"'}))
    assert probe(s3_sink(server.url, "logs")).startswith("delivers: ")
    put, delete = server.requests
    assert (put.method, delete.method, delete.target) == ("PUT", "DELETE", put.target)
