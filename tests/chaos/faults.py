"""The faults. Each does its harm, yields a description for as long as it lasts, and then heals it."""

import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from chaos.fleet import (
    ARCHIVER,
    COLLECTORS,
    DIRECT,
    FORBIDDEN,
    INDEXERS,
    REFUSING,
    SESSION_SECONDS,
    SYSLOG,
    TOPICS,
    UPLOADERS,
    WITNESSES,
    Fleet,
)
from testbed.logrotate import COMPRESSORS, compressed_with, logrotate
from testbed.node import Node
from testbed.process import Process
from testbed.proxy import Proxy


@dataclass(frozen=True)
class Fault:
    name: str
    # A gentle fault may repeat nothing.
    gentle: bool
    # Two faults that need the same part of the fleet do not overlap.
    needs: set[str]
    inject: Callable[[Fleet], AbstractContextManager[str]]


FAULTS: list[Fault] = []


def fault(*needs: str, gentle: bool = False):
    def register(function: Callable[[Fleet], Iterator[str]]) -> None:
        FAULTS.append(
            Fault(function.__name__.replace("_", "-"), gentle, set(needs), contextmanager(function))
        )

    return register


def any_node(fleet: Fleet, but: list[str] | None = None) -> Node:
    return fleet.nodes[fleet.chance.choice([name for name in fleet.nodes if name not in (but or [])])]


def any_link(fleet: Fleet) -> tuple[str, Proxy]:
    name = fleet.chance.choice(COLLECTORS)
    return name, fleet.links[name]


def stop_cleanly(node: Node) -> None:
    if status := node.stop():
        raise RuntimeError(f"{node.id} exited with {status} at SIGTERM")


@fault("nodes", gentle=True)
def restart_node(fleet: Fleet) -> Iterator[str]:
    node = any_node(fleet, but=WITNESSES)
    stop_cleanly(node)
    yield node.id
    node.start()


@fault("nodes", "links")
def restart_syslog_in_an_outage(fleet: Fleet) -> Iterator[str]:
    node = fleet.nodes[SYSLOG]
    for link in fleet.links.values():
        link.stop()
    node.wait_events(queued=100)
    stop_cleanly(node)
    node.start()
    yield ""
    for link in fleet.links.values():
        link.start()


@fault("nodes")
def kill_node(fleet: Fleet) -> Iterator[str]:
    node = any_node(fleet, but=[*WITNESSES, SYSLOG])
    node.kill()
    yield node.id
    node.start()


@fault("nodes")
def freeze_node(fleet: Fleet) -> Iterator[str]:
    node = any_node(fleet)
    node.freeze()
    yield node.id
    node.thaw()


@fault("nodes", "kafka", "links")
def kill_loaded_collector(fleet: Fleet) -> Iterator[str]:
    """It dies holding events that never reached Kafka."""
    east = fleet.nodes["east"]
    fleet.to_kafka.stop()
    fleet.links["west"].stop()
    east.wait_events(queued=100)
    time.sleep(0.3)
    east.kill()
    fleet.links["west"].start()
    fleet.to_kafka.start()
    yield east.id
    east.start()


@fault("disks", "nodes")
def fill_disk(fleet: Fleet) -> Iterator[str]:
    """With a file size limit of 0, each of the node's writes fails as on a full disk."""
    node = any_node(fleet)
    limits = resource.prlimit(node.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    yield node.id
    resource.prlimit(node.pid, resource.RLIMIT_FSIZE, limits)


@fault("links")
def refuse_relay(fleet: Fleet) -> Iterator[str]:
    name, link = any_link(fleet)
    link.stop()
    yield name
    link.start()


@fault("links")
def swallow_relay(fleet: Fleet) -> Iterator[str]:
    name, link = any_link(fleet)
    link.stall(answers_only=fleet.chance.random() < 0.5)
    yield name
    link.cut()
    link.resume()


@fault("kafka")
def refuse_kafka(fleet: Fleet) -> Iterator[str]:
    fleet.to_kafka.stop()
    yield ""
    fleet.to_kafka.start()


@fault("kafka")
def swallow_kafka_answers(fleet: Fleet) -> Iterator[str]:
    fleet.to_kafka.stall(answers_only=True)
    yield ""
    fleet.to_kafka.cut()
    fleet.to_kafka.resume()


@fault("kafka")
def freeze_kafka(fleet: Fleet) -> Iterator[str]:
    fleet.kafka.freeze()
    yield ""
    fleet.kafka.thaw()


@fault("kafka")
def kill_kafka(fleet: Fleet) -> Iterator[str]:
    fleet.kafka.kill()
    yield ""
    fleet.kafka.start()


def wait_for_others_to_flow_past(fleet: Fleet, reason: str) -> None:
    node = fleet.nodes[DIRECT]
    node.wait_for(
        lambda: reason in node.status().get("dead_letters", {}).get("reasons", {}), f"{reason} letters"
    )
    node.wait_events(out=node.events()["out"] + 500)


@fault("kafka", "nodes", "logs", gentle=True)
def forbid_topic(fleet: Fleet) -> Iterator[str]:
    fleet.kafka.revoke("ANONYMOUS", TOPICS[FORBIDDEN])
    wait_for_others_to_flow_past(fleet, "forbidden_topic")
    yield ""
    fleet.kafka.allow("ANONYMOUS", TOPICS[FORBIDDEN])


@fault("kafka", "nodes", "logs", gentle=True)
def refuse_records(fleet: Fleet) -> Iterator[str]:
    """The topic takes every timestamp for too old. The checks replay the dead letters."""
    fleet.kafka.configure_topic(TOPICS[REFUSING], {"message.timestamp.before.max.ms": "0"})
    wait_for_others_to_flow_past(fleet, "invalid_record")
    yield ""
    fleet.kafka.configure_topic(TOPICS[REFUSING], {})


def can_send(node: Node) -> bool:
    """False if an earlier fault of this round has ended it, frozen it or filled its disk."""
    if not node.running:
        return False
    is_frozen = "State:\tT" in Path(f"/proc/{node.pid}/status").read_text()
    return not is_frozen and resource.prlimit(node.pid, resource.RLIMIT_FSIZE)[0] != 0


def wait_for_failures(fleet: Fleet, names: list[str]) -> None:
    for node in filter(can_send, (fleet.nodes[name] for name in names)):
        node.wait_topology(lambda status: "trouble" in status["sinks"]["out"], "a request to fail")


def hold_uploads(fleet: Fleet, names: list[str], answers_only: bool = True) -> None:
    """Returns once each node has a request in flight. If only answers are held, the server has stored it."""
    for name in names:
        fleet.uplinks[name].stall(answers_only)
    for node in filter(can_send, (fleet.nodes[name] for name in names)):
        node.wait_for(fleet.uplinks[node.id].is_holding, f"a request of {node.id}")


def release_uploads(fleet: Fleet, names: list[str], cut: bool) -> None:
    for name in names:
        if cut:
            fleet.uplinks[name].cut()
        fleet.uplinks[name].resume()


def refuse_uploads(fleet: Fleet, names: list[str]) -> Iterator[str]:
    for name in names:
        fleet.uplinks[name].stop()
    wait_for_failures(fleet, names)
    yield ""
    for name in names:
        fleet.uplinks[name].start()


def stall_uploads(fleet: Fleet, names: list[str]) -> Iterator[str]:
    answers_only = fleet.chance.random() < 0.5
    hold_uploads(fleet, names, answers_only)
    yield "answers" if answers_only else "requests"
    release_uploads(fleet, names, cut=False)


def swallow_answers(fleet: Fleet, names: list[str]) -> Iterator[str]:
    hold_uploads(fleet, names)
    yield ""
    release_uploads(fleet, names, cut=True)


def kill_server(fleet: Fleet, server: Process, names: list[str]) -> Iterator[str]:
    server.kill()
    wait_for_failures(fleet, names)
    yield ""
    server.start()


@fault("opensearch")
def refuse_opensearch(fleet: Fleet) -> Iterator[str]:
    yield from refuse_uploads(fleet, INDEXERS)


@fault("opensearch")
def stall_opensearch(fleet: Fleet) -> Iterator[str]:
    yield from stall_uploads(fleet, INDEXERS)


@fault("opensearch")
def swallow_opensearch_answers(fleet: Fleet) -> Iterator[str]:
    yield from swallow_answers(fleet, INDEXERS)


@fault("opensearch")
def kill_opensearch(fleet: Fleet) -> Iterator[str]:
    yield from kill_server(fleet, fleet.opensearch, INDEXERS)


@fault("opensearch", "nodes", "logs", gentle=True)
def block_indices(fleet: Fleet) -> Iterator[str]:
    """Each item gets 403, inside a response with status 200."""
    for name in INDEXERS:
        fleet.opensearch.block_writes(name)
    wait_for_failures(fleet, INDEXERS)
    yield ""
    for name in INDEXERS:
        fleet.opensearch.block_writes(name, False)


@fault("s3")
def refuse_s3(fleet: Fleet) -> Iterator[str]:
    yield from refuse_uploads(fleet, [ARCHIVER])


@fault("s3")
def stall_s3(fleet: Fleet) -> Iterator[str]:
    yield from stall_uploads(fleet, [ARCHIVER])


@fault("s3")
def swallow_s3_answers(fleet: Fleet) -> Iterator[str]:
    yield from swallow_answers(fleet, [ARCHIVER])


@fault("s3")
def kill_s3(fleet: Fleet) -> Iterator[str]:
    yield from kill_server(fleet, fleet.s3, [ARCHIVER])


@fault("nodes", "opensearch", "s3")
def kill_in_mid_upload(fleet: Fleet) -> Iterator[str]:
    """The nodes die before they learn that their events were stored, and so must send them again."""
    hold_uploads(fleet, UPLOADERS)
    for name in UPLOADERS:
        fleet.nodes[name].kill()
    release_uploads(fleet, UPLOADERS, cut=True)
    yield ""
    for name in UPLOADERS:
        fleet.nodes[name].start()


@fault("nodes", "opensearch", "s3")
def stop_in_mid_upload(fleet: Fleet) -> Iterator[str]:
    """The answers never come, and the nodes must still exit cleanly."""
    hold_uploads(fleet, UPLOADERS)
    with ThreadPoolExecutor() as pool:
        list(pool.map(stop_cleanly, (fleet.nodes[name] for name in UPLOADERS)))
    release_uploads(fleet, UPLOADERS, cut=True)
    yield ""
    for name in UPLOADERS:
        fleet.nodes[name].start()


@fault("zookeeper", "nodes", "opensearch", "s3", gentle=True)
def reload_in_mid_upload(fleet: Fleet) -> Iterator[str]:
    """The nodes must run another version before the answers to their requests come.

    That reload is a rollback, since the rehearsal of a rollout would wait for its probe's answer.
    """
    fleet.ctl("apply", *map(fleet.next_version, UPLOADERS), "--all-at-once", "--accept")
    versions = {name: fleet.nodes[name].topology()["running"] for name in UPLOADERS}
    hold_uploads(fleet, UPLOADERS)
    for name, version in versions.items():
        fleet.ctl("rollback", name)
        if fleet.nodes[name].topology()["running"] == version:
            raise RuntimeError(f"{name} still runs version {version} after a rollback")
    release_uploads(fleet, UPLOADERS, cut=False)
    yield ""


@fault("zookeeper", gentle=True)
def kill_zookeeper_leader(fleet: Fleet) -> Iterator[str]:
    fleet.zookeeper.leader().kill()
    yield ""
    fleet.zookeeper.start()


@fault("zookeeper", gentle=True)
def kill_zookeeper(fleet: Fleet) -> Iterator[str]:
    fleet.zookeeper.stop()
    yield ""
    fleet.zookeeper.start()


@fault("zookeeper", gentle=True)
def freeze_zookeeper(fleet: Fleet) -> Iterator[str]:
    """For longer than a session lasts."""
    for server in fleet.zookeeper.servers:
        server.freeze()
    time.sleep(SESSION_SECONDS)
    yield ""
    for server in fleet.zookeeper.servers:
        server.thaw()


@fault("logs", gentle=True)
def rotate_logs(fleet: Fleet) -> Iterator[str]:
    for log in fleet.logs.values():
        log.rotate(log.path.with_name(f"app.log-{time.strftime('%Y%m%d')}-{next(fleet.rotations):06}"))
    yield ""


def rotate_with_logrotate(fleet: Fleet, name: str) -> str:
    """One rotation, of a kind chosen by chance. Returns its directives."""
    chance, log = fleet.chance, fleet.logs[name]
    way = chance.choice(["create", "copytruncate"])
    place = chance.choice([[], ["olddir old", "createolddir"]])
    tool = chance.choice([None, *COMPRESSORS])
    compression = [*compressed_with(tool), chance.choice(["shred", "noshred"])] if tool else []
    # Its names count seconds at best, so each rotation has a number of its own.
    naming = ["dateext", f"dateformat -%Y%m%d-{next(fleet.rotations):06}"]
    with log.paused():
        logrotate(log.path, [way, *place, *compression, *naming], log.path.parent.parent)
    return "+".join([way, *["olddir"] * bool(place), *filter(None, [tool]), *compression[-1:]])


@fault("logs", gentle=True)
def run_logrotate(fleet: Fleet) -> Iterator[str]:
    yield ", ".join([rotate_with_logrotate(fleet, name) for name in fleet.logs])


@fault("logs", "nodes", gentle=True)
def rotate_logs_unseen(fleet: Fleet) -> Iterator[str]:
    """Three generations come and go while an agent is stopped."""
    name = fleet.chance.choice([name for name in fleet.logs if name not in WITNESSES])
    stop_cleanly(fleet.nodes[name])
    kinds = []
    for _ in range(3):
        time.sleep(0.1)
        kinds.append(rotate_with_logrotate(fleet, name))
    yield f"{name}: {', '.join(kinds)}"
    fleet.nodes[name].start()


@fault("logs", "nodes", "kafka")
def delete_unsent_log(fleet: Fleet) -> Iterator[str]:
    """During an outage a log is deleted, and then its agent is restarted."""
    node, log = fleet.nodes[DIRECT], fleet.logs[DIRECT]
    fleet.to_kafka.stop()
    time.sleep(0.2)
    with log.paused():
        # Only a file that the agent has open outlasts its deletion.
        size = log.path.stat().st_size
        node.wait_topology(
            lambda status: any(
                file["size"] == size and file.keys().isdisjoint({"rotated_to", "deleted"})
                for file in status["sources"]["in"]["files"]
            ),
            "the log to be followed",
        )
        log.path.unlink()
        log.path.touch()
    stop_cleanly(node)
    node.start()
    yield ""
    fleet.to_kafka.start()


def roll_out(fleet: Fleet, name: str) -> Iterator[str]:
    # Amid other faults it may rightly be rolled back, but it must end.
    result = fleet.ctl("apply", fleet.next_version(name), "--all-at-once", "--timeout", "20s", expect=None)
    if result.returncode not in (0, 1):
        raise RuntimeError(f"rollwayctl exited with {result.returncode}: {result.stdout}{result.stderr}")
    yield "rolled back" if result.returncode else ""


@fault("zookeeper", "nodes", gentle=True)
def roll_out_agents(fleet: Fleet) -> Iterator[str]:
    yield from roll_out(fleet, "web")


@fault("zookeeper", "nodes", gentle=True)
def roll_out_collectors(fleet: Fleet) -> Iterator[str]:
    yield from roll_out(fleet, "collect")


@fault("zookeeper", "nodes", gentle=True)
def roll_out_direct(fleet: Fleet) -> Iterator[str]:
    yield from roll_out(fleet, "direct")


@fault("zookeeper", "nodes", gentle=True)
def roll_out_syslog(fleet: Fleet) -> Iterator[str]:
    yield from roll_out(fleet, SYSLOG)


@fault("zookeeper", "nodes", gentle=True)
def roll_out_uploader(fleet: Fleet) -> Iterator[str]:
    yield from roll_out(fleet, fleet.chance.choice(UPLOADERS))


@fault("zookeeper", "nodes", gentle=True)
def roll_out_bad_version(fleet: Fleet) -> Iterator[str]:
    topology = fleet.next_version("web")
    topology["sources"]["extra"] = {
        "type": "relay",
        "listen": fleet.zookeeper.servers[0].address,
        "channels": ["queue"],
    }
    fleet.ctl("apply", topology, "--all-at-once", "--timeout", "20s", expect=1)
    yield ""
