"""Debian's ClickHouse, and its own client."""

import json
import subprocess
from pathlib import Path
from typing import Any, Self

from testbed.debian import unpacked
from testbed.ports import HOST, free_port
from testbed.process import Process
from testbed.waiting import PATIENCE

# The account `default` has no password. This one is for tests of a login.
USER, PASSWORD = "writer", "writer-secret"

_CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>{host}</listen_host>
  <http_port>{http_port}</http_port>
  <tcp_port>{tcp_port}</tcp_port>
  <path>{folder}/data/</path>
  <timezone>UTC</timezone>
  <mark_cache_size>67108864</mark_cache_size>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/>{rights}</default>
    <{user}><password>{password}</password>{rights}</{user}>
  </users>
</yandex>
"""
_RIGHTS = f"<networks><ip>{HOST}</ip></networks><profile>default</profile><quota>default</quota>"


class ClickHouse(Process):
    """`address` and `url` are those of its HTTP interface. Keeps its ports and data from stop to start."""

    def __init__(self, folder: Path) -> None:
        config = folder / "config.xml"
        program = unpacked("clickhouse-server", "usr/sbin/clickhouse-server")
        super().__init__([program, f"--config-file={config}"], folder / "clickhouse.log")
        http_port, self._tcp_port = free_port(), free_port()
        self.address = f"{HOST}:{http_port}"
        self.url = f"http://{self.address}"
        folder.mkdir(parents=True, exist_ok=True)
        config.write_text(
            _CONFIG.format(
                host=HOST,
                http_port=http_port,
                tcp_port=self._tcp_port,
                folder=folder,
                user=USER,
                password=PASSWORD,
                rights=_RIGHTS,
            )
        )

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        self.spawn().wait_for(
            lambda: self._client("SELECT 1").returncode == 0, f"ClickHouse to serve on {self.address}"
        )
        return self

    def query(self, statement: str) -> str:
        """What clickhouse-client prints for it."""
        result = self._client(statement)
        if result.returncode != 0:
            raise RuntimeError(f"ClickHouse refused {statement}:\n{result.stderr}")
        return result.stdout

    def rows(self, select: str) -> list[dict[str, Any]]:
        """The rows of a SELECT, by column name. Integers of 64 bits are strings."""
        return [json.loads(row) for row in self.query(f"{select} FORMAT JSONEachRow").split("\n") if row]

    def _client(self, statement: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            ["clickhouse-client", f"--host={HOST}", f"--port={self._tcp_port}", f"--query={statement}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
