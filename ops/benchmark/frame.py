"""What a scenario is given, and what it records."""

import itertools
import shutil
import statistics
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROLLWAY = "Rollway"
MIB = 1 << 20


@dataclass(frozen=True)
class Settings:
    runs: int
    scale: float
    corpus: Path | None
    fluent_bit: Path | None
    flume: bool


@dataclass
class Figure:
    measure: str
    subject: str
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@dataclass(frozen=True)
class Target:
    """A bound on one of Rollway's medians, or on its ratio to another subject's."""

    measure: str
    against: str | None
    value: float
    at_least: float | None
    at_most: float | None

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return not (too_low or too_high)


class Bench:
    """One scenario's run. `folder` is removed and `stack` is closed when it ends."""

    def __init__(self, name: str, title: str, settings: Settings, folder: Path, stack: ExitStack) -> None:
        self.name = name
        self.title = title
        self.settings = settings
        self.folder = folder
        self.stack = stack
        self.figures: dict[tuple[str, str], Figure] = {}
        self.targets: list[Target] = []
        self.notes: list[str] = []
        self._trials = itertools.count(1)

    def size(self, full: int) -> int:
        """A count of lines, files or nodes, after --scale."""
        return max(1, round(full * self.settings.scale))

    def runs(self) -> range:
        """Loop over the subjects inside this loop, so that their runs are interleaved."""
        return range(self.settings.runs)

    @contextmanager
    def trial(self) -> Iterator[tuple[Path, ExitStack]]:
        """A folder and a stack for one run."""
        folder = self.folder / f"trial-{next(self._trials)}"
        folder.mkdir()
        with ExitStack() as stack:
            yield folder, stack
        shutil.rmtree(folder)

    def record(self, measure: str, value: float, subject: str = ROLLWAY) -> None:
        """Adds a sample. A measure's name includes its unit, as in "peak MiB"."""
        self.figures.setdefault((measure, subject), Figure(measure, subject)).samples.append(value)

    def target(
        self,
        measure: str,
        at_least: float | None = None,
        at_most: float | None = None,
        against: str | None = None,
        subject: str = ROLLWAY,
    ) -> None:
        """Judges what is recorded so far. A target against a peer that did not run is left out."""
        value = self.figures[measure, subject].median
        if against:
            if (measure, against) not in self.figures:
                return
            value /= self.figures[measure, against].median
        name = measure if subject == ROLLWAY else f"{measure}, {subject}"
        self.targets.append(Target(name, against, value, at_least, at_most))

    def note(self, text: str) -> None:
        """A line under the title, such as the input's size."""
        self.notes.append(text)


def percentile(samples: list[float], percent: float) -> float:
    return sorted(samples)[min(len(samples) - 1, int(len(samples) * percent / 100))]
