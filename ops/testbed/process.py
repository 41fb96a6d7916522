"""A child process that logs to a file and cannot outlive this one."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

from testbed.waiting import PATIENCE, wait_until

T = TypeVar("T")

# The kernel sends the parent-death signal when the thread that forked ends, so one lasting thread forks.
_forker = ThreadPoolExecutor(1, "forker")


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    """Ours, without the variables that could point a program at a real fleet or a real AWS account.

    A test that has a mock of the instance metadata service sets AWS_EC2_METADATA_DISABLED to "false".
    """
    hidden = ("ROLLWAY_", "AWS_")
    names = (name for name in os.environ if not name.startswith(hidden) or name == "ROLLWAY_THREADS")
    return {name: os.environ[name] for name in names} | {"AWS_EC2_METADATA_DISABLED": "true"} | dict(extra)


def run(*command: object) -> str:
    """Runs a command to its end and returns its output, which a failure includes."""
    words = [str(word) for word in command]
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{words[0]} exited with {result.returncode}:\n{result.stdout[-4000:]}")
    return result.stdout


class Process:
    """Can be started again after it ends. Leaving a `with` block kills it."""

    def __init__(self, command: Sequence[object], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.command = [str(word) for word in command]
        self.log_file = log
        self.env = dict(env or {})
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def spawn(self) -> Self:
        """Starts it without waiting until it is ready."""
        if self.running:
            raise RuntimeError(f"{self.command[0]} is running already")
        self.log_file.parent.mkdir(parents=True, exist_ok=True)
        with self.log_file.open("ab") as log:
            self._child = _forker.submit(
                lambda: subprocess.Popen(
                    ["setpriv", "--pdeathsig", "KILL", *self.command],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=environment(self.env),
                    start_new_session=True,
                )
            ).result()
        return self

    def spawn_until_logged(self, text: str, what: str, pause: float = 0.2) -> Self:
        """Starts it and waits until this run has logged `text`."""
        earlier = self.log().count(text) if self.log_file.exists() else 0
        self.spawn().wait_for(lambda: self.log().count(text) > earlier, what, pause=pause)
        return self

    @property
    def child(self) -> "subprocess.Popen[bytes]":
        if self._child is None:
            raise RuntimeError(f"{self.command[0]} was never started")
        return self._child

    @property
    def pid(self) -> int:
        return self.child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def log(self) -> str:
        """Its standard output and error, over all its runs."""
        return self.log_file.read_text(errors="replace")

    def wait_for(
        self, condition: Callable[[], T | None], what: str, timeout: float = PATIENCE, pause: float = 0.2
    ) -> T:
        """Like wait_until, but fails at once if the process ends."""

        def check() -> T | None:
            if not self.running:
                raise RuntimeError(f"exit status {self.child.returncode} before {what}:\n{self.explain()}")
            return condition()

        return wait_until(check, what, timeout, self.explain, pause)

    def explain(self) -> str:
        return self.log()[-3000:]

    def signal(self, number: signal.Signals) -> None:
        self.child.send_signal(number)

    def wait(self, timeout: float = PATIENCE) -> int:
        return self.child.wait(timeout)

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit status."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        if self.running:
            self.signal(signal.SIGKILL)
            self.wait()

    def freeze(self) -> None:
        """Returns when all its threads have stopped. Until then it could still take a request."""
        self.signal(signal.SIGSTOP)
        if self.running:
            os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def rss(self) -> int:
        """Resident bytes."""
        return self._measure("VmRSS") * 1024

    def anonymous_rss(self) -> int:
        """Resident bytes but for those of mapped files, such as code."""
        return self._measure("RssAnon") * 1024

    def peak_rss(self) -> int:
        return self._measure("VmHWM") * 1024

    def threads(self) -> int:
        return self._measure("Threads")

    def descriptors(self) -> int:
        return sum(1 for _ in Path(f"/proc/{self.pid}/fd").iterdir())

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, also those that have ended."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        return time.clock_gettime(clock.value)

    def _measure(self, key: str) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"\n{key}:")[2].split()[0])
