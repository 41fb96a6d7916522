"""A TCP proxy that stands for a bad network."""

import select
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from testbed.listener import Listener
from testbed.ports import free_address, split

_BLOCK_SIZE = 1 << 18


class Proxy:
    """Forwards `address` to `target`. Its threads end when it stops."""

    def __init__(self, target: str, address: str | None = None) -> None:
        self.target = target
        self.address = address or free_address()
        self.accepted = 0
        self.bytes_sent = 0
        # Seconds that each answer of the target is held back. As on a long link, those behind it do not wait.
        self.delay = 0.0
        self._listener: Listener | None = None
        self._links: set[tuple[socket.socket, socket.socket]] = set()
        self._held = 0
        self._lock = threading.Lock()
        self._requests_flow = threading.Event()
        self._answers_flow = threading.Event()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        self.resume()
        self._listener = Listener(self.address, self._accept)
        return self

    def stop(self) -> None:
        """Breaks all connections and refuses new ones, as a dead server would."""
        if self._listener:
            self._listener.close()
            self._listener = None
        self.cut()
        self.resume()

    def cut(self) -> None:
        """Breaks all connections. What a stall held back is lost."""
        with self._lock:
            for link in self._links:
                _shut(*link)
            self._links.clear()

    def stall(self, answers_only: bool = False) -> None:
        """Keeps accepting, but holds back all bytes, or only the target's."""
        self._answers_flow.clear()
        if not answers_only:
            self._requests_flow.clear()

    def resume(self) -> None:
        self._requests_flow.set()
        self._answers_flow.set()

    def connections(self) -> int:
        return len(self._links)

    def is_holding(self) -> bool:
        """Whether a stall is holding back any bytes."""
        return self._held > 0

    def _accept(self, client: socket.socket) -> None:
        try:
            server = socket.create_connection(split(self.target))
        except OSError:
            client.close()
            return
        with self._lock:
            self.accepted += 1
            self._links.add((client, server))
        threading.Thread(target=self._serve, args=(client, server), daemon=True).start()

    def _serve(self, client: socket.socket, server: socket.socket) -> None:
        with client, server:
            answers = threading.Thread(target=self._pump, args=(server, client, True), daemon=True)
            answers.start()
            self._pump(client, server, False)
            answers.join()
            with self._lock:
                self._links.discard((client, server))

    def _pump(self, source: socket.socket, sink: socket.socket, answering: bool) -> None:
        try:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for block in self._delayed(source) if answering else _blocks(source):
                self._wait_for(self._answers_flow if answering else self._requests_flow)
                if not answering:
                    with self._lock:
                        self.bytes_sent += len(block)
                sink.sendall(block)
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            _shut(source, sink)

    def _wait_for(self, flow: threading.Event) -> None:
        if flow.is_set():
            return
        with self._lock:
            self._held += 1
        flow.wait()
        with self._lock:
            self._held -= 1

    def _delayed(self, source: socket.socket) -> Iterator[bytes]:
        """Reads on while a block is held back, and yields each when it is due."""
        held: deque[tuple[float, bytes]] = deque()
        readable = select.poll()
        readable.register(source, select.POLLIN)
        is_open = True
        while is_open or held:
            wait = max(0, held[0][0] - time.monotonic()) if held else None
            if wait == 0:
                yield held.popleft()[1]
            elif not is_open:
                time.sleep(wait or 0)
            elif readable.poll(None if wait is None else 1000 * wait):
                block = source.recv(_BLOCK_SIZE)
                is_open = bool(block)
                if is_open:
                    held.append((time.monotonic() + self.delay, block))


def _blocks(source: socket.socket) -> Iterator[bytes]:
    while block := source.recv(_BLOCK_SIZE):
        yield block


def _shut(*ends: socket.socket) -> None:
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
