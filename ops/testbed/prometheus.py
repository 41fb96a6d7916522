"""Prometheus's own checker."""

import subprocess

from testbed.debian import unpacked


def promtool(*arguments: object, text: str = "") -> str:
    """Runs it with `text` as its input and returns its output, which a failure includes."""
    command = [str(word) for word in (unpacked("prometheus", "usr/bin/promtool"), *arguments)]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"promtool exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout + result.stderr
