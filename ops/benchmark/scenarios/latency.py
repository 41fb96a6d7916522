"""From a write to its arrival in a local file sink, at 1,000 lines/s, with and without reloads."""

import signal
import time

from benchmark.frame import Bench, percentile
from testbed.lines import Log
from testbed.node import Node
from testbed.topologies import Json, file_sink, pipeline, tail, write_topology

P99 = "p99 ms"
EXTRA = "extra pause in a reload, p99 ms"
# The lines that belong to one reload.
PERIOD = 50


def delays(bench: Bench, count: int, reloading: bool) -> list[float]:
    """Each line's delay in milliseconds."""
    with bench.trial() as (folder, stack):
        log, out = Log(folder / "logs/app.log"), folder / "out.log"

        def version(number: int) -> Json:
            steps = [{"type": "static", "fields": {"version": number}}]
            return pipeline(
                tail(log.path, interceptors=steps), file_sink(out, roll_size=f"{100 + number}GiB")
            )

        node = stack.enter_context(Node(folder / "node").configure(version(0))).start()
        log.write(1)
        node.wait_events(out=1)
        written: list[float] = []
        arrived: list[float] = []
        started = time.monotonic()
        while len(arrived) < count:
            now = time.monotonic()
            if now > started + count / 1000 + 60:
                raise TimeoutError(f"only {len(arrived)} of {count} lines arrived")
            if len(written) < min(count, (now - started) * 1000):
                if reloading and len(written) % PERIOD == 0:
                    write_topology(node.config, version(1 + len(written)))
                    node.signal(signal.SIGHUP)
                written.append(time.monotonic())
                log.write(1)
            lines = out.stat().st_size // (len(log.line(0)) + 1) - 1
            arrived += [time.monotonic()] * (lines - len(arrived))
            time.sleep(0.0002)
        if not log.audit(out.read_text().splitlines()).exact or node.status()["config"].get("error"):
            raise RuntimeError(f"lines were lost or repeated, or a reload failed: {node.explain()}")
        return [1000 * (end - start) for start, end in zip(written, arrived, strict=True)]


def worst_of_each_period(samples: list[float]) -> list[float]:
    return [max(samples[start : start + PERIOD]) for start in range(0, len(samples), PERIOD)]


def run(bench: Bench) -> None:
    count = bench.size(5000)
    bench.note(f"{count:,} lines; a reload every {PERIOD} ms replaces the interceptors and the sink.")
    for _ in bench.runs():
        calm, reloaded = delays(bench, count, False), delays(bench, count, True)
        bench.record("median ms", percentile(calm, 50))
        bench.record(P99, percentile(calm, 99))
        bench.record("p99 ms with reloads", percentile(reloaded, 99))
        pauses = [percentile(worst_of_each_period(samples), 99) for samples in (calm, reloaded)]
        bench.record(EXTRA, max(0, pauses[1] - pauses[0]))
    bench.target(P99, at_most=20)
    bench.target(EXTRA, at_most=10)
