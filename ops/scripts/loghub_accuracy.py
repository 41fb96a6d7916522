#!/usr/bin/env python3
"""Prints the grouping accuracy of `rollwayctl usage` on Loghub's 2,000-line samples, as a Markdown table.

A line counts as right if its group has exactly the lines that share its template in Loghub's labels.
Loghub is at https://github.com/logpai/loghub.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

TOPOLOGY = {
    "format": 1,
    "name": "loghub",
    "sources": {"in": {"type": "tail", "paths": ["/logs/*.log"], "channels": ["main"]}},
    "channels": {"main": {"type": "memory"}},
    "sinks": {"out": {"type": "console", "channel": "main"}},
}


def accuracy(topology: Path, sample: bytes, labels: list[str]) -> float:
    program = Path(os.environ.get("ROLLWAY_BIN", Path(__file__).parents[2] / "build/bin")) / "rollwayctl"
    flags = ["--input", "-", "--top", str(len(labels)), "--event-numbers", "--json"]
    output = subprocess.run(
        [str(program), "usage", str(topology), *flags], input=sample, stdout=subprocess.PIPE, check=True
    )
    report = json.loads(output.stdout)
    if report["events"] != len(labels):
        raise SystemExit(f"the sample has {report['events']} events, but {len(labels)} labels")
    groups: dict[str, list[int]] = defaultdict(list)
    for number, label in enumerate(labels, 1):
        groups[label].append(number)
    found = [pattern["event_numbers"] for pattern in report["patterns"]]
    return sum(len(numbers) for numbers in found if numbers == groups[labels[numbers[0] - 1]]) / len(labels)


def measure(topology: Path, log: Path) -> tuple[float, float]:
    """On the messages alone, and on the whole lines."""
    with Path(f"{log}_structured.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [row["EventId"] for row in rows]
    messages = "".join(row["Content"] + "\n" for row in rows).encode()
    return accuracy(topology, messages, labels), accuracy(topology, log.read_bytes(), labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loghub", type=Path, help="a clone of Loghub")
    logs = sorted(parser.parse_args().loghub.glob("*/*_2k.log"))
    if not logs:
        parser.error("that folder has no NAME/NAME_2k.log; give a clone of Loghub")
    with tempfile.TemporaryDirectory() as folder:
        topology = Path(folder) / "loghub.json"
        topology.write_text(json.dumps(TOPOLOGY))
        results = {log.parent.name: measure(topology, log) for log in logs}
    messages, lines = zip(*results.values(), strict=True)
    results["Mean"] = (statistics.mean(messages), statistics.mean(lines))
    print("| Set | Messages | Whole lines |\n|---|---|---|")
    for name, (on_messages, on_lines) in results.items():
        print(f"| {name} | {on_messages:.3f} | {on_lines:.3f} |")


if __name__ == "__main__":
    main()
