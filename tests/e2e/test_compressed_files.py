"""The file sink's compression, read back with gzip and zstd."""

import subprocess

import pytest

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail

TOOLS = {".gz": "gzip", ".zst": "zstd"}


@pytest.fixture(params=TOOLS)
def out(request, tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / f"out/a.log{request.param}"


def expand(*files):
    """Fails if the tool finds any fault, or only warns."""
    command = [TOOLS[files[0].suffix], "-dc", *files]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def generations(out):
    return [*sorted(out.parent.glob(f"a.log.*Z{out.suffix}")), out]


def test_what_is_acknowledged_can_be_read_at_once(nodes, log, out):
    node = nodes.run(pipeline(tail(log.path), file_sink(out)))
    for count in (1, 1, 50_000, 1):
        log.write(count)
        node.wait_events(out=log.written)
        assert log.audit(expand(out)).exact
    assert out.stat().st_size < log.path.stat().st_size / 10


def test_a_trickle_of_lines_is_compressed_together(nodes, log, out):
    node = nodes.run(pipeline(tail(log.path), file_sink(out, linger="1h")))
    for count in range(1, 41):
        log.write(1)
        node.wait_taken(count)
    assert node.stop() == 0
    assert log.audit(expand(out)).exact
    assert out.stat().st_size < log.path.stat().st_size / 5


def test_rolled_files_stay_under_the_size_and_keep_finds_them(nodes, log, out):
    log.write(30_000)
    nodes.once(pipeline(tail(log.path), file_sink(out, roll_size="4KiB", keep=3)))
    files = generations(out)
    assert sorted(out.parent.iterdir()) == sorted(files) and len(files) == 4
    assert max(file.stat().st_size for file in files) <= 4096
    numbers = log.numbers(expand(*files))
    assert numbers == list(range(numbers[0], log.written))


def test_kills_leave_a_valid_file_with_every_line(nodes, log, out):
    node = nodes.run(pipeline(tail(log.path), file_sink(out)))
    for _ in range(4):
        log.write(100_000)
        node.wait_events(out=10_000)
        node.kill()
        node.start()
    size = log.path.stat().st_size
    node.wait_topology(
        lambda status: any(file["acknowledged"] == size for file in status["sources"]["in"].get("files", [])),
        "every line to be acknowledged",
    )
    assert node.stop() == 0
    assert not log.audit(expand(out)).missing
    assert list(out.parent.iterdir()) == [out]


def test_a_member_that_a_power_loss_tore_hides_no_later_line(nodes, log, out):
    log.write(100)
    node = nodes.run(pipeline(tail(log.path), file_sink(out)))
    node.wait_events(out=100)
    assert node.stop() == 0
    torn = out.read_bytes()[:40] + bytes(100)
    out.write_bytes(out.read_bytes() + torn)
    log.write(100)
    node.start().wait_events(out=100)
    assert log.audit(expand(out)).exact
    assert out.with_name(f"{out.name}.damaged").read_bytes() == torn


def test_plain_text_from_an_earlier_release_is_rolled_and_not_mixed(nodes, log, out):
    out.write_text("plain\n")
    log.write(100)
    node = nodes.once(pipeline(tail(log.path), file_sink(out)))
    assert log.audit(expand(out)).exact
    (rolled,) = out.parent.glob(f"{out.name}.*Z")
    assert rolled.read_text() == "plain\n"
    assert f"it is now {rolled}" in node.log()


def test_a_suffix_that_names_another_compression_is_an_error(offline_ctl, log, tmp_path):
    topology = pipeline(tail(log.path), file_sink(tmp_path / "a.gz", compression="zstd"))
    result = offline_ctl("validate", topology, expect=1)
    assert "the path ends in .gz; end it in .zst" in result.stdout + result.stderr


@pytest.mark.parametrize("glob", ["a.log{}", "*{}"])
def test_tail_follows_such_a_file_as_it_grows_and_rolls(nodes, log, out, tmp_path, glob):
    copy = tmp_path / "copy.log"
    reading = pipeline(tail(out.with_name(glob.format(out.suffix))), file_sink(copy))
    reader = nodes.run(reading)
    nodes.run(pipeline(tail(log.path), file_sink(out, roll_size="2KiB", linger="0s")))
    for count in (1, 1, 300, 300, 300, 300, 1):
        log.write(count)
        assert log.wait_delivered(lambda: read_lines(copy)).exact
    assert reader.stop() == 0
    log.write(3000)
    reader.start()
    assert log.wait_delivered(lambda: read_lines(copy)).once
    assert len(generations(out)) > 3
    assert "trouble" not in reader.topology()["sources"]["in"]


def test_a_source_does_not_read_its_own_events_back_from_such_files(nodes, log, out):
    node = nodes.run(pipeline(tail(log.path, out.with_name("*")), file_sink(out, roll_size="2KiB")))
    for _ in range(2):
        log.write(3000)
        node.wait_events(out=3000)
        node.wait_for(lambda: f"{out} is not read, since a sink writes" in node.log(), "a report")
        assert node.stop() == 0
        assert log.audit(expand(*generations(out))).exact
        node.start()
