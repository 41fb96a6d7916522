"""The real logrotate."""

from pathlib import Path

from testbed.process import run

COMPRESSORS = {"gzip": ".gz", "xz": ".xz", "zstd": ".zst", "bzip2": ".bz2", "lz4": ".lz4"}


def compressed_with(tool: str) -> list[str]:
    """The directives for one of COMPRESSORS."""
    return [
        "compress",
        f"compresscmd /usr/bin/{tool}",
        f"compressext {COMPRESSORS[tool]}",
        "compressoptions -1",
    ]


def logrotate(path: Path, directives: list[str], folder: Path) -> None:
    """Rotates the file now. Its rules and its state are kept in `folder`."""
    rules = folder / "logrotate.conf"
    rules.write_text("\n".join([f"{path} {{", "rotate 1000", "missingok", *directives, "}\n"]))
    rules.chmod(0o644)
    run("/usr/sbin/logrotate", "--force", "--state", folder / "logrotate.state", rules)
