"""Expressions in `validate`, in `rollwayctl test` and on a real node."""

import json
import re

import pytest

from testbed.places import ROOT
from testbed.topologies import file_sink, pipeline, tail

EXAMPLE = ROOT / "ops/examples/routing"


def events_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def routing_example(folder):
    """The example, reading in.log and writing a file for each channel."""
    topology = json.loads(re.sub(r"(?m)^\s*//.*", "", (EXAMPLE / "topology.json").read_text()))
    topology["sources"]["api"]["paths"] = [folder / "in.log"]
    topology["sinks"] = {
        name: file_sink(folder / name, channel=name, codec="json") for name in topology["channels"]
    }
    return topology


@pytest.fixture
def validate(offline_ctl, tmp_path):
    """Gives what `validate` says of a source's options, and the text from the place that it names."""

    def run(expect, ensure_ascii=True, **options):
        topology = pipeline(tail("/var/log/a.log"), file_sink("/tmp/out"))
        topology["sources"]["in"] |= options
        if "selector" in options:
            del topology["sources"]["in"]["channels"]
        text = json.dumps(topology, indent=1, ensure_ascii=ensure_ascii)
        (tmp_path / "t.json").write_text(text)
        result = offline_ctl("validate", "t.json", expect=expect)
        said = result.stdout + result.stderr
        place = re.search(r"t\.json:(\d+):(\d+):", said)
        return said, text.splitlines()[int(place[1]) - 1][int(place[2]) - 1 :] if place else None

    return run


def test_node_routes_each_event_as_the_example_says(nodes, tmp_path):
    (tmp_path / "in.log").write_text((EXAMPLE / "sample.log").read_text() * 500)
    topology = routing_example(tmp_path)
    nodes.once(topology)
    expected = events_in(EXAMPLE / "expected.jsonl")
    for channel in topology["channels"]:
        wanted = [line["event"] for line in expected if channel in line["channels"]]
        assert wanted
        assert events_in(tmp_path / channel) == wanted * 500


def test_node_counts_a_route_that_fails_and_reloads_an_expression(nodes, tmp_path):
    def topology(factor):
        result = routing_example(tmp_path)
        result["sources"]["api"] |= {
            "interceptors": [{"type": "parse_json"}, {"type": "compute", "fields": {"m": f"n * {factor}"}}],
            "selector": {
                "type": "route",
                "routes": [{"when": "level > 3", "channels": ["alerts"], "optional": ["slow"]}],
                "default": ["main"],
            },
        }
        return result

    log = tmp_path / "in.log"
    log.write_text('{"n": 9007199254740993, "level": "high"}\n')
    node = nodes.run(topology(2))
    node.wait_events(out=1)
    assert '"step": "selector.routes[0]", "type": "route", "failed": 1' in json.dumps(node.status())
    node.reload(topology(3))
    with log.open("a") as file:
        file.write('{"n": 9007199254740993, "level": 1}\n')
    node.wait_events(out=2)
    node.stop()
    assert [event["m"] for event in events_in(tmp_path / "main")] == [18014398509481986, 27021597764222979]


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_validate_points_at_the_mistake_behind_escapes(validate, ensure_ascii):
    when = 'a == "é😀\\n" &&\n path.startswith("/")'
    said, place = validate(1, ensure_ascii, interceptors=[{"type": "drop", "when": when}])
    assert 'did you mean "startsWith"?' in said
    assert place.startswith("startswith(")


def test_validate_suggests_a_field_that_an_earlier_step_makes(validate):
    parse = {"type": "regex_extractor", "regex": r"(\d+)", "fields": ["status"]}
    said, place = validate(0, interceptors=[parse, {"type": "drop", "when": "status > 1 && staus < 400"}])
    assert 'no step makes the field "staus"; did you mean "status"?' in said
    assert place.startswith("staus < 400")
    assert "no sink will use" not in said
    assert "no sink will use" in validate(0, interceptors=[parse])[0]


@pytest.mark.parametrize(
    ("route", "message", "start"),
    [
        ({"when": "a = 1", "channels": []}, "did you mean ==?", "= 1"),
        ({"when": "a", "channels": ["mian"]}, 'there is no channel "mian"', '"mian"'),
        ({"when": {"field": "a"}, "channels": []}, "this tests nothing", "{"),
        ({"when": "a"}, 'add "channels"', "{"),
    ],
)
def test_validate_checks_each_route(validate, route, message, start):
    said, place = validate(1, selector={"type": "route", "routes": [route], "default": ["main"]})
    assert message in said
    assert "selector.routes[0]" in said
    assert place.startswith(start)


def test_explain_shows_values_and_graph_shows_routes(offline_ctl, tmp_path):
    topology = routing_example(tmp_path)
    (tmp_path / "sample").write_text("path=/a status=503 took=0.25\n")
    shown = offline_ctl("test", topology, "--input", "sample", "--explain").stdout
    for line in ('status is "503"', "double(took) * 1000.0 is 250.0", "client is missing"):
        assert f"    {line}\n" in shown
    assert "selector.routes[0] route: taken" in shown
    graph = offline_ctl("graph", topology).stdout
    assert "channels.main  [1: tier == 'page'; 2: ms > 1000 && !internal; default]" in graph
    assert "channels.slow  [optional: 2: ms > 1000 && !internal]" in graph
