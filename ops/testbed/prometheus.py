"""Prometheus's own checker."""

import shutil
import subprocess
from pathlib import Path

from testbed.places import cached
from testbed.process import run


def promtool(*arguments: object, text: str = "") -> str:
    """Runs it with `text` as its input and returns its output, which a failure includes."""
    command = [str(word) for word in (cached("promtool", _unpack) / "promtool", *arguments)]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"promtool exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout + result.stderr


def _unpack(folder: Path) -> None:
    """Debian ships it with the server, which installing the package would start."""
    package = folder / "package"
    package.mkdir()
    subprocess.run(["apt-get", "download", "-qq", "prometheus"], cwd=package, check=True)
    run("dpkg-deb", "--extract", *package.glob("*.deb"), package)
    (package / "usr/bin/promtool").rename(folder / "promtool")
    shutil.rmtree(package)
