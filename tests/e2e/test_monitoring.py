"""--admin, and the alert rules and dashboard that read it."""

import http.client
import json
import re
import signal
import socket

import pytest

from testbed.places import ROOT
from testbed.ports import free_address
from testbed.prometheus import promtool
from testbed.s3 import s3_sink
from testbed.topologies import file_sink, pipeline, tail

MONITORING = ROOT / "ops/monitoring"


@pytest.fixture
def admin():
    return free_address()


@pytest.fixture
def node(nodes, log, admin):
    return nodes.run(pipeline(tail(log.path), {"type": "null"}), "--admin", admin)


def get(address, path, method="GET"):
    connection = http.client.HTTPConnection(address, timeout=60)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def samples(text):
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, value in pairs}


def test_metrics_pass_promtool_and_agree_with_what_happened(
    nodes, log, admin, tmp_path, authority, s3, bucket
):
    listen = free_address()
    source = tail(log.path, interceptors=[{"type": "regex_filter", "regex": "#0+0 ", "exclude": True}])
    topology = pipeline(source, file_sink(tmp_path / "%{app}.log"), {"type": "file"})
    topology["sources"]["in"]["channels"].append("onward")
    topology["sources"]["relay"] = {"type": "relay", "listen": listen, "channels": ["back"]}
    topology["sources"]["relay"]["tls"] = authority.issue("localhost").tls()
    topology["channels"] |= {"onward": {"type": "memory"}, "back": {"type": "memory"}}
    topology["sinks"]["self"] = {"type": "relay", "hosts": [listen], "channel": "onward"}
    topology["sinks"]["self"]["tls"] = authority.issue("agent").tls()
    topology["sinks"]["end"] = s3_sink(s3.url, bucket, channel="back")
    log.write(10)
    node = nodes.run(topology, "--admin", admin)
    node.wait_events(dead_lettered=9, out=18)

    status, text = get(admin, "/metrics")
    assert status == 200
    assert promtool("check", "metrics", text=text) == ""
    found = samples(text)
    totals = {"in": 19, "copied": 9, "out": 18, "filtered": 1, "dead_lettered": 9, "dropped": 0}
    assert {name: found[f'rollway_events_{name}_total{{topology="main"}}'] for name in totals} == totals
    assert found['rollway_dead_letters{reason="missing_field"}'] == 9
    assert found['rollway_source_files{topology="main",source="in"}'] == 1
    assert found['rollway_source_connections{topology="main",source="relay"}'] == 1
    assert found['rollway_channel_capacity_bytes{topology="main",channel="queue"}'] == 2**30
    assert found[f'rollway_sink_host_connected{{topology="main",sink="self",host="{listen}"}}'] == 1
    assert found['rollway_sink_staged_events{topology="main",sink="end"}'] == 9
    assert found["process_resident_memory_bytes"] > 2**20

    # This node shows every metric but that of losses, so a name that drifted would be missed here.
    served = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE)) | {"rollway_drop_reasons_total"}
    names = r"\b(?:rollway|process)_\w+"
    for path in MONITORING.iterdir():
        assert set(re.findall(names, path.read_text())) <= served, path
    assert set(re.findall(names, (ROOT / "docs/monitoring.md").read_text())) == served


def test_the_alert_rules_are_valid_and_fire_when_they_should():
    promtool("check", "rules", MONITORING / "alerts.yml")
    assert "SUCCESS" in promtool("test", "rules", ROOT / "tests/e2e/alerts_test.yml")


def test_every_query_of_the_dashboard_is_valid(tmp_path):
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [re.sub(r"\$__\w+", "5m", target["expr"]) for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(queries)} rules found" in promtool("check", "rules", tmp_path / "rules.yml")


def test_status_health_and_readiness_are_served(node, admin):
    assert json.loads(get(admin, "/status?pretty")[1])["topologies"]["main"]["state"] == "running"
    assert get(admin, "/healthz") == (200, "ok\n")
    assert get(admin, "/readyz") == (200, "ready\n")
    assert get(admin, "/metrics", "HEAD") == (200, "")
    assert get(admin, "/nothing")[0] == 404
    assert get(admin, "/status", "POST")[0] == 405


def test_a_stopping_node_is_healthy_but_not_ready(nodes, log, admin):
    collector = nodes.run(pipeline({"type": "relay", "listen": (listen := free_address())}, {"type": "null"}))
    log.write(1)
    topology = pipeline(tail(log.path), {"type": "relay", "hosts": [listen]})
    node = nodes.run(topology, "--admin", admin, "--stop-timeout", "5m")
    node.wait_events(out=1)
    collector.freeze()
    log.write(1)
    node.wait_events(queued=1)
    node.signal(signal.SIGTERM)
    node.wait_for(lambda: get(admin, "/readyz") == (503, "not ready: the node is stopping\n"), "unreadiness")
    assert get(admin, "/healthz")[0] == 200
    collector.thaw()
    assert node.wait() == 0


@pytest.mark.insecure
def test_a_node_with_nothing_to_run_is_ready_once_its_fleet_answers(nodes, zookeeper, fleet, proxy, admin):
    link = proxy(zookeeper.address)
    link.stop()
    node = nodes.join(fleet.replace(zookeeper.address, link.address), "--admin", admin)
    assert get(admin, "/readyz") == (503, "not ready: no topology runs, and the fleet has not answered\n")
    assert samples(get(admin, "/metrics")[1])["rollway_zookeeper_trouble"] == 1
    link.start()
    node.wait_for(lambda: get(admin, "/readyz")[0] == 200, "readiness")
    assert samples(get(admin, "/metrics")[1])["rollway_zookeeper_trouble"] == 0


def test_bad_and_idle_clients_cost_only_their_own_connections(node, admin, stack):
    descriptors = node.descriptors()
    for _ in range(100):
        stack.enter_context(connect(admin)).sendall(b"GET /met")
    for request, status in [(b"\x00\xff" * 50, b"400"), (b"GET / HTTP/1.1\r\nX: " + b"x" * 100_000, b"431")]:
        with connect(admin) as client:
            client.sendall(request)
            assert client.recv(100).split()[1] == status
    assert get(admin, "/healthz")[0] == 200
    assert node.descriptors() <= descriptors + 40


def test_an_admin_address_that_cannot_be_used_ends_the_node_with_the_reason(node, nodes, log, admin):
    topology = pipeline(tail(log.path), {"type": "null"})
    for address, status, message in [(admin, 1, f"{admin}: address in use"), ("9400", 2, "--admin")]:
        second = nodes.make("--admin", address).configure(topology).spawn()
        assert second.wait() == status
        assert message in second.log()
