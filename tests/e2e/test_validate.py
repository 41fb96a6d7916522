"""rollwayctl without a fleet: validation and usage."""

import pytest

from testbed.ctl import Ctl
from testbed.ports import free_address

GOOD = """{
  // A comment, and a trailing comma.
  "name": "web",
  "sources": {"app": {"type": "tail", "paths": ["/var/log/app/*.log"], "channels": ["main"]}},
  "channels": {"main": {"type": "memory", "capacity": "4MiB"}},
  "sinks": {"out": {"type": "null", "channel": "main"},},
}
"""

SIX_MISTAKES = """{
  "name": "web",
  "sources": {
    "app": {
      "type": "tail",
      "paths": ["/var/log/app/*.log"],
      "strat": "end",
      "interceptors": [{"type": "regex_filter", "regex": "(open"}],
      "channels": ["main", "spare"]
    }
  },
  "channels": {
    "main": {"type": "memory", "capacity": 4096},
    "spare": {"type": "memory", "type": "memory"}
  },
  "sinks": {"out": {"type": "kafak", "channel": "main", "brokers": ["k:9092"], "topic": "logs"}}
}
"""


@pytest.fixture
def validate(offline_ctl, tmp_path):
    def run(content, *flags, expect):
        (tmp_path / "web.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return offline_ctl("validate", "web.json", *flags, expect=expect)

    return run


@pytest.mark.parametrize(
    "spelling", [SIX_MISTAKES, "\ufeff" + SIX_MISTAKES.replace("\n", "\r\n")], ids=["plain", "windows"]
)
def test_every_mistake_is_reported_at_once_with_its_place_and_a_fix(validate, spelling):
    lines = validate(spelling, expect=1).stderr.splitlines()
    expected = [
        ("web.json:7:7: error: sources.app.strat:", 'did you mean "start"?'),
        ("web.json:8:58: error: sources.app.interceptors[0].regex:", "parenthesis"),
        ("web.json:13:44: error: channels.main.capacity:", "4096B"),
        ("web.json:14:5: error: channels.spare:", "sink"),
        ("web.json:14:33: error: channels.spare.type:", "line 14"),
        ("web.json:16:29: error: sinks.out.type:", 'did you mean "kafka"?'),
    ]
    assert len(lines) == len(expected), lines
    for line, (place, fix) in zip(lines, expected, strict=True):
        assert line.startswith(place)
        assert fix in line


@pytest.mark.parametrize(
    "spelling", [GOOD, "\ufeff" + GOOD, GOOD.replace("\n", "\r\n")], ids=["plain", "bom", "crlf"]
)
def test_a_valid_file_is_accepted_however_it_was_saved(validate, spelling):
    result = validate(spelling, expect=0)
    assert (result.stdout, result.stderr) == ("web.json: valid\n", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(GOOD + " " * (4 << 20), "4MiB", id="large"),
        pytest.param("[" * 200_000, "64 levels", id="deep"),
        pytest.param(GOOD.encode("utf-16"), "UTF-16", id="utf-16"),
        pytest.param("", "empty", id="empty"),
        pytest.param("/ one slash\n" + GOOD, "a comment is written", id="comment"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(validate, content, message):
    assert message in validate(content, expect=1).stderr


def test_a_missing_file_does_not_hide_the_others(validate, offline_ctl):
    validate(SIX_MISTAKES, expect=1)
    missing, present = offline_ctl.json("validate", "none.json", "web.json", expect=1)["files"]
    assert "No such file" in missing["diagnostics"][0]["message"]
    assert [found["line"] for found in present["diagnostics"]] == [7, 8, 13, 14, 14, 16]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stauts"], 'did you mean "status"?'),
        (["show"], "show takes NAME[@VERSION]"),
        (["status"], "set ROLLWAY_ZOOKEEPER"),
        (["show", "web@latest"], "expected a whole number"),
        (["show", "../web"], "cannot be a topology's name"),
        (["rollout", "web", "--bake", "10"], "--bake"),
        (["rollout", "web", "--batch", "150%"], "more than 100%"),
        (["rollout", "web", "--all-at-once", "--canary", "2"], "cannot be used with"),
        (["rollback", "web@3"], "rollwayctl rollout web@3"),
    ],
)
def test_wrong_usage_is_named(offline_ctl, words, message):
    assert message in offline_ctl(*words, expect=2).stderr


def test_an_unreachable_fleet_has_its_own_exit_status(tmp_path):
    address = free_address()
    answer = Ctl(tmp_path, address).json("status", "--connect-timeout", "300ms", expect=3)
    assert f"cannot reach ZooKeeper at {address}" in answer["error"]


def test_every_command_has_help_with_an_example(offline_ctl):
    assert offline_ctl("--version").stdout.startswith("rollwayctl 0.")
    listing = offline_ctl("--help").stdout.split("Writing topologies:")[1].split("Examples:")[0]
    commands = [line.split()[0] for line in listing.splitlines() if line[:2] == "  " and line[2] != " "]
    assert {"validate", "apply", "status", "secure"} <= set(commands)
    for command in commands:
        assert f"  rollwayctl {command}" in offline_ctl(command, "--help").stdout
