"""The interceptor and the options that imports rely on, used by themselves."""

import json

import pytest


def run(ctl, folder, step, event, *flags):
    topology = {
        "name": "steps",
        "sources": {
            "in": {
                "type": "lumberjack",
                "listen": "127.0.0.1:5044",
                "interceptors": [step],
                "channels": ["c"],
            }
        },
        "channels": {"c": {"type": "memory"}},
        "sinks": {"out": {"type": "console", "codec": "json", "channel": "c"}},
    }
    sample = folder / "sample.log"
    sample.write_text(json.dumps(event) + "\n")
    return json.loads(ctl("test", topology, "--input", sample, *flags).stdout)["event"]


@pytest.mark.parametrize(
    ("options", "after"),
    [
        ({}, {"message": "new", "a": {"x": 1, "y": 2}, "b": 3}),
        ({"merge": False}, {"message": "new", "a": {"y": 2}, "b": 3}),
        ({"preserve_existing": True}, {"message": "old", "a": {"x": 1, "y": 2}, "b": 3}),
        ({"merge": False, "preserve_existing": True}, {"message": "old", "a": {"x": 1}, "b": 3}),
    ],
)
def test_unnest_merges_or_replaces(ctl, tmp_path, options, after):
    before = {"message": "old", "a": {"x": 1}, "doc": {"message": "new", "a": {"y": 2}, "b": 3}}
    assert run(ctl, tmp_path, {"type": "unnest", "field": "doc"} | options, before) == after


def test_unnest_skips_a_missing_field_and_fails_on_text(ctl, tmp_path):
    step = {"type": "unnest", "field": "doc"}
    assert run(ctl, tmp_path, step, {"a": 1}) == {"a": 1}
    assert run(ctl, tmp_path, step, {"doc": "x"}) == {
        "doc": "x",
        "@error": "unnest: the field is not an object",
    }


@pytest.mark.parametrize(
    ("tests", "holds", "fails"),
    [
        ({"is": "object"}, {}, []),
        ({"is": ["flag", "number"]}, False, None),
        ({"is": "text", "equals": 1}, "1", ["1"]),
        ({"is": "list", "equals": 1}, [1], 1),
        ({"is": ["list", "text"], "equals": 1}, ["1"], [1]),
    ],
)
def test_a_condition_can_ask_for_a_type(ctl, tmp_path, tests, holds, fails):
    step = {"type": "static", "fields": {"hit": True}, "when": {"field": "v"} | tests}
    assert ["hit" in run(ctl, tmp_path, step, {"v": value}) for value in (holds, fails)] == [True, False]
