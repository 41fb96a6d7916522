"""The relay protocol, written from schemas/relay.md alone: a client and a server that tests can bend."""

import socket
import struct
import threading
import time
from contextlib import suppress

import lz4.block
import xxhash

from testbed.ports import free_address, split
from testbed.waiting import PATIENCE

HELLO, WELCOME, ACK, ALIVE, GOODBYE = range(1, 6)


def sealed(head, payload):
    return (
        head + struct.pack("<Q", xxhash.xxh3_64_intdigest(payload, xxhash.xxh3_64_intdigest(head))) + payload
    )


def signal(kind, payload=b"", version=1):
    return sealed(b"\xf7RWR" + struct.pack("<BBH", version, kind, len(payload)), payload)


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def batch(bodies, compress=False, claimed_size=None):
    plain = b"\0\0" + b"".join(varint((len(body) + 1) << 2) + body for body in bodies)
    stored = lz4.block.compress(plain, store_size=False) if compress else plain
    sizes = struct.pack("<BBHIIII", 1, compress, 0, len(stored), claimed_size or len(plain), len(bodies), 0)
    return sealed(b"\xf7RWB" + sizes, stored)


def read_frame(reader):
    """(type, payload) of a signal, ("batch", bytes) of a batch, or None at the end."""
    head = reader.read(16)
    if not head:
        return None
    if head.startswith(b"\xf7RWB"):
        return "batch", head + reader.read(16 + struct.unpack_from("<I", head, 8)[0])
    payload = reader.read(struct.unpack_from("<H", head, 6)[0])
    assert head + payload == signal(head[5], payload)
    return head[5], payload


class Client:
    def __init__(self, address, greet=True, context=None):
        self.socket = socket.create_connection(split(address), PATIENCE)
        if context:
            self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self._reader = self.socket.makefile("rb")
        if greet:
            self.send(signal(HELLO))
            assert self.read()[0] == WELCOME

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._reader.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def read(self):
        return read_frame(self._reader)

    def answer(self):
        """The next frame that is not a keep-alive."""
        deadline = time.monotonic() + PATIENCE
        while (frame := self.read()) and frame[0] == ALIVE:
            assert time.monotonic() < deadline
        return frame

    def acknowledged(self):
        kind, payload = self.answer()
        assert kind == ACK, payload
        return struct.unpack("<Q", payload)[0]

    def dismissal(self):
        kind, reason = self.answer()
        assert (kind, self.read()) == (GOODBYE, None)
        return reason.decode()


class Collector:
    """Welcomes clients, then by `manner`: "ack", "hold" (keep-alives only), "drop" or "miscount"."""

    def __init__(self, manner):
        self.manner = manner
        self.address = free_address()
        self.arrivals = []
        self._listener = socket.create_server(split(self.address))
        self._closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        with client, client.makefile("rb") as reader, suppress(OSError):
            count = 0
            while frame := read_frame(reader):
                if frame[0] == HELLO:
                    client.sendall(signal(WELCOME, struct.pack("<QQ", 1 << 23, 60_000)))
                    continue
                if frame[0] == ALIVE:
                    client.sendall(signal(ALIVE))
                    continue
                count += 1
                self.arrivals.append(time.monotonic())
                while self.manner == "hold" and not self._closed.wait(0.1):
                    client.sendall(signal(ALIVE))
                if self.manner == "drop":
                    return
                client.sendall(signal(ACK, struct.pack("<Q", count + (self.manner == "miscount"))))
