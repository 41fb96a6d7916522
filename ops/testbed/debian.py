"""Programs from Debian packages that would start a system service if they were installed."""

import shutil
import subprocess
from pathlib import Path

from testbed.places import cached
from testbed.process import run


def unpacked(package: str, program: str) -> Path:
    """One program of the package, such as usr/bin/promtool, in the cache. Its libraries must be installed."""
    name = Path(program).name

    def unpack(folder: Path) -> None:
        content = folder / "package"
        content.mkdir()
        subprocess.run(["apt-get", "download", "-qq", package], cwd=content, check=True)
        run("dpkg-deb", "--extract", *content.glob("*.deb"), content)
        (content / program).rename(folder / name)
        shutil.rmtree(content)

    return cached(name, unpack) / name
