"""A collector with 4 agents and with 1,000."""

import time

from benchmark import corpus
from benchmark.frame import MIB, Bench
from benchmark.shippers import PARSING
from benchmark.shipping import PEAK, start_collector
from testbed.node import Nodes
from testbed.topologies import pipeline, tail

ON_DEMAND = True

RATE = "thousand events per collector's CPU-second"
CORES = "cores that the collector used"
FEW, MANY, FEW_PARSED = "4 agents", "1,000 agents", "4 agents, parsing"
# Enough work that the collector, and not the agents beside it, sets the pace.
STEPS = [
    *PARSING,
    {"type": "parse_time", "field": "time", "format": "yyyy-MM-dd HH:mm:ss,SSS"},
    {"type": "search_replace", "regex": r"\d+", "replacement": "#"},
    {"type": "key_value"},
]


def collect(bench: Bench, subject: str, agents: int, **source_options: object) -> None:
    with bench.trial() as (folder, stack):
        lines = corpus.plain(folder, bench.size(8_000_000) // agents, bench.settings.corpus)
        collector, sink = start_collector(folder / "collector", stack, **source_options)
        nodes = stack.enter_context(Nodes(folder / "agents"))
        logs = folder / "logs"
        logs.mkdir()
        (logs / "first.log").write_text(f"{lines.kept[0]}\n")
        for _ in range(agents):
            nodes.make().configure(pipeline(tail(logs / "*.log"), sink)).spawn()
        collector.wait_taken(agents)

        # All the agents are connected, and read the same file as soon as it appears.
        started, used = time.monotonic(), collector.cpu_seconds()
        lines.path.rename(logs / "all.log")
        total = agents * (lines.count + 1)
        collector.wait_for(lambda: collector.events()["in"] >= total, f"{total} events", 600, pause=0.05)
        used = collector.cpu_seconds() - used
        bench.record(RATE, total / used / 1000, subject)
        bench.record(CORES, used / (time.monotonic() - started), subject)
        bench.record(PEAK, collector.peak_rss() / MIB, subject)


def run(bench: Bench) -> None:
    bench.note(f"{bench.size(8_000_000):,} lines into a null sink. The agents share the collector's machine.")
    for _ in bench.runs():
        collect(bench, FEW, 4)
        collect(bench, MANY, bench.size(1000))
        collect(bench, FEW_PARSED, 4, interceptors=STEPS)
    bench.target(RATE, at_least=0.8, against=FEW, subject=MANY)
    bench.target(PEAK, at_most=96, subject=MANY)
    bench.target(CORES, at_least=1.2, subject=FEW_PARSED)
