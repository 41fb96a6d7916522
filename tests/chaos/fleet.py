"""The fleet that the faults hit.

agent-1..3, syslog --relay, through proxies--> east, west --+--> proxy --> Kafka
direct -----------------------------------------------------+
indexer, indexer-ids --through proxies--> OpenSearch, an index each
archiver --through a proxy--> S3
"""

import itertools
import random
from contextlib import ExitStack
from pathlib import Path

from chaos.readers import BucketReader, IndexReader
from chaos.syslog_sender import SyslogSender
from testbed.ctl import Ctl
from testbed.kafka import SecuredKafka
from testbed.lines import Log
from testbed.minio import s3_server
from testbed.node import Nodes
from testbed.opensearch import OpenSearch
from testbed.ports import HOST, free_port
from testbed.proxy import Proxy
from testbed.s3 import s3_sink
from testbed.topologies import Json, kafka_sink, pipeline
from testbed.zookeeper import ZooKeeper

AGENTS = ["agent-1", "agent-2", "agent-3"]
COLLECTORS = ["east", "west"]
COLLECTOR_THREADS = 4
DIRECT = "direct"
# One leaves the ids of its documents to OpenSearch, so that each repeat shows. The other's ids are stable.
INDEXER, INDEXER_WITH_IDS = "indexer", "indexer-ids"
INDEXERS = [INDEXER, INDEXER_WITH_IDS]
ARCHIVER = "archiver"
# Each has a topology, a proxy, and an index or a bucket, all under its own name.
UPLOADERS = [*INDEXERS, ARCHIVER]
# Never killed, since a crash loses the syslog events that are in memory.
SYSLOG = "syslog"
# Never restarted, so that a leak would show.
WITNESSES = ["agent-1", "west"]
# Lines whose numbers end in these digits go to topics of their own, which Kafka forbids or refuses at times.
FORBIDDEN, REFUSING = "07", "13"
TOPICS = {ending: f"logs-{ending}" for ending in ("main", FORBIDDEN, REFUSING)}
SESSION_SECONDS = 4


class Fleet:
    def __init__(self, folder: Path, stack: ExitStack, seed: int, acknowledge_early: bool) -> None:
        self.chance = random.Random(seed)
        self.folder = folder
        self._acknowledge_early = acknowledge_early
        self._versions = 0
        self.rotations = itertools.count()
        self.zookeeper = stack.enter_context(ZooKeeper(folder / "zookeeper", 3))
        open_to_all = {"super.users": "User:writer", "allow.everyone.if.no.acl.found": "true"}
        self.kafka = stack.enter_context(SecuredKafka(folder / "kafka", open_to_all))
        self.kafka.create_topics(list(TOPICS.values()))
        for operation in ("Read", "Write"):
            self.kafka.allow("ANONYMOUS", TOPICS[FORBIDDEN], operation=operation)
        self.arrived = stack.enter_context(self.kafka.reader(*TOPICS.values()))
        self.to_kafka = stack.enter_context(self.kafka.proxy())
        self.opensearch = stack.enter_context(OpenSearch(folder / "opensearch"))
        self.s3 = stack.enter_context(s3_server(folder / "s3"))
        self.stored = [
            *(IndexReader(self.opensearch, name) for name in INDEXERS),
            BucketReader(self.s3, ARCHIVER),
        ]
        servers = dict.fromkeys(INDEXERS, self.opensearch) | {ARCHIVER: self.s3}
        self.uplinks = {name: stack.enter_context(Proxy(server.address)) for name, server in servers.items()}
        self.ctl = Ctl(folder, self.zookeeper.address).secure()
        self.logs = {
            name: Log(folder / "logs" / name / "app.log", name, 140) for name in [*AGENTS, DIRECT, *UPLOADERS]
        }
        self._syslog_port = free_port()
        self.syslog = SyslogSender((HOST, self._syslog_port), folder, SYSLOG, 140)
        stack.callback(self.syslog.close)
        self.writers = self.logs | {SYSLOG: self.syslog}

        ports = {name: free_port() for name in COLLECTORS}
        self.links = {name: stack.enter_context(Proxy(f"{HOST}:{port}")) for name, port in ports.items()}
        labels = {name: {"role": "web"} for name in AGENTS} | {
            name: {"role": name} for name in (DIRECT, SYSLOG, *UPLOADERS)
        }
        labels |= {name: {"role": "collect", "port": str(port)} for name, port in ports.items()}
        nodes = stack.enter_context(Nodes(folder / "nodes"))
        flags = ("--session-timeout", f"{SESSION_SECONDS}s")
        threads = dict.fromkeys(COLLECTORS, ("--threads", COLLECTOR_THREADS))
        self.nodes = {
            name: nodes.join(
                self.ctl.zookeeper, *flags, *threads.get(name, ()), name=name, labels=labels[name]
            )
            for name in labels
        }
        self.ctl.wait_live(len(self.nodes))
        for name in ("collect", "web", DIRECT, SYSLOG, *UPLOADERS):
            self.ctl("apply", self.next_version(name), "--selector", f"role={name}", "--all-at-once")

    def next_version(self, name: str) -> Json:
        """A topology that differs from the last, by chance also in its channel's type and in its sinks."""
        self._versions += 1
        channel = {"type": self.chance.choice(["memory", "file"]), "capacity": "2MiB"}
        to_kafka = kafka_sink(self.to_kafka.address, "logs-%{@metadata.ending:main}", codec="json")
        to_kafka["properties"] = {"reconnect.backoff.max.ms": 1000}
        stamp = {"type": "static", "fields": {name: self._versions}}
        ending = {
            "type": "regex_extractor",
            "regex": rf"#\d{{6}}({FORBIDDEN}|{REFUSING}) ",
            "fields": ["@metadata.ending"],
        }
        if name == "collect":
            source = {"type": "relay", "listen": HOST + ":${label:port}", "interceptors": [stamp, ending]}
            topology = pipeline(source, to_kafka, channel, name)
            return _acknowledging_early(topology) if self._acknowledge_early else topology

        steps = [stamp, {"type": "static", "fields": {"node": "${node:id}"}}]
        source = {
            "type": "tail",
            "paths": [f"{self.folder}/logs/${{node:id}}/app.log{self.chance.choice(['', '*'])}"],
            "interceptors": steps,
        }
        if name == INDEXER_WITH_IDS:
            steps.append({"type": "uuid", "field": "@metadata.id", "stable": True})
        if name in UPLOADERS:
            return pipeline(source, self._uploading_sink(name), channel, name)
        if name == DIRECT:
            steps.append(ending)
        if name == SYSLOG:
            steps.append({"type": "keep_fields", "fields": [name, "node"]})
            source = {"type": "syslog", "listen": f"{HOST}:{self._syslog_port}", "interceptors": steps}
        topology = pipeline(source, to_kafka, channel, name)
        if name != DIRECT:
            topology["sinks"] = {
                collector: {
                    "type": "relay",
                    "channel": "queue",
                    "hosts": [link.address],
                    "max_backoff": "500ms",
                }
                for collector, link in self.links.items()
            }
            kind = self.chance.choice(["failover", "load_balance"])
            topology["sink_groups"] = {"out": {"type": kind, "sinks": COLLECTORS, "max_penalty": "2s"}}
        return topology

    def _uploading_sink(self, name: str) -> Json:
        url = f"http://{self.uplinks[name].address}"
        options = {"compression": self.chance.choice(["gzip", "none"]), "max_backoff": "500ms"}
        if name == ARCHIVER:
            return s3_sink(url, name, prefix="logs/", codec="json", roll_interval="1s", **options)
        ids = {"id": "%{@metadata.id}"} if name == INDEXER_WITH_IDS else {}
        return {"type": "elasticsearch", "hosts": [url], "index": name, **ids, **options}


def _acknowledging_early(topology: Json) -> Json:
    """The source waits only for a channel that throws its events away."""
    topology["channels"] = {"queue": {"type": "memory"}, "void": {"type": "memory"}}
    topology["sinks"]["void"] = {"type": "null", "channel": "void"}
    source = topology["sources"]["in"]
    del source["channels"]
    source["selector"] = {"type": "replicating", "channels": ["void"], "optional": ["queue"]}
    return topology
