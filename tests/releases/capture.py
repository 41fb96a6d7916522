"""Stores what the built programs leave on a node and in ZooKeeper, in a folder named for their release.

Run it once for each release, and never change what it wrote: PYTHONPATH=ops python3 tests/releases/capture.py
tests/e2e/test_releases.py opens every such folder.
"""

import base64
import json
import shutil
import sys
from pathlib import Path

from testbed.ctl import Ctl
from testbed.lines import Log
from testbed.node import Node
from testbed.topologies import file_sink, tail
from testbed.workspace import workspace
from testbed.zookeeper import ZooKeeper, connect

ROOT = Path("${label:root}")


def topology(version):
    """Version 2 drops the audit log, which strands its channel."""
    parsing = [{"type": "parse_json", "on_error": "dead_letter"}]
    sources = {
        "app": tail(ROOT / "logs/app.log", channels=["app"]),
        "orders": tail(ROOT / "logs/orders.log", interceptors=parsing, channels=["orders"]),
    }
    channels = {"app": {"type": "file", "compression": "lz4"}, "orders": {"type": "file"}}
    if version == 1:
        sources["audit"] = tail(ROOT / "logs/audit.log", channels=["audit"])
        channels["audit"] = {"type": "memory"}
    sinks = {
        name: file_sink(ROOT / f"out/{name}.log", channel=name, codec="json" if name == "orders" else "raw")
        for name in channels
    }
    return {"format": 1, "name": "web", "sources": sources, "channels": channels, "sinks": sinks}


def persistent_znodes(client, path="/rollway"):
    data, stat = client.get(path)
    found = {} if stat.ephemeralOwner else {path: base64.b64encode(data or b"").decode()}
    for child in sorted(client.get_children(path)):
        found |= persistent_znodes(client, f"{path}/{child}")
    return found


def run_node(folder, ctl):
    app = Log(folder / "logs/app.log")
    app.write(100)
    Log(folder / "logs/audit.log").write(20)
    (folder / "logs/orders.log").write_text(
        '{"id":18446744073709551617,"a.b":[1.50,null,{"é":true}]}\n{broken\n'
    )
    # A file where the sinks' folder belongs keeps everything in the channels.
    (folder / "out").touch()

    with Node(folder / "web-1").enrol(ctl.zookeeper, {"root": str(folder)}) as node:
        node.start()
        ctl.wait_live(1)
        ctl("apply", topology(1), "--all-at-once", "-m", "Collect three logs")
        node.wait_events("web", queued=121, dead_lettered=1)
        ctl("apply", topology(2), "--all-at-once", "-m", "Leave the audit log")
        ctl("pin", "web-1", "web@2")
        node.wait_for(lambda: "stranded" in node.local("queue", "list").stdout, "a stranded channel")
        node.stop()
    app.write(10)
    return node


def main():
    with workspace("release") as (folder, stack):
        zookeeper = stack.enter_context(ZooKeeper(folder / "zookeeper"))
        ctl = Ctl(folder, zookeeper.address, {"ROLLWAY_AUTHOR": "release"})
        kept = Path(__file__).with_name(ctl("--version").stdout.split()[1])
        if kept.exists():
            sys.exit(f"{kept} exists, and a release's files never change")
        node = run_node(folder, ctl)
        shutil.copytree(node.data_dir, kept / "data", ignore=shutil.ignore_patterns("*.sock"))
        shutil.copytree(folder / "logs", kept / "logs")
        ctl("export", kept / "export.json")
        with connect(zookeeper.address) as client:
            (kept / "znodes.json").write_text(json.dumps(persistent_znodes(client), indent=1) + "\n")
        print(f"Wrote {kept}")


if __name__ == "__main__":
    main()
