"""Numbered lines, sent as syslog over TCP."""

import select
import socket

from testbed.lines import Log


class SyslogSender(Log):
    """Like rsyslog, it looks for a closed connection before it writes, and keeps what it cannot send."""

    def __init__(self, address, folder, name, width):
        super().__init__(folder / name, name, width)
        self._address = address
        self._socket = None
        self._unsent = b""

    def flush(self):
        """Sends as much as the node takes without making it wait. Returns whether that was all."""
        self.write(0)
        return not self._unsent

    def close(self):
        if self._socket:
            self._socket.close()
        self._socket = None

    def _append(self, lines):
        self._unsent += "".join(f"<13>1 - - - - - - {line}\n" for line in lines).encode()
        if self._socket and select.select([self._socket], [], [], 0)[0]:
            self.close()
        try:
            self._socket = self._socket or socket.create_connection(self._address)
        except ConnectionRefusedError:
            return
        # Whole lines only, and few enough that a socket which is ready takes them all.
        while self._unsent and select.select([], [self._socket], [], 0)[1]:
            size = self._unsent.rfind(b"\n", 0, 4096) + 1
            self._socket.sendall(self._unsent[:size])
            self._unsent = self._unsent[size:]
