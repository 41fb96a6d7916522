"""The frame of a command that starts servers."""

import io
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def workspace(name: str) -> Iterator[tuple[Path, ExitStack]]:
    """A temporary folder and a stack. Both are cleared up, also at Ctrl-C, SIGTERM and the terminal's end."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        with tempfile.TemporaryDirectory(prefix=f"rollway-{name}-") as folder, ExitStack() as stack:
            yield Path(folder), stack
    except KeyboardInterrupt:
        sys.exit("Interrupted; everything is stopped and removed.")


def wait_for_interrupt() -> None:
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)
