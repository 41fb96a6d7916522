"""What every sink must do. A new sink gets these tests from its line in SINKS."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytest

from sink_destinations import (
    Bucket,
    Collector,
    Destination,
    Folder,
    HdfsFolder,
    HttpServer,
    Index,
    Null,
    OtlpCollector,
    Pipe,
    Topic,
)
from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail


@dataclass
class Case:
    destination: Callable[..., Destination]
    # Other options, so that a reload replaces the sink.
    change: dict
    # The dead letter's reason for an event of 2 MB that has no `name` field. None if it is delivered.
    rejection: str | None = None


SINKS = {
    "file": Case(Folder, {"roll_size": "1GiB"}, "missing_field"),
    "console": Case(Pipe, {"codec": "json"}),
    "null": Case(Null, {"channel": "other"}),
    "kafka": Case(Topic, {"window": 5000}, "too_large"),
    "relay": Case(partial(Collector, kind="relay", max_size="1MiB"), {"compression": "none"}, "too_large"),
    "lumberjack": Case(partial(Collector, kind="lumberjack"), {"compression": "none"}),
    "avro": Case(partial(Collector, kind="avro"), {"batch_size": 500}),
    "otlp": Case(OtlpCollector, {"compression": "zstd"}),
    "hdfs": Case(HdfsFolder, {"compression": "gzip"}, "missing_field"),
    "s3": Case(Bucket, {"roll_size": "1GiB"}, "missing_field"),
    "elasticsearch": Case(Index, {"compression": "none"}, "missing_field"),
    "http": Case(HttpServer, {"batch_size": 500}, "too_large"),
}

# More than a pipe or a socket's buffer takes while nothing reads it.
BACKLOG = 5000


def staged(sink):
    return sink.get("staged", {}).get("events", 0)


def is_stuck(sink):
    return sink["in_flight"] > 0 or staged(sink) > 0 or "trouble" in sink


class Subject:
    """A node that sends `log` through the sink under test."""

    def __init__(self, case, request, nodes, log):
        self.case, self.log = case, log
        self.destination = case.destination(request.getfixturevalue)
        self.node = nodes.make(name="subject").configure(self.topology())
        self.destination.prepare(self.node)
        self.node.start()
        log.write(100)
        self.wait_delivered()

    def topology(self, **change):
        name = {"type": "regex_extractor", "regex": r"^(?<name>\w+)#"}
        source = tail(self.log.path, max_record="4MiB", interceptors=[name])
        sink = self.destination.sink | {"channel": "queue"} | change
        return pipeline(source, {}) | {
            "sources": {"in": source | {"channels": [sink["channel"]]}},
            "channels": {sink["channel"]: {"type": "memory"}},
            "sinks": {"out": sink},
        }

    def wait_sink(self, condition, what):
        return self.node.wait_topology(lambda status: condition(status["sinks"]["out"]), what)["sinks"]["out"]

    def wait_idle(self):
        """Waits until all of the log is read and nothing is queued or staged. Returns the counters."""

        def is_idle(status):
            files = status["sources"]["in"].get("files", [])
            is_read = any(file["acknowledged"] == self.log.path.stat().st_size for file in files)
            return (
                is_read and status["events"]["queued"] == 0 and not any(map(staged, status["sinks"].values()))
            )

        events = self.node.wait_topology(is_idle, "every line to be acknowledged")["events"]
        assert events["in"] == events["out"] + events["dead_lettered"]
        return events

    def wait_delivered(self):
        """Checks that each line has arrived once, and in order."""
        self.wait_idle()
        if self.destination.keeps_lines:
            assert self.log.wait_delivered(self.destination.lines).exact


def subject_fixture(kinds):
    @pytest.fixture(params=kinds)
    def fixture(request, nodes, log):
        return Subject(SINKS[request.param], request, nodes, log)

    return fixture


subject = subject_fixture(list(SINKS))
fallible = subject_fixture(
    [kind for kind, case in SINKS.items() if getattr(case.destination, "can_fail", True)]
)


def test_every_type_of_sink_has_a_case(offline_ctl):
    schema = json.loads(offline_ctl("schema").stdout)
    assert set(SINKS) == {
        one["properties"]["type"]["const"] for one in schema["definitions"]["sink"]["anyOf"]
    }


def test_order(subject, log):
    with log.flowing(20_000):
        subject.node.wait_events(out=10_000)
    subject.wait_delivered()
    status = subject.wait_sink(lambda sink: sink["in_flight"] == 0, "nothing in flight")
    assert (status["out"], "last_ack" in status, status.get("trouble")) == (log.written, True, None)


def test_a_reload_loses_and_repeats_nothing(subject, log):
    with log.flowing(3000):
        for change in [subject.case.change, {}] * 3:
            subject.node.reload(subject.topology(**change))
            subject.node.wait_events(out=subject.node.events()["out"] + 200)
    subject.wait_delivered()
    assert subject.node.events()["out"] == log.written


def test_a_rejected_version_leaves_the_running_sink_alone(subject, log):
    topology = subject.topology(**subject.case.change)
    # Sinks are prepared in the order of their names, so this fails after the sink under test was built.
    topology["channels"]["spare"] = {"type": "memory"}
    topology["sinks"]["unusable"] = file_sink(subject.node.data_dir / "a.log", channel="spare")
    with log.flowing(3000):
        assert "sinks.unusable.path" in subject.node.try_reload(topology)
        subject.node.wait_events(out=subject.node.events()["out"] + 200)
    subject.wait_delivered()


def test_an_outage_is_trouble_and_loses_nothing(fallible, log):
    fallible.destination.go_down()
    log.write(BACKLOG)
    sink = fallible.wait_sink(lambda sink: "trouble" in sink, "trouble")
    assert sink["out"] - staged(sink) < log.written
    fallible.destination.come_back()
    fallible.wait_delivered()
    fallible.wait_sink(lambda sink: "trouble" not in sink, "the trouble to end")


def test_a_recall_returns_what_is_in_flight(fallible, log, tmp_path):
    fallible.destination.stall()
    log.write(BACKLOG)
    fallible.wait_sink(is_stuck, "a stuck delivery")
    other = tmp_path / "other.log"
    fallible.node.reload(fallible.topology() | {"sinks": {"other": file_sink(other, channel="queue")}})
    assert fallible.wait_idle()["out"] == log.written
    fallible.destination.come_back()
    # What the destination took without answering may repeat.
    assert log.audit(read_lines(other)).repeated == []
    log.wait_delivered(lambda: fallible.destination.lines() + read_lines(other))


def test_a_rejected_event_becomes_a_dead_letter_and_holds_up_no_other(subject, log):
    large = "#" + "y" * 2_000_000
    with log.path.open("a") as file:
        file.write(f"{large}\n")
    log.write(100)
    subject.wait_delivered()
    reason = subject.case.rejection
    assert subject.node.status().get("dead_letters", {}).get("reasons", {}) == ({reason: 1} if reason else {})
    if subject.destination.keeps_lines:
        assert (large in subject.destination.lines()) == (reason is None)


def test_a_stop_loses_and_repeats_nothing(subject, log):
    assert subject.node.stop() == 0
    with log.flowing(3000):
        for _ in range(2):
            subject.node.start().wait_events(out=200)
            assert subject.node.stop() == 0
    subject.node.start()
    subject.wait_delivered()


def test_a_stop_does_not_wait_for_a_stalled_destination(fallible, log):
    fallible.node.stop()
    fallible.node.command += ["--stop-timeout", "2s"]
    fallible.node.start()
    log.write(100)
    fallible.wait_delivered()
    fallible.destination.stall()
    log.write(BACKLOG)
    fallible.wait_sink(is_stuck, "a stuck delivery")
    assert fallible.node.stop() == 0
    fallible.destination.come_back()
    fallible.node.start()
    assert log.wait_delivered(fallible.destination.lines).late == []
