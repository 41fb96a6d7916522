"""Java programs that start quickly and cheaply, and their jars from Maven Central."""

import glob
import hashlib
import shutil
import sys
from pathlib import Path

from testbed.places import cached
from testbed.process import run

_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def java(class_path: str, heap: str) -> list[str]:
    """The command up to the main class. Short-lived servers gain nothing from the optimising compiler."""
    return [
        "java",
        f"-Xmx{heap}",
        "-Xmn64m",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData",
        "-Djava.net.preferIPv4Stack=true",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        class_path,
    ]


def jars(name: str, pom: Path) -> str:
    """The class path of what a pom depends on, fetched once. Change `name` when the pom changes."""

    def fetch(folder: Path) -> None:
        print(f"Fetching {name} from Maven Central into {folder.parent}", file=sys.stderr)
        copy = shutil.copy(pom, folder / "pom.xml")
        run("mvn", "-B", "-q", "-f", copy, _COPY_DEPENDENCIES, f"-DoutputDirectory={folder}")

    return f"{cached(name, fetch)}/*"


def write_properties(path: Path, properties: dict[str, object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


def compiled(source: Path, class_path: str) -> str:
    """The class path with the classes of one source file added, compiled once for each content."""

    def compile_into(folder: Path) -> None:
        # Debian's runtime has the compiler's module, though not the javac command.
        run("java", "-m", "jdk.compiler/com.sun.tools.javac.Main", *options, "-d", folder, source)

    # Only the launcher expands a wildcard, and it does so only for its own class path.
    options = (
        "-proc:none",
        "-cp",
        ":".join(jar for part in class_path.split(":") for jar in glob.glob(part)),
    )
    digest = hashlib.sha256(source.read_bytes() + class_path.encode()).hexdigest()
    return f"{cached(f'{source.stem}-{digest[:12]}', compile_into)}:{class_path}"
