"""rollwayctl usage, on a sample file and on a node."""

import copy
import gzip
import itertools
import json
import random
import subprocess
import threading
from contextlib import contextmanager

import pytest

from testbed.ctl import Ctl
from testbed.places import program
from testbed.ports import free_address
from testbed.topologies import file_sink, pipeline, tail, write_topology

TOKEN = {"ROLLWAY_TAP_TOKEN": "0123456789abcdef"}
CONSOLE = {"type": "console"}
PARSE_JSON = {"type": "parse_json"}


def text_lines(count=3000):
    chance = random.Random(1)
    kinds = [
        "DEBUG cache lookup key={n} took {n} ms",
        "DEBUG cache lookup key={n} took {n} ms",
        'INFO render "${{env:HOME}}" %{{host}} a+b (c) \\d [é] for user {user} done',
        'INFO "GET /health HTTP/1.1" {status} {n}',
        "ERROR payment {n} was declined by the bank after a long and costly wait",
    ]
    return [
        f"2024-05-06 07:{i // 60 % 60:02}:{i % 60:02} "
        + chance.choice(kinds).format(
            n=chance.randrange(10**6),
            user=chance.choice(["ann", "bob", "cy", "di", "ed"]),
            status=503 if i % 20 == 0 else 200,
        )
        for i in range(count)
    ]


def json_lines(count=2000):
    return [
        json.dumps(
            {
                "level": "error" if i % 50 == 0 else "info",
                "msg": f"request {i} served" if i % 3 else f"queue depth is {i}",
                "client": {"agent": "Mozilla/5.0 " * 8, "port": i},
                "${odd}*": "x" * 30,
            },
            separators=(",", ":"),
        )
        for i in range(count)
    ]


def pair_lines(count=1000):
    return [f"method=GET took={i} region=east-{i % 3}" for i in range(count)]


def save(path, lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


def usage(ctl, sample, steps=(), sink=CONSOLE):
    return ctl.json("usage", pipeline(tail(sample, interceptors=list(steps)), sink), "--input", sample)


def with_step(topology, suggestion):
    changed = copy.deepcopy(topology)
    steps = changed["sources"]["in"]["interceptors"]
    if "replaces" in suggestion:
        steps[suggestion["replaces"]] = suggestion["step"]
    else:
        steps.append(suggestion["step"])
    return changed


@pytest.mark.parametrize(
    ("lines", "steps", "codec", "types"),
    [
        (text_lines(), [], "raw", {"drop", "sample"}),
        (json_lines(), [PARSE_JSON], "json", {"sample", "remove_fields"}),
        (json_lines(), [PARSE_JSON], "raw", {"sample", "remove_fields"}),
        (pair_lines(), [{"type": "key_value"}], "json", {"sample", "remove_fields", "key_value"}),
    ],
    ids=["text", "json", "json-as-raw", "pairs"],
)
def test_each_printed_step_saves_on_a_node_what_was_said(
    offline_ctl, nodes, tmp_path, lines, steps, codec, types
):
    sample, out = save(tmp_path / "app.log", lines), tmp_path / "out"
    topology = pipeline(tail(sample, interceptors=steps), file_sink(out, codec=codec))

    def sent(version):
        offline_ctl("validate", version)
        out.unlink(missing_ok=True)
        nodes.once(version)
        return out.read_bytes()

    def errors(output):
        return [output.count(sign) for sign in (b" ERROR ", b'" 503 ', b'"error"')]

    report = offline_ctl.json("usage", topology, "--input", sample)
    text = offline_ctl("usage", topology, "--input", sample).stdout
    printed = [json.loads(line) for line in text.splitlines() if line.startswith('  {"type"')]
    assert printed == [suggestion["step"] for suggestion in report["suggestions"]]
    assert {step["type"] for step in printed} == types
    before = sent(topology)
    assert report["bytes"] == len(before) == sum(pattern["bytes"] for pattern in report["patterns"])
    for suggestion in report["suggestions"]:
        changed = with_step(topology, suggestion)
        assert (
            offline_ctl.json("usage", changed, "--input", sample)["bytes"]
            == len(before) - suggestion["bytes"]
        )
        after = sent(changed)
        # Which events `sample` keeps depends on the file's identity. 15% is over seven standard deviations.
        tolerance = 0.15 if suggestion["step"]["type"] == "sample" else 0
        assert len(before) - len(after) == pytest.approx(suggestion["bytes"], rel=tolerance)
        assert errors(after) == errors(before)


def test_patterns_are_ranked_by_bytes_and_errors_get_no_step(offline_ctl, tmp_path):
    lines = text_lines()
    report = usage(offline_ctl, save(tmp_path / "app.log", lines))
    assert len(report["patterns"]) == 4
    sizes = [pattern["bytes"] for pattern in report["patterns"]]
    assert sizes == sorted(sizes, reverse=True)
    by_text = {pattern["pattern"]: pattern for pattern in report["patterns"]}
    debug = by_text["<*> DEBUG cache lookup key=<*> took <*>"]
    assert debug["bytes"] == sum(len(line) + 1 for line in lines if "DEBUG" in line)
    assert len(report["suggestions"]) == 3
    assert "payment" not in json.dumps(report["suggestions"])


def test_bytes_count_for_each_channel_in_its_sinks_codec(offline_ctl, tmp_path):
    sample = save(tmp_path / "app.log", text_lines())
    topology = pipeline(tail(sample, interceptors=[{"type": "static", "fields": {"dc": "east"}}]), CONSOLE)
    assert [field["name"] for field in offline_ctl.json("usage", topology, "--input", sample)["fields"]] == [
        "@body"
    ]

    topology["sources"]["in"]["channels"].append("archive")
    topology["channels"]["archive"] = {"type": "memory"}
    topology["sinks"]["archive"] = {**file_sink(tmp_path / "a.gz", codec="json"), "channel": "archive"}
    report = offline_ctl.json("usage", topology, "--input", sample)
    sinks = {sink["name"]: sink for sink in report["sinks"]}
    assert report["events"] == 3000
    assert report["bytes"] == sample.stat().st_size + sinks["archive"]["bytes"]
    assert 0 < sinks["archive"]["compressed_bytes"] < sinks["archive"]["bytes"] / 3
    assert {field["name"]: field["bytes"] for field in report["fields"]}["dc"] == 3000 * len('"dc":"east",')
    assert all(step["compressed_bytes"] < step["bytes"] for step in report["suggestions"])


def test_a_field_that_routes_events_or_names_a_file_is_not_removed(offline_ctl, tmp_path):
    rows = [json.dumps({"msg": "hi", "tenant": "t" * 20, "zone": "z" * 20, "junk": "j" * 20})] * 50
    sample = save(tmp_path / "app.log", rows)
    topology = pipeline(
        tail(sample, interceptors=[PARSE_JSON]), file_sink(tmp_path / "%{tenant}", codec="json")
    )
    del topology["sources"]["in"]["channels"]
    topology["sources"]["in"]["selector"] = {
        "type": "multiplexing",
        "field": "zone",
        "mapping": {"z" * 20: ["queue"]},
    }
    report = offline_ctl.json("usage", topology, "--input", sample)
    assert [step["for"] for step in report["suggestions"] if "field" in step["for"]] == ["field junk"]
    assert "No step for field zone: events would go to other channels." in report["notes"]


def test_how_a_sample_was_saved_changes_nothing(offline_ctl, tmp_path):
    lines = text_lines(8000)
    sample = save(tmp_path / "app.log", lines)
    plain, sink = sample.read_bytes(), file_sink(tmp_path / "out.zst")
    expected = usage(offline_ctl, sample, sink=sink)
    windows = ("\ufeff" + "\r\n\r\n".join(lines)).encode()
    for content in (windows, gzip.compress(windows), gzip.compress(plain[:999]) + gzip.compress(plain[999:])):
        sample.write_bytes(content)
        assert usage(offline_ctl, sample, sink=sink) == expected
    command = [
        program("rollwayctl"),
        "usage",
        write_topology(tmp_path / "t.json", pipeline(tail(sample), sink)),
    ]
    piped = subprocess.run([*command, "--input", "-", "--json"], input=plain, capture_output=True, check=True)
    assert json.loads(piped.stdout) | {"subject": ""} == expected | {"subject": ""}


def test_log_text_cannot_steer_the_terminal(offline_ctl, tmp_path):
    sample = tmp_path / "app.log"
    sample.write_bytes("DEBUG \x1b[2Jtitle \x9b red \u202e turned\n".encode() * 9 + b"bad \xff byte\n")
    for flags in ([], ["--json"]):
        text = offline_ctl("usage", pipeline(tail(sample), CONSOLE), "--input", sample, *flags).stdout
        assert "turned" in text
        assert not set(text) & set("\x1b\x9b\u202e")
    assert usage(offline_ctl, sample)["suggestions"][0]["events"] == 9


def test_lines_that_all_differ_do_not_hide_a_large_pattern(offline_ctl, tmp_path):
    words = ("".join(letters) for letters in itertools.product("ghijklmnop", repeat=5))
    lines = [f"{word} {word}s {word}ed" if i % 4 else f"tick number {i}" for i, word in enumerate(words)][
        :40_000
    ]
    sample = save(tmp_path / "app.log", lines)
    report = usage(offline_ctl, sample)
    assert (report["patterns"][0]["pattern"], report["patterns"][0]["events"]) == ("tick number <*>", 10_000)
    listed = sum(pattern["bytes"] for pattern in report["patterns"])
    assert listed + report["other_patterns"]["bytes"] == sample.stat().st_size
    assert "too many patterns" in report["notes"][0]


def test_steps_that_depend_on_timing_let_all_pass_and_say_so(offline_ctl, tmp_path):
    sample = save(tmp_path / "app.log", pair_lines())
    report = usage(offline_ctl, sample, [{"type": "throttle", "limit": 1, "per": "1h"}])
    assert report["events"] == 1000
    assert "throttle" in report["notes"][0]


def test_mistakes_say_what_to_do(offline_ctl, tmp_path):
    sample = save(tmp_path / "app.log", [""])
    topology = pipeline(tail(sample), CONSOLE)
    assert "--input SAMPLE" in offline_ctl("usage", topology, expect=2).stderr
    assert (
        "sampling a node" in offline_ctl("usage", topology, "--input", sample, "--for", "1s", expect=2).stderr
    )
    assert "has no records" in offline_ctl("usage", topology, "--input", sample, expect=1).stderr
    sample.write_bytes(gzip.compress("\n".join(text_lines()).encode())[:-100])
    assert "cut short" in offline_ctl("usage", topology, "--input", sample, expect=1).stderr


@contextmanager
def bursts(path):
    """Appends bursts of 300 small lines and then one large line, which has most of their bytes."""
    burst = "DEBUG poll number 123456789 found no work at all.\n" * 300 + "INFO dump " + "7" * 149_989 + "\n"
    stop = threading.Event()

    def write():
        with path.open("a") as file:
            for _ in range(1200):
                file.write(burst)
                file.flush()
                if stop.wait(0.2):
                    return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def test_a_tap_ranks_late_and_large_events_by_their_true_size(nodes, tmp_path):
    address, path, ctl = free_address(), tmp_path / "app.log", Ctl(tmp_path, env=TOKEN)
    steps = [{"type": "static", "fields": {"dc": "east"}}]
    topology = pipeline(tail(path, interceptors=steps), file_sink(tmp_path / "out", codec="json"))
    node = nodes.run(topology, "--admin", address, env=TOKEN)
    assert "no event passed" in ctl("usage", address, "--for", "50ms", expect=1).stderr
    assert "--topology FILE" in ctl("usage", address, "sources.in", expect=2).stderr
    with bursts(path):
        node.wait_events(out=1)
        for point in ([], ["sinks.out"], ["sources.in", "--topology", topology]):
            report = ctl.json("usage", address, *point, "--count", 1000, "--for", "1m")
            large, small = report["patterns"]
            assert (large["pattern"], report["sinks"][0]["codec"]) == ("INFO dump <*>", "json")
            assert large["bytes"] / large["events"] == pytest.approx(150_026, rel=0.3)
            assert small["events"] / large["events"] == pytest.approx(300, rel=0.5)
            assert report["bytes_per_day"] == pytest.approx(
                report["bytes"] / report["seconds"] * 86_400, rel=0.01
            )
            assert {step["step"]["type"] for step in report["suggestions"]} >= {"drop"}


def test_a_fleets_node_is_measured_with_the_version_that_it_runs(ctl, fleet, nodes, log, tmp_path):
    nodes.join(fleet, "--admin", free_address(), name="web")
    ctl.wait_live(1)
    source = tail(log.path, interceptors=[{"type": "static", "fields": {"padding": "x" * 500}}])
    ctl("apply", pipeline(source, file_sink(tmp_path / "out", codec="json")), "--all-at-once", "--bake", "0s")
    with log.flowing(300):
        text = ctl("usage", "web", "sources.in", "--count", 50, "--for", "1m").stdout
    assert "a day, before compression" in text
    assert '{"type":"remove_fields","fields":["padding"]}' in text
