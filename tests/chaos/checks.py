"""The guarantees, checked after each round of faults."""

import json
import time
from contextlib import suppress

from chaos.fleet import DIRECT, INDEXER_WITH_IDS, SYSLOG, TOPICS, UPLOADERS, WITNESSES, Fleet
from testbed.node import Node
from testbed.waiting import wait_until

MIB = 1 << 20
MOST_MEMORY = 64 * MIB
MOST_GROWTH = 4 * MIB
# Positions are saved within a second; the rest is allowance for a busy machine.
CHECKPOINT_SECONDS = 10
# How long a line may still take once later ones have arrived and every queue is empty.
GRACE_SECONDS = 15
# The dead letters that the faults can cause. All must be replayed in the end.
SET_ASIDE = {"forbidden_topic", "invalid_record", "unavailable_topic", "unprocessed"}


class BrokenGuaranteeError(Exception):
    pass


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise BrokenGuaranteeError(complaint)


def is_emptied(node: Node) -> bool:
    if "invalid_record" in node.status().get("dead_letters", {}).get("reasons", {}):
        node.local("dead-letters", "replay", "reason=invalid_record")
    return not node.status().get("dead_letters", {}).get("reasons") and node.events()["queued"] == 0


def has_own_topic(number: int) -> bool:
    return f"{number % 100:02}" in TOPICS


def fields_from(name: str) -> set[str]:
    """Each topology on the way adds a field with its name."""
    topologies = {name} if name in (DIRECT, *UPLOADERS) else {SYSLOG if name == SYSLOG else "web", "collect"}
    return {"node", "message", *topologies}


class Checks:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.repeats = 0
        # For each log, a byte for each line: whether it has arrived.
        self.seen = {name: bytearray() for name in fleet.writers}
        # When each check passed, and how many lines each log then had.
        self.passed = [(0.0, dict.fromkeys(fleet.writers, 0))]
        self.memory = {name: [] for name in WITNESSES}

    def after_round(self, started: float, gentle: bool) -> None:
        for node in self.fleet.nodes.values():
            require(node.running, f"{node.id} ended by itself, with {node.child.returncode}")
        age = 0 if gentle else CHECKPOINT_SECONDS
        settled = next(lines for moment, lines in reversed(self.passed) if moment <= max(0, started - age))
        # A gentle round repeats none of its own lines. No round repeats lines that were settled long before.
        self.may_repeat = (
            (lambda name, n: n < settled[name]) if gentle else (lambda name, n: n >= settled[name])
        )
        self._check_delivery()
        self._check_nodes()
        self.passed.append(
            (time.monotonic(), {name: log.written for name, log in self.fleet.writers.items()})
        )

    def at_end(self) -> None:
        for name, samples in self.memory.items():
            early, late = self.memory_of(name)
            require(
                late < early + MOST_GROWTH or len(samples) < 20, f"{name} grew from {early} to {late} bytes"
            )

    def memory_of(self, name: str) -> tuple[int, int]:
        """The most that a witness held after a round, in the run's first half and in its second."""
        samples = self.memory[name]
        return max(samples[: (len(samples) + 1) // 2]), max(samples[len(samples) // 2 :])

    def _check_delivery(self) -> None:
        for name, log in self.fleet.writers.items():
            log.write(1)
            self.seen[name] += bytes(log.written - len(self.seen[name]))

        def is_drained() -> bool:
            empty = self.fleet.syslog.flush() and all(map(is_emptied, self.fleet.nodes.values()))
            self._read()
            return empty and all(seen[-1] for seen in self.seen.values())

        def gaps() -> dict[str, str]:
            self._read()
            return {
                name: f"{seen.count(0)} lines from {seen.index(0)}"
                for name, seen in self.seen.items()
                if 0 in seen
            }

        wait_until(is_drained, "the flow to resume and the queues to drain", explain=gaps)
        with suppress(TimeoutError):
            wait_until(lambda: not gaps(), "the last lines", GRACE_SECONDS)
        require(not gaps(), f"there are gaps: {gaps()}")
        for reader in self.fleet.stored:
            vanished = reader.vanished()
            require(not vanished, f"what had arrived is gone or changed: {vanished}")

    def _read(self) -> None:
        values = [record.value for record in self.fleet.arrived.take()]
        values += [value for reader in self.fleet.stored for value in reader.take()]
        for value in values:
            name, number = self._identify(value)
            seen = self.seen[name]
            if seen[number]:
                self.repeats += 1
                require(name != INDEXER_WITH_IDS, f"line {number} of {name} has a second document")
                require(self.may_repeat(name, number), f"line {number} of {name} was repeated without cause")
            # The others pass a failover or a load balancer, or go in concurrent requests.
            if name == DIRECT and number > 0 and not has_own_topic(number):
                before = number - 2 if has_own_topic(number - 1) else number - 1
                require(seen[before], f"line {number} of {name} came too early")
            seen[number] = 1

    def _identify(self, value: bytes) -> tuple[str, int]:
        with suppress(ValueError, LookupError):
            event = json.loads(value)
            log = self.fleet.writers[event["node"]]
            number = int(event["message"].partition("#")[2][:8])
            if event["message"] == log.line(number) and event.keys() == fields_from(log.name):
                return log.name, number
        raise BrokenGuaranteeError(f"a corrupt event arrived: {value!r}")

    def _check_nodes(self) -> None:
        self.fleet.ctl.wait_live(len(self.fleet.nodes))
        for name, node in self.fleet.nodes.items():
            status = node.wait_topology(
                lambda status: status["state"] == "running" and status["running"] == status["desired"],
                "the desired version to run",
            )
            events = status["events"]
            left = sum(events[key] for key in ("out", "queued", "filtered", "dead_lettered", "dropped"))
            require(
                events["in"] + events["copied"] == left, f"the counters of {name} do not add up: {events}"
            )
            require(not events["dropped"], f"{name} dropped events: {status}")
            reasons = status.get("dead_lettered", {}).keys()
            require(reasons <= SET_ASIDE, f"{name} made dead letters without cause: {status}")
            require(node.peak_rss() < MOST_MEMORY, f"{name} has used {node.peak_rss() / MIB:.0f} MiB")
        for name, samples in self.memory.items():
            samples.append(self.fleet.nodes[name].rss())
