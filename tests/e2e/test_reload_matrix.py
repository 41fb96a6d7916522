"""Every kind of change, crossed with a healthy, a slow and a dead destination.

Two logs go through a channel and a sink each into one topic. An event's field `stage` and its record's header
`sink` show which version handled it.
"""

import json
from dataclasses import dataclass, field

import pytest

from testbed.lines import Log, all_flowing
from testbed.topologies import kafka_sink, tail
from testbed.waiting import wait_until


def stage(value):
    return {"type": "static", "fields": {"stage": value}}


def sink(name, channel):
    return {"channel": channel, "headers": {"sink": name}}


def group(kind, name="both", sinks=("one", "two"), **options):
    return {
        "sinks": {"two": sink("two", "main")},
        "sink_groups": {name: {"type": kind, "sinks": sinks, **options}},
    }


BASE = {
    "sources": {
        "a": {"log": "a", "channels": ["main"], "interceptors": [stage("first")]},
        "b": {"log": "b", "channels": ["side"]},
    },
    # The small channel blocks its source when the destination is slow or dead.
    "channels": {"main": {"type": "memory", "capacity": "16KiB"}, "side": {"type": "memory"}},
    "sinks": {"one": sink("one", "main"), "lone": sink("lone", "side")},
}

# Changes to BASE, as JSON merge patches.
NO_SIDE = {"channels": {"side": None}, "sinks": {"lone": None}, "sources": {"b": {"channels": ["main"]}}}
NO_B = NO_SIDE | {"sources": {"b": None}}
ON_DISK = {"channels": {"main": {"type": "file", "capacity": None}}}
FAILOVER = group("failover")


@dataclass
class Change:
    before: dict = field(default_factory=dict)
    after: dict = field(default_factory=dict)
    # Afterwards: the stage of a's events, and the sinks that may write each log. None: it is not read.
    stage: str | None = "first"
    a: tuple = ("one",)
    b: tuple | None = ("lone",)
    keeps_order: bool = True


def interceptors(*steps):
    return {"sources": {"a": {"interceptors": list(steps)}}}


CHANGES = {
    "add-source": Change(NO_B, NO_SIDE, b=("one",)),
    "remove-source": Change(NO_SIDE, NO_B, b=None),
    "edit-source": Change(after={"sources": {"a": {"max_record": "100KiB"}}}),
    "rename-source": Change(after={"sources": {"a": None, "renamed": BASE["sources"]["a"]}}),
    "add-interceptor": Change(before=interceptors()),
    "remove-interceptor": Change(after=interceptors(), stage=None),
    "edit-interceptor": Change(after=interceptors(stage("second")), stage="second"),
    "replace-interceptor": Change(before=interceptors({"type": "timestamp"})),
    "add-channel": Change(before=NO_SIDE, keeps_order=False),
    "remove-channel": Change(after=NO_SIDE, b=("one",), keeps_order=False),
    "edit-channel": Change(after={"channels": {"main": {"capacity": "1MiB"}}}),
    "rename-channel": Change(
        after={
            "sources": {"b": {"channels": ["renamed"]}},
            "channels": {"side": None, "renamed": {"type": "memory"}},
            "sinks": {"lone": {"channel": "renamed"}},
        },
        keeps_order=False,
    ),
    "memory-to-file": Change(after=ON_DISK),
    "file-to-memory": Change(before=ON_DISK),
    "add-sink": Change(
        FAILOVER,
        group("failover", sinks=("three", "one", "two"))
        | {"sinks": {"two": sink("two", "main"), "three": sink("three", "main")}},
        a=("one", "two", "three"),
        keeps_order=False,
    ),
    "remove-sink": Change(
        FAILOVER, {"sinks": {"one": None, "two": sink("two", "main")}}, a=("two",), keeps_order=False
    ),
    "edit-sink": Change(after={"sinks": {"one": sink("edited", "main")}}, a=("edited",), keeps_order=False),
    "edit-sink-client": Change(after={"sinks": {"one": {"compression": "zstd"}}}, keeps_order=False),
    "rename-sink": Change(after={"sinks": {"one": None, "renamed": sink("one", "main")}}, keeps_order=False),
    "add-group": Change(after=FAILOVER, a=("one", "two"), keeps_order=False),
    "remove-group": Change(before=FAILOVER, keeps_order=False),
    "edit-group": Change(FAILOVER, group("load_balance"), a=("one", "two"), keeps_order=False),
    "rename-group": Change(FAILOVER, group("failover", "renamed"), a=("one", "two"), keeps_order=False),
}


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    keys = {**(target or {}), **patch}
    return {
        key: merged((target or {}).get(key), patch[key]) if key in patch else value
        for key, value in keys.items()
        if value is not None
    }


class Trial:
    """A node that has delivered some lines of each log that `patch` reads."""

    def __init__(self, patch, nodes, broker, topic, arrived, folder):
        self.logs = {name: Log(folder / f"{name}.log") for name in "ab"}
        self.arrived = arrived
        self.sink = kafka_sink(broker, topic, codec="json")
        self.node = nodes.run(self.topology(patch))
        self.write(50)
        self.node.wait_events(out=50 * len(merged(BASE, patch)["sources"]))

    def topology(self, patch):
        shape = merged(BASE, patch)
        sources = {
            name: merged(source, {"log": None} | tail(self.logs[source["log"]].path))
            for name, source in shape["sources"].items()
        }
        sinks = {name: self.sink | options for name, options in shape["sinks"].items()}
        return shape | {"format": 1, "name": "matrix", "sources": sources, "sinks": sinks}

    def write(self, count):
        for log in self.logs.values():
            log.write(count)

    def queue_up(self):
        """Writes until the node has taken in more, and leaves more than the small channel holds."""
        taken = self.node.events()["in"]
        self.write(10)
        self.node.wait_taken(taken + 10)
        self.write(500)

    def last_record(self, name):
        line = self.logs[name].line(self.logs[name].written - 1).encode()
        return wait_until(
            lambda: next((record for record in self.arrived.records() if line in record.value), None),
            f"the last line of {name}",
            explain=self.node.explain,
        )

    def audits(self):
        """Taken after a clean stop, when nothing more can arrive."""
        for log in self.logs.values():
            log.wait_delivered(self.arrived.lines)
        events = self.node.events()
        assert (events["dropped"], events["dead_lettered"]) == (0, 0)
        assert self.node.stop() == 0
        return [log.audit(self.arrived.lines()) for log in self.logs.values()]


@pytest.fixture
def start(nodes, kafka_proxy, topic, arrived, tmp_path):
    return lambda patch: Trial(patch, nodes, kafka_proxy.address, topic, arrived, tmp_path)


@pytest.mark.parametrize("destination", ["healthy", "slow", "dead"])
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_takes_effect_and_every_line_arrives_once(start, kafka_proxy, name, destination):
    change = CHANGES[name]
    trial = start(change.before)
    if destination == "slow":
        kafka_proxy.delay = 0.1
    elif destination == "dead":
        kafka_proxy.stop()

    trial.queue_up()
    with all_flowing(trial.logs.values(), 2000):
        trial.node.reload(trial.topology(change.after))
    trial.write(100)

    kafka_proxy.delay = 0
    if destination == "dead":
        kafka_proxy.start()
    last = trial.last_record("a")
    assert json.loads(last.value).get("stage") == change.stage
    assert last.headers["sink"].decode() in change.a
    if change.b:
        assert trial.last_record("b").headers["sink"].decode() in change.b
    else:
        assert trial.logs["b"].audit(trial.arrived.lines()).missing[-100:] == list(
            range(trial.logs["b"].written - 100, trial.logs["b"].written)
        )
    if change.b is None or "side" not in merged(BASE, change.after)["channels"]:
        # A source resumes where it was, and a channel stranded on a slow machine reattaches.
        trial.node.reload(trial.topology(change.before))

    grouped = "sink_groups" in change.before or "sink_groups" in change.after
    for audit in trial.audits():
        if grouped and destination == "dead":
            # A failed member may still deliver what the group has given to another, but nothing older.
            assert min(audit.repeated, default=50) >= 50
        else:
            assert audit.exact if change.keeps_order else audit.once


@pytest.mark.parametrize("name", ["remove-channel", "rename-channel"])
def test_a_removed_channel_that_cannot_drain_is_stranded_until_its_name_returns(start, kafka_proxy, name):
    trial = start({})
    kafka_proxy.stop()
    trial.logs["b"].write(500)
    trial.node.wait_taken(600)

    trial.node.reload(trial.topology(CHANGES[name].after))
    status = trial.node.wait_topology(
        lambda status: status["channels"].get("side", {}).get("stranded"), "the channel to be stranded"
    )
    assert status["channels"]["side"]["queued"] == 500

    trial.node.reload(trial.topology({}))
    kafka_proxy.start()
    assert all(audit.once for audit in trial.audits())
