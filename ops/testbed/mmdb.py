"""Writes databases in the MaxMind DB format: an IPv6 tree with 32-bit records."""

import ipaddress
import struct
from collections.abc import Mapping
from dataclasses import dataclass

SEPARATOR = bytes(16)


@dataclass
class Unsigned:
    """An integer of a given type: 5 for 16 bits, 6 for 32 and 9 for 64."""

    kind: int
    number: int


def _control(kind: int, size: int) -> bytes:
    """For sizes below 285."""
    first = [(kind << 5 if kind < 8 else 0) | min(size, 29)]
    return bytes(first + ([kind - 7] if kind >= 8 else []) + ([size - 29] if size >= 29 else []))


def _encode(value: object) -> bytes:
    match value:
        case str():
            return _control(2, len(value.encode())) + value.encode()
        case float():
            return _control(3, 8) + struct.pack(">d", value)
        case int():
            return _encode(Unsigned(6, value))
        case Unsigned(kind, number):
            size = (number.bit_length() + 7) // 8
            return _control(kind, size) + number.to_bytes(size, "big")
        case list():
            return _control(11, len(value)) + b"".join(map(_encode, value))
        case dict():
            return _control(7, len(value)) + b"".join(_encode(k) + _encode(v) for k, v in value.items())
    raise TypeError(f"cannot encode {value!r}")


def database(records: Mapping[str, object], padding: int = 0) -> bytes:
    """`records` is by network, and no two may overlap. `padding` unused bytes go before their data."""
    # A link is a node's number, 0 for no data, or the complement of an offset in the data.
    nodes = [[0, 0]]
    data = bytearray(padding)
    for text, record in records.items():
        network = ipaddress.ip_network(text)
        length = network.prefixlen + 128 - network.max_prefixlen
        *bits, last = map(int, f"{int(network.network_address):0128b}"[:length])
        node = nodes[0]
        for bit in bits:
            if not node[bit]:
                node[bit] = len(nodes)
                nodes.append([0, 0])
            node = nodes[node[bit]]
        node[last] = ~len(data)
        data += _encode(record)
    links = [
        link or len(nodes) if link >= 0 else len(nodes) + len(SEPARATOR) + ~link
        for node in nodes
        for link in node
    ]
    metadata = {
        "node_count": len(nodes),
        "record_size": Unsigned(5, 32),
        "ip_version": Unsigned(5, 6),
        "database_type": "Rollway-Test",
        "languages": ["en"],
        "binary_format_major_version": Unsigned(5, 2),
        "binary_format_minor_version": Unsigned(5, 0),
        "build_epoch": Unsigned(9, 1),
        "description": {"en": "Made-up data"},
    }
    tree = struct.pack(f">{len(links)}I", *links)
    return tree + SEPARATOR + data + b"\xab\xcd\xefMaxMind.com" + _encode(metadata)
