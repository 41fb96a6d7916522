"""The results as Markdown tables and as JSON."""

import math
import os
import platform
from dataclasses import asdict
from pathlib import Path

from benchmark.frame import ROLLWAY, Bench, Figure, Target
from testbed.topologies import Json


def number(value: float) -> str:
    """With three significant digits, or all its whole ones."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{0 if value == int(value) else decimals}f}"


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    return f"{len(os.sched_getaffinity(0))} cores, {model}, Linux {platform.release()}"


def _cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    low, high = number(min(figure.samples)), number(max(figure.samples))
    return number(figure.median) + (f" ({low} to {high})" if low != high else "")


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return [
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in [rows[0], rule, *rows[1:]]
    ]


def _verdict(target: Target) -> str:
    bounds = {"at least": target.at_least, "at most": target.at_most}
    wanted = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if bound is not None)
    ratio = f" times that of {target.against}" if target.against else ""
    outcome = "met" if target.met else "MISSED"
    return f"- {outcome}: {target.measure}: {number(target.value)}{ratio}; wanted {wanted}"


def as_markdown(bench: Bench) -> str:
    measures = list(dict.fromkeys(measure for measure, _ in bench.figures))
    subjects = sorted(
        dict.fromkeys(subject for _, subject in bench.figures), key=lambda name: name != ROLLWAY
    )
    rows = [
        [measure, *(_cell(bench.figures.get((measure, name))) for name in subjects)] for measure in measures
    ]
    parts = [
        [f"## {bench.name}: {bench.title}"],
        bench.notes,
        _table([["", *subjects], *rows]),
        [_verdict(target) for target in bench.targets],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def as_json(bench: Bench) -> Json:
    return {
        "title": bench.title,
        "notes": bench.notes,
        "figures": [asdict(figure) | {"median": figure.median} for figure in bench.figures.values()],
        "targets": [asdict(target) | {"met": target.met} for target in bench.targets],
    }
