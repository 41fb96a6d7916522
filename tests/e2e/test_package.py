"""What an operator installs: the Debian package, unpacked elsewhere, and the image's file tree."""

import os
import subprocess

import pytest

from testbed.keys import secured
from testbed.lines import read_lines
from testbed.places import BIN, ROOT, program
from testbed.process import Process, run
from testbed.topologies import file_sink, kafka_sink, pipeline, tail, write_topology

pytestmark = pytest.mark.skipif(
    "ROLLWAY_SANITIZED" in os.environ, reason="a sanitized build is not for installing"
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("rollway_*.deb")
    run("dpkg-deb", "--raw-extract", package, folder / "root")
    return folder / "root"


def test_the_package_runs_the_main_job_as_the_service_would(
    installed, stack, fleet, log, kafka, topic, arrived, tmp_path
):
    # The settings file as an operator leaves it: with one line's comment mark removed.
    settings = (installed / "etc/default/rollwayd").read_text().replace("#ROLLWAY_LABEL", "ROLLWAY_LABEL")
    env = dict(line.split("=", 1) for line in settings.splitlines() if line.startswith("ROLLWAY_"))
    env |= {"ROLLWAY_ZOOKEEPER": fleet, "ROLLWAY_DATA_DIR": str(tmp_path / "data")}
    env["ROLLWAY_ZOOKEEPER_AUTH_FILE"] = str(secured[fleet].node)
    env["ROLLWAY_ALLOW_READ"] = str(log.path.parent)
    node = stack.enter_context(Process([installed / "usr/bin/rollwayd"], tmp_path / "node.log", env)).spawn()
    ctl = ["env", f"XDG_STATE_HOME={tmp_path}", installed / "usr/bin/rollwayctl", "--zookeeper", fleet]
    ctl += ["--zookeeper-auth-file", secured[fleet].operator]
    node.wait_for(lambda: "role" in run(*ctl, "status", "--json"), "the node to join")

    topology = write_topology(
        tmp_path / "main.json", pipeline(tail(log.path), kafka_sink(kafka.address, topic))
    )
    run(*ctl, "apply", topology, "--selector", "role=web,dc=east", "--all-at-once")
    log.write(1000)
    assert log.wait_delivered(arrived.lines).exact
    assert node.stop() == 0


def test_the_package_keeps_an_operators_settings_and_names_its_dependencies(installed):
    assert (installed / "DEBIAN/conffiles").read_text().split() == ["/etc/default/rollwayd"]
    assert "libc6" in (installed / "DEBIAN/control").read_text()
    assert os.access(installed / "DEBIAN/postinst", os.X_OK)


def test_the_agent_stays_under_16_mb(installed):
    if "CMAKE_BUILD_TYPE:STRING=Release" not in (BIN.parent / "CMakeCache.txt").read_text():
        pytest.skip("only a release is built for size")
    assert (installed / "usr/bin/rollwayd").stat().st_size < 16e6


def test_systemd_accepts_the_unit(installed, tmp_path):
    unit = (installed / "usr/lib/systemd/system/rollwayd.service").read_text()
    copy = tmp_path / "rollwayd.service"
    copy.write_text(unit.replace("ExecStart=", f"ExecStart={installed}/usr/bin/"))
    assert "rollwayd.service" not in run("systemd-analyze", "verify", "--man=no", copy)


def test_the_manual_pages_describe_flags_and_commands(installed):
    pages = installed / "usr/share/man/man1"
    assert r"\-\-data\-dir" in (pages / "rollwayd.1").read_text()
    assert r"\-\-canary" in (pages / "rollwayctl.1").read_text().partition(".SS rollwayctl rollout")[2]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rollwayctl roll", ["rollback", "rollout"]),
        ("rollwayctl rollout web --all", ["--all-at-once"]),
        ("rollwayd --data", ["--data-dir"]),
        ("rollwayd dead", ["dead-letters"]),
        ("rollwayd --config st", []),
    ],
)
def test_bash_completes_commands_and_flags(installed, line, expected):
    script = """
        source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _rollway_complete "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"
    """
    completion = installed / "usr/share/bash-completion/completions" / line.split()[0]
    path = f"PATH={installed}/usr/bin:{os.environ['PATH']}"
    assert sorted(run("env", path, "bash", "-c", script, completion, *line.split()).split()) == expected


def test_the_images_tree_is_small_and_runs_on_its_own(tmp_path):
    own_root = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_root, "true"], check=False).returncode != 0:
        pytest.skip("this machine gives this user no namespace in which to chroot")
    tree = tmp_path / "tree"
    run(ROOT / "ops/packaging/image-tree", program("rollwayd"), tree, "GBK")
    if "CMAKE_BUILD_TYPE:STRING=Release" in (BIN.parent / "CMakeCache.txt").read_text():
        assert sum(path.stat().st_size for path in tree.rglob("*") if path.is_file()) < 20e6

    (tree / "in.log").write_text("订单已确认\n", encoding="gbk")
    write_topology(tree / "main.json", pipeline(tail("/in.log", encoding="GBK"), file_sink("/out.log")))
    enter = 'mount --rbind /proc "$0/proc" && exec /usr/sbin/chroot "$0" /usr/bin/rollwayd "$@"'
    run(
        *own_root,
        "sh",
        "-c",
        enter,
        tree,
        "--config",
        "/main.json",
        "--data-dir",
        "/var/lib/rollway",
        "--once",
    )
    assert read_lines(tree / "out.log") == ["订单已确认"]
