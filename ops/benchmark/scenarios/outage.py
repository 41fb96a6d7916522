"""Memory and reloads while Kafka is down, and failover when a collector dies."""

import time

from benchmark import corpus
from benchmark.frame import MIB, Bench
from benchmark.shippers import Job, rollway, rollway_source
from benchmark.shipping import start_collector
from testbed.lines import Log
from testbed.node import Node
from testbed.ports import free_address
from testbed.topologies import kafka_sink, pipeline, tail

RAW_PEAK, PARSE_PEAK = "peak MiB with Kafka down, raw", "peak MiB with Kafka down, parse"
RELOAD = "slowest of 10 reloads with Kafka down, ms"
FAILOVER = "from kill -9 of a collector to delivery by the other, ms"


def with_kafka_down(bench: Bench, records: corpus.Corpus) -> None:
    job = Job(records.path, free_address(), "logs", parse=records.parsed)
    with bench.trial() as (folder, stack):
        node = stack.enter_context(rollway(job, folder)).start()
        node.wait_events(queued=1)
        time.sleep(1.5)
        bench.record(PARSE_PEAK if job.parse else RAW_PEAK, node.peak_rss() / MIB)
        durations = []
        for _ in range(10):
            # Another address needs another producer, which is the most that a reload can have to do.
            topology = pipeline(rollway_source(job), kafka_sink(free_address(), job.topic))
            started = time.monotonic()
            node.reload(topology)
            durations.append(time.monotonic() - started)
        bench.record(RELOAD, 1000 * max(durations))


def fail_over(bench: Bench) -> None:
    with bench.trial() as (folder, stack):
        east, to_east = start_collector(folder / "east", stack)
        west, to_west = start_collector(folder / "west", stack)
        log = Log(folder / "app.log")
        topology = pipeline(tail(log.path), to_east)
        topology["sinks"]["spare"] = to_west | {"channel": "queue"}
        topology["sink_groups"] = {"both": {"type": "failover", "sinks": ["out", "spare"]}}
        agent = stack.enter_context(Node(folder / "agent").configure(topology)).start()
        with log.flowing(10_000):
            east.wait_events(out=5000)
            killed = time.monotonic()
            east.kill()
            due = log.written + 1
            agent.wait_for(lambda: agent.events()["out"] >= due, "a line written after the kill", pause=0.002)
            bench.record(FAILOVER, 1000 * (time.monotonic() - killed))
            west.wait_events(out=1)


def run(bench: Bench) -> None:
    count = bench.size(500_000)
    corpora = [corpus.plain(bench.folder, count, bench.settings.corpus), corpus.java(bench.folder, count)]
    for _ in bench.runs():
        for records in corpora:
            with_kafka_down(bench, records)
        fail_over(bench)
    for measure, limit in {RAW_PEAK: 24, PARSE_PEAK: 28, RELOAD: 1000, FAILOVER: 1000}.items():
        bench.target(measure, at_most=limit)
