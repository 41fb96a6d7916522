"""Agents, a collector and real Kafka."""

import socket

from testbed.ports import free_address, split
from testbed.topologies import kafka_sink, pipeline, tail
from testbed.waiting import PATIENCE
from tiers import relay_to, sink_status, wait_sink


def test_kafka_sees_as_many_connections_with_200_agents_as_with_one(nodes, kafka_proxy, topic, arrived):
    address = free_address()
    hub = nodes.run(
        pipeline({"type": "relay", "listen": address}, kafka_sink(kafka_proxy.address, "%{topic}"))
    )

    def add_agents(numbers):
        source = {"type": "netcat", "listen": "127.0.0.1:0"}
        source["interceptors"] = [{"type": "static", "fields": {"topic": topic}}]
        agents = [nodes.make().configure(pipeline(source, relay_to(address))).spawn() for _ in numbers]
        for number, agent in zip(numbers, agents, strict=True):
            agent.wait_ready()
            with socket.create_connection(
                split(agent.topology()["sources"]["in"]["listen"]), PATIENCE
            ) as client:
                client.sendall(b"agent %d\n" % number)
                assert client.recv(3) == b"OK\n"

    add_agents(range(1))
    with_one = kafka_proxy.accepted
    add_agents(range(1, 200))

    assert hub.topology()["sources"]["in"]["connections"] == 200
    assert kafka_proxy.accepted == with_one
    assert len(arrived.records(200)) == 200


def test_an_agent_waits_out_a_stall_of_kafka_and_nothing_repeats(nodes, log, kafka_proxy, topic, arrived):
    address = free_address()
    small = {"type": "memory", "capacity": "1MiB"}
    nodes.run(pipeline({"type": "relay", "listen": address}, kafka_sink(kafka_proxy.address, topic), small))
    agent = nodes.run(pipeline(tail(log.path), relay_to(address, timeout="5s")))
    log.write(10)
    agent.wait_events(out=10)

    kafka_proxy.stall()
    log.write(50_000)
    wait_sink(agent, lambda sink: "blocked_since" in sink["hosts"][address], "the blockage to show")
    assert sink_status(agent)["out"] == 10
    assert "trouble" not in sink_status(agent)
    kafka_proxy.resume()
    agent.wait_events(out=log.written)
    assert log.wait_delivered(arrived.lines).exact
