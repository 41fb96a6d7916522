"""Loopback ports that stay free while their server is down."""

import random
import socket

HOST = "127.0.0.1"

# Below the kernel's range for outgoing connections, so that no client takes a stopped server's port.
_PORTS = range(20_000, 32_000)
_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that nothing listens on, and that no other testbed is given while this process lives."""
    for port in random.SystemRandom().sample(_PORTS, 500):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0rollway-testbed-port-{port}")
            with socket.socket() as trial:
                trial.bind((HOST, port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise OSError(f"no free port from {_PORTS.start} to {_PORTS.stop}")


def free_address() -> str:
    return f"{HOST}:{free_port()}"


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)
