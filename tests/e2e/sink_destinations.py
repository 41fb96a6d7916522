"""A real destination for each type of sink, which test_sink_contract.py can read, stall and take down."""

import os
import select
import threading

from s3_cases import quick_sink
from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, kafka_sink, pipeline


class Destination:
    """`fixture(name)` gives a pytest fixture. A subclass sets `sink` to the options that send here."""

    keeps_lines = True
    can_fail = True

    def __init__(self, fixture):
        self.sink = {}

    def prepare(self, node):
        """Called before the node that sends here first starts."""

    def lines(self):
        raise NotImplementedError

    def go_down(self):
        raise NotImplementedError

    def stall(self):
        """Takes connections and answers nothing, if the destination can do that."""
        self.go_down()

    def come_back(self):
        raise NotImplementedError


class Null(Destination):
    keeps_lines = False
    can_fail = False

    def __init__(self, fixture):
        self.sink = {"type": "null"}


class Folder(Destination):
    """Reached through a symlink, which leads to a plain file while the folder is down."""

    def __init__(self, fixture, name="%{name}.log"):
        root = fixture("tmp_path") / "destination"
        self._folder, self._obstacle, self._link = root / "folder", root / "obstacle", root / "link"
        self._folder.mkdir(parents=True)
        self._obstacle.touch()
        self.come_back()
        self.sink = file_sink(self._link / name)

    def lines(self):
        return read_lines(*self._folder.iterdir())

    def go_down(self):
        self._point_at(self._obstacle)

    def come_back(self):
        self._point_at(self._folder)

    def _point_at(self, target):
        new = self._link.with_suffix(".new")
        new.symlink_to(target)
        new.replace(self._link)


class Pipe(Destination):
    """The node's standard output. While it is down, nothing reads it."""

    def __init__(self, fixture):
        self.sink = {"type": "console"}
        self._path = fixture("tmp_path") / "stdout"
        os.mkfifo(self._path)
        self._fd = os.open(self._path, os.O_RDWR)
        self._bytes = bytearray()
        self._is_up = threading.Event()
        self._is_closed = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self.come_back()
        self._reader.start()
        fixture("stack").callback(self._close)

    def prepare(self, node):
        node.command = ["sh", "-c", 'exec "$@" >"$0"', str(self._path), *node.command]

    def lines(self):
        return self._bytes.decode().split("\n")[:-1]

    def go_down(self):
        self._is_up.clear()

    def come_back(self):
        self._is_up.set()

    def _read(self):
        while self._is_up.wait() and not self._is_closed:
            if select.select([self._fd], [], [], 0.05)[0]:
                self._bytes += os.read(self._fd, 1 << 16)

    def _close(self):
        self._is_closed = True
        self.come_back()
        self._reader.join()
        os.close(self._fd)


class Server(Destination):
    """A destination behind the TCP proxy `proxy`."""

    def go_down(self):
        self.proxy.stop()

    def stall(self):
        self.proxy.stall()

    def come_back(self):
        self.proxy.stop()
        self.proxy.start()


class Topic(Server):
    def __init__(self, fixture):
        self.proxy = fixture("kafka_proxy")
        self.sink = kafka_sink(self.proxy.address, fixture("topic"))
        self.lines = fixture("arrived").lines


class Bucket(Server):
    def __init__(self, fixture):
        self._server, self._bucket = fixture("s3"), fixture("bucket")
        self.proxy = fixture("proxy")(self._server.address)
        self.sink = quick_sink(f"http://{self.proxy.address}", self._bucket, prefix="%{name}/")

    def lines(self):
        return self._server.lines(self._bucket)


class HdfsFolder(Server):
    """Only the active NameNode is behind the proxy. Each upload begins and ends there."""

    def __init__(self, fixture):
        self._hdfs = fixture("hdfs")
        self._folder = self._hdfs.new_folder()
        self.proxy = fixture("proxy")(self._hdfs.addresses[self._hdfs.active])
        self.sink = {
            "type": "hdfs",
            "url": f"http://{self.proxy.address}",
            "path": f"{self._folder}/%{{name}}",
        }
        self.sink |= {"roll_interval": "100ms", "max_backoff": "100ms", "timeout": "5s"}

    def lines(self):
        return self._hdfs.lines(self._folder)


class Collector(Server):
    """A node with the source of the same type."""

    def __init__(self, fixture, kind, **source_options):
        self._output = fixture("tmp_path") / "collected.log"
        source = {"type": kind, "listen": free_address(), **source_options}
        fixture("nodes").run(pipeline(source, file_sink(self._output)), name="collector")
        self.proxy = fixture("proxy")(source["listen"])
        self.sink = {"type": kind, "hosts": [self.proxy.address], "max_backoff": "100ms"}

    def lines(self):
        return read_lines(self._output)


class OtlpCollector(Server):
    def __init__(self, fixture):
        receiver = fixture("otlp_receiver")
        self.proxy = fixture("proxy")(receiver.address)
        url = f"http://{self.proxy.address}"
        self.sink = {"type": "otlp", "url": url, "max_backoff": "100ms", "max_concurrency": 1}
        self.lines = receiver.lines


# Requests that are in flight together may pass each other, and the contract checks the order.
IN_ORDER = {"max_concurrency": 1, "max_backoff": "100ms"}


class Index(Server):
    def __init__(self, fixture):
        self._server, self._index = fixture("opensearch"), fixture("index")
        self.proxy = fixture("proxy")(self._server.address)
        hosts = [f"http://{self.proxy.address}"]
        self.sink = {"type": "elasticsearch", "hosts": hosts, "index": f"{self._index}-%{{name}}", **IN_ORDER}

    def lines(self):
        return [document["message"] for document in self._server.documents(f"{self._index}-*")]


class HttpServer(Collector):
    def __init__(self, fixture):
        super().__init__(fixture, "http", max_size="1536KiB")
        self.sink = {"type": "http", "url": f"http://{self.proxy.address}", **IN_ORDER}
