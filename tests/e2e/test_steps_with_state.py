"""throttle, dedupe, explode and metric on a running node: threads, reloads, crashes and the counters."""

import json
import socket
import time

import pytest

from test_http_sink import MIB, write_json
from test_monitoring import get, samples
from testbed.lines import read_lines
from testbed.ports import free_address, split
from testbed.prometheus import promtool
from testbed.topologies import file_sink, pipeline, tail
from testbed.waiting import wait_until

PARSE = {"type": "parse_json"}
NUMBER = {"type": "regex_extractor", "regex": r"#\d{4}(?<n>\d{4})"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.log"


def events_in(path):
    return [json.loads(line) for line in read_lines(path)]


def wait_settled(node, taken):
    """Returns the counters, which must add up."""
    node.wait_taken(taken)
    events = node.wait_topology(lambda status: status["events"]["queued"] == 0, "an empty channel")["events"]
    assert events["in"] + events["copied"] == events["out"] + events["filtered"]
    return events


@pytest.mark.parametrize(
    "step",
    [
        {"type": "dedupe", "key": "n", "window": "1h"},
        {"type": "throttle", "key": "n", "limit": 1, "per": "1h"},
    ],
)
def test_with_many_threads_the_first_of_each_key_is_the_one_kept(nodes, log, out, step):
    log.write(200_000)
    steps = [NUMBER, step, {"type": "regex_filter", "regex": "app#"}]
    node = nodes.run(pipeline(tail(log.path, interceptors=steps), file_sink(out)), "--threads", 6)
    assert wait_settled(node, 200_000)["filtered"] == 190_000
    assert log.numbers(read_lines(out)) == list(range(10_000))


def test_a_throttle_reports_when_its_period_ends_without_another_event(nodes, log, out):
    write_json(log, [{"app": "noisy"}] * 50 + [{"app": "quiet"}])
    step = {"type": "throttle", "key": "app", "limit": 3, "per": "200ms"}
    node = nodes.run(pipeline(tail(log.path, interceptors=[PARSE, step]), file_sink(out, codec="json")))
    node.wait_events(out=5)
    assert events_in(out)[3:] == [
        {"app": "quiet"},
        {"app": "noisy", "throttled": 47, "message": "throttle left out 47 events"},
    ]
    assert wait_settled(node, 51)["copied"] == 1


def test_state_survives_reloads_and_is_reported_once_its_step_goes(nodes, log, out):
    def topology(*steps, **source):
        return pipeline(tail(log.path, interceptors=list(steps), **source), file_sink(out, codec="json"))

    throttle = {"type": "throttle", "limit": 5, "per": "1h"}
    node = nodes.run(topology(throttle))
    changes = [
        topology(NUMBER, throttle),
        topology(throttle, max_record="1MiB"),
        topology(throttle | {"limit": 6}),
    ]
    for change in [*changes, None]:
        log.write(10)
        wait_settled(node, log.written)
        node.reload(change or topology())
    node.wait_events(out=7)
    assert log.numbers(read_lines(out)) == [0, 1, 2, 3, 4, 30] and events_in(out)[-1]["throttled"] == 34


@pytest.mark.parametrize("listens", [False, True])
def test_a_stop_reports_what_was_left_out(nodes, log, out, listens):
    listen = free_address()
    source = {"type": "netcat", "listen": listen} if listens else tail(log.path)
    steps = [{"type": "dedupe", "window": "1h", "count_field": "repeats"}]
    node = nodes.run(pipeline(source | {"interceptors": steps}, file_sink(out, codec="json")))
    if listens:
        with socket.create_connection(split(listen)) as client:
            client.sendall(b"same\n" * 5)
            node.wait_taken(5)
    else:
        log.path.write_text("same\n" * 5)
        node.wait_taken(5)
    assert node.stop() == 0
    assert events_in(out) == [{"message": "same"}, {"repeats": 4, "message": "same"}]


def post(address, text):
    client = socket.create_connection(split(address))
    client.sendall(f"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
    return client


@pytest.mark.parametrize(
    "step", [{"type": "dedupe", "window": "1h"}, {"type": "throttle", "limit": 1, "per": "1h"}]
)
def test_a_retry_is_not_acknowledged_before_its_first_attempt_is_safe(nodes, out, tmp_path, stack, step):
    listen, obstacle = free_address(), tmp_path / "obstacle"
    obstacle.touch()
    source = {"type": "http", "listen": listen, "timeout": "1s", "interceptors": [step]}
    node = nodes.run(pipeline(source, file_sink(obstacle / "out.log")))
    for attempt in (1, 2):
        client = stack.enter_context(post(listen, "the only event"))
        assert client.recv(12) == b"HTTP/1.1 503", attempt
    assert node.events()["filtered"] == 1
    node.kill()
    node.configure(pipeline(source | {"timeout": "60s"}, file_sink(out))).start()
    for _ in range(2):
        assert stack.enter_context(post(listen, "the only event")).recv(12) == b"HTTP/1.1 200"
    assert read_lines(out) == ["the only event"]


def slowly(log, node, count):
    """Writes lines that a limit of 2 in 200 ms keeps: each comes a period after the one before it."""
    for _ in range(count):
        started = time.monotonic()
        log.write(1)
        node.wait_taken(log.written)
        wait_until(lambda started=started: time.monotonic() > started + 0.2, "the period to end")


def test_lines_that_are_read_again_after_kill_9_are_no_flood(nodes, log, out, tmp_path):
    (tmp_path / "obstacle").touch()
    source = tail(log.path, interceptors=[{"type": "throttle", "limit": 2, "per": "200ms"}])
    node = nodes.run(pipeline(source, file_sink(tmp_path / "obstacle/out.log")))
    slowly(log, node, 10)
    assert node.events()["filtered"] == 0
    wait_until((node.data_dir / "read-until/main/in").exists, "the saved time")
    node.kill()
    node.configure(pipeline(source, file_sink(out))).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_lines_that_waited_behind_a_full_channel_are_no_flood(nodes, log, tmp_path):
    obstacle = tmp_path / "obstacle"
    obstacle.touch()
    log.path.write_text("y" * 400_000 + "\n")
    source = tail(log.path, interceptors=[{"type": "throttle", "limit": 10, "per": "100ms"}])
    node = nodes.run(
        pipeline(source, file_sink(obstacle / "out.log"), {"type": "memory", "capacity": "256KiB"})
    )
    node.wait_taken(1)
    with log.flowing(20):
        node.wait_topology(lambda status: "blocked_since" in status["sources"]["in"], "backpressure")
        wait_until(lambda: log.written >= 30, "a backlog")
    obstacle.unlink()
    assert log.wait_delivered(lambda: read_lines(obstacle / "out.log")).exact


def test_a_million_keys_take_no_more_than_max_memory(nodes, log):
    log.write(1_000_000)
    node = nodes.run(
        pipeline(tail(log.path, interceptors=[{"type": "dedupe", "window": "1h"}]), {"type": "null"})
    )
    assert wait_settled(node, 1_000_000)["filtered"] == 0
    assert node.peak_rss() < 32 * MIB


def test_exploded_events_count_as_copies(nodes, log, out):
    write_json(log, ({"batch": n, "items": list(range(100))} for n in range(2000)))
    steps = [
        PARSE,
        {"type": "explode", "field": "items"},
        {"type": "drop", "when": {"field": "items", "equals": 0}},
    ]
    node = nodes.run(pipeline(tail(log.path, interceptors=steps), file_sink(out)))
    events = wait_settled(node, 2000)
    assert (events["copied"], events["filtered"]) == (198_000, 2000)
    assert events_in(out) == [{"batch": n, "items": item} for n in range(2000) for item in range(1, 100)]


def test_metrics_are_exact_across_threads_and_reloads_and_bounded(nodes, log):
    def topology(*more):
        steps = [
            PARSE,
            {"type": "metric", "name": "requests_total", "labels": ["http.path", "source"], "max_series": 3},
            {
                "type": "metric",
                "name": "took_seconds",
                "kind": "histogram",
                "value": "took",
                "buckets": [0.5, 1],
            },
            {"type": "metric", "name": "errors_total", "when": {"field": "status", "at_least": 500}},
            *more,
            {"type": "drop"},
        ]
        return pipeline(tail(log.path, interceptors=steps), {"type": "null"})

    admin = free_address()
    node = nodes.run(topology(), "--admin", admin, "--threads", 6)
    log.path.write_bytes(
        b'{"http":{"path":"a\\"\\n"}}\n{"http":{"path":"\xff"}}\n{"http":{"path":"\xfe"},"took":"x"}\n'
    )
    write_json(log, [{"http": {"path": "/"}}])
    node.wait_taken(4)
    for more in ([NUMBER], []):
        write_json(log, ({"http": {"path": n}, "took": n % 4 / 2} for n in range(100_000)))
        node.reload(topology(*more))
    node.wait_events(filtered=200_004)
    text = get(admin, "/metrics")[1]
    assert promtool("check", "metrics", text=text) == ""
    ours = {name.replace('topology="main",source="in"', ""): value for name, value in samples(text).items()}
    assert {name: value for name, value in ours.items() if not name.startswith(("rollway_", "process_"))} == {
        'requests_total{,http_path="a\\"\\n",field_source=""}': 1,
        'requests_total{,http_path="?",field_source=""}': 2,
        'requests_total{,http_path="/",field_source=""}': 1,
        'requests_total{,http_path="_other",field_source="_other"}': 200_000,
        'took_seconds_bucket{,le="0.5"}': 100_000,
        'took_seconds_bucket{,le="1"}': 150_000,
        'took_seconds_bucket{,le="+Inf"}': 200_000,
        "took_seconds_sum{}": 150_000,
        "took_seconds_count{}": 200_000,
        "errors_total{}": 0,
    }


def test_one_name_for_two_kinds_spoils_no_scrape(nodes, log):
    counter = {"type": "metric", "name": "size_bytes"}
    topology = pipeline(tail(log.path, interceptors=[counter]), {"type": "null"})
    histogram = counter | {"kind": "histogram", "value": "n"}
    other = tail(log.path.with_name("other.log"), interceptors=[histogram], channels=["queue"])
    topology["sources"]["other"] = other
    admin = free_address()
    node = nodes.run(topology, "--admin", admin)
    assert {"# TYPE size_bytes counter", "# TYPE size_bytes_histogram histogram"} < set(
        get(admin, "/metrics")[1].split("\n")
    )
    other["interceptors"].append(counter)
    assert "interceptors[0] has this name, with another kind" in node.try_reload(topology)


def test_a_rehearsal_does_not_take_its_sample_for_a_flood(web, ctl, log):
    web.join()
    log.write(2000)
    web.apply(web.topology())
    throttled = web.topology(interceptors=[{"type": "throttle", "limit": 10}])
    assert ctl.json("rehearse", throttled)["outcome"] == "passed"
