"""A listening socket with a thread that accepts its connections."""

import socket
import threading
from collections.abc import Callable

from testbed.ports import split


class Listener:
    """Calls `accepted` on its own thread, for one connection at a time."""

    def __init__(self, address: str, accepted: Callable[[socket.socket], None]) -> None:
        self._socket = socket.create_server(split(address), backlog=1024)
        self._thread = threading.Thread(target=self._accept, args=(accepted,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Refuses new connections. `accepted` is not called after this returns."""
        self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._socket.close()

    def _accept(self, accepted: Callable[[socket.socket], None]) -> None:
        while True:
            try:
                client, _ = self._socket.accept()
            except OSError:
                return
            accepted(client)
