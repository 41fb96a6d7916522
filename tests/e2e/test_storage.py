"""The file channel, stranded backlogs and `rollwayd queue`, as an operator meets them."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail

FILE = {"type": "file"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.log"


def nowhere(log):
    """A sink that cannot deliver, since a file stands where its folder should be."""
    return file_sink(log.path / "out.log")


def renamed(topology, channel):
    return json.loads(json.dumps(topology, default=str).replace('"queue"', f'"{channel}"'))


def segments(node):
    return sorted(node.data_dir.glob("channels/*/*/*.seg"))


def queue(node, *words, expect=0):
    result = node.local("queue", *words)
    assert result.returncode == expect, result.stderr
    return json.loads(result.stdout) if "--json" in words else result.stdout + result.stderr


def wait_stored(node, events):
    def is_stored(status):
        channel = status["channels"]["queue"]
        return channel["queued"] == events and "unsaved" not in channel

    node.wait_topology(is_stored, f"{events} events on disk")


def backlog(nodes, log, batches=1):
    """A running node with 100 lines of each batch in a file channel that cannot drain."""
    node = nodes.run(pipeline(tail(log.path), nowhere(log), FILE))
    for _ in range(batches):
        log.write(100)
        wait_stored(node, log.written)
    return node


def adds_up(events):
    gone = ("out", "queued", "filtered", "dead_lettered", "dropped")
    return events["in"] + events["copied"] == sum(events[key] for key in gone)


def test_a_backlog_outlives_its_log_and_a_kill(nodes, log, out):
    node = backlog(nodes, log, batches=3)
    node.kill()
    log.path.unlink()
    node.configure(pipeline(tail(log.path), file_sink(out), FILE)).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact
    node.wait_for(lambda: not segments(node), "the space to return")


def test_kills_under_load_leave_no_gap(nodes, log, out):
    node = nodes.run(pipeline(tail(log.path), file_sink(out), {**FILE, "capacity": "256KiB"}))
    with log.flowing(5000):
        for round_number in range(6):
            node.wait_events(out=300 * (round_number + 1))
            node.kill()
            node.start()
    assert not log.wait_delivered(lambda: read_lines(out)).missing
    assert node.topology()["events"]["dropped"] == 0


def test_changes_of_type_capacity_and_sink_under_load_keep_order_and_repeat_nothing(nodes, log, out):
    channels = [FILE, {"type": "memory"}, {**FILE, "capacity": "16KiB", "compression": "lz4"}]
    node = nodes.run(pipeline(tail(log.path), file_sink(out)))
    with log.flowing(5000):
        for turn in range(12):
            node.reload(
                pipeline(tail(log.path), file_sink(out, roll_size=f"{turn + 1}GiB"), channels[turn % 3])
            )
            node.wait_events(out=node.topology()["events"]["out"] + 100)
        node.stop()
        node.start()
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_a_full_channel_stops_its_source_within_the_capacity(nodes, log, out):
    log.write(100_000)
    channel = {**FILE, "capacity": "1MiB"}
    node = nodes.run(pipeline(tail(log.path), nowhere(log), channel))
    node.wait_topology(lambda status: status["channels"]["queue"]["disk_bytes"] >= 2**20, "a full channel")
    node.wait_topology(lambda status: "blocked_since" in status["sources"]["in"], "a blocked source")
    assert sum(path.stat().st_size for path in segments(node)) < 1.5 * 2**20
    node.reload(pipeline(tail(log.path), file_sink(out), channel))
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_a_disk_that_takes_no_writes_holds_events_back_and_recovers(nodes, log, out):
    node = backlog(nodes, log)
    pid = node.status()["pid"]
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (2000, limits[1]))
    log.write(100)
    status = node.wait_topology(lambda status: "trouble" in status["channels"]["queue"], "trouble")
    assert status["channels"]["queue"]["unsaved"] > 0
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    wait_stored(node, 200)
    node.stop()
    node.configure(pipeline(tail(log.path), file_sink(out), FILE)).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_damage_is_found_by_check_then_quarantined_and_counted(nodes, log, out):
    node = backlog(nodes, log, batches=5)
    assert "500 events intact, no damage" in queue(node, "check")
    node.stop()
    [segment] = segments(node)
    damaged = segment.read_bytes().replace(log.line(250).encode(), log.line(251).encode())[:-9]
    segment.write_bytes(damaged)

    [checked] = queue(node, "check", "--json", expect=1)["queues"]
    assert checked["intact"] + checked["lost"] == 500
    assert len(checked["damage"]) == 2
    assert segment.read_bytes() == damaged

    node.configure(pipeline(tail(log.path), file_sink(out), FILE)).start()
    assert adds_up(node.wait_events(out=checked["intact"], dropped=checked["lost"]))
    assert node.topology()["dropped"] == {"damaged": checked["lost"]}
    audit = log.audit(read_lines(out))
    assert {250, 499} <= set(audit.missing) <= {*range(200, 300), *range(400, 500)}
    assert len(list(segment.parent.glob("*.damaged"))) == 2
    assert "events are lost, and the rest is delivered" in node.log()


def test_a_removed_memory_channel_is_stranded_and_can_be_moved_while_the_node_runs(nodes, log, out):
    log.write(500)
    node = nodes.run(pipeline(tail(log.path), nowhere(log)))
    node.wait_events(queued=500)
    node.reload(renamed(pipeline(tail(log.path), file_sink(out)), "fresh"))
    node.wait_for(lambda: "stranded  500" in queue(node), "a stranded backlog")
    assert "runs no channel main/frseh" in queue(node, "move", "main/queue", "main/frseh", expect=1)
    assert (
        queue(node, "move", "main/queue", "main/fresh") == "Moved 500 events from main/queue to main/fresh.\n"
    )
    assert log.wait_delivered(lambda: read_lines(out)).exact
    status = node.wait_topology(lambda status: "queue" not in status["channels"], "the channel to go")
    assert adds_up(status["events"])
    assert node.wait_events(out=500)["out"] == 500


def test_a_move_into_a_busy_memory_channel_succeeds_and_keeps_its_capacity(nodes, log):
    node = backlog(nodes, log)
    node.reload(renamed(pipeline(tail(log.path), nowhere(log)), "fresh"))
    node.wait_for(lambda: "stranded" in queue(node), "a stranded backlog")
    log.write(300_000)

    def is_blocked(status):
        return "blocked_since" in status["sources"]["in"]

    node.wait_topology(is_blocked, "a blocked source")
    assert queue(node, "move", "main/queue", "fresh", "--json")["moved"] == 100
    status = node.wait_topology(
        lambda status: is_blocked(status) and status["channels"]["fresh"]["used"] > 0, "a full channel"
    )
    assert status["channels"]["fresh"]["disk_bytes"] < 8 << 20


def test_a_stranded_backlog_goes_out_first_when_its_name_returns(nodes, log, out):
    node = backlog(nodes, log)
    node.stop()
    node.configure(renamed(pipeline(tail(log.path), {"type": "null"}), "other")).start()
    assert node.topology()["channels"]["queue"]["stranded"]
    node.reload(pipeline(tail(log.path), file_sink(out)))
    log.write(100)
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_the_backlog_of_a_topology_that_no_longer_runs_can_be_discarded(nodes, log):
    node = backlog(nodes, log)
    assert "main/queue is running" in queue(node, "discard", "main/queue", expect=1)
    node.stop()
    node.configure(pipeline(tail(log.path), {"type": "null"}, name="other")).start()
    assert queue(node, "discard", "main/queue") == "Discarded 100 events from main/queue.\n"
    assert queue(node, "list", "--json") == {"queues": []}
    assert not segments(node)


def test_a_stopped_nodes_backlog_can_be_moved_to_another_topology(nodes, log, out):
    log.write(100_000)
    node = backlog(nodes, log)
    node.stop()
    [listed] = queue(node, "list", "--json")["queues"]
    assert (listed["state"], listed["events"]) == ("stopped", log.written)
    assert queue(node, "move", "queue", "shop/queue", "--json")["moved"] == log.written
    assert [listed["topology"] for listed in queue(node, "list", "--json")["queues"]] == ["shop"]
    log.path.unlink()
    node.configure(pipeline(tail(log.path), file_sink(out), name="shop")).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_wrong_queue_commands_say_what_to_type(nodes, log):
    node = backlog(nodes, log)
    node.stop()
    assert 'did you mean "list"?' in queue(node, "lst", expect=2)
    assert "move needs two channels" in queue(node, "move", "main/queue", expect=2)
    assert "discard needs a channel" in queue(node, "discard", expect=2)
    assert 'did you mean "main/queue"?' in queue(node, "discard", "main/qeue", expect=1)
    assert "cannot name a channel" in queue(node, "move", "main/queue", "../x", expect=1)
    assert "cannot be moved to itself" in queue(node, "move", "main/queue", "queue", expect=1)
    assert queue(node, "list", "--json")["queues"][0]["events"] == 100

    unused = nodes.make()
    unused.data_dir.mkdir(parents=True)
    assert "no node has run in" in queue(unused, expect=1)


def test_only_one_node_can_hold_a_data_folder(nodes, log):
    node = backlog(nodes, log)
    second = subprocess.run(node.command, capture_output=True, text=True, timeout=60, check=False)
    assert second.returncode == 1
    assert f"is in use by process {node.status()['pid']}" in second.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_no_files_that_the_nodes_own_user_cannot_open(nodes, log, stack):
    node = backlog(nodes, log)
    node.stop()
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    node.data_dir = shutil.copytree(node.data_dir, folder / "data")
    for path in [folder, *folder.rglob("*")]:
        os.chown(path, 65534, 65534)
    queue(node, "move", "main/queue", "main/other")
    assert {path.stat().st_uid for path in folder.rglob("*")} == {65534}
