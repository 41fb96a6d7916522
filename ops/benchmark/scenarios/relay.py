"""An agent's cost of sending lines to a collector."""

from benchmark import corpus
from benchmark.frame import ROLLWAY, Bench
from benchmark.shippers import FLUENT_BIT, RSYSLOG, agents
from benchmark.shipping import judge_efficiency, measure, ship_to_mock, start_collector
from testbed.node import Node
from testbed.topologies import pipeline, tail


def relay(bench: Bench, lines: corpus.Corpus) -> None:
    with bench.trial() as (folder, stack):
        collector, sink = start_collector(folder / "collector", stack)
        agent = Node(folder / "agent").configure(pipeline(tail(lines.path), sink))
        measure(bench, ROLLWAY, agent, lines, lambda: collector.events()["out"])


def run(bench: Bench) -> None:
    lines = corpus.plain(bench.folder, bench.size(2_000_000), bench.settings.corpus)
    bench.note(f"{lines.describe()} The peers send them to Kafka.")
    for _ in bench.runs():
        relay(bench, lines)
        for subject, shipper in agents(bench.settings).items():
            if subject != ROLLWAY:
                ship_to_mock(bench, subject, shipper, lines)
    judge_efficiency(bench, {RSYSLOG: 11, FLUENT_BIT: 4.5})
