"""Many files of which few are active, and one line without end, under `ulimit -n 1024`."""

import time
from contextlib import ExitStack
from pathlib import Path

from benchmark.frame import MIB, ROLLWAY, Bench
from testbed.lines import Log
from testbed.node import Node, Nodes
from testbed.topologies import pipeline, tail

ON_DEMAND = True

PEAK = "peak MiB"
IDLE = "idle, % of a core"
ACTIVE = "100 files at 10 lines/s each, % of a core"
FIRST = "CPU seconds to find and read them all"
GROWTH = "MiB of growth during the long line"
FEWER = "a tenth of the files"

# Long enough to hold the full scan that runs once a minute.
IDLE_SECONDS = 70
ACTIVE_SECONDS = 5


def start(folder: Path, stack: ExitStack) -> Node:
    topology = pipeline(tail(folder / "logs" / "*.log"), {"type": "null"})
    node = stack.enter_context(Nodes(folder)).make().configure(topology)
    node.command[:0] = ["prlimit", "--nofile=1024:1024"]
    return node.start()


def many_files(bench: Bench, count: int, subject: str) -> None:
    with bench.trial() as (folder, stack):
        logs = [Log(folder / "logs" / f"service-{number}.log") for number in range(count)]
        for log in logs:
            log.write(10)
        node = start(folder, stack)
        node.wait_events(out=10 * count)
        bench.record(FIRST, node.cpu_seconds(), subject)

        before, began = node.cpu_seconds(), time.monotonic()
        for _ in range(10 * ACTIVE_SECONDS):
            for log in logs[:: max(1, count // 100)]:
                log.write(1)
            time.sleep(0.1)
        bench.record(ACTIVE, 100 * (node.cpu_seconds() - before) / (time.monotonic() - began), subject)
        node.wait_events(out=sum(log.written for log in logs))

        before = node.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        bench.record(IDLE, 100 * (node.cpu_seconds() - before) / IDLE_SECONDS, subject)
        bench.record(PEAK, node.peak_rss() / MIB, subject)


def long_line(bench: Bench, mebibytes: int) -> None:
    with bench.trial() as (folder, stack):
        log = Log(folder / "logs" / "app.log")
        log.write(1)
        node = start(folder, stack)
        node.wait_events(out=1)
        before = node.peak_rss()
        with log.path.open("ab") as file:
            file.writelines(b"x" * MIB for _ in range(mebibytes))
            file.write(b"\n")
        log.write(1)
        node.wait_events(out=3)
        bench.record(GROWTH, (node.peak_rss() - before) / MIB)


def run(bench: Bench) -> None:
    count, mebibytes = bench.size(10_000), bench.size(1024)
    bench.note(f"{count:,} files in one folder, to a null sink; the long line has {mebibytes:,} MiB")
    for _ in bench.runs():
        many_files(bench, count, ROLLWAY)
        many_files(bench, max(1, count // 10), FEWER)
        long_line(bench, mebibytes)
    bench.target(PEAK, at_most=40)
    bench.target(IDLE, at_most=1)
    bench.target(FIRST, at_most=10, against=FEWER)
    bench.target(GROWTH, at_most=4)
