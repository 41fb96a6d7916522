"""Go programs, built into the cache from pinned modules."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from testbed.places import cached
from testbed.process import run

# Debian 12's Go is 1.19, which current modules refuse. It is used only to download this one.
_TOOLCHAIN = "go1.26.8"


def built(module: Path, package: str = ".") -> Path:
    """The program of a folder with a go.mod and a go.sum, named after the folder.

    `package` is the folder's own main, or the import path of one in a module that it requires.
    """
    files = [path.read_bytes() for path in sorted(module.rglob("*")) if path.is_file()]
    digest = hashlib.sha256(repr((_TOOLCHAIN, package, files)).encode()).hexdigest()

    def build(folder: Path) -> None:
        print(f"Building {module.name} with {_TOOLCHAIN} into {folder.parent}", file=sys.stderr)
        run(*command(), "-C", module, "build", "-buildvcs=false", "-o", folder / module.name, package)

    return cached(f"{module.name}-{digest[:12]}", build) / module.name


def command() -> list[str]:
    """The pinned `go`, up to its arguments."""
    root = cached(_TOOLCHAIN, _download_toolchain)
    return ["env", f"GOROOT={root}", "GOTOOLCHAIN=local", "GOWORK=off", "CGO_ENABLED=0", str(root / "bin/go")]


def _download_toolchain(folder: Path) -> None:
    """Toolchains are published as modules, which `go` checks against its checksum database."""
    print(f"Downloading {_TOOLCHAIN} into {folder.parent}", file=sys.stderr)
    platform = "-".join(run("go", "env", "GOHOSTOS", "GOHOSTARCH").split())
    download = ["go", "mod", "download", "-json", f"golang.org/toolchain@v0.0.1-{_TOOLCHAIN}.{platform}"]
    result = subprocess.run(download, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"cannot download {_TOOLCHAIN}:\n{result.stdout}{result.stderr}")
    shutil.copytree(json.loads(result.stdout)["Dir"], folder, dirs_exist_ok=True)
    # A module's files are read-only and not executable, and its own go.mod files are stored as _go.mod.
    run("chmod", "-R", "u+w", folder)
    run("chmod", "-R", "+x", folder / "bin", folder / "pkg/tool")
    for path in list(folder.rglob("_go.mod")):
        path.rename(path.with_name("go.mod"))
