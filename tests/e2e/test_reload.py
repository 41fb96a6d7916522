"""A reload loses, repeats and leaks nothing, and never waits for a destination."""

import pytest

from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, kafka_sink, pipeline, tail

MIB = 1 << 20


def version(number, log, sink):
    """Every version changes the interceptors; some also the source, the channel or the sink."""
    source = tail(
        log.path,
        interceptors=[{"type": "static", "fields": {"version": number}}],
        max_record=f"{500 + number // 3 % 2}KiB",
    )
    channel = {"type": "memory", "capacity": f"{2 + number // 5 % 2}MiB"}
    return pipeline(source, sink | {"codec": ["raw", "json"][number // 7 % 2]}, channel)


def wait_no_more_than(node, threads, descriptors):
    node.wait_for(
        lambda: node.threads() <= threads and node.descriptors() <= descriptors,
        f"at most {threads} threads and {descriptors} descriptors",
    )


@pytest.mark.parametrize("managed_by", ["file", "zookeeper"])
def test_200_reloads_under_load_lose_repeat_and_leak_nothing(
    request, nodes, log, kafka, topic, arrived, managed_by
):
    def numbered(number):
        # Every twentieth version also needs a new producer, with its threads and connections.
        properties = {"client.id": f"producer-{number // 20}"}
        return version(number, log, kafka_sink(kafka.address, topic, properties=properties))

    if managed_by == "file":
        node = nodes.run(numbered(0))
        reload = node.reload
    else:
        ctl = request.getfixturevalue("ctl")
        node = nodes.join(ctl.zookeeper)
        ctl.wait_live(1)

        def reload(topology):
            ctl("apply", topology, "--all-at-once")

        reload(numbered(0))

    def reload_under_load(numbers):
        with log.flowing(10_000):
            for number in numbers:
                node.wait_taken(log.written + 1)
                reload(numbered(number))
        node.wait_events(out=log.written)

    # Some threads start only when they are first needed.
    reload_under_load(range(1, 40))
    threads, descriptors, memory = node.threads(), node.descriptors(), node.rss()
    reload_under_load(range(40, 240))

    assert log.wait_delivered(arrived.lines).once
    assert node.events()["in"] == log.written
    wait_no_more_than(node, threads, descriptors)
    # A slow moment fills the channel, and the allocator may keep that. The next test is the fine measure.
    assert node.rss() < memory + 12 * MIB


def test_memory_stays_flat_over_a_thousand_reloads(nodes, log, tmp_path):
    sink = file_sink(tmp_path / "out.log")
    node = nodes.run(version(0, log, sink))

    def reload(numbers):
        for number in numbers:
            log.write(1)
            node.reload(version(number, log, sink))
        assert log.wait_delivered(lambda: read_lines(tmp_path / "out.log")).once

    reload(range(1, 200))
    memory = node.rss()
    reload(range(200, 1200))
    assert node.rss() < memory + MIB


def test_reloads_complete_while_kafka_is_down(nodes, log, kafka_proxy, topic, arrived):
    sink = kafka_sink(kafka_proxy.address, topic)
    node = nodes.run(version(0, log, sink))
    log.write(1000)
    node.wait_events(out=1000)

    kafka_proxy.stop()
    for number in range(1, 16):
        log.write(100)
        node.wait_taken(log.written)
        node.reload(version(number, log, sink))
    assert node.events()["out"] == 1000

    kafka_proxy.start()
    assert log.wait_delivered(arrived.lines).once


@pytest.mark.parametrize("channel", ["memory", "file"])
def test_correcting_the_broker_address_delivers_all_that_was_read(nodes, log, kafka, topic, arrived, channel):
    def sending_to(broker):
        return pipeline(tail(log.path), kafka_sink(broker, topic), {"type": channel})

    log.write(5000)
    node = nodes.run(sending_to(free_address()))
    node.wait_taken(5000)
    # What was read must come from the channel: there is no file to read again.
    log.path.unlink()

    node.reload(sending_to(kafka.address))
    assert log.wait_delivered(arrived.lines).exact


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda topology, taken: "{ this is not JSON", "topology.json:1:"),
        (lambda topology, taken: topology | {"sinks": {}}, "queue"),
        (
            lambda topology, taken: (
                topology
                | {
                    "sources": topology["sources"]
                    | {"extra": {"type": "relay", "listen": taken, "channels": ["queue"]}},
                    "sinks": {"out": {"type": "null", "channel": "queue"}},
                }
            ),
            "in use",
        ),
    ],
    ids=["syntax", "wiring", "port-taken"],
)
def test_a_rejected_version_changes_nothing(nodes, log, proxy, tmp_path, spoil, reason):
    good = pipeline(tail(log.path), file_sink(tmp_path / "out.log"))
    node = nodes.run(good)
    with log.flowing(1000):
        node.wait_events(out=1)
        assert reason in node.try_reload(spoil(good, proxy(free_address()).address))
        node.wait_events(out=log.written + 1)
    assert log.wait_delivered(lambda: read_lines(tmp_path / "out.log")).exact
