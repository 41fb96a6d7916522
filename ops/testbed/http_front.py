"""An HTTP/1.1 server that records requests. It stands before a real server, or answers alone."""

import gzip
import http.client
import io
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from typing import Self

import zstandard

from testbed.certificates import Identity
from testbed.listener import Listener
from testbed.ports import free_address, split
from testbed.waiting import PATIENCE

# They describe one connection, so a proxy does not pass them on.
_HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "expect"}


@dataclass(frozen=True)
class Response:
    """The header Connection: close ends the connection after it."""

    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


# A hook returns this to close the connection without an answer.
HANG_UP = Response(0)


@dataclass
class Request:
    method: str
    target: str
    # Names match in any case, and a missing one gives None.
    headers: Message
    raw_body: bytes
    # Which of the accepted connections it came on, from 1.
    connection: int
    # By time.monotonic().
    arrived: float
    # Set before the response is sent.
    response: Response | None = None

    @cached_property
    def body(self) -> bytes:
        """With its Content-Encoding undone."""
        match self.headers.get("Content-Encoding", "identity"):
            case "identity":
                return self.raw_body
            case "gzip":
                return gzip.decompress(self.raw_body)
            case "deflate":
                return zlib.decompress(self.raw_body)
            case "zstd":
                frames = io.BytesIO(self.raw_body)
                return bytes(
                    zstandard.ZstdDecompressor().stream_reader(frames, read_across_frames=True).read()
                )
            case other:
                raise ValueError(f"unknown Content-Encoding {other}")

    @property
    def status(self) -> int | None:
        return self.response.status if self.response else None


Hook = Callable[[Request], Response | None]


class Front:
    """Records each complete request, waits for `delay` seconds, and answers with the first that applies:

    1. 401, if `authorization` is set and the request's Authorization header differs;
    2. 413, if the body as sent is longer than `max_body`;
    3. what `hook` returns, unless that is None;
    4. the response of the server at the address `target`, or 502 if there is none;
    5. without a target, an empty 200.

    A test may change those attributes at any time. Each connection has a thread, so a hook may block. With
    `tls` it serves HTTPS, and with `mutual` it wants a client certificate from the same authority.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        tls: Identity | None = None,
        mutual: bool = False,
        authorization: str | None = None,
        max_body: int | None = None,
        delay: float = 0,
        hook: Hook | None = None,
    ) -> None:
        self.target = target
        self.authorization = authorization
        self.max_body = max_body
        self.delay = delay
        self.hook = hook
        self.address = free_address()
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.requests: list[Request] = []
        self.accepted = 0
        # Requests that have arrived and have no response yet: now, and the most so far.
        self.in_flight = 0
        self.peak = 0
        self._tls = _server_context(tls, mutual) if tls else None
        self._lock = threading.Lock()
        self._connections: set[socket.socket] = set()
        self._listener: Listener | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        self._listener = Listener(self.address, self._accept)
        return self

    def stop(self) -> None:
        """Breaks all connections and refuses new ones."""
        if self._listener:
            self._listener.close()
            self._listener = None
        self.cut()

    def cut(self) -> None:
        """Breaks all connections."""
        with self._lock:
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def succeeded(self) -> list[Request]:
        """The requests that got a 2xx, in the order of their arrival."""
        return [request for request in self.requests if 200 <= (request.status or 0) < 300]

    def forward(self, request: Request) -> Response:
        """Asks the target. A hook may call this, to change the response or to lose it."""
        if self.target is None:
            return Response()
        server = http.client.HTTPConnection(*split(self.target), timeout=PATIENCE)
        try:
            # The Host header stays, since a signature may cover it.
            headers = {name: value for name, value in request.headers.items() if _is_end_to_end(name)}
            server.request(request.method, request.target, request.raw_body or None, headers)
            reply = server.getresponse()
            headers = {name: value for name, value in reply.getheaders() if _is_end_to_end(name)}
            return Response(reply.status, headers, reply.read())
        except (OSError, http.client.HTTPException) as error:
            return Response(502, body=f"{self.target}: {error}".encode())
        finally:
            server.close()

    def answer(self, request: Request) -> Response:
        with self._counting(request):
            time.sleep(self.delay)
            request.response = self._refusal(request) or self._from_hook(request) or self.forward(request)
            return request.response

    def _refusal(self, request: Request) -> Response | None:
        if self.authorization is not None and request.headers["Authorization"] != self.authorization:
            return Response(401, {"WWW-Authenticate": 'Basic realm="front"'}, b"Unauthorized")
        if self.max_body is not None and len(request.raw_body) > self.max_body:
            return Response(413)
        return None

    def _from_hook(self, request: Request) -> Response | None:
        hook = self.hook
        return hook(request) if hook else None

    @contextmanager
    def _counting(self, request: Request) -> Iterator[None]:
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
        try:
            yield
        finally:
            with self._lock:
                self.in_flight -= 1

    def _accept(self, connection: socket.socket) -> None:
        with self._lock:
            self.accepted += 1
            self._connections.add(connection)
        threading.Thread(target=self._serve, args=(connection, self.accepted), daemon=True).start()

    def _serve(self, connection: socket.socket, number: int) -> None:
        # TLS takes over the socket that it wraps. It gets a duplicate, so that `cut` still works.
        with connection, suppress(OSError):
            try:
                stream = connection.dup()
                with self._tls.wrap_socket(stream, server_side=True) if self._tls else stream as stream:
                    _Connection(stream, self, number)
            finally:
                with self._lock:
                    self._connections.discard(connection)


class _Connection(BaseHTTPRequestHandler):
    """Making one serves the connection to its end."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, stream: socket.socket, front: Front, number: int) -> None:
        self._front = front
        self._number = number
        # The base class only stores the address and the server.
        super().__init__(stream, None, None)  # type: ignore[arg-type]

    def log_message(self, *_: object) -> None:
        pass

    def _exchange(self) -> None:
        body = self._read_body()
        # The base class's `path` has lost any repeated slash at its start.
        target = self.requestline.split()[1]
        request = Request(self.command, target, self.headers, body, self._number, time.monotonic())
        response = self._front.answer(request)
        if response is HANG_UP:
            self.close_connection = True
            return
        self.send_response_only(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if response.status != 204 and "content-length" not in map(str.lower, response.headers):
            self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _exchange

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self._read_line().partition(b";")[0], 16):
            chunks.append(self._read(size))
            self._read_line()
        while self._read_line().strip():
            pass
        return b"".join(chunks)

    def _read(self, size: int) -> bytes:
        if len(content := self.rfile.read(size)) < size:
            raise ConnectionResetError("the connection ended inside a request")
        return content

    def _read_line(self) -> bytes:
        if not (line := self.rfile.readline()).endswith(b"\n"):
            raise ConnectionResetError("the connection ended inside a request")
        return line


def _is_end_to_end(header: str) -> bool:
    return header.lower() not in _HOP_BY_HOP


def _server_context(identity: Identity, mutual: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.cert, identity.key)
    if mutual:
        context.load_verify_locations(identity.ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context
