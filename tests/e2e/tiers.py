"""Agents and collectors for the tests of network protocols."""

import json

from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, pipeline
from testbed.waiting import wait_until


class Hub:
    """A node with one listening source. It writes to a file, or, while blocked, to a port that is closed."""

    def __init__(self, nodes, kind="relay", codec="raw", blocked=False, channel=None, **options):
        self.node = nodes.make()
        self.address = options.pop("listen", None) or free_address()
        self.path = self.node.config.with_name("out.log")
        self._source = {"type": kind, "listen": self.address, **options}
        self._codec = codec
        self._channel = channel
        self._dead_end = {"type": "relay", "hosts": [free_address()]}
        self._blocked = blocked
        self.node.configure(self.topology()).start()

    def topology(self, **changes):
        sink = self._dead_end if self._blocked else file_sink(self.path, codec=self._codec)
        return pipeline(self._source | changes, sink, self._channel)

    def reload(self, **changes):
        self.node.reload(self.topology(**changes))

    def unblock(self):
        self._blocked = False
        self.reload()

    def source(self):
        return self.node.topology()["sources"]["in"]

    def wait_source(self, condition, what):
        return self.node.wait_topology(lambda status: condition(status["sources"]["in"]), what)["sources"][
            "in"
        ]

    def lines(self):
        return read_lines(self.path)

    def wait_lines(self, count):
        wait_until(lambda: len(self.lines()) >= count, f"{count} lines", explain=self.node.explain)
        return self.lines()

    def wait_documents(self, count):
        return [json.loads(line) for line in self.wait_lines(count)]


def relay_to(*addresses, **options):
    return {"type": "relay", "hosts": list(addresses), **options}


def sink_status(node, name="out"):
    return node.topology()["sinks"][name]


def wait_sink(node, condition, what, name="out"):
    return node.wait_topology(lambda status: condition(status["sinks"][name]), what)["sinks"][name]


def wait_trouble(node, words, name="out"):
    return wait_sink(node, lambda sink: words in sink.get("trouble", ""), f"the trouble {words!r}", name)


def wait_connected(node, *names):
    for name in names or ["out"]:
        wait_sink(node, lambda sink: all(host["connected"] for host in sink["hosts"].values()), "hosts", name)
