"""A real HDFS with an active and a standby NameNode, and Hadoop's own client."""

import base64
import http.client
import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from xml.sax.saxutils import escape

from testbed.certificates import Authority
from testbed.java import compiled, jars, java, write_properties
from testbed.ports import HOST, free_address, free_port
from testbed.process import Process, run
from testbed.waiting import PATIENCE

_RELEASE = "hadoop-3.5.0"
_KEYSTORE_PASSWORD = "testbed"

# The owner of new folders, which is the sink's default user.
USER = "rollway"


@dataclass(frozen=True)
class Entry:
    path: str
    is_folder: bool
    size: int
    owner: str
    permission: str
    replication: int

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_hidden(self) -> bool:
        return "/." in self.path


class Hdfs(Process):
    """Checks permissions, and has no Kerberos. `urls` and `tls_urls` are those of the NameNodes 0 and 1."""

    def __init__(self, folder: Path) -> None:
        here = Path(__file__).parent
        config = folder / "config"
        class_path = compiled(here / "HdfsCluster.java", jars(_RELEASE, here / "hdfs.pom.xml"))
        self._port = free_port()
        command = [*java(f"{config}:{class_path}", "512m"), f"-Djava.io.tmpdir={folder}"]
        # Without the last, each answer to a command waits for a delayed acknowledgement.
        command += ["-Dfile.encoding=UTF-8", "-Dsun.net.httpserver.nodelay=true"]
        super().__init__([*command, "HdfsCluster", folder, self._port], folder / "hdfs.log")
        self.addresses = [free_address(), free_address()]
        self.urls = [f"http://{address}" for address in self.addresses]
        self.tls_urls = [f"https://{free_address()}", f"https://{free_address()}"]
        self.data_node = free_address()
        self.authority = Authority(folder / "hdfs-authority")
        self.active = 0
        self._numbers = itertools.count(1)
        self._texts: dict[str, list[str]] = {}
        for name in ("hdfs", "datanode", "static"):
            (config / "webapps" / name).mkdir(parents=True)
        _write_settings(config / "core-site.xml", self._settings(folder))
        _write_settings(config / "ssl-server.xml", self._tls_settings(folder))
        write_properties(
            config / "log4j.properties",
            {
                "log4j.rootLogger": "WARN, console",
                "log4j.appender.console": "org.apache.log4j.ConsoleAppender",
                "log4j.appender.console.layout": "org.apache.log4j.SimpleLayout",
            },
        )
        # Defaults in hdfs-default.xml override core-site.xml.
        (config / "hdfs-site.xml").symlink_to("core-site.xml")

    def __enter__(self) -> Self:
        self.spawn().wait_for(lambda: self._is_ready(0) and self._is_ready(1), "HDFS to start", 2 * PATIENCE)
        return self

    def dfs(self, *words: object) -> str:
        """The output of `hdfs dfs`, run as the superuser."""
        return str(self._ask("dfs", *words))

    def admin(self, *words: object) -> str:
        """The output of `hdfs dfsadmin`."""
        return str(self._ask("dfsadmin", *words))

    def new_folder(self) -> str:
        """An empty one that USER owns."""
        folder = f"/logs-{next(self._numbers)}"
        self.dfs("-mkdir", folder)
        self.dfs("-chown", USER, folder)
        return folder

    def entries(self, folder: str) -> list[Entry]:
        """All files and folders below it, by name."""
        return [Entry(**entry) for entry in self._ask("list", folder)]

    def files(self, folder: str) -> list[Entry]:
        """Those with final names."""
        return [entry for entry in self.entries(folder) if not entry.is_folder and not entry.is_hidden]

    def leftovers(self, folder: str) -> list[str]:
        """What has a temporary name, or is open for writing."""
        listing = self.admin("-listOpenFiles", "-path", folder).splitlines()
        still_open = [line for line in listing if f"{folder}/" in line]
        return still_open + [entry.path for entry in self.entries(folder) if entry.is_hidden]

    def text(self, file: str) -> list[str]:
        """The lines that `hdfs dfs -text` prints. They are remembered, since a final file never changes."""
        if file not in self._texts:
            literal = "".join(f"\\{c}" if c in "\\*?[]{}" else c for c in file)
            self._texts[file] = self.dfs("-text", literal).split("\n")[:-1]
        return self._texts[file]

    def lines(self, folder: str) -> list[str]:
        return [line for file in self.files(folder) for line in self.text(file.path)]

    def records(self, file: str, start: int = 0) -> list[tuple[int, bytes]]:
        """A SequenceFile's keys and values. With `start`, from the next sync marker, as a split is read."""
        return [(key, base64.b64decode(value)) for key, value in self._ask("records", file, start)]

    def fail_over(self) -> None:
        """As `hdfs haadmin` does it."""
        self._ask("deactivate", self.active)
        self._activate_other()

    def stop_active(self) -> int:
        """Stops the active NameNode, and then activates the other. Returns the one that it stopped."""
        self._ask("stop", self.active)
        self._activate_other()
        return 1 - self.active

    def restart(self, name_node: int) -> None:
        """Starts a stopped NameNode as the standby."""
        self._ask("start", name_node)
        self.wait_for(lambda: self._is_ready(name_node), f"NameNode {name_node} to start")

    def _activate_other(self) -> None:
        self.active = 1 - self.active
        self._ask("activate", self.active)

    def _is_ready(self, name_node: int) -> bool:
        try:
            return bool(self._ask("ready", name_node))
        except ConnectionError:
            return False

    def _ask(self, *words: object) -> Any:
        connection = http.client.HTTPConnection(HOST, self._port, timeout=PATIENCE)
        try:
            connection.request("POST", "/", json.dumps([str(word) for word in words]).encode())
            response = connection.getresponse()
            result = json.load(response)
        finally:
            connection.close()
        if response.status != 200:
            raise RuntimeError(f"{result}\n{self.explain()}")
        return result

    def _settings(self, folder: Path) -> dict[str, object]:
        settings: dict[str, object] = {
            "fs.defaultFS": "hdfs://test",
            "hadoop.tmp.dir": folder,
            "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
            "io.compression.codecs": "io.airlift.compress.zstd.ZstdCodec",
            "dfs.nameservices": "test",
            "dfs.ha.namenodes.test": "nn0,nn1",
            "dfs.namenode.shared.edits.dir": (folder / "edits").as_uri(),
            "dfs.client.failover.proxy.provider.test": (
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            ),
            "dfs.http.policy": "HTTP_AND_HTTPS",
            "dfs.datanode.hostname": HOST,
            "dfs.datanode.address": free_address(),
            "dfs.datanode.ipc.address": free_address(),
            "dfs.datanode.http.address": self.data_node,
            "dfs.datanode.https.address": free_address(),
            "dfs.replication": 1,
            "dfs.blocksize": 4 << 20,
            # The rest shortens waits that suit a large cluster.
            "dfs.heartbeat.interval": 1,
            "dfs.ha.tail-edits.period": 1,
            "dfs.ha.standby.checkpoints": "false",
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.safemode.threshold-pct": 0,
            "dfs.namenode.redundancy.considerLoad": "false",
            "dfs.namenode.edits.noeditlogchannelflush": "true",
            "dfs.client.failover.sleep.base.millis": 50,
            "dfs.client.failover.sleep.max.millis": 500,
            "dfs.client.failover.max.attempts": 200,
            "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 10,
            "dfs.client.block.write.locateFollowingBlock.retries": 15,
            "ipc.client.connect.retry.interval": 200,
        }
        for i in (0, 1):
            settings |= {
                f"dfs.namenode.name.dir.test.nn{i}": (folder / f"name-{i}").as_uri(),
                f"dfs.namenode.rpc-address.test.nn{i}": free_address(),
                f"dfs.namenode.http-address.test.nn{i}": self.addresses[i],
                f"dfs.namenode.https-address.test.nn{i}": self.tls_urls[i].removeprefix("https://"),
            }
        return settings

    def _tls_settings(self, folder: Path) -> dict[str, object]:
        identity, keystore = self.authority.issue("hdfs"), folder / "keystore.p12"
        run(
            *("openssl", "pkcs12", "-export", "-in", identity.cert, "-inkey", identity.key),
            *("-out", keystore, "-passout", f"pass:{_KEYSTORE_PASSWORD}"),
        )
        return {
            "ssl.server.keystore.type": "pkcs12",
            "ssl.server.keystore.location": keystore,
            "ssl.server.keystore.password": _KEYSTORE_PASSWORD,
            "ssl.server.keystore.keypassword": _KEYSTORE_PASSWORD,
        }


def _write_settings(path: Path, settings: Mapping[str, object]) -> None:
    properties = "".join(
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    path.write_text(f"<configuration>\n{properties}</configuration>\n")
