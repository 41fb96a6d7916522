"""CPU for tailing a log that grows steadily, into Kafka."""

import itertools
import time

from benchmark import corpus
from benchmark.frame import Bench
from benchmark.shippers import FLUENT_BIT, RSYSLOG, Shipper, agents
from benchmark.shipping import mock_job
from testbed.records import TopicReader

ON_DEMAND = True

# The log is written once a millisecond, with this many lines.
LINES_PER_WRITE = {"% of a core at 1,000 lines/s": 1, "% of a core at 10 MB/s": 72}


def follow(bench: Bench, shipper: Shipper, writes: list[bytes]) -> float:
    """Returns the shipper's share of a core."""
    with bench.trial() as (folder, stack):
        job = mock_job(folder / "app.log", folder, stack)
        reader = stack.enter_context(TopicReader(job.broker, [job.topic]))
        log = stack.enter_context(job.path.open("ab", buffering=0))
        log.write(b"the shipper has started\n")
        process = stack.enter_context(shipper(job, folder)).spawn()
        process.wait_for(reader.count, "the first line")

        started, used = time.monotonic(), process.cpu_seconds()
        for number, block in enumerate(writes):
            time.sleep(max(0, started + number / 1000 - time.monotonic()))
            log.write(block)
        total = 1 + sum(block.count(b"\n") for block in writes)
        process.wait_for(lambda: reader.count() == total, f"{total} lines", pause=0.02)
        return (process.cpu_seconds() - used) / (len(writes) / 1000)


def run(bench: Bench) -> None:
    count = bench.size(5000)
    bench.note(f"One write a millisecond, for {count / 1000:g} s.")
    for measure, size in LINES_PER_WRITE.items():
        lines = (f"{line}\n".encode() for line in corpus.records(count * size))
        writes = [b"".join(itertools.islice(lines, size)) for _ in range(count)]
        for _ in bench.runs():
            for subject, shipper in agents(bench.settings).items():
                bench.record(measure, 100 * follow(bench, shipper, writes), subject)
        for peer in (RSYSLOG, FLUENT_BIT):
            bench.target(measure, at_most=0.5, against=peer)
