"""A real Kafka broker in KRaft mode."""

import itertools
import json
import re
import shutil
import socket
from pathlib import Path
from typing import Self

from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

from testbed.certificates import Authority
from testbed.java import jars, java, write_properties
from testbed.places import cached
from testbed.ports import free_address, split
from testbed.process import Process, run
from testbed.proxy import Proxy
from testbed.records import TopicReader, client_settings
from testbed.waiting import PATIENCE

_RELEASE = "kafka-4.4.0"

# The accounts of SecuredKafka. A stranger or an outsider can log in, but may do nothing until allowed.
PASSWORDS = {user: f"{user}-secret" for user in ("writer", "deputy", "stranger", "outsider")}


def kafka_jars() -> str:
    return jars(_RELEASE, Path(__file__).with_name("kafka.pom.xml"))


class Kafka(Process):
    """Creates no topic by itself, unless `properties` say so. Keeps its ports and data from stop to start."""

    def __init__(self, folder: Path, properties: dict[str, object] | None = None) -> None:
        self._java = java(kafka_jars(), "1g")
        self._settings = folder / "server.properties"
        super().__init__([*self._java, "kafka.Kafka", self._settings], folder / "kafka.log")
        self.address = free_address()
        self._proxy_address = free_address()
        self._behind_proxy = free_address()
        self._controller_address = free_address()
        self._data = folder / "data"
        self._topic_numbers = itertools.count(1)
        write_properties(self._settings, self._properties() | (properties or {}))
        shutil.copytree(cached(f"{_RELEASE}-formatted-for-{len(PASSWORDS)}", self._format), self._data)

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        self.spawn().wait_ready()
        return self

    def wait_ready(self) -> None:
        self.wait_for(self._is_listening, f"Kafka to listen on {self.address}", 2 * PATIENCE)
        self._admin().list_topics(timeout=PATIENCE)

    def create_topic(
        self, name: str | None = None, partitions: int = 1, config: dict[str, str] | None = None
    ) -> str:
        """Returns its name, by default a new one, once it can be written."""
        topic = name or f"topic-{next(self._topic_numbers)}"
        self.create_topics([topic], partitions, config)
        return topic

    def create_topics(
        self, names: list[str], partitions: int = 1, config: dict[str, str] | None = None
    ) -> None:
        admin = self._admin()
        topics = [NewTopic(name, partitions, 1, config=config or {}) for name in names]
        for outcome in admin.create_topics(topics, operation_timeout=PATIENCE).values():
            outcome.result()
        self.wait_for(
            lambda: admin.list_topics(timeout=PATIENCE).topics.keys() >= set(names), f"topics {names}"
        )

    def delete_topic(self, name: str) -> None:
        admin = self._admin()
        admin.delete_topics([name], operation_timeout=PATIENCE)[name].result()
        self.wait_for(lambda: name not in self.topics(), f"topic {name} to go")

    def topics(self) -> set[str]:
        return set(self._admin().list_topics(timeout=PATIENCE).topics)

    def configure_topic(self, name: str, config: dict[str, str]) -> None:
        """Replaces all of the topic's own settings."""
        admin = self._admin()
        for outcome in admin.alter_configs([ConfigResource("topic", name, set_config=config)]).values():
            outcome.result()

    def grow_topic(self, name: str, partitions: int) -> None:
        admin = self._admin()
        admin.create_partitions([NewPartitions(name, partitions)], operation_timeout=PATIENCE)[name].result()

    def delete_records(self, topic: str, before: int) -> None:
        """Removes the oldest records of partition 0, as retention does."""
        request = self._data.with_name("delete-records.json")
        request.write_text(json.dumps({"partitions": [{"topic": topic, "partition": 0, "offset": before}]}))
        self._tool("DeleteRecordsCommand", "--offset-json-file", request)

    def add_broker(self, folder: Path) -> "Kafka":
        """A second broker of this cluster, with the id 2. It is not started yet."""
        address = free_address()
        other = Kafka(
            folder,
            {
                "process.roles": "broker",
                "node.id": 2,
                "controller.quorum.voters": f"1@{self._controller_address}",
                "listeners": f"PLAINTEXT://{address}",
                "advertised.listeners": f"PLAINTEXT://{address}",
            },
        )
        other.address = address
        identity = other._data / "meta.properties"
        identity.write_text(
            re.sub(r"(?m)^directory\.id=.*\n", "", identity.read_text()).replace("node.id=1", "node.id=2")
        )
        return other

    def create_topic_on(self, name: str, brokers: list[int], config: dict[str, str] | None = None) -> None:
        """With one partition, whose replicas are on those brokers."""
        admin = self._admin()
        topic = NewTopic(name, 1, replica_assignment=[brokers], config=config or {})
        admin.create_topics([topic], operation_timeout=PATIENCE)[name].result()
        self.wait_for(lambda: name in self.topics(), f"topic {name}")

    def reader(self, *topics: str) -> TopicReader:
        return TopicReader(self.address, topics)

    def lines(self, *topics: str) -> list[str]:
        """The values of all the records that are there now."""
        with self.reader(*topics) as reader:
            return reader.lines()

    def proxy(self) -> Proxy:
        """A way in that the broker advertises, so its clients never go around it. One at a time."""
        return Proxy(self._behind_proxy, self._proxy_address)

    def _listeners(self) -> dict[str, tuple[str, str]]:
        """Name: (protocol, address)."""
        return {"PLAINTEXT": ("PLAINTEXT", self.address), "PROXIED": ("PLAINTEXT", self._behind_proxy)}

    def _properties(self) -> dict[str, object]:
        controller = self._controller_address
        listeners = self._listeners() | {"CONTROLLER": ("PLAINTEXT", controller)}
        bound = ",".join(f"{name}://{address}" for name, (_, address) in listeners.items())
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": bound,
            "advertised.listeners": bound.replace(f"//{self._behind_proxy}", f"//{self._proxy_address}"),
            "listener.security.protocol.map": ",".join(
                f"{name}:{kind}" for name, (kind, _) in listeners.items()
            ),
            "log.dirs": self._data,
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "group.initial.rebalance.delay.ms": 0,
            "num.network.threads": 1,
            "num.io.threads": 2,
            "background.threads": 2,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
            "log.index.size.max.bytes": 1 << 20,
            # Tests write records with any time, and retention must not remove them.
            "log.retention.ms": -1,
            # A killed broker can register again only when its old session has lapsed.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
        }

    def _format(self, folder: Path) -> None:
        """Formatted storage names no port, so one copy serves every broker."""
        accounts = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={user},password={password}]"
            for user, password in PASSWORDS.items()
            for bits in (256, 512)
        ]
        cluster = "--cluster-id=cm9sbHdheS10ZXN0YmVkLg"
        run(*self._java, "kafka.tools.StorageTool", "format", cluster, "--config", self._settings, *accounts)
        shutil.copytree(self._data, folder, dirs_exist_ok=True)
        shutil.rmtree(self._data)

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(split(self.address)) == 0

    def _tool(self, name: str, *arguments: object) -> None:
        run(*self._java, f"org.apache.kafka.tools.{name}", "--bootstrap-server", self.address, *arguments)

    def _admin(self) -> AdminClient:
        return AdminClient(client_settings(self.address))


class SecuredKafka(Kafka):
    """Also listens with mutual TLS, with SASL (PLAIN and SCRAM) and with SASL over TLS, behind an authorizer.

    `address`, the certificate of CN=writer and the users writer and deputy may do everything.
    """

    def __init__(self, folder: Path, properties: dict[str, object] | None = None) -> None:
        self.authority = Authority(folder / "kafka-authority")
        self.tls_address = free_address()
        self.sasl_address = free_address()
        self.sasl_tls_address = free_address()
        identity = self.authority.issue("broker")
        keystore = folder / "keystore.pem"
        keystore.write_text(identity.key.read_text() + identity.cert.read_text())
        users = " ".join(f'user_{user}="{password}"' for user, password in PASSWORDS.items())
        logins = {
            "plain": f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};",
            "scram-sha-256": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
            "scram-sha-512": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
        }
        secured: dict[str, object] = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority.cert,
            "ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:CN=writer;User:writer;User:deputy",
        }
        for listener, (mechanism, login) in itertools.product(("sasl_plaintext", "sasl_ssl"), logins.items()):
            secured[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = login
        super().__init__(folder, secured | (properties or {}))

    def allow(self, user: str, *topics: str, operation: str = "Write") -> None:
        """Lets a user do that to topics. To write or to read is also to describe."""
        self._acl("--add", user, operation, *(f"--topic={topic}" for topic in topics))

    def revoke(self, user: str, *topics: str, operation: str = "Write") -> None:
        self._acl("--remove", user, operation, *(f"--topic={topic}" for topic in topics))

    def allow_reader(self, user: str, topic: str, group: str) -> None:
        self._acl("--add", user, "Read", f"--topic={topic}", f"--group={group}")

    def _acl(self, change: str, user: str, operation: str, *resources: str) -> None:
        principal = f"--allow-principal=User:{user}"
        self._tool("AclCommand", change, "--force", principal, f"--operation={operation}", *resources)

    def _listeners(self) -> dict[str, tuple[str, str]]:
        secured = {
            "SSL": self.tls_address,
            "SASL_PLAINTEXT": self.sasl_address,
            "SASL_SSL": self.sasl_tls_address,
        }
        return super()._listeners() | {protocol: (protocol, address) for protocol, address in secured.items()}
