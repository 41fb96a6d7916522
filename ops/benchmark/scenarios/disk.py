"""Lines through a disk buffer to Kafka."""

from benchmark import corpus
from benchmark.frame import Bench
from benchmark.shippers import FLUENT_BIT, LIMIT, RSYSLOG
from benchmark.shipping import compare_on_mock


def run(bench: Bench) -> None:
    lines = corpus.plain(bench.folder, bench.size(600_000), bench.settings.corpus)
    compare_on_mock(bench, lines, {LIMIT: 0.55, RSYSLOG: 20, FLUENT_BIT: 2}, disk=True)
    bench.note("Only Rollway syncs its buffer. The bare loop has none.")
