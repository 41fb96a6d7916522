"""Checks the direction of includes, and that namespaces follow the folders, for ops/lint: layers.py FILE...

Paths are relative to the project's root, which is the working folder.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# What each folder may include besides itself. It may also include all that those may.
# "NAME/*" stands for each subfolder that has no line of its own. They may not include each other.
USES: dict[str, list[str]] = {
    "shared/base": [],
    "shared/compression": ["shared/wire"],
    "shared/json": ["shared/base"],
    "shared/log": ["shared/json"],
    "shared/status": ["shared/json"],
    "shared/event": ["shared/json"],
    "shared/wire": ["shared/event"],
    "shared/text": ["shared/event"],
    "shared/enrichment": ["shared/text"],
    "shared/codec": ["shared/wire"],
    "shared/expression": ["shared/codec", "shared/crypto", "shared/text"],
    "shared/topology": ["shared/expression"],
    "shared/plugin": ["shared/codec", "schemas"],
    "shared/deserializers": ["shared/compression", "shared/plugin", "shared/status", "shared/topology"],
    "shared/masking": ["shared/crypto", "shared/text"],
    "shared/interceptors": [
        "shared/enrichment",
        "shared/masking",
        "shared/plugin",
        "shared/status",
        "shared/topology",
    ],
    "shared/processing": ["shared/interceptors"],
    "shared/catalog": ["shared/deserializers", "shared/processing"],
    "shared/crypto": ["shared/base"],
    "shared/net": ["shared/crypto"],
    "shared/zookeeper": ["shared/log", "shared/net", "shared/wire"],
    "shared/fleet": ["shared/status", "shared/zookeeper"],
    "schemas": [],
    "node/runtime": ["shared/catalog", "shared/log"],
    "node/storage": ["node/runtime"],
    "node/channels": ["node/storage"],
    "node/pipeline": ["node/channels"],
    "node/net/transport": ["node/runtime", "shared/fleet"],
    "node/net/http": ["node/net/transport"],
    "node/net/*": ["node/net/transport"],
    "node/protocols/*": ["node/net/http"],
    "node/sources/common": ["node/net/*", "node/protocols/*", "node/storage"],
    "node/sources/files": ["node/storage"],
    "node/sources/*": ["node/sources/common", "node/sources/files"],
    "node/sinks/common": ["node/net/*", "node/protocols/*", "node/storage"],
    "node/sinks/requests": ["node/sinks/common"],
    "node/sinks/objects": ["node/sinks/common"],
    "node/sinks/*": ["node/sinks/objects", "node/sinks/requests"],
    "node/rehearsal": ["node/net/transport", "node/pipeline"],
    "node/rehearsal/process": ["node/rehearsal", "node/sources/files"],
    "node/admin": ["node/net/*", "node/net/http", "node/rehearsal"],
    "node/commands": ["node/pipeline"],
    "node/fleet": ["node/rehearsal"],
    "node/main": ["node/admin", "node/commands", "node/fleet", "node/rehearsal/process"],
    "controller/console": ["shared/catalog", "shared/fleet"],
    "controller/http": ["shared/net"],
    "controller/model": ["controller/console", "controller/http"],
    "controller/importers/common": ["shared/catalog"],
    "controller/importers/*": ["controller/importers/common"],
    "controller/commands": ["controller/console"],
    "controller/commands/*": [
        "controller/commands",
        "controller/importers/*",
        "controller/model",
    ],
    "controller/main": ["controller/commands"],
}
# What nearly every file uses is in the namespace rollway itself, as are the programs' entry points.
ROOT_FOLDERS = {"base", "event", "json", "runtime", "main"}
# Each subfolder of these, but for common/, has a namespace of its own.
KIND_FOLDERS = {"sources", "sinks", "protocols", "importers", "catalog"}

INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
NAMESPACE = re.compile(r"^namespace (rollway[\w:]*) \{", re.MULTILINE)


def layer_of(path: Path) -> tuple[str, Path] | None:
    """The key in USES that governs a file, and the folder that the key stands for."""
    for folder in path.parents:
        for key in (str(folder), f"{folder.parent}/*"):
            if key in USES:
                return key, folder
    return None


@cache
def reachable(key: str) -> frozenset[str]:
    return frozenset(USES[key]).union(*map(reachable, USES[key]))


def namespace_of(path: Path) -> str:
    first, *rest = path.parent.parts[1:]
    if first in ROOT_FOLDERS:
        return "rollway"
    if first in KIND_FOLDERS and rest and rest[0] != "common":
        return f"rollway::{first}::{rest[0]}"
    return f"rollway::{first}"


def faults(path: Path) -> Iterator[str]:
    if not (layer := layer_of(path)):
        yield "its folder is not in USES, in ops/scripts/layers.py; add it"
        return
    key, folder = layer
    text = path.read_text()
    for name in INCLUDE.findall(text):
        other = layer_of(Path(name))
        if not other or (other[1] != folder and other[0] not in reachable(key)):
            yield f"{folder} may not include {name}; move what both need to a folder below them"
    expected = namespace_of(path)
    for name in NAMESPACE.findall(text):
        if name != expected and (expected == "rollway" or not name.startswith(f"{expected}::")):
            yield f"the namespace is {name}; in this folder it must be {expected}"


def main() -> int:
    paths = [path for path in map(Path, sys.argv[1:]) if path.parts[0] in ("node", "controller", "shared")]
    found = [f"{path}: {fault}" for path in paths for fault in faults(path)]
    print(*found, sep="\n", end="\n" if found else "")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
