"""Interceptors and the json codec in a real node, and `rollwayctl test` beside it."""

import json
import random
import re
import shlex
import shutil
from decimal import Decimal

import pytest

from testbed.ctl import Ctl
from testbed.places import ROOT
from testbed.topologies import file_sink, pipeline, tail

EXAMPLES = ROOT / "ops/examples"
MIB = 1 << 20
EXPLOSIVE = r"^(\w+\s?)+$"


def exact(line):
    return json.loads(line, parse_float=Decimal)


def events_in(path):
    return [exact(line.decode()) for line in path.read_bytes().splitlines()]


def example(name):
    """Its topology, without the comments."""
    return json.loads(re.sub(r"(?m)^\s*//.*", "", (EXAMPLES / name / "topology.json").read_text()))


def through_node(nodes, folder, data, **options):
    (folder / "in.log").write_bytes(data)
    nodes.once(pipeline(tail(folder / "in.log", **options), file_sink(folder / "out", codec="json")))
    return events_in(folder / "out")


@pytest.fixture
def trial(offline_ctl, tmp_path):
    def run(interceptors, sample, *flags, expect=0, **options):
        (tmp_path / "sample").write_text(sample)
        source = tail(tmp_path / "none", interceptors=interceptors) if "type" not in options else {}
        topology = pipeline(
            {**source, "interceptors": interceptors, **options},
            file_sink(tmp_path / "${label:unset}", codec="json"),
        )
        return offline_ctl("test", topology, "--source", "in", "--input", "sample", *flags, expect=expect)

    return run


@pytest.mark.parametrize("name", sorted(path.parent.name for path in EXAMPLES.glob("*/topology.json")))
def test_example_gives_its_expected_output_without_warnings(name, tmp_path):
    shutil.copytree(EXAMPLES / name, tmp_path / name)
    command = re.search(r"rollwayctl (test .*)", (EXAMPLES / name / "topology.json").read_text())[1]
    report = Ctl(tmp_path / name)(*shlex.split(command)).stderr
    assert "as expected" in report
    assert "warning" not in report


@pytest.mark.parametrize("name", ["nginx", "json-logs", "masking"])
def test_node_gives_what_the_trial_showed(name, nodes, tmp_path):
    [source] = example(name)["sources"].values()
    sample = (EXAMPLES / name / "sample.log").read_bytes()
    events = through_node(nodes, tmp_path, sample, interceptors=source["interceptors"])
    assert events == [line["event"] for line in events_in(EXAMPLES / name / "expected.jsonl")]


def test_one_source_names_300_services_from_their_paths(nodes, tmp_path):
    names = [f"service-{number}" for number in range(300)]
    for name in names:
        (tmp_path / "services" / name).mkdir(parents=True)
        (tmp_path / "services" / name / "app.log").write_text(f"{name} started\n")
    topology = example("many-services")
    topology["sources"]["all"]["paths"] = [tmp_path / "services/*/*.log"]
    by_topic = tmp_path / "topics" / topology["sinks"]["out"]["topic"]
    topology["sinks"]["out"] = file_sink(by_topic, channel="main")
    nodes.once(topology)
    written = {path.name: path.read_text() for path in (tmp_path / "topics").iterdir()}
    assert written == {f"logs-{name}": f"{name} started\n" for name in names}


def test_json_codec_is_valid_for_any_bytes(nodes, tmp_path):
    pieces = [b'"', b"\\", b"\0", b"\x1b[0m", b"\t", rb"\ud800", "é日😀\u2028".encode(), b"plain text " * 4]
    pieces += [b"\xed\xa0\x80", b"\xed\xb0\x80", b"\xc0\x80", b"\xf0\x9f\x98", b"\xff"]
    chance = random.Random(5)
    lines = [b"".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(2000)]
    lines += [chance.randbytes(chance.randrange(200)).replace(b"\n", b"") for _ in range(2000)]
    lines = [b"<" + line + b">" for line in lines]
    events = through_node(nodes, tmp_path, b"\n".join(lines) + b"\n")
    expected = [re.sub("[\udc80-\udcff]", "\ufffd", line.decode(errors="surrogateescape")) for line in lines]
    assert [event["message"] for event in events] == expected


def test_json_passes_through_with_its_numbers_nulls_lists_and_dotted_keys(nodes, tmp_path):
    line = (
        b'{"u64":18446744073709551615,"huge":-123456789012345678901234567890123,"price":0.1000000000000000000001,'
        b'"none":null,"list":[1,[2.50,{}],[]],"a.b":{"c.d":true},"message":"\\u00e9\\n"}\n'
    )
    through_node(nodes, tmp_path, line, interceptors=[{"type": "parse_json", "keep_original": False}])
    assert (tmp_path / "out").read_bytes() == line.replace(b"\\u00e9", "é".encode())


def test_absurd_json_and_a_catastrophic_regex_harm_no_neighbour(nodes, tmp_path):
    absurd = ["[" * MIB, '{"a":' * (MIB // 5), "9" * MIB, "[1e2147483648]", "a" * MIB + "!"]
    fine = '{"n":0.0000000000000000000000000000000000001e-2147483630}'
    (tmp_path / "absurd.log").write_text("\n".join([*absurd, fine]) + "\n")
    steps = [{"type": "regex_extractor", "regex": EXPLOSIVE, "fields": "word"}, {"type": "parse_json"}]
    source = tail(tmp_path / "absurd.log", max_record="2MiB", interceptors=steps)
    node = nodes.run(pipeline(source, file_sink(tmp_path / "out", codec="json")))
    node.wait_events(out=len(absurd) + 1)

    events = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert [event.get("message") for event in events] == [*absurd, None]
    assert (tmp_path / "out").read_text().splitlines()[-1] == fine
    assert ["@error" in event for event in events] == [True] * len(absurd) + [False]
    extractor, parser = node.topology()["sources"]["in"]["interceptors"]
    assert (extractor["limit"], extractor["unmatched"], extractor["pattern"]) == (1, 4, EXPLOSIVE)
    assert parser["failed"] == len(absurd)


def test_sources_stuck_in_catastrophic_lines_do_not_stall_another(nodes, tmp_path):
    (tmp_path / "slow.log").write_text(("a" * 1100 + "!\n") * 2000)
    steps = [{"type": "regex_filter", "regex": EXPLOSIVE}]
    topology = pipeline(tail(tmp_path / "other.log", interceptors=steps), file_sink(tmp_path / "out"))
    slow = [f"slow-{number}" for number in range(2)]
    for name in slow:
        topology["sources"][name] = tail(tmp_path / "slow.log", interceptors=steps * 4, channels=[name])
        topology["channels"][name] = {"type": "memory"}
        topology["sinks"][name] = {"type": "null", "channel": name}
    node = nodes.run(topology)
    for count in [1, 2]:
        with (tmp_path / "other.log").open("a") as lines:
            lines.write("fine\n")
        node.wait_events(out=count)
    # Together the slow sources have more batches than the node has workers, and none of them is through.
    assert [node.topology()["sources"][name].get("in", 0) for name in slow] == [0] * len(slow)


def test_failed_masking_lets_nothing_through_and_failures_add_up(nodes, tmp_path):
    secret = "4111111111111111" * 3 + "!"
    (tmp_path / "in.log").write_text(f'{secret}\n{{"n":"x"}}\nbad!\n{{"n":"1"}}\n')
    steps = [
        {"type": "search_replace", "regex": EXPLOSIVE},
        {"type": "parse_json", "on_error": "dead_letter", "when": {"field": "@error", "exists": False}},
        {"type": "convert", "fields": {"n": "integer"}, "on_error": "drop"},
    ]
    node = nodes.run(pipeline(tail(tmp_path / "in.log", interceptors=steps), file_sink(tmp_path / "out")))
    events = node.wait_events(out=2, dead_lettered=1, dropped=1)
    assert events["in"] == 4
    assert (tmp_path / "out").read_text() == '[withheld]\n{"n":"1"}\n'
    assert node.topology()["dead_lettered"] == {"parse_failed": 1}


def test_a_field_removed_from_parsed_json_reaches_no_codec(nodes, tmp_path):
    (tmp_path / "in.log").write_text('{"message": "hi", "users": [{"pin": 7}]}\n{"n": 1}\n')
    steps = [{"type": "parse_json"}, {"type": "remove_fields", "fields": "users.pin"}]
    for codec, untouched in [("raw", '{"n": 1}'), ("json", '{"n":1}')]:
        source = tail(tmp_path / "in.log", interceptors=steps)
        topology = pipeline(source, file_sink(tmp_path / codec, codec=codec), {"type": "file"})
        assert nodes.make("--once", name=codec).configure(topology).spawn().wait() == 0
        assert (tmp_path / codec).read_text().splitlines() == ['{"message":"hi","users":[{}]}', untouched]


def test_stable_ids_repeat_when_a_file_is_read_again(nodes, tmp_path):
    (tmp_path / "in.log").write_text("same\n" * 50)
    source = tail(tmp_path / "in.log", interceptors=[{"type": "uuid", "stable": True}])
    topology = pipeline(source, file_sink(tmp_path / "out", codec="json"))
    for name in ["a", "a", "b"]:
        node = nodes.make("--once", name=name).configure(topology).spawn()
        assert node.wait() == 0
        shutil.rmtree(node.data_dir)
    ids = [event["id"] for event in events_in(tmp_path / "out")]
    assert ids[:50] == ids[50:100]
    assert len(set(ids)) == 100


def test_lookup_takes_up_a_changed_table(nodes, tmp_path):
    table = tmp_path / "teams.csv"
    table.write_text("cart,red\n")
    (tmp_path / "in.log").write_text("cart\n")
    source = tail(tmp_path / "in.log", interceptors=[{"type": "lookup", "file": table}])
    node = nodes.run(pipeline(source, file_sink(tmp_path / "out")))
    node.wait_events(out=1)
    table.write_text("cart,blue\n")

    def translated_anew():
        with (tmp_path / "in.log").open("a") as lines:
            lines.write("cart\n")
        return "blue" in (tmp_path / "out").read_text()

    node.wait_for(translated_anew, "the new table")
    assert (tmp_path / "out").read_text().startswith("red\n")


def test_trial_needs_labels_and_variables_only_for_its_source(trial):
    steps = [
        {"type": "static", "fields": {"at": "${label:dc}/${env:STAGE}/${node:id}"}},
        {"type": "timestamp"},
    ]
    flags = ["--label", "dc=a=b", "--id", "n1", "--time", "2024-05-06T07:08:09Z"]
    event = {"at": "a=b/prod/n1", "@timestamp": "2024-05-06T07:08:09.000Z", "message": "x"}
    assert exact(trial(steps, "x", *flags, "--env", "STAGE=prod").stdout) == {
        "channels": ["queue"],
        "event": event,
    }
    assert re.search(
        r"interceptors\[0\].fields.at: .*STAGE(?s:.*)--env", trial(steps, "x", *flags, expect=1).stderr
    )
    assert "KEY=VALUE" in trial(steps, "x", "--label", "dc", expect=2).stderr


def test_trial_reads_a_file_reference_as_a_node_does(trial, nodes, tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf s3 \r\n")
    fields = {"a": f"${{file:{tmp_path}/secret}}", "b": f"${{file:{tmp_path}/missing:-default}}"}
    steps = [{"type": "static", "fields": fields}]
    event = {"message": "x", "a": " s3 ", "b": "default"}
    assert exact(trial(steps, "x").stdout)["event"] == event
    assert through_node(nodes, tmp_path, b"x\n", interceptors=steps) == [event]


def test_trial_explains_each_step(trial):
    steps = [
        {"type": "drop", "when": {"contains": "DEBUG"}},
        {"type": "if", "when": {"starts_with": "{"}, "then": {"type": "parse_json", "keep_original": False}},
    ]
    result = trial(steps, 'DEBUG\n{"a":{"b":1}}\n{\x1b\n', "--explain")
    assert result.stdout.split("\n\n")[:2] == [
        'record 1: {"@body":"DEBUG"}\n  interceptors[0] drop: filtered\n  => filtered',
        r'record 2: {"@body":"{\"a\":{\"b\":1}}"}' + "\n"
        "  interceptors[0] drop: skipped\n"
        "  interceptors[1] if: then\n"
        "  interceptors[1].then[0] parse_json: applied\n"
        "    + a.b = 1\n"
        "    - @body\n"
        '  => {"channels":["queue"],"event":{"a":{"b":1}}}',
    ]
    assert "parse_json: failed: the text is not JSON" in result.stdout
    assert "\x1b" not in result.stdout
    assert result.stderr.startswith("3 records: 1 filtered, 2 out\n")
    explained = [
        exact(line) for line in trial(steps, "DEBUG\nx\n", "--explain", "--json").stdout.splitlines()
    ]
    assert [(line["fate"], line.get("event")) for line in explained] == [
        ("filtered", None),
        ("out", {"message": "x"}),
    ]


def test_trial_compares_with_expected_lines_however_they_were_saved(trial, tmp_path):
    line = '{{ "event": {{"message": "{}", "id": "<any>"}}, "channels": ["queue"] }}\r\n\r\n'
    (tmp_path / "expected").write_text("\ufeff" + line.format("a") + line.format("b"))

    def compare(sample, expect):
        return trial([{"type": "uuid"}], sample, "--expect", "expected", expect=expect).stderr

    assert "as expected" in compare("\ufeffa\r\nb", 0)
    assert 'expected:3: the event differs\n  event.message: expected "b", got "c"' in compare("a\nc\n", 1)
    assert "expected:3: missing event" in compare("a\n", 1)
    assert "unexpected extra event" in compare("a\nb\nc\n", 1)


def test_trial_gives_a_network_source_lines_or_whole_events(trial):
    relay = {"type": "relay", "listen": "127.0.0.1:7400"}
    steps = [{"type": "remove_fields", "fields": "agent"}]
    sample = '{"agent":1,"n":2,"message":"m"}\n'
    assert exact(trial(steps, sample, **relay).stdout)["event"] == {"message": sample.strip()}
    assert exact(trial(steps, sample, "--documents", **relay).stdout)["event"] == {"n": 2, "message": "m"}
    assert "sample: line 2: " in trial(steps, sample + "oops\n", "--documents", expect=1, **relay).stderr


@pytest.mark.parametrize(
    ("steps", "warning"),
    [
        ([{"type": "host"}], 'no sink will use the field "host.name"'),
        ([{"type": "grok", "pattern": "%{INT:a} %{INT:b}"}], 'no sink will use the field "a"'),
        (
            [{"type": "parse_json", "keep_original": True}, {"type": "remove_fields", "fields": "pin"}],
            "the body still holds what this removes",
        ),
        (
            [{"type": "key_value"}, {"type": "remove_fields", "fields": "pin"}],
            '"keep_original": false in key_value',
        ),
        ([{"type": "parse_json"}, {"type": "remove_fields", "regex": "pin"}], None),
        ([{"type": "parse_json"}], "no sink will use the fields that this makes"),
        ([{"type": "set", "fields": {"message": "x"}}], 'write "@body"'),
        ([{"type": "set", "fields": {"@body": "x"}}], None),
        ([{"type": "copy", "fields": {"@body": "message"}}], "hides this field"),
        (
            [
                {"type": "rename", "fields": {"@body": "message"}},
                {"type": "rename", "fields": {"message": "@body"}},
            ],
            None,
        ),
        (
            [
                {"type": "grok", "pattern": "%{INT:a} %{INT:b}"},
                {"type": "drop", "when": {"field": "b", "above": 1}},
            ],
            None,
        ),
    ],
)
def test_validate_warns_of_fields_made_in_vain(steps, warning, offline_ctl, tmp_path):
    result = offline_ctl(
        "validate", pipeline(tail(tmp_path / "a", interceptors=steps), file_sink(tmp_path / "b"))
    )
    said = result.stdout + result.stderr
    assert warning in said if warning else ": warning:" not in said


def test_validate_warns_that_a_sinks_template_cannot_read_the_body(offline_ctl, tmp_path):
    result = offline_ctl("validate", pipeline(tail(tmp_path / "a"), file_sink(tmp_path / "%{message}")))
    assert "%{message} is never the body" in result.stdout + result.stderr
