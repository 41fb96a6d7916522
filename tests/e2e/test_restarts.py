"""kill -9 leaves no gap, and a clean stop repeats nothing either."""

import os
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
    assert set(read_lines(out)) == whole


def test_a_write_that_a_kill_cut_short_is_finished_at_the_next_start(nodes, log, tmp_path):
    out = tmp_path / "out.log"
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), file_sink(out)))
    node.wait_events(out=100)
    node.kill()
    whole = out.read_bytes()
    os.truncate(out, 4096)
    node.start()
    node.wait_for(lambda: out.read_bytes().startswith(whole), "the write to be finished")


@either_channel
def test_kill_repeats_nothing_that_was_acknowledged_100_ms_before(nodes, log, tmp_path, channel):
    out = tmp_path / "out.log"
    node = nodes.run(pipeline(tail(log.path), file_sink(out), channel))
    for _ in range(4):
        for burst in range(1, 4):
            log.write(100)
            node.wait_events(out=100 * burst)
        time.sleep(0.1)
        # However loaded the machine is, a node that answers has run the timers that were due.
        node.status()
        node.status()
        node.kill()
        node.start()
    log.write(1)
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_a_crash_loop_over_two_tiers_does_not_multiply_repeats(nodes, log, tmp_path):
    out = tmp_path / "out.log"
    tiers = two_tiers(nodes, log, file_sink(out), {"type": "file"})
    kills, step = 20, 500
    for turn in range(kills):
        log.write(step)
        log.wait_delivered(lambda: read_lines(out))
        tiers[turn % 2].kill()
        tiers[turn % 2].start()
    log.write(1)
    # A kill can repeat the last step or two, from the positions and from the channel.
    assert len(log.wait_delivered(lambda: read_lines(out)).repeated) <= 4 * kills * step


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
