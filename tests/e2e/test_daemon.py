"""rollwayd as a program: its flags, its --config files, and its start and stop."""

import json
import socket
import subprocess

import pytest

from testbed.lines import Log, read_lines
from testbed.places import program
from testbed.process import environment
from testbed.topologies import file_sink, pipeline, tail, write_topology


def rollwayd(*words, **variables):
    command = [program("rollwayd"), *map(str, words)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment(variables), timeout=90, check=False
    )


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out/all.log"


@pytest.fixture
def topology(log, out):
    return pipeline(tail(log.path), file_sink(out))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Either --zookeeper HOSTS or --config FILE"),
        (["--config", "a.json", "--zookeeper", "127.0.0.1:1"], "cannot be used with --zookeeper"),
        (["--zookeeper", "127.0.0.1:1", "--once"], "needs --config"),
        (["--config", "a.json", "--label", "role"], "expected KEY=VALUE"),
        (["--config", "a.json", "--id", "../x"], "cannot be an id"),
        (["--config", "a.json", "--stop-timeout", "10"], "10s"),
        (["--config", "a.json", "--log-level", "warn"], "warning"),
    ],
)
def test_wrong_usage_is_named_and_touches_nothing(tmp_path, words, message):
    result = rollwayd("--data-dir", tmp_path / "data", *words)

    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "data").exists()


def test_a_bad_first_topology_ends_the_node_with_its_place(tmp_path):
    config = write_topology(tmp_path / "bad.json", '{"name": "a",\n "chanels": {}}')

    result = rollwayd("--config", config, "--data-dir", tmp_path / "data")

    assert result.returncode == 1
    assert f'{config}:2:2: error: chanels: unknown key; did you mean "channels"?' in result.stderr


def test_flags_can_come_from_the_environment(tmp_path, log, out):
    log.write(1)
    fields = {"id": "${node:id}", "dc": "${label:dc}", "role": "${label:role}", "rack": "${label:rack:-none}"}
    source = tail(log.path, interceptors=[{"type": "static", "fields": fields}])
    config = write_topology(tmp_path / "a.json", pipeline(source, file_sink(out, codec="json")))

    result = rollwayd(
        ROLLWAY_CONFIG=str(config),
        ROLLWAY_DATA_DIR=str(tmp_path / "data"),
        ROLLWAY_ONCE="true",
        ROLLWAY_ID="web-7",
        ROLLWAY_LABEL="dc=east, role=web",
    )

    assert result.returncode == 0, result.stderr
    expected = {"id": "web-7", "dc": "east", "role": "web", "rack": "none", "message": log.line(0)}
    assert [json.loads(line) for line in read_lines(out)] == [expected]


def test_the_id_starts_as_the_host_name_and_is_then_kept(tmp_path, topology):
    common = (
        "--config",
        write_topology(tmp_path / "a.json", topology),
        "--data-dir",
        tmp_path / "data",
        "--once",
    )

    assert f"starts as {socket.gethostname()}" in rollwayd(*common).stderr
    assert "starts as renamed" in rollwayd(*common, "--id", "renamed").stderr
    assert "starts as renamed" in rollwayd(*common).stderr


def test_a_data_folder_of_a_newer_release_is_refused_and_left_alone(tmp_path, topology):
    record = write_topology(tmp_path / "data/node.json", '{"format": 2, "id": "a"}')

    result = rollwayd("--config", write_topology(tmp_path / "a.json", topology), "--data-dir", record.parent)

    assert (result.returncode, "upgrade Rollway" in result.stderr) == (1, True)
    assert record.read_text() == '{"format": 2, "id": "a"}'


def test_the_log_can_be_json(nodes, topology):
    node = nodes.run(topology, "--log-format", "json")

    node.try_reload('{"na\\"me": 1}')

    lines = [json.loads(line) for line in node.log().splitlines()]
    assert all(line.keys() == {"time", "level", "message"} for line in lines)
    assert 'na"me' in next(line["message"] for line in lines if line["level"] == "error")


def test_only_one_node_holds_a_data_folder(nodes, topology):
    node = nodes.run(topology)

    result = rollwayd("--config", node.config, "--data-dir", node.data_dir)

    assert result.returncode == 1
    assert f"in use by process {node.status()['pid']}" in result.stderr


def test_a_changed_file_is_reloaded_with_no_signal(nodes, log, out, topology):
    node = nodes.run(topology)

    write_topology(node.config, pipeline(tail(log.path), file_sink(out, codec="json")))

    assert node.wait_running("main", 2)["reload"]["replaced"] == ["sinks.out"]
    assert json.loads(node.local("status").stdout)["topologies"]["main"]["running"] == 2


@pytest.mark.parametrize("text", ["", '{"name": "main", ', "[]"])
def test_a_broken_file_leaves_the_old_version_running(nodes, log, out, topology, text):
    node = nodes.run(topology)

    assert str(node.config) in node.try_reload(text)
    log.write(10)

    assert log.wait_delivered(lambda: read_lines(out)).exact
    status = node.topology()
    assert (status["state"], status["running"]) == ("rejected", 1)
    node.reload(topology)
    assert node.topology()["state"] == "running"


def test_a_deleted_file_leaves_the_old_version_running(nodes, log, out, topology):
    node = nodes.run(topology)

    node.config.unlink()
    node.wait_topology(lambda status: "No such file" in status.get("error", ""), "the report")
    log.write(10)

    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_a_renamed_topology_goes_on_where_the_old_name_stopped(nodes, log, out, topology):
    node = nodes.run(topology)
    log.write(10)
    node.wait_events(out=10)

    node.reload(topology | {"name": "other"})
    log.write(10)

    assert log.wait_delivered(lambda: read_lines(out)).exact
    node.wait_for(lambda: list(node.status()["topologies"]) == ["other"], "the old name to go")


def test_several_files_run_side_by_side(nodes, tmp_path, log, out, topology):
    other_log, other_out = Log(tmp_path / "logs/other.log"), tmp_path / "out/other.log"
    other = write_topology(
        tmp_path / "b.json", pipeline(tail(other_log.path), file_sink(other_out), name="other")
    )
    node = nodes.make().configure(topology)
    node.command += ["--config", str(other)]
    node.start()

    log.write(3)
    other_log.write(5)

    assert log.wait_delivered(lambda: read_lines(out)).exact
    assert other_log.wait_delivered(lambda: read_lines(other_out)).exact
