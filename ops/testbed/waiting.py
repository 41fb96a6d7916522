"""Waiting on a condition, which holds on a loaded machine where sleeping does not."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 90.0


def wait_until(
    condition: Callable[[], T | None],
    what: str,
    timeout: float = PATIENCE,
    explain: Callable[[], object] | None = None,
    pause: float = 0.2,
) -> T:
    """Returns the condition's first true result. `explain` adds what was seen instead to a timeout.

    It asks less often as time passes, but at least every `pause` seconds.
    """
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        if waited > timeout:
            seen = f": {explain()}" if explain else ""
            raise TimeoutError(f"waited {timeout:g} s for {what}{seen}")
        time.sleep(min(pause, 0.002 + waited / 10))
    return result
