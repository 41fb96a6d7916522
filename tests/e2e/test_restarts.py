"""kill -9 leaves no gap, and a clean stop repeats nothing either."""

import random
import time

import pytest

from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, kafka_sink, pipeline, tail

either_channel = pytest.mark.parametrize(
    "channel", [{"type": "memory"}, {"type": "file"}], ids=["memory", "file"]
)


def moments(count):
    """Returns at seeded moments: some while a node starts, some after it has saved its positions."""
    chance = random.Random(count)
    for turn in range(count):
        time.sleep(chance.choice([0.02, 0.3, 0.3, 1.5]) * chance.random())
        yield turn


def two_tiers(nodes, log, sink, channel):
    address = free_address()
    collector = nodes.run(pipeline({"type": "relay", "listen": address}, sink, channel))
    relay = {"type": "relay", "hosts": [address], "max_backoff": "100ms"}
    return [nodes.run(pipeline(tail(log.path), relay)), collector]


@either_channel
def test_kill_at_random_moments_leaves_no_gap_in_kafka(nodes, log, kafka, topic, arrived, channel):
    node = nodes.run(
        pipeline(tail(log.path.with_name("app.log*")), kafka_sink(kafka.address, topic), channel)
    )
    with log.flowing(5000):
        for turn in moments(16):
            node.kill()
            if turn % 4 == 3:
                log.rotate(log.path.with_name(f"app.log.{turn}"))
            node.spawn()
    assert not log.wait_delivered(arrived.lines).missing


@either_channel
def test_kill_at_random_moments_leaves_no_gap_or_broken_line_in_a_file(nodes, log, tmp_path, channel):
    out = tmp_path / "out.log"
    node = nodes.run(pipeline(tail(log.path), file_sink(out), channel))
    with log.flowing(5000):
        for _ in moments(12):
            node.kill()
            node.spawn()
    log.wait_delivered(lambda: read_lines(out))
    whole = {log.line(number) for number in range(log.written)}
    # A kill can cut a write short, but the piece must not run into the next line.
    assert all(line in whole or len(line) < len(log.line(0)) for line in read_lines(out))


@either_channel
def test_killing_either_tier_leaves_no_gap(nodes, log, kafka, topic, arrived, channel):
    tiers = two_tiers(nodes, log, kafka_sink(kafka.address, topic), channel)
    with log.flowing(5000):
        for turn in moments(14):
            tiers[turn % 2].kill()
            tiers[turn % 2].spawn()
    assert not log.wait_delivered(arrived.lines).missing


@either_channel
def test_sigterm_and_restart_repeats_nothing(nodes, log, kafka, topic, arrived, channel):
    node = nodes.run(pipeline(tail(log.path), kafka_sink(kafka.address, topic), channel))
    with log.flowing(5000):
        for _ in moments(8):
            assert node.stop() == 0
            node.start()
    log.wait_delivered(arrived.lines)
    assert node.stop() == 0
    assert log.audit(arrived.lines()).exact


@either_channel
def test_sigterm_and_restart_of_either_tier_repeats_nothing(nodes, log, kafka, topic, arrived, channel):
    tiers = two_tiers(nodes, log, kafka_sink(kafka.address, topic), channel)
    with log.flowing(5000):
        for turn in moments(8):
            assert tiers[turn % 2].stop() == 0
            tiers[turn % 2].start()
    log.wait_delivered(arrived.lines)
    assert [node.stop() for node in tiers] == [0, 0]
    assert log.audit(arrived.lines()).exact


@either_channel
def test_sigterm_with_kafka_down_ends_and_loses_nothing(nodes, log, kafka_proxy, topic, arrived, channel):
    kafka_proxy.stop()
    log.write(2000)
    topology = pipeline(tail(log.path), kafka_sink(kafka_proxy.address, topic), channel)
    node = nodes.run(topology, "--stop-timeout", "1s")
    node.wait_taken(2000)
    node.stop()

    kafka_proxy.start()
    node.start()
    assert log.wait_delivered(arrived.lines).exact
