"""Python packages that Debian 12 lacks or has too old, from PyPI."""

import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType

from testbed.places import cached
from testbed.process import run


class Packages:
    """A set of `NAME==VERSION` pins, installed into the cache on first use.

    No dependency is resolved, so every run has the same versions. Pin each one here, or add Debian's package
    of it to ops/scripts/common.sh.
    """

    def __init__(self, *pins: str) -> None:
        if loose := [pin for pin in pins if "==" not in pin]:
            raise ValueError(f"no exact version in {loose}; write NAME==VERSION")
        self._pins = pins

    def load(self, module: str) -> ModuleType:
        """Imports it. From then on the pins hide Debian's packages of the same names in this process."""
        if (folder := str(self.folder())) not in sys.path:
            sys.path.insert(0, folder)
        return importlib.import_module(module)

    def python(self) -> list[str]:
        """The command of an interpreter that can import them. Add a script, or -m and a module."""
        return ["env", f"PYTHONPATH={self.folder()}", sys.executable]

    def folder(self) -> Path:
        digest = hashlib.sha256(repr((sys.version_info[:2], self._pins)).encode()).hexdigest()
        return cached(f"pypi-{self._pins[0].partition('==')[0]}-{digest[:12]}", self._install)

    def _install(self, folder: Path) -> None:
        print(f"Installing {' '.join(self._pins)} from PyPI into {folder.parent}", file=sys.stderr)
        run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, *self._pins)
