"""Measuring interceptors on a node that does little else: it reads a file, and discards the events."""

from pathlib import Path

from benchmark.frame import Bench
from testbed.node import Node, Nodes
from testbed.topologies import Json, file_sink, pipeline, tail

_LONGEST_RUN = 900


def cpu_seconds(bench: Bench, path: Path, steps: list[Json], kept: int, filtered: int = 0) -> float:
    """Of a whole node, its start included, until it has passed `kept` events and filtered the others."""
    with bench.trial() as (folder, stack):
        topology = pipeline(tail(path, interceptors=steps), {"type": "null"})
        node = stack.enter_context(Node(folder).configure(topology)).start()

        def counts() -> tuple[int, int]:
            events = node.events()
            return events["out"], events["filtered"]

        node.wait_for(lambda: sum(counts()) >= kept + filtered, "the last event", _LONGEST_RUN, pause=0.05)
        seconds = node.cpu_seconds()
        if counts() != (kept, filtered):
            raise RuntimeError(f"the steps kept and filtered {counts()} events, not {(kept, filtered)}")
        return seconds


def output(bench: Bench, path: Path, steps: list[Json]) -> list[str]:
    """The bodies that the steps leave, from a run that is not measured."""
    with bench.trial() as (folder, stack):
        nodes = stack.enter_context(Nodes(folder))
        nodes.once(pipeline(tail(path, interceptors=steps), file_sink(folder / "out")))
        return (folder / "out").read_text().splitlines()
