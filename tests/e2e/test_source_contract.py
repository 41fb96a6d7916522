"""What every source must do. A new source gets these tests from its line in SOURCES."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from sink_destinations import Folder
from source_feeds import Agent, Command, Feed, HttpClient, OtlpClient, SpoolFolder, TcpClient, Topic
from testbed.topologies import file_sink, pipeline


@dataclass
class Case:
    feed: Callable[..., Feed]
    # Other options, so that a reload replaces the source.
    change: dict
    # Whether unacknowledged events come again after a crash.
    can_reread: bool = True


LISTENER_CHANGE = {"max_connections": 100}
SOURCES = {
    "tail": Case(Feed, {"path_field": "path"}),
    "spooldir": Case(SpoolFolder, {"path_field": "path"}),
    "exec": Case(Command, {"max_record": "1MiB"}, can_reread=False),
    "kafka": Case(Topic, {"topic_field": "topic"}),
    "relay": Case(partial(Agent, kind="relay"), LISTENER_CHANGE),
    "lumberjack": Case(partial(Agent, kind="lumberjack"), LISTENER_CHANGE),
    "avro": Case(partial(Agent, kind="avro"), LISTENER_CHANGE),
    "syslog": Case(partial(TcpClient, kind="syslog", prefix="<14>1 - - - - - - "), LISTENER_CHANGE, False),
    "netcat": Case(partial(TcpClient, kind="netcat", acknowledge=False), LISTENER_CHANGE, can_reread=False),
    "http": Case(HttpClient, LISTENER_CHANGE),
    "otlp": Case(OtlpClient, LISTENER_CHANGE),
}


class Subject:
    """A node that writes what the source under test reads to a folder."""

    def __init__(self, case, request, nodes):
        self.case = case
        self.feed = case.feed(request.getfixturevalue)
        self.output = Folder(request.getfixturevalue, "out.log")
        self.node = nodes.run(self.topology(), *self.feed.flags, name="subject")
        self.feed.write(100)
        assert self.wait_delivered().exact

    def topology(self, **change):
        return pipeline(self.feed.source | change, self.output.sink, {"type": "memory", "capacity": "64KiB"})

    def reload(self, **change):
        command = self.node.topology()["sources"]["in"].get("pid")
        self.node.reload(self.topology(**change))
        assert self.node.topology()["reload"]["replaced"] == ["sources.in"]
        # A command that is being ended could still take lines, and lose them.
        self.node.wait_for(lambda: not Path(f"/proc/{command}").exists(), "the old command to end")

    def wait_delivered(self):
        self.feed.wait_delivered(self.output.lines)
        self.node.wait_topology(lambda status: status["events"]["queued"] == 0, "the acknowledgements")
        return self.feed.audit(self.output.lines())

    def take_undelivered(self):
        """Has the source emit lines that the sink cannot deliver yet."""
        self.output.go_down()
        self.feed.write(100)
        self.node.wait_taken(self.feed.written)


def subject_fixture(kinds):
    @pytest.fixture(params=kinds)
    def fixture(request, nodes):
        return Subject(SOURCES[request.param], request, nodes)

    return fixture


subject = subject_fixture(list(SOURCES))
rereading = subject_fixture([kind for kind, case in SOURCES.items() if case.can_reread])


def test_every_type_of_source_has_a_case(offline_ctl):
    schema = json.loads(offline_ctl("schema").stdout)
    assert set(SOURCES) == {
        one["properties"]["type"]["const"] for one in schema["definitions"]["source"]["anyOf"]
    }


def test_order(subject):
    subject.feed.write(20_000)
    assert subject.wait_delivered().exact
    status = subject.node.topology()
    source = status["sources"]["in"]
    assert (source["in"], status["events"]["out"], source.get("trouble")) == (20_100, 20_100, None)


def test_a_full_channel_slows_it_and_loses_nothing(subject):
    def is_full(status):
        channel = status["channels"]["queue"]
        return channel["used"] >= channel["capacity"] and "trouble" in status["sinks"]["out"]

    subject.output.go_down()
    subject.feed.write(60_000)
    subject.node.wait_topology(is_full, "a full channel")
    # A reload takes several turns of the loop, in which a source that ignored backpressure would read on.
    for _ in range(3):
        subject.node.reload(subject.topology())
    assert subject.node.events()["in"] < 30_000
    subject.output.come_back()
    assert subject.wait_delivered().exact


def test_a_reload_loses_and_repeats_nothing(subject):
    for change in [subject.case.change, {}] * 2:
        subject.feed.write(500)
        subject.node.wait_taken(subject.feed.written)
        subject.reload(**change)
    subject.feed.write(500)
    assert subject.wait_delivered().exact


def test_a_reload_keeps_undelivered_events(subject):
    subject.take_undelivered()
    subject.reload(**subject.case.change)
    subject.output.come_back()
    subject.feed.write(100)
    assert subject.wait_delivered().late == []


def test_a_rejected_version_leaves_the_running_source_alone(subject):
    # Sinks are prepared after sources, so this fails after the source under test was built.
    unusable = {"out": file_sink(subject.node.data_dir / "a.log", channel="queue")}
    error = subject.node.try_reload(subject.topology(**subject.case.change) | {"sinks": unusable})
    assert "sinks.out.path" in error
    subject.feed.write(500)
    assert subject.wait_delivered().exact


def test_a_stop_loses_and_repeats_nothing(subject):
    subject.take_undelivered()
    assert subject.node.stop() == 0
    subject.output.come_back()
    subject.node.start()
    subject.feed.write(100)
    assert subject.wait_delivered().exact


def test_nothing_is_acknowledged_before_it_is_safe(rereading):
    rereading.take_undelivered()
    rereading.node.kill()
    rereading.output.come_back()
    rereading.node.start()
    assert rereading.wait_delivered().late == []
