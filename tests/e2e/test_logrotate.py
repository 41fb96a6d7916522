"""The tail source under the real logrotate."""

import gzip
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed.lines import Log, read_lines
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
        rules = folder / "logrotate.conf"
        rules.write_text("\n".join([f"{self.log.path} {{", "rotate 100", "missingok", *directives, "}\n"]))
        rules.chmod(0o644)
        self._command = ["/usr/sbin/logrotate", "--force", "--state", folder / "logrotate.state", rules]

    def start(self, nodes, pattern):
        node = nodes.run(pipeline(tail(self.log.path.with_name(pattern)), file_sink(self.out)))
        node.wait_events(out=1)
        node.wait_for((node.data_dir / "positions").exists, "the file to be on record")
        return node

    def rotate_while(self, disturb):
        def rotate():
            for _ in range(self._rotations):
                time.sleep(self._pause)
                run(*self._command)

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
