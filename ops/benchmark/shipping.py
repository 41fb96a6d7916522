"""Measuring a shipper as it puts a corpus into Kafka, and checking what arrived."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmark.corpus import Corpus
from benchmark.frame import MIB, Bench
from benchmark.shippers import LIMIT, RSYSLOG, Job, Shipper, Transform, agents, bare_loop
from benchmark.structured import canonical
from testbed.kafka import Kafka
from testbed.node import Node
from testbed.places import program
from testbed.ports import free_address
from testbed.process import Process, run
from testbed.records import TopicReader
from testbed.topologies import Json, pipeline

EFFICIENCY = "thousand events per CPU-second"
PEAK = "peak MiB"
PARTITIONS = 12

_LONGEST_RUN = 900
# The mock broker keeps only its last few megabytes.
_SAMPLE = 2000


def mock_job(path: Path, folder: Path, stack: ExitStack, parse: bool = False, disk: bool = False) -> Job:
    """Starts a mock broker for a job."""
    broker = stack.enter_context(Process([program("mock_broker"), "logs"], folder / "broker.log")).spawn()
    address = broker.wait_for(lambda: broker.log().strip(), "the mock broker's address")
    return Job(path, address, "logs", parse=parse, disk=disk)


def bytes_sent(process: Process) -> int:
    """Over its open TCP connections."""
    sockets = run("ss", "--tcp", "--info", "--processes", "--numeric", "--oneline").splitlines()
    own = (line for line in sockets if f"pid={process.pid}," in line)
    return sum(int(count) for line in own for count in re.findall(r"bytes_acked:(\d+)", line))


def measure(bench: Bench, subject: str, process: Process, corpus: Corpus, arrived: Callable[[], int]) -> None:
    """Runs a shipper, its start included, until all has arrived."""
    with process:
        started = time.monotonic()
        process.spawn()
        process.wait_for(
            lambda: arrived() >= len(corpus.kept), f"{subject} to deliver", _LONGEST_RUN, pause=0.02
        )
        seconds = time.monotonic() - started
        bench.record(EFFICIENCY, corpus.count / process.cpu_seconds() / 1000, subject)
        bench.record("wall seconds", seconds, subject)
        bench.record(PEAK, process.peak_rss() / MIB, subject)
        bench.record("MB sent", bytes_sent(process) / 1e6, subject)
    if arrived() != len(corpus.kept):
        raise RuntimeError(f"{subject} sent {arrived()} events, not {len(corpus.kept)}")


def check_content(subject: str, corpus: Corpus, values: list[str], expected: list[str]) -> None:
    """In any order. A peer may add members to its JSON, and leave a record its last line break."""

    def body(value: str) -> str:
        event = json.loads(value)
        message: str = event["message"].rstrip("\n")
        if not corpus.event(event["message"]).items() <= event.items():
            raise RuntimeError(f"{subject} extracted the wrong fields: {value}")
        return message

    check_same(subject, list(map(body, values)) if corpus.parsed else values, expected)


def check_same(subject: str, values: list[str], expected: list[str]) -> None:
    found, wanted = Counter(values), Counter(expected)
    if found != wanted:
        raise RuntimeError(
            f"{subject} sent {list(found - wanted)[:2]} in place of {list(wanted - found)[:2]}"
        )


def ship_to_mock(bench: Bench, subject: str, shipper: Shipper, corpus: Corpus, disk: bool = False) -> None:
    with bench.trial() as (folder, stack):
        job = mock_job(corpus.path, folder, stack, corpus.parsed, disk)
        reader = stack.enter_context(TopicReader(job.broker, [job.topic]))
        measure(bench, subject, shipper(job, folder), corpus, reader.count)
        reader.skip_to_last(_SAMPLE)
        check_content(subject, corpus, reader.lines(), corpus.kept[-_SAMPLE:])


def ship_to_broker(
    bench: Bench,
    kafka: Kafka,
    subject: str,
    shipper: Shipper,
    corpus: Corpus,
    suffixes: Sequence[str] = ("",),
) -> None:
    """Into new topics: the job's, with each suffix. A subject's first run is read back in full."""
    with bench.trial() as (folder, stack):
        job = Job(corpus.path, kafka.address, folder.name, PARTITIONS // len(suffixes), corpus.parsed)
        topics = [job.topic + suffix for suffix in suffixes]
        kafka.create_topics(topics, job.partitions)
        reader = stack.enter_context(kafka.reader(*topics))
        reader.count()
        measure(bench, subject, shipper(job, folder), corpus, reader.count)
        if len(bench.figures[EFFICIENCY, subject].samples) == 1:
            check_content(subject, corpus, reader.lines(), corpus.kept)


def start_collector(folder: Path, stack: ExitStack, **source_options: object) -> tuple[Node, Json]:
    """A collector that counts events and keeps none, and the options of a sink that sends to it."""
    address = free_address()
    topology = pipeline({"type": "relay", "listen": address, **source_options}, {"type": "null"})
    collector = stack.enter_context(Node(folder).configure(topology)).start()
    return collector, {"type": "relay", "hosts": [address]}


def judge_efficiency(bench: Bench, ratios: dict[str, float]) -> None:
    for peer, ratio in ratios.items():
        bench.target(EFFICIENCY, at_least=ratio, against=peer)


def compare_on_mock(bench: Bench, corpus: Corpus, ratios: dict[str, float], disk: bool = False) -> None:
    """Rollway, the peers and the bare loop in turn. `ratios` are Rollway's targets against the others."""
    bench.note(corpus.describe())
    for _ in bench.runs():
        for subject, shipper in (agents(bench.settings) | {LIMIT: bare_loop}).items():
            ship_to_mock(bench, subject, shipper, corpus, disk)
    judge_efficiency(bench, ratios)


def compare_transform(bench: Bench, corpus: Corpus, transform: Transform, ratios: dict[str, float]) -> None:
    """Rollway and Fluent Bit in turn, on a structured corpus. Both must send exactly its events."""
    bench.note(corpus.describe())
    shippers = {subject: shipper for subject, shipper in agents(bench.settings).items() if subject != RSYSLOG}
    for _ in bench.runs():
        for subject, shipper in shippers.items():
            with bench.trial() as (folder, stack):
                job = replace(mock_job(corpus.path, folder, stack), transform=transform)
                reader = stack.enter_context(TopicReader(job.broker, [job.topic]))
                measure(bench, subject, shipper(job, folder), corpus, reader.count)
                reader.skip_to_last(_SAMPLE)
                sent = [canonical(json.loads(value)) for value in reader.lines()]
                check_same(subject, sent, corpus.kept[-_SAMPLE:])
    judge_efficiency(bench, ratios)
