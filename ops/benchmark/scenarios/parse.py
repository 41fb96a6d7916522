"""Join stack traces, drop DEBUG, extract three fields, write JSON to Kafka."""

from benchmark import corpus
from benchmark.frame import Bench
from benchmark.shippers import FLUENT_BIT, LIMIT, RSYSLOG, agents, bare_loop
from benchmark.shipping import EFFICIENCY, PEAK, ship_to_mock


def run(bench: Bench) -> None:
    records = corpus.java(bench.folder, bench.size(1_000_000))
    bench.note(records.describe())
    for _ in bench.runs():
        for subject, shipper in (agents(bench.settings) | {LIMIT: bare_loop}).items():
            ship_to_mock(bench, subject, shipper, records)
    for peer, ratio in {LIMIT: 0.75, RSYSLOG: 8.5, FLUENT_BIT: 4}.items():
        bench.target(EFFICIENCY, at_least=ratio, against=peer)
    bench.target(PEAK, at_most=28)
