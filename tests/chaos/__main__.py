"""Runs eight agents, two collectors, a ZooKeeper ensemble, Kafka, OpenSearch and S3 on loopback. Numbered
lines flow through rounds of up to three faults at once, and after each round the guarantees are checked. A
seed fixes the faults and their order, but not their timing."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack

from chaos.checks import MIB, BrokenGuaranteeError, Checks
from chaos.faults import FAULTS, Fault
from chaos.fleet import WITNESSES, Fleet
from testbed.lines import all_flowing
from testbed.workspace import workspace

LINES_PER_SECOND = 1000


def rounds(faults: list[Fault], chance: random.Random) -> Iterator[list[Fault]]:
    """Deals from a shuffled deck, so that every fault comes once before any comes twice."""
    while True:
        deck = chance.sample(faults, len(faults))
        while deck:
            hand = [deck.pop()]
            stays_gentle = hand[0].gentle and chance.random() < 0.7
            for fault in list(deck):
                overlaps = any(fault.needs & other.needs for other in hand)
                if len(hand) < 3 and not overlaps and (fault.gentle or not stays_gentle):
                    hand.append(fault)
                    deck.remove(fault)
            yield hand


def play(fleet: Fleet, hand: list[Fault], longest: float) -> None:
    with all_flowing(fleet.writers.values(), LINES_PER_SECOND):
        with ExitStack() as harm:
            for fault in hand:
                time.sleep(fleet.chance.uniform(0.05, 0.4))
                print(f"  {fault.name} {harm.enter_context(fault.inject(fleet))}".rstrip())
            time.sleep(longest * fleet.chance.random() ** 3)
        time.sleep(0.3)


def run(fleet: Fleet, arguments: argparse.Namespace) -> None:
    checks = Checks(fleet)
    faults = [fault for fault in FAULTS if fault.name in arguments.only or not arguments.only]
    began, count = time.monotonic(), 0
    for hand in rounds(faults, random.Random(arguments.seed)):
        started = time.monotonic()
        if count >= (arguments.faults or len(faults)) and started - began >= 60 * arguments.minutes:
            break
        gentle = all(fault.gentle for fault in hand)
        print(f"{started - began:.0f} s{', nothing may repeat' if gentle else ''}:")
        play(fleet, hand, arguments.longest)
        checks.after_round(started, gentle)
        count += len(hand)
    checks.at_end()

    lines = sum(log.written for log in fleet.writers.values())
    print(f"\nSeed {arguments.seed}: {count} faults in {(time.monotonic() - began) / 60:.1f} minutes.")
    print(f"{lines:,} lines, no gap, no corrupt event, {checks.repeats:,} repeats after crashes and cuts.")
    for name in WITNESSES:
        early, late = (size / MIB for size in checks.memory_of(name))
        print(f"{name} was never restarted: {early:.1f} MiB in the first half, {late:.1f} in the second.")


def main() -> None:
    parser = argparse.ArgumentParser("ops/chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1)
    add("--faults", type=int, metavar="N", help="at least this many (default: each kind once)")
    add("--minutes", type=float, default=0, metavar="N", help="for at least this long")
    add(
        "--longest",
        type=float,
        default=20,
        metavar="SECONDS",
        help="that a round's faults last (default: 20)",
    )
    names = [fault.name for fault in FAULTS]
    add("--only", action="append", default=[], choices=names, metavar="FAULT", help="of: " + ", ".join(names))
    add(
        "--acknowledge-early", action="store_true", help="break the collectors, to see that the checks notice"
    )
    arguments = parser.parse_args()
    with workspace("chaos") as (folder, stack):
        fleet = Fleet(folder, stack, arguments.seed, arguments.acknowledge_early)
        try:
            run(fleet, arguments)
        except (BrokenGuaranteeError, RuntimeError, TimeoutError) as error:
            kept = tempfile.mkdtemp(prefix="rollway-chaos-failure-")
            for node in fleet.nodes.values():
                node.thaw()
                shutil.copy(node.log_file, f"{kept}/{node.id}.log")
                with open(f"{kept}/{node.id}.status", "w") as file:
                    file.write(node.explain())
            sys.exit(f"FAILED with seed {arguments.seed}: {error}\nThe nodes' logs and status are in {kept}")


if __name__ == "__main__":
    main()
