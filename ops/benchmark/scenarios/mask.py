"""Mask every kind of secret in Java, JSON and access logs."""

import random
import re
from pathlib import Path

from benchmark import corpus, steps, structured
from benchmark.frame import Bench
from benchmark.shipping import check_same

NODE = "MB per CPU-second, whole node"
WITHOUT = "the same without the step"
STEP = "MB per CPU-second, step alone"

_MASK = [{"type": "mask"}]
# One line in this many gets a secret. The corpora's own addresses come on top.
_EVERY = 50
_SECRETS = {
    "card 4111 " + "1111 " * 3: "card [card] ",
    "for ada.lovelace@example.com ": "for [email] ",
    "via 2001:db8::8a2e:370:7334 ": "via [ip] ",
    "with Bearer " + "a1B2c3D4" * 4 + " ": "with Bearer [token] ",
    "password=" + "hunter" * 2 + " ": "password=[token] ",
}
_ADDRESS = re.compile(r"\b(192\.0\.2|198\.51\.100|203\.0\.113)\.\d+")
# A few random ids are valid card numbers, and may be masked or not.
_ID = re.compile(r'"session":"(\d+|\[card\])"')
# Where free text starts in the lines of each corpus.
_TEXT_START = re.compile(r'"message":"|" "| - (?=[A-Z\d])')
# The clock's step, which keeps a tiny run from dividing by zero.
_SHORTEST = 1e-6


def _plant(path: Path) -> list[str]:
    """Adds secrets to a file, and returns its lines as they should be once masked."""
    chance = random.Random(2024)
    lines = path.read_text().splitlines()
    masked = lines.copy()
    for index in range(0, len(lines), _EVERY):
        line = lines[index]
        if start := _TEXT_START.search(line):
            secret = chance.choice(list(_SECRETS))
            lines[index] = line[: start.end()] + secret + line[start.end() :]
            masked[index] = line[: start.end()] + _SECRETS[secret] + line[start.end() :]
    corpus.write(path, lines)
    return [_ADDRESS.sub("[ip]", line) for line in masked]


def run(bench: Bench) -> None:
    count = bench.size(1_000_000)
    makers = {"Java": corpus.plain, "JSON": structured.json_logs, "access": structured.access_logs}
    for name, make in makers.items():
        subject = f"{name} logs"
        records = make(bench.folder, count)
        expected = _plant(records.path)
        bench.note(f"{subject}: {records.describe()}")
        masked = steps.output(bench, records.path, _MASK)
        check_same(subject, *([_ID.sub("", line) for line in lines] for lines in (masked, expected)))
        megabytes = records.path.stat().st_size / 1e6
        for _ in bench.runs():
            plain = steps.cpu_seconds(bench, records.path, [], count)
            masking = steps.cpu_seconds(bench, records.path, _MASK, count)
            bench.record(NODE, megabytes / masking, subject)
            bench.record(WITHOUT, megabytes / plain, subject)
            bench.record(STEP, megabytes / max(masking - plain, _SHORTEST), subject)
        bench.target(STEP, at_least=300, subject=subject)
        records.path.unlink()
    bench.note("The step's own cost is the node's CPU time with it, less that without it.")
