"""Topologies as Python values."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def write_topology(path: Path, topology: Json | str) -> Path:
    """Replaces the file in one step. Paths may stand for strings, and text is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(
        topology if isinstance(topology, str) else json.dumps(topology, indent=2, default=str) + "\n"
    )
    return partial.replace(path)


def pipeline(source: Json, sink: Json, channel: Json | None = None, name: str = "main") -> Json:
    """The source `in`, the channel `queue` and the sink `out`."""
    return {
        "format": 1,
        "name": name,
        "sources": {"in": {**source, "channels": ["queue"]}},
        "channels": {"queue": channel or {"type": "memory"}},
        "sinks": {"out": {**sink, "channel": "queue"}},
    }


def tail(*paths: Path, **options: object) -> Json:
    return {"type": "tail", "paths": [str(path) for path in paths], **options}


def file_sink(path: Path, **options: object) -> Json:
    return {"type": "file", "path": str(path), **options}


def kafka_sink(broker: str, topic: str, **options: object) -> Json:
    return {"type": "kafka", "brokers": [broker], "topic": topic, **options}
