"""The file, console and null sinks in a real node."""

import json
import subprocess

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail


def test_a_file_sink_that_rolls_through_reloads_keeps_every_line_in_order(nodes, log, tmp_path):
    out = tmp_path / "out" / "a.log"
    node = nodes.run(pipeline(tail(log.path), file_sink(out, roll_size="20KiB")))
    with log.flowing(3000):
        for size in range(10, 20):
            node.reload(pipeline(tail(log.path), file_sink(out, roll_size=f"{size}KiB", roll_interval="1s")))
            node.wait_events(out=node.topology()["events"]["out"] + 200)
    node.wait_events(out=log.written)
    node.stop()
    files = [*sorted(out.parent.glob("a.log.*")), *out.parent.glob("a.log")]
    assert len(files) > 5
    assert max(path.stat().st_size for path in files) <= 20 * 1024
    assert log.audit(read_lines(*files)).exact


def test_a_file_sink_waits_for_a_folder_that_it_cannot_make(nodes, log, tmp_path):
    obstacle = tmp_path / "out"
    obstacle.touch()
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), file_sink(obstacle / "a.log")))
    status = node.wait_topology(lambda status: "trouble" in status["sinks"]["out"], "trouble")
    assert "Not a directory" in status["sinks"]["out"]["trouble"]
    obstacle.unlink()
    assert log.wait_delivered(lambda: read_lines(obstacle / "a.log")).exact
    node.wait_topology(lambda status: "trouble" not in status["sinks"]["out"], "the trouble to end")


def test_a_path_that_cannot_work_is_rejected(nodes, log, tmp_path):
    node = nodes.run(pipeline(tail(log.path), {"type": "null"}))
    for sink, message in [
        (file_sink(f"{tmp_path}/"), "it must name a file"),
        (file_sink("%{app}/a.log"), "a field cannot choose the folder"),
        (file_sink(tmp_path / "a.log", keep=3), "the file never rolls"),
        (file_sink(node.data_dir / "a.log"), "closed to topologies"),
    ]:
        assert message in node.try_reload(pipeline(tail(log.path), sink))
    log.write(10)
    assert node.wait_events(out=10)["queued"] == 0


def test_the_console_sink_prints_events_and_nothing_else(nodes, log):
    log.write(2)
    node = nodes.make("--once").configure(pipeline(tail(log.path), {"type": "console", "codec": "json"}))
    printed = subprocess.run(node.command, capture_output=True, text=True, timeout=60, check=True).stdout
    assert [json.loads(line) for line in printed.splitlines()] == [{"message": log.line(n)} for n in range(2)]


def test_a_console_that_nobody_reads_is_trouble_and_loses_nothing(nodes, log, stack):
    log.write(20_000)
    node = nodes.make("--once").configure(pipeline(tail(log.path), {"type": "console"}))
    process = subprocess.Popen(node.command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    stack.callback(process.kill)
    assert any("nothing reads standard output" in line for line in process.stderr)
    printed, _ = process.communicate(timeout=60)
    assert log.audit(printed.splitlines()).exact
