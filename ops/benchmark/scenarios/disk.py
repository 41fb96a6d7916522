"""Lines through a disk buffer to Kafka."""

from benchmark import corpus
from benchmark.frame import Bench
from benchmark.shippers import FLUENT_BIT, LIMIT, RSYSLOG, agents, bare_loop
from benchmark.shipping import EFFICIENCY, ship_to_mock


def run(bench: Bench) -> None:
    lines = corpus.plain(bench.folder, bench.size(600_000), bench.settings.corpus)
    bench.note(f"{lines.describe()} Only Rollway syncs its buffer. The bare loop has none.")
    for _ in bench.runs():
        for subject, shipper in (agents(bench.settings) | {LIMIT: bare_loop}).items():
            ship_to_mock(bench, subject, shipper, lines, disk=True)
    for peer, ratio in {LIMIT: 0.55, RSYSLOG: 20, FLUENT_BIT: 2}.items():
        bench.target(EFFICIENCY, at_least=ratio, against=peer)
