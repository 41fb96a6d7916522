"""Numbered log lines, and the audit of what became of them."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from testbed.waiting import PATIENCE, wait_until

_LONGEST_FLOW = 1800.0


def read_lines(*paths: Path) -> list[str]:
    """The finished lines of those files that exist."""
    texts = (path.read_bytes().decode(errors="replace") for path in paths if path.exists())
    return [line for text in texts for line in text.split("\n")[:-1]]


@dataclass(frozen=True)
class Audit:
    written: int
    missing: list[int]
    repeated: list[int]
    # Lines that first arrived after a later one.
    late: list[int]

    @property
    def once(self) -> bool:
        return not self.missing and not self.repeated

    @property
    def exact(self) -> bool:
        """Every line arrived once, and in order."""
        return self.once and not self.late

    def __repr__(self) -> str:
        faults = {"missing": self.missing, "repeated": self.repeated, "late": self.late}
        found = (
            f"{len(ns)} {fault}" + (f" ({ns[0]}..{ns[-1]})" if ns else "") for fault, ns in faults.items()
        )
        return f"{self.written} written, {', '.join(found)}"


class Log:
    """Appends lines such as `app#00000042 xxxx` to a file, which may be rotated between writes."""

    def __init__(self, path: Path, name: str | None = None, width: int = 60) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.name = name or path.stem
        self.written = 0
        self._padding = "x" * (width - len(self.name) - 10)
        self._pattern = re.compile(rf"(?<![\w-]){re.escape(self.name)}#(\d{{8}}) {self._padding}(?!x)")
        self._lock = threading.Lock()

    def line(self, number: int) -> str:
        return f"{self.name}#{number:08} {self._padding}"

    def write(self, count: int) -> None:
        with self._lock:
            self._append([self.line(n) for n in range(self.written, self.written + count)])
            self.written += count

    def _append(self, lines: list[str]) -> None:
        with self.path.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    @contextmanager
    def flowing(self, per_second: int) -> Iterator[None]:
        """Writes steadily in the background while the block runs."""
        done = threading.Event()

        def flow() -> None:
            started, sent = time.monotonic(), 0
            while not done.wait(0.01) and (elapsed := time.monotonic() - started) < _LONGEST_FLOW:
                due = int(elapsed * per_second) - sent
                self.write(due)
                sent += due

        writer = threading.Thread(target=flow, daemon=True)
        writer.start()
        try:
            yield
        finally:
            done.set()
            writer.join()

    def rotate(self, to: Path) -> None:
        """Renames the file, between two writes."""
        with self._lock:
            self.path.rename(to)
            self.path.touch()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Holds the writer back, so that a rotator loses nothing by itself."""
        with self._lock:
            yield

    def numbers(self, arrived: Iterable[str]) -> list[int]:
        """Finds this log's whole lines, also inside JSON. Other lines are passed over."""
        return [int(number) for number in self._pattern.findall("\n".join(arrived))]

    def audit(self, arrived: Iterable[str]) -> Audit:
        seen: set[int] = set()
        repeated, late, highest = [], [], -1
        for number in self.numbers(arrived):
            if number in seen:
                repeated.append(number)
            elif number < highest:
                late.append(number)
            seen.add(number)
            highest = max(highest, number)
        return Audit(self.written, [n for n in range(self.written) if n not in seen], repeated, late)

    def wait_delivered(self, read: Callable[[], Iterable[str]], timeout: float = PATIENCE) -> Audit:
        """Waits until `read` has every line, and returns the audit."""

        def complete() -> Audit | None:
            audit = self.audit(read())
            return None if audit.missing else audit

        return wait_until(complete, f"all of {self.name} to arrive", timeout, lambda: self.audit(read()))


@contextmanager
def all_flowing(logs: Iterable[Log], per_second: int) -> Iterator[None]:
    with ExitStack() as stack:
        for log in logs:
            stack.enter_context(log.flowing(per_second))
        yield
