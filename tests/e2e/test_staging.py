"""Staged events through reloads, restarts and a full disk, and what the tools show of them."""

import json
import random

import pytest
import xxhash

from test_http_sink import MIB, PARSE, reasons_of, trouble_of, wait_sink, write_json
from test_watching import wait_verdict
from testbed.lines import read_lines
from testbed.s3 import s3_sink
from testbed.topologies import file_sink, pipeline, tail
from testbed.waiting import wait_until


@pytest.fixture
def store(s3, proxy):
    """A way to the server that the test may stop."""
    return proxy(s3.address)


@pytest.fixture
def sink(store, bucket):
    return lambda **options: s3_sink(f"http://{store.address}", bucket, max_backoff="100ms", **options)


def wait_staged(node, events, name="out"):
    return wait_sink(node, lambda sink: sink["staged"]["events"] == events, f"{events} staged events", name)


def node_trouble(node):
    return node.status().get("staged", {}).get("trouble", "")


def test_a_reload_ends_no_object(nodes, log, sink, s3, bucket):
    node = nodes.run(pipeline(tail(log.path), sink()))
    for number, change in enumerate([{"timeout": "30s"}, {"compression": "zstd"}, {"codec": "json"}], 1):
        log.write(100)
        wait_staged(node, 100 * number)
        node.reload(pipeline(tail(log.path), sink(**change)))
    assert s3.keys(bucket) == [] and node.stop() == 0
    (key,) = s3.keys(bucket)
    assert key.endswith(".ndjson.gz") and log.audit(s3.lines(bucket)).exact
    assert list((node.data_dir / "staged/main").iterdir()) == []


def test_a_shorter_interval_applies_to_what_is_staged(nodes, log, sink, s3, bucket):
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), sink()))
    wait_staged(node, 100)
    node.reload(pipeline(tail(log.path), sink(roll_interval="1s")))
    assert log.wait_delivered(lambda: s3.lines(bucket)).exact


def test_a_corrected_prefix_applies_to_what_is_staged(nodes, log, sink, s3, bucket):
    write_json(log, [{"app": "ab"[n % 2], "n": n} for n in range(50_000)] + [{"n": "no app"}])
    source = tail(log.path, interceptors=PARSE)
    node = nodes.run(pipeline(source, sink(prefix="wrong/")))
    wait_staged(node, 50_001)
    node.reload(pipeline(source, sink(prefix="%{app}/")))
    events = node.wait_events(dead_lettered=1)
    assert events["in"] == events["out"] + 1 and node.stop() == 0
    assert [key[:2] for key in s3.keys(bucket)] == ["a/", "b/"]
    assert [json.loads(line)["n"] for line in s3.lines(bucket)] == [
        *range(0, 50_000, 2),
        *range(1, 50_000, 2),
    ]
    assert reasons_of(node.start()) == {"missing_field": 1}


def test_a_removed_sink_still_uploads(nodes, log, sink, store, s3, bucket):
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), sink()))
    wait_staged(node, 100)
    store.stop()
    node.reload(pipeline(tail(log.path), {"type": "null"}))
    node.wait_for(lambda: "sinks.out is removed, and 100 events" in node_trouble(node), "trouble")
    store.start()
    assert log.wait_delivered(lambda: s3.lines(bucket)).exact
    node.wait_for(lambda: not node_trouble(node), "the trouble to end")


def test_events_without_a_sink_wait_for_one_of_its_name(nodes, log, sink, store, s3, bucket):
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), sink()))
    wait_staged(node, 100)
    store.stop()
    assert node.stop() == 0 and "100 events are staged in" in node.log()
    node.configure(pipeline(tail(log.path), {"type": "null"})).start()
    assert "are staged for sinks.out of main, which does not run" in node_trouble(node)
    store.start()
    node.reload(pipeline(tail(log.path), sink()))
    assert log.wait_delivered(lambda: s3.lines(bucket)).exact and not node_trouble(node)


def test_a_newer_format_is_left_alone(nodes, log, sink, store):
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), sink()))
    wait_staged(node, 100)
    node.kill()
    (segment,) = (node.data_dir / "staged/main/out").iterdir()
    newer = with_record_format(segment.read_bytes(), 2)
    segment.write_bytes(newer)
    log.write(1)
    assert "has format 2" in trouble_of(node.start())
    assert node.stop() == 0 and segment.read_bytes() == newer


def with_record_format(segment, version):
    header = segment[:4] + version.to_bytes(4, "little") + segment[8:32]
    return header + xxhash.xxh3_64_intdigest(header).to_bytes(8, "little") + segment[40:]


def test_a_failover_group_takes_over_what_is_not_staged(nodes, log, sink, store, s3, bucket, tmp_path):
    spare = tmp_path / "spare.log"
    topology = pipeline(tail(log.path), sink(roll_interval="200ms"))
    topology["sinks"]["spare"] = file_sink(spare, channel="queue")
    topology["sink_groups"] = {"both": {"type": "failover", "sinks": ["out", "spare"]}}
    node = nodes.run(topology)
    with log.flowing(1000):
        wait_until(lambda: s3.keys(bucket), "an object")
        assert not spare.exists()
        store.stop()
        wait_until(spare.exists, "the spare to be used")
        store.start()
        before = wait_sink(node, lambda sink: "trouble" not in sink, "the store to be back")["out"]
        wait_sink(node, lambda sink: sink["out"] > before, "events for the store")
    assert log.wait_delivered(lambda: s3.lines(bucket) + read_lines(spare)).once


def test_a_disk_smaller_than_an_object_slows_nothing_down_for_good(nodes, log, sink, s3, bucket):
    lines = [random_line(number) for number in range(20_000)]
    log.path.write_text("".join(f"{line}\n" for line in lines))
    node = nodes.make("--once").configure(pipeline(tail(log.path), sink()))
    (node.data_dir / "staged").mkdir(parents=True)
    script = f'mount -t tmpfs -o size=4m tmpfs {node.data_dir}/staged && exec "$@"'
    node.command[:0] = ["unshare", "-Urm", "setpriv", "--pdeathsig", "KILL", "sh", "-c", script, "sh"]
    assert node.spawn().wait() == 0
    assert "No space left on device" in node.log()
    assert sorted(s3.lines(bucket)) == sorted(lines)


def random_line(number):
    return random.Random(number).randbytes(300).hex()


def test_buffer_bounds_the_disk_in_an_outage_that_goes_unnoticed(nodes, log, sink, store, s3, bucket):
    log.path.write_text("first\n")
    node = nodes.run(pipeline(tail(log.path), sink(buffer="4MiB")))
    wait_staged(node, 1)
    store.stall()
    log.path.open("a").writelines(f"{random_line(number)}\n" for number in range(30_000))
    status = node.wait_topology(lambda status: "blocked_since" in status["sources"]["in"], "backpressure")
    assert 4 * MIB <= status["sinks"]["out"]["staged"]["bytes"] < 7 * MIB
    store.resume()
    node.wait_events(out=30_001)
    assert node.stop() == 0 and len(s3.lines(bucket)) == 30_001


def test_why_plan_and_graph_show_the_new_sinks(web, ctl, log, sink, store, bucket, opensearch, index):
    (node,) = web.join()
    topology = web.topology(sink=sink(prefix="web/"))
    topology["sources"]["in"]["channels"].append("search")
    topology["channels"]["search"] = {"type": "memory"}
    hosts = [f"{opensearch.url}?pretty=false"]
    topology["sinks"]["search"] = {
        "type": "elasticsearch",
        "channel": "search",
        "hosts": hosts,
        "index": index,
    }
    web.apply(topology)
    log.write(100)
    wait_staged(node, log.written)
    story = "\n".join(wait_verdict(ctl, node.id, log.path, "under_way", "queued on disk")["story"])
    assert f"sinks.out (s3 to {bucket}/web/)" in story and f"It has staged {log.written} events" in story
    assert f"sinks.search (elasticsearch to {index} at {opensearch.url}) has delivered" in story
    assert f"{index} at {opensearch.url}" in ctl("graph", "web").stdout

    topology["sinks"]["out"]["prefix"] = "other/"
    topology["sinks"]["search"]["hosts"] = [opensearch.url]
    plan = wait_until(
        lambda: "uploads " in (text := ctl("plan", topology).stdout) and text, "the staged events"
    )
    assert f"what sinks.out has staged, with the new options; it holds {log.written} events now" in plan
    assert 'closes    the connections of sinks.search: its "hosts" changes' in plan
