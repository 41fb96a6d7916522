"""Waiting on a condition, which holds on a loaded machine where sleeping does not."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 90.0


def wait_until(
    condition: Callable[[], T | None],
    what: str,
    timeout: float = PATIENCE,
    explain: Callable[[], object] | None = None,
) -> T:
    """Returns the condition's first true result. `explain` adds what was seen instead to a timeout."""
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        if waited > timeout:
            seen = f": {explain()}" if explain else ""
            raise TimeoutError(f"waited {timeout:g} s for {what}{seen}")
        time.sleep(min(0.2, 0.002 + waited / 10))
    return result


def wait_for_interrupt() -> None:
    """Returns at Ctrl-C, SIGTERM or the terminal's end."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)
