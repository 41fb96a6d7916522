"""Runs clang-tidy for ops/lint: tidy.py BUILD_FOLDER FILE...

A header is checked through the sources that include it. A pass is remembered by the content of the source, of
the project's headers that it includes, of its flags and of the rules, so only what changed is checked again.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from testbed.places import CACHE, ROOT
from testbed.process import run

TIDY = "clang-tidy-22"
PASSES = CACHE / "clang-tidy-passes"
INCLUDE = re.compile(r'^\s*#\s*include "(.+)"', re.MULTILINE)


def read_flags(build: Path) -> dict[Path, list[str]]:
    """Each source's flags that decide how it is parsed."""
    return {
        Path(entry["file"]): [
            word
            for word in shlex.split(entry["command"].replace("-isystem ", "-isystem"))
            if word.startswith(("-D", "-I", "-isystem", "-std=", "-W"))
            and not word.startswith(("-DGTEST_", "-Wno-stringop"))
        ]
        for entry in json.loads((build / "compile_commands.json").read_text())
    }


@cache
def includes(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    return [folder / name for name in names for folder in (path.parent, ROOT) if (folder / name).exists()]


def with_headers(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        found.extend(header for header in includes(path) if header not in found)
    return found


def digest(words: Iterable[str], files: Iterable[Path]) -> str:
    """The same in every checkout."""
    parts = [*words, *(f"{path}\n{path.read_text()}" for path in files)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def prelude(source: Path) -> Path | None:
    """The precompiled header that suits a source."""
    if source.suffix != ".cc":
        return None
    tested = any("<gtest/" in path.read_text() for path in with_headers(source))
    return ROOT / "ops/cmake" / ("precompiled_tests.h" if tested else "precompiled.h")


def precompile(header: Path, build: Path, version: str) -> Path:
    output = build / f"{digest([version], with_headers(header))}.pch"
    packages = Path("/var/lib/dpkg/status")
    if not output.exists() or (packages.exists() and packages.stat().st_mtime > output.stat().st_mtime):
        run(
            *("clang++-22", "-std=c++20", "-DNDEBUG", f"-I{ROOT}", "-fpch-instantiate-templates"),
            *("-Xclang", "-fno-pch-timestamp", "-x", "c++-header", header, "-o", output),
        )
    return output


def main() -> int:
    build, *files = (Path(word).resolve() for word in sys.argv[1:])
    flags = read_flags(build)
    version = run(TIDY, "--version")
    sources = [path for path in files if path.suffix != ".h"]
    # A source that CMake builds only on demand, such as a fuzzer, needs nothing special.
    for source in sources:
        flags.setdefault(source, [f"-I{ROOT}", *(["-std=c++20"] if source.suffix == ".cc" else [])])

    def mark(source: Path) -> Path:
        return PASSES / digest([version, *flags[source]], [ROOT / ".clang-tidy", *with_headers(source)])

    due = {source: path for source in sources if not (path := mark(source)).exists()}
    headers = {prelude(source) for source in due}
    precompiled = {header: precompile(header, build, version) for header in headers if header}
    PASSES.mkdir(parents=True, exist_ok=True)

    def passes(source: Path) -> bool:
        command = [TIDY, "--quiet", str(source), "--", "-Wno-unknown-warning-option", *flags[source]]
        if header := prelude(source):
            command += ["-include-pch", str(precompiled[header])]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            due[source].touch()
        else:
            print(result.stdout + result.stderr, end="", flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, due)).count(False)
    print(f"clang-tidy checked {len(due)} files, of which {failures} have faults;", end=" ")
    print(f"{len(sources) - len(due)} are unchanged since they passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
