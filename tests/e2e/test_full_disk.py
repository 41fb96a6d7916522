"""Stops and kills while the data folder's disk is full."""

import random
import re
import resource
import socket
import subprocess
from pathlib import Path

import pytest

from testbed.lines import read_lines
from testbed.ports import free_address, split
from testbed.process import Process
from testbed.topologies import file_sink, pipeline, tail
from testbed.waiting import PATIENCE, wait_until
from tiers import relay_to


class SmallDisk:
    """A node whose data folder is a tmpfs of 4 MiB, mounted in a user namespace so as to need no root."""

    def __init__(self, nodes, stack, tmp_path):
        self.node = nodes.make()
        folder = self.node.data_dir
        folder.mkdir(parents=True)
        script = f"mount -t tmpfs -o size=4m tmpfs {folder} && echo mounted && exec sleep 600"
        holder = stack.enter_context(Process(["unshare", "-Urm", "sh", "-c", script], tmp_path / "mount.log"))
        holder.spawn().wait_for(lambda: "mounted" in holder.log(), "a tmpfs")
        self.node.data_dir = Path(f"/proc/{holder.pid}/root{folder}")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.node.command[:0] = [*enter, "setpriv", "--pdeathsig", "KILL"]

    def fill(self):
        path = self.node.data_dir / "filler"
        with path.open("ab", buffering=0) as filler, pytest.raises(OSError, match="No space left"):
            for _ in range(2000):
                filler.write(bytes(4096))


@pytest.fixture
def disk(nodes, stack, tmp_path):
    return SmallDisk(nodes, stack, tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.log"


def wait_positions(node):
    """The journal's second file is the last to get its space."""
    spare = node.data_dir / "positions.next"
    node.wait_for(
        lambda: (node.data_dir / "positions").exists() and spare.exists() and spare.stat().st_blocks,
        "space for the positions",
    )


def send(address, lines):
    with socket.create_connection(split(address)) as client:
        client.sendall("".join(f"<13>{line}\n" for line in lines).encode())


@pytest.mark.parametrize("channel", ["memory", "file"])
def test_restarts_on_a_full_disk_repeat_nothing(disk, log, out, channel):
    log.write(100)
    node = disk.node.configure(pipeline(tail(log.path), file_sink(out), {"type": channel})).start()
    node.wait_events(out=100)
    wait_positions(node)
    for _ in range(4):
        disk.fill()
        log.write(2000)
        log.wait_delivered(lambda: read_lines(out))
        assert "positions" not in node.status()
        assert node.stop() == 0
        disk.fill()
        node.start()
    log.write(1)
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_a_backlog_that_is_partly_delivered_on_a_full_disk_does_not_repeat(disk, log, out):
    log.write(1000)
    channel = {"type": "file"}
    node = disk.node.configure(pipeline(tail(log.path), relay_to(free_address()), channel)).start()
    node.wait_events(queued=1000)
    assert node.stop() == 0
    disk.fill()
    node.configure(pipeline(tail(log.path), file_sink(out), channel)).start()
    node.wait_events(out=1)
    assert node.stop() == 0
    node.start()
    log.write(1)
    assert log.wait_delivered(lambda: read_lines(out)).exact


@pytest.mark.parametrize("channel", ["memory", "file"])
def test_a_stop_saves_syslog_events_into_the_reserve(disk, log, out, channel):
    source = {"type": "syslog", "listen": free_address()}
    node = disk.node.configure(pipeline(source, relay_to(free_address()), {"type": channel})).start()
    disk.fill()
    log.write(5000)
    send(source["listen"], read_lines(log.path))
    node.wait_events(queued=5000)
    assert node.stop() == 0
    disk.fill()
    node.configure(pipeline(source, file_sink(out), {"type": channel})).start()
    assert log.wait_delivered(lambda: read_lines(out)).exact


def test_a_stop_stores_waiting_dead_letters_so_that_later_lines_do_not_repeat(disk, log, out):
    step = {"type": "regex_extractor", "regex": "^(?<name>app)#", "on_error": "dead_letter"}
    log.write(10)
    node = disk.node.configure(pipeline(tail(log.path, interceptors=[step]), file_sink(out))).start()
    node.wait_events(out=10)
    wait_positions(node)
    disk.fill()
    with log.path.open("a") as file:
        file.write("junk\n")
    log.write(100)
    node.wait_events(out=110)
    node.wait_for(lambda: "trouble" in node.status().get("dead_letters", {}), "the letter to wait")
    assert node.stop() == 0
    node.start()
    log.write(1)
    assert log.wait_delivered(lambda: read_lines(out)).exact
    assert node.status()["dead_letters"]["events"] == 1


def test_a_stop_that_outgrows_the_reserve_says_what_is_lost(disk):
    source = {"type": "syslog", "listen": free_address()}
    channel = {"type": "memory", "capacity": "32MiB"}
    node = disk.node.configure(pipeline(source, relay_to(free_address()), channel)).start()
    assert "a stop on a full disk may not save everything" in node.status()["reserve"]["trouble"]
    disk.fill()
    chance = random.Random(1)
    send(source["listen"], (chance.randbytes(2000).hex() for _ in range(1000)))
    node.wait_events(queued=1000)
    assert node.stop() == 1
    lost = int(re.search(r"(\d+) events are lost.*No space left on device", node.log())[1])
    assert 0 < lost < 1000
    node.start()
    assert node.events()["queued"] == 1000 - lost


def test_a_stop_that_cannot_save_positions_says_so(nodes, log):
    log.write(100)
    node = nodes.make().configure(pipeline(tail(log.path), {"type": "null"}))
    # Through a pipe, since the limit would also stop the node's own log.
    with subprocess.Popen(node.command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: node.is_ready() and node.events()["out"] == 100, "the first lines")
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
            log.write(100)
            wait_until(lambda: node.events()["out"] == 200, "more lines")
            process.terminate()
            _, said = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 1
    assert "positions were not saved: cannot write" in said
