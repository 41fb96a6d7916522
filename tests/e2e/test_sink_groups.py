"""Failover and load balancing over relay sinks."""

import itertools
import time

import pytest

from relay_peer import Collector
from testbed.topologies import pipeline, tail
from tiers import Hub, relay_to, sink_status, wait_connected, wait_sink


@pytest.fixture
def collector(stack):
    return lambda manner: stack.enter_context(Collector(manner))


@pytest.fixture
def grouped(nodes, log):
    """grouped(group, a=peer, b=peer) runs an agent, and waits until its sinks are connected."""

    def run(group, **peers):
        sinks = {
            name: relay_to(peer.address, channel="queue", max_backoff="100ms") for name, peer in peers.items()
        }
        groups = {"all": group | {"sinks": list(peers)}}
        agent = nodes.run(pipeline(tail(log.path), {}) | {"sinks": sinks, "sink_groups": groups})
        wait_connected(agent, *peers)
        return agent

    return run


def takers(agent, log, count):
    """Writes lines one by one, and returns which sink delivered each."""
    names = ""
    for _ in range(count):
        before = agent.topology()["sinks"]
        log.write(1)
        agent.wait_events(out=log.written)
        names += "".join(
            name for name, sink in agent.topology()["sinks"].items() if sink["out"] > before[name]["out"]
        )
    return names


def test_failover_goes_down_the_priorities_and_returns_to_the_best(nodes, log, grouped):
    hubs = {name: Hub(nodes) for name in "abc"}
    agent = grouped({"type": "failover", "priority": {"a": 1, "b": 10, "c": 5}, "max_penalty": "1s"}, **hubs)
    assert takers(agent, log, 3) == "bbb"
    hubs["b"].node.kill()
    assert takers(agent, log, 3) == "ccc"
    hubs["c"].node.kill()
    assert takers(agent, log, 3) == "aaa"
    hubs["b"].node.start()
    wait_sink(agent, lambda sink: "trouble" not in sink and "rests_until" not in sink, "its return", "b")
    assert takers(agent, log, 3) == "bbb"
    assert log.audit(line for hub in hubs.values() for line in hub.lines()).once


def test_the_cool_down_grows_to_its_limit_and_ends_with_a_success(log, grouped, collector):
    flaky, steady = collector("drop"), collector("ack")
    agent = grouped({"type": "failover", "max_penalty": "2500ms"}, a=flaky, b=steady)
    with log.flowing(200):
        agent.wait_for(lambda: len(flaky.arrivals) >= 3, "three attempts")
        third = flaky.arrivals[2]
        rest = wait_sink(agent, lambda sink: "rests_until" in sink, "a rest", "a")["rests_until"]
        assert rest <= time.time() * 1000 + 2500
        flaky.manner = "ack"
        wait_sink(agent, lambda sink: sink["out"] > 0, "its return", "a")
    first, second = (b - a for a, b in itertools.pairwise(flaky.arrivals[:3]))
    assert first >= 1 and second >= 2 and flaky.arrivals[3] - third >= 2.5
    agent.wait_events(out=log.written)
    assert takers(agent, log, 2) == "aa"


def test_a_sink_rests_only_after_its_threshold_of_failures(log, grouped, collector):
    flaky = collector("drop")
    agent = grouped({"type": "failover", "failures": 3}, a=flaky, b=collector("ack"))
    with log.flowing(200):
        wait_sink(agent, lambda sink: "rests_until" in sink, "a rest", "a")
        assert len(flaky.arrivals) >= 3
    agent.wait_events(out=log.written)


@pytest.mark.parametrize("kind", ["failover", "load_balance"])
def test_a_peer_that_accepts_and_never_acknowledges_has_failed(nodes, log, grouped, collector, kind):
    hub = Hub(nodes)
    agent = grouped({"type": kind, "timeout": "500ms"}, a=collector("hold"), b=hub)
    log.write(100)
    log.wait_delivered(hub.lines)
    assert "sinks.a: acknowledged nothing for 500ms" in agent.log()
    assert sink_status(agent, "a")["out"] == 0


def test_round_robin_takes_turns(log, grouped, collector):
    agent = grouped({"type": "load_balance"}, **{name: collector("ack") for name in "abc"})
    assert takers(agent, log, 6) in "abc" * 3


def test_random_uses_every_member_in_no_fixed_order(log, grouped, collector):
    agent = grouped({"type": "load_balance", "selector": "random"}, a=collector("ack"), b=collector("ack"))
    names = takers(agent, log, 40)
    assert set(names) == {"a", "b"}
    assert "aa" in names or "bb" in names


@pytest.mark.parametrize("backoff", [True, False])
def test_a_failed_member_rests_only_with_backoff(log, grouped, collector, backoff):
    flaky = collector("drop")
    agent = grouped({"type": "load_balance", "backoff": backoff}, a=flaky, b=collector("ack"))
    rested = []

    def tried_twice():
        rested.append("rests_until" in sink_status(agent, "a"))
        return len(flaky.arrivals) >= 2 and (any(rested) or not backoff)

    with log.flowing(200):
        agent.wait_for(tried_twice, "two attempts")
    assert any(rested) == backoff
    assert not backoff or flaky.arrivals[1] - flaky.arrivals[0] >= 1
    agent.wait_events(out=log.written)


def test_members_work_in_parallel(log, grouped, collector):
    peers = {name: collector("hold") for name in "abc"}
    agent = grouped({"type": "load_balance", "timeout": "1h"}, **peers)
    with log.flowing(200):
        agent.wait_for(lambda: all(peer.arrivals for peer in peers.values()), "all to hold a batch at once")
    assert agent.topology()["events"]["out"] == 0
    for peer in peers.values():
        peer.manner = "ack"
    agent.wait_events(out=log.written)
