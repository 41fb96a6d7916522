"""The tail source under the real logrotate."""

import gzip
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed.lines import Log, read_lines
from testbed.logrotate import COMPRESSORS, compressed_with, logrotate
from testbed.process import run
from testbed.topologies import file_sink, pipeline, tail

# Its names count seconds, so rotations must be more than a second apart.
DATED = ["dateext", "dateformat -%Y%m%d-%s"]
STYLES = {
    "create": ["create"],
    "create-compress": ["create", "compress"],
    "create-delaycompress-dateext": ["create", "compress", "delaycompress", *DATED],
    "copytruncate": ["copytruncate"],
    "copytruncate-compress": ["copytruncate", "compress"],
    "copytruncate-delaycompress-dateext": ["copytruncate", "compress", "delaycompress", *DATED],
}


class Rotated:
    """A steadily written log that logrotate rotates while a node is disturbed."""

    def __init__(self, folder, directives):
        self.log = Log(folder / "logs" / "app.log")
        self.out = folder / "out"
        self.log.write(1)
        self._pause = 1.05 if "dateext" in directives else 0.15
        self._rotations = 3 if "dateext" in directives else 12
        self._directives = directives
        self._folder = folder

    def rotate(self):
        logrotate(self.log.path, self._directives, self._folder)

    def start(self, nodes, pattern, **options):
        node = nodes.run(pipeline(tail(self.log.path.with_name(pattern), **options), file_sink(self.out)))
        node.wait_events(out=1)
        node.wait_for((node.data_dir / "positions").exists, "the file to be on record")
        return node

    def rotate_while(self, disturb):
        def rotate():
            for _ in range(self._rotations):
                time.sleep(self._pause)
                self.rotate()

        with self.log.flowing(4000), ThreadPoolExecutor(1) as pool:
            rotating = pool.submit(rotate)
            while not rotating.done():
                disturb()
            rotating.result()

    def wait_for_all_on_disk(self, node):
        """logrotate itself loses what is written between a copy and its truncation."""
        on_disk = set()
        for path in self.log.path.parent.iterdir():
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            on_disk.update(self.log.numbers([content.decode()]))
        assert len(on_disk) > self.log.written / 2
        node.wait_for(lambda: on_disk <= set(self.log.numbers(read_lines(self.out))), "every line on disk")
        return self.log.audit(read_lines(self.out))


@pytest.mark.parametrize("style", STYLES)
def test_every_line_that_reached_a_file_arrives_despite_kills(nodes, tmp_path, style):
    chance = random.Random(style)
    rotated = Rotated(tmp_path, STYLES[style])
    node = rotated.start(nodes, "app.log*" if "dateext" in style else "app.log")

    def kill():
        time.sleep(chance.uniform(0, 0.6))
        node.kill()
        time.sleep(chance.uniform(0, 0.5))
        node.start()

    rotated.rotate_while(kill)
    rotated.wait_for_all_on_disk(node)


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("style", ["create-compress", "copytruncate-compress"])
def test_clean_restarts_repeat_nothing(nodes, tmp_path, style, pattern):
    chance = random.Random(style + pattern)
    rotated = Rotated(tmp_path, STYLES[style])
    node = rotated.start(nodes, pattern)

    def restart():
        time.sleep(chance.uniform(0, 0.6))
        assert node.stop() == 0
        time.sleep(chance.uniform(0, 0.4))
        node.start()

    rotated.rotate_while(restart)
    assert not rotated.wait_for_all_on_disk(node).repeated


OLDDIR = ["olddir old", "createolddir"]
UNSEEN = {
    "olddir": ["create", *OLDDIR],
    "olddir-copytruncate": ["copytruncate", *OLDDIR],
    "olddir-delaycompress": ["create", "compress", "delaycompress", *OLDDIR],
    "olddir-copytruncate-xz": ["copytruncate", *compressed_with("xz"), *OLDDIR],
    "extension": ["create", "extension .log", "compress"],
    "nocreate": ["nocreate", "compress"],
    **{tool: ["create", *compressed_with(tool)] for tool in COMPRESSORS},
}


def rotate_three_times(rotated):
    for _ in range(3):
        rotated.log.write(3000)
        rotated.rotate()
    rotated.log.write(3000)


def assert_exact_also_after_a_restart(rotated, node):
    assert rotated.log.wait_delivered(lambda: read_lines(rotated.out)).exact
    assert node.stop() == 0
    rotated.log.write(1)
    node.start()
    assert rotated.log.wait_delivered(lambda: read_lines(rotated.out)).exact
    assert len(read_lines(rotated.out)) == rotated.log.written
    assert not {"lost_bytes", "vanished", "trouble"} & node.topology()["sources"]["in"].keys()


@pytest.mark.parametrize("absence", ["stopped", "frozen"])
@pytest.mark.parametrize("style", UNSEEN)
def test_rotations_that_the_node_did_not_see_arrive_in_order(nodes, tmp_path, style, absence):
    rotated = Rotated(tmp_path, UNSEEN[style])
    node = rotated.start(nodes, "app.log")
    leave, come_back = (node.stop, node.start) if absence == "stopped" else (node.freeze, node.thaw)
    leave()
    rotate_three_times(rotated)
    come_back()
    assert_exact_also_after_a_restart(rotated, node)


def test_rotated_paths_find_an_olddir_elsewhere(nodes, tmp_path):
    (tmp_path / "archive").mkdir()
    rotated = Rotated(tmp_path, ["create", "olddir ../archive", *compressed_with("zstd")])
    node = rotated.start(nodes, "app.log", rotated_paths=[f"{tmp_path}/archive/*"])
    node.stop()
    rotate_three_times(rotated)
    node.start()
    assert_exact_also_after_a_restart(rotated, node)


def test_a_file_that_vanishes_shows_in_status(nodes, tmp_path):
    (tmp_path / "archive").mkdir()
    rotated = Rotated(tmp_path, ["create", "olddir ../archive"])
    node = rotated.start(nodes, "app.log")
    node.stop()
    rotate_three_times(rotated)
    node.start()
    source = node.wait_topology(lambda status: "vanished" in status["sources"]["in"], "a report")["sources"][
        "in"
    ]
    assert [file["path"] for file in source["vanished"]] == [str(rotated.log.path)]
    assert source["vanished_files"] == 1
    assert "rotated_paths" in source["trouble"]


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("cycles", [3, 8])
def test_what_shred_writes_is_not_shipped(nodes, tmp_path, pattern, cycles):
    rotated = Rotated(tmp_path, ["create", "compress", "shred", f"shredcycles {cycles}", "rotate 2"])
    node = rotated.start(nodes, pattern)
    for count in (20_000, 1, 3, 20_000, 50):
        rotated.log.write(count)
        node.wait_events(out=rotated.log.written)
        rotated.rotate()
    rotated.log.write(1)
    assert_exact_also_after_a_restart(rotated, node)


@pytest.mark.parametrize("count", [1, 2000])
def test_a_live_file_that_is_shredded_is_followed_past_the_random_bytes(nodes, tmp_path, count):
    rotated = Rotated(tmp_path, [])
    node = rotated.start(nodes, "app.log")
    rotated.log.write(count)
    node.wait_events(out=rotated.log.written)
    run("shred", "--iterations=6", rotated.log.path)
    size = rotated.log.path.stat().st_size
    node.wait_topology(
        lambda status: size in [file["size"] for file in status["sources"]["in"]["files"]], "a scan"
    )
    rotated.log.write(10)
    assert_exact_also_after_a_restart(rotated, node)
