"""Dead letters and `rollwayd dead-letters`. A file sink whose path needs a missing field makes them."""

import json
import os

import pytest

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail


@pytest.fixture
def broken(log, tmp_path):
    return pipeline(tail(log.path), file_sink(tmp_path / "%{app}.out"))


@pytest.fixture
def fixed(log, tmp_path):
    return pipeline(tail(log.path), file_sink(tmp_path / "%{app:other}.out"))


@pytest.fixture
def delivered(tmp_path):
    return lambda: read_lines(tmp_path / "other.out")


@pytest.fixture
def node(nodes, log, broken):
    log.write(3)
    node = nodes.run(broken)
    node.wait_events(dead_lettered=3)
    return node


def letters(node, *words, expect=0):
    result = node.local("dead-letters", *words)
    assert result.returncode == expect, result.stderr
    return json.loads(result.stdout) if "--json" in words else result.stdout + result.stderr


def test_letters_survive_a_kill_and_read_the_same_with_the_node_up_or_down(node, log):
    running = letters(node), letters(node, "show")
    node.kill()
    assert (letters(node), letters(node, "show")) == running
    heading, row = running[0].splitlines()
    assert heading.split() == ["ORIGIN", "REASON", "EVENTS", "SIZE", "OLDEST", "DETAIL"]
    assert row.split()[:3] == ["main/queue", "missing_field", "3"]
    assert "the event has no app" in row
    shown = [json.loads(line) for line in running[1].splitlines()]
    assert [letter["event"]["message"] for letter in shown] == [log.line(n) for n in range(3)]
    assert {letter["reason"] for letter in shown} == {"missing_field"}


def test_letters_replay_once_the_cause_is_fixed(node, log, fixed, delivered):
    assert letters(node, "replay", "--json") == {"replayed": 3}
    assert node.status()["dead_letters"]["events"] == 3, "refused again, so kept"
    node.reload(fixed)
    assert letters(node, "replay", "main/queue") == "Replayed 3 events of main/queue (missing_field).\n"
    assert log.audit(delivered()).exact
    assert letters(node) == "There are no dead letters.\n"


def test_a_stopped_nodes_letters_go_out_at_its_start(node, log, fixed, delivered):
    node.stop()
    assert "They go out when the node starts" in letters(node, "replay")
    assert letters(node, "list", "--json") == {"dead_letters": []}
    node.configure(fixed).start()
    assert log.wait_delivered(delivered).exact


def test_letters_of_a_channel_that_is_gone_stay(node, log):
    node.stop()
    node.configure(pipeline(tail(log.path), {"type": "null"}, name="other")).start()
    assert "the channel main/queue does not run" in letters(node, "replay", expect=1)
    assert node.status()["dead_letters"]["events"] == 3


def test_discarding_needs_a_filter_that_matches(node):
    assert "discard needs a filter" in letters(node, "discard", expect=2)
    assert 'did you mean "reason=missing_field"?' in letters(node, "discard", "reason=missing_feld", expect=1)
    assert letters(node, "discard", "main", "reason=missing_field", "--json") == {"discarded": 3}
    assert not list(node.data_dir.glob("dead-letters/*"))


def test_a_full_quota_slows_the_source_and_loses_nothing(nodes, log, broken, fixed, delivered):
    log.write(150_000)
    node = nodes.run(broken, "--dead-letter-quota", "1MiB")
    node.wait_for(lambda: "trouble" in node.status().get("dead_letters", {}), "a full quota")
    node.wait_topology(lambda status: "blocked_since" in status["sources"]["in"], "a blocked source")
    assert sum(path.stat().st_size for path in node.data_dir.glob("dead-letters/*/*")) < 1.5 * 2**20
    node.reload(fixed)

    def replay():
        letters(node, "replay")
        return node.topology()["events"]["out"] == log.written

    node.wait_for(replay, "every letter to replay")
    assert log.audit(delivered()).once


def test_a_clean_stop_with_a_full_quota_repeats_nothing(nodes, log, tmp_path):
    steps = [{"type": "regex_extractor", "regex": "^(?!bad)(.)", "fields": ["app"]}]
    log.write(1)
    topology = pipeline(tail(log.path, interceptors=steps), file_sink(tmp_path / "%{app}.out"))
    node = nodes.run(topology, "--dead-letter-quota", "8KiB")
    for _ in range(2):
        with log.path.open("a") as file:
            file.write(f"bad {os.urandom(9000).hex()}\n")
        node.wait_events(dead_lettered=1)
    node.wait_for(lambda: "trouble" in node.status()["dead_letters"], "a full quota")
    log.write(100)
    out = tmp_path / f"{log.line(0)[0]}.out"
    log.wait_delivered(lambda: read_lines(out))
    node.stop()
    node.start()
    log.write(1)
    assert log.wait_delivered(lambda: read_lines(out)).once
