"""Debian's Tinyproxy: a real forward proxy, with CONNECT and a login."""

import re
from pathlib import Path
from typing import Self

from testbed.ports import HOST, free_port
from testbed.process import Process

# Tinyproxy takes only letters, digits and a few marks in these.
USER, PASSWORD = "shipper", "proxy-secret"


class ForwardProxy(Process):
    """Leads only to loopback. `url` holds the login, and `anonymous_url` does not."""

    def __init__(self, folder: Path, login: bool = True) -> None:
        config, allowed = folder / "tinyproxy.conf", folder / "allowed-hosts"
        super().__init__(["tinyproxy", "-d", "-c", config], folder / "tinyproxy.log")
        port = free_port()
        self.address = f"{HOST}:{port}"
        self.anonymous_url = f"http://{self.address}"
        self.url = f"http://{USER}:{PASSWORD}@{self.address}" if login else self.anonymous_url
        settings = [
            f"Listen {HOST}",
            f"Port {port}",
            "Timeout 600",
            "MaxClients 200",
            "LogLevel Info",
            f'Filter "{allowed}"',
            "FilterDefaultDeny Yes",
            *([f"BasicAuth {USER} {PASSWORD}"] if login else []),
        ]
        folder.mkdir(parents=True, exist_ok=True)
        allowed.write_text(f"^{re.escape(HOST)}$\n^localhost$\n")
        config.write_text("".join(f"{setting}\n" for setting in settings))

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        return self.spawn_until_logged("Accepting connections", f"Tinyproxy to listen on {self.address}")

    def requests(self) -> list[tuple[str, str]]:
        """The method and target of each request, also of one that it refused: ("CONNECT", "HOST:PORT")."""
        return re.findall(r"Request \(file descriptor \d+\): (\S+) (\S+)", self.log())

    def forwarded(self) -> int:
        """How many requests it has passed on, or made a tunnel for."""
        return self.log().count("Established connection to host")
