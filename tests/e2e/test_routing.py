"""Selectors between a relay source and its channels."""

from relay_peer import ALIVE, Client, batch
from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink
from tiers import relay_to


def collector(address, selector, sinks):
    level = {"type": "regex_extractor", "regex": "^(\\w+)", "fields": ["level"]}
    return {
        "format": 1,
        "name": "hub",
        "sources": {
            "in": {"type": "relay", "listen": address, "interceptors": [level], "selector": selector}
        },
        "channels": {name: {"type": "memory", "capacity": "1MiB"} for name in sinks},
        "sinks": {name: sink | {"channel": name} for name, sink in sinks.items()},
    }


def adds_up(events):
    spent = ("out", "queued", "filtered", "dead_lettered", "dropped")
    return events["in"] + events["copied"] == sum(events[key] for key in spent)


def test_a_full_optional_channel_never_slows_the_source(nodes, tmp_path):
    selector = {"type": "replicating", "channels": ["main", "extra"], "optional": ["extra"]}
    sinks = {"main": file_sink(tmp_path / "main"), "extra": relay_to(free_address())}
    node = nodes.run(collector(address := free_address(), selector, sinks))
    with Client(address) as client:
        for number in range(1, 41):
            client.send(batch([b"INFO " + b"x" * 100_000]))
            assert client.acknowledged() == number
    status = node.topology()
    assert len(read_lines(tmp_path / "main")) == 40
    assert status["dropped"] == {"optional_channel_full": 40 - status["channels"]["extra"]["queued"]}
    assert status["events"]["dropped"] > 20
    assert adds_up(status["events"])


def test_a_batch_is_acknowledged_only_when_every_required_channel_has_it_safe(nodes, tmp_path):
    selector = {"type": "replicating", "channels": ["a", "b"]}
    sinks = {"a": file_sink(tmp_path / "a"), "b": relay_to(free_address())}
    node = nodes.run(collector(address := free_address(), selector, sinks))
    with Client(address) as client:
        client.send(batch([b"INFO one"]))
        node.wait_events(out=1)
        assert client.read()[0] == ALIVE
        node.reload(collector(address, selector, sinks | {"b": file_sink(tmp_path / "b")}))
        assert client.acknowledged() == 1
    assert read_lines(tmp_path / "a") == read_lines(tmp_path / "b") == ["INFO one"]


def test_multiplexing_uses_its_default_or_counts_the_unrouted(nodes, tmp_path):
    selector = {"type": "multiplexing", "field": "level", "mapping": {"ERROR": ["alerts"], "INFO": ["main"]}}
    sinks = {name: file_sink(tmp_path / name) for name in ("alerts", "main")}
    node = nodes.run(collector(address := free_address(), selector, sinks))
    with Client(address) as client:
        client.send(batch([b"ERROR 1", b"DEBUG 2", b"INFO 3", b"? 4"]))
        assert client.acknowledged() == 1
        assert node.topology()["dropped"] == {"unrouted": 2}
        node.reload(collector(address, selector | {"default": ["main"]}, sinks))
        client.send(batch([b"DEBUG 5", b"? 6"]))
        assert client.acknowledged() == 2
    assert read_lines(tmp_path / "alerts") == ["ERROR 1"]
    assert read_lines(tmp_path / "main") == ["INFO 3", "DEBUG 5", "? 6"]
    assert adds_up(node.topology()["events"])
