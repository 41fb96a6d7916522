"""The real rsyslog."""

import shutil
from pathlib import Path

from testbed.ports import split
from testbed.process import Process


def rsyslog_forwarder(path: Path, address: str, folder: Path, options: str) -> Process:
    """Sends a file's lines to HOST:PORT over TCP, with these further options of omfwd. It is not started."""
    host, port = split(address)
    settings = folder / "rsyslog.conf"
    settings.write_text(f"""
        global(workDirectory="{folder}")
        module(load="imfile")
        input(type="imfile" File="{path}" Tag="app:")
        action(type="omfwd" target="{host}" port="{port}" protocol="tcp" {options})
    """)
    program = shutil.which("rsyslogd") or "/usr/sbin/rsyslogd"
    return Process([program, "-n", "-iNONE", "-f", settings], folder / "said")
