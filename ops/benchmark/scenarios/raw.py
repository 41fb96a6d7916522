"""Lines from a file to Kafka, as they are."""

from benchmark import corpus
from benchmark.frame import Bench
from benchmark.shippers import FLUENT_BIT, LIMIT, RSYSLOG, agents, bare_loop
from benchmark.shipping import EFFICIENCY, PEAK, ship_to_mock


def run(bench: Bench) -> None:
    lines = corpus.plain(bench.folder, bench.size(2_000_000), bench.settings.corpus)
    bench.note(lines.describe())
    for _ in bench.runs():
        for subject, shipper in (agents(bench.settings) | {LIMIT: bare_loop}).items():
            ship_to_mock(bench, subject, shipper, lines)
    for peer, ratio in {LIMIT: 0.85, RSYSLOG: 5.5, FLUENT_BIT: 2.3}.items():
        bench.target(EFFICIENCY, at_least=ratio, against=peer)
    bench.target(PEAK, at_most=24)
