"""Fixtures over ops/testbed. docs/testing.md shows how to use them."""

import itertools
import os
import signal
from contextlib import ExitStack
from functools import partial

import pytest

from importing import Import
from testbed.certificates import Authority
from testbed.clickhouse import ClickHouse
from testbed.ctl import Ctl
from testbed.forward_proxy import ForwardProxy
from testbed.hdfs import Hdfs
from testbed.http_front import Front
from testbed.kafka import Kafka, SecuredKafka
from testbed.lines import Log
from testbed.minio import s3_server
from testbed.node import Nodes
from testbed.opensearch import OpenSearch
from testbed.otlp import OtlpReceiver
from testbed.process import Process
from testbed.proxy import Proxy
from testbed.zookeeper import ZooKeeper, connect
from web_fleet import WebFleet

CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGFPE, -signal.SIGILL, -signal.SIGPIPE}
chroot_numbers = itertools.count(1)


@pytest.fixture
def stack():
    """Closes what a test enters into it."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def zookeeper(tmp_path_factory):
    """Shared between tests: never stop it."""
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as server:
        yield server


@pytest.fixture
def fleet(zookeeper, tmp_path, request):
    """HOST:PORT/chroot of an empty fleet on the shared server. Secured, unless the test is `insecure`."""
    chroot = f"/fleet-{next(chroot_numbers)}"
    with connect(zookeeper.address) as client:
        client.create(chroot)
    if not request.node.get_closest_marker("insecure"):
        Ctl(tmp_path, zookeeper.address + chroot).secure()
    return zookeeper.address + chroot


@pytest.fixture
def znodes(fleet, stack):
    """A kazoo client inside the fleet's chroot."""
    return stack.enter_context(connect(fleet))


@pytest.fixture
def ctl(fleet, tmp_path):
    return Ctl(tmp_path, fleet)


@pytest.fixture
def offline_ctl(tmp_path):
    return Ctl(tmp_path)


@pytest.fixture
def imported(offline_ctl, tmp_path):
    """imported(tool, text, *flags, expect=0) runs rollwayctl import."""
    return partial(Import, offline_ctl, tmp_path)


@pytest.fixture
def own_zookeeper(tmp_path, stack):
    """One server that the test may stop, freeze and wipe."""
    return stack.enter_context(ZooKeeper(tmp_path / "zookeeper"))


@pytest.fixture
def ensemble(tmp_path, stack):
    """Three servers that the test may stop, freeze and wipe."""
    return stack.enter_context(ZooKeeper(tmp_path / "ensemble", 3))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Shared between tests: never stop it. kafka_proxy makes outages cheaply."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def topic(kafka):
    """A new topic with one partition."""
    return kafka.create_topic()


@pytest.fixture
def arrived(kafka, topic, stack):
    """A reader of `topic`."""
    return stack.enter_context(kafka.reader(topic))


@pytest.fixture
def kafka_proxy(kafka, stack):
    """A way to the shared broker that the test may stop, cut, stall and delay."""
    return stack.enter_context(kafka.proxy())


@pytest.fixture
def own_kafka(tmp_path, stack):
    """A broker that the test may stop and start."""
    return stack.enter_context(Kafka(tmp_path / "kafka"))


@pytest.fixture(scope="module")
def secured_kafka(tmp_path_factory):
    """Unlike `kafka`, it creates topics on first use, as a broker does by default."""
    folder = tmp_path_factory.mktemp("secured-kafka")
    with SecuredKafka(folder, {"auto.create.topics.enable": "true"}) as broker:
        yield broker


@pytest.fixture(scope="session")
def opensearch(tmp_path_factory):
    """Shared between tests: never stop it, and change no setting of its cluster."""
    with OpenSearch(tmp_path_factory.mktemp("opensearch")) as server:
        yield server


@pytest.fixture
def index(opensearch):
    """A new index with one shard."""
    return opensearch.create_index()


@pytest.fixture
def own_opensearch(tmp_path_factory, stack):
    """own_opensearch(settings=None) starts a node that the test may stop, kill and start."""
    return lambda settings=None: stack.enter_context(
        OpenSearch(tmp_path_factory.mktemp("opensearch"), settings)
    )


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Shared between tests: never stop it."""
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3):
    """A new bucket."""
    return s3.create_bucket()


@pytest.fixture
def own_s3(tmp_path_factory, stack):
    """A server that the test may stop, kill and start."""
    return stack.enter_context(s3_server(tmp_path_factory.mktemp("s3")))


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    """Shared between tests: one may fail it over, but must leave both NameNodes running and writable."""
    with Hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture
def clickhouse(tmp_path, stack):
    """A server that the test may stop and start."""
    return stack.enter_context(ClickHouse(tmp_path / "clickhouse"))


@pytest.fixture
def otlp_receiver(tmp_path, stack):
    """The OpenTelemetry Collector's receiver, which the test may stop and start."""
    return stack.enter_context(OtlpReceiver(tmp_path / "otlp-receiver"))


@pytest.fixture
def front(stack):
    """front(target=None, **options) starts an HTTP server that records requests, alone or before `target`."""
    return lambda target=None, **options: stack.enter_context(Front(target, **options))


@pytest.fixture
def forward_proxy(tmp_path, stack):
    """An HTTP proxy that wants the login in its `url`."""
    return stack.enter_context(ForwardProxy(tmp_path / "forward-proxy"))


@pytest.fixture
def proxy(stack):
    """proxy(target) starts one."""
    return lambda target: stack.enter_context(Proxy(target))


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "authority")


@pytest.fixture
def log(tmp_path):
    """Numbered lines in logs/app.log."""
    return Log(tmp_path / "logs/app.log")


@pytest.fixture
def nodes(tmp_path):
    """Starts nodes. A crash of one fails the test, and a failed test shows their logs."""
    with Nodes(tmp_path / "nodes") as nodes:
        yield nodes
    started = [node for node in nodes.all if node.log_file.exists()]
    for node in started[:10]:
        print(f"--- {node.log_file}\n{node.log()[-4000:]}")
    assert not {node.id: node.child.returncode for node in started if node.child.returncode in CRASHES}


@pytest.fixture
def web(ctl, nodes, log, tmp_path):
    return WebFleet(ctl, nodes, log, tmp_path)


@pytest.fixture(autouse=True)
def resources_mean_nothing_under_a_sanitizer(monkeypatch):
    """It has memory of its own, and opens pipes to its symbolizer whenever it first needs a name."""
    if "ROLLWAY_SANITIZED" in os.environ:
        for measure in ("rss", "peak_rss", "descriptors"):
            monkeypatch.setattr(Process, measure, lambda process: 0)
