"""Runs ZooKeeper and Kafka on free loopback ports until interrupted. Their data is then removed."""

import argparse

from testbed.kafka import PASSWORDS, Kafka, SecuredKafka, kafka_jars
from testbed.workspace import wait_for_interrupt, workspace
from testbed.zookeeper import ZooKeeper


def describe_security(kafka: SecuredKafka) -> None:
    client = kafka.authority.issue("writer")
    print(f"KAFKA_TLS={kafka.tls_address}")
    print(f"KAFKA_SASL={kafka.sasl_address} KAFKA_SASL_TLS={kafka.sasl_tls_address}")
    print(f"KAFKA_CA={client.ca} KAFKA_CERT={client.cert} KAFKA_KEY={client.key}")
    print(f"KAFKA_USER=writer KAFKA_PASSWORD={PASSWORDS['writer']}")


def main() -> None:
    parser = argparse.ArgumentParser("ops/servers", description=__doc__)
    parser.add_argument("--only", choices=["zookeeper", "kafka"], help="run just this one")
    parser.add_argument("--ensemble", action="store_true", help="three ZooKeeper servers")
    parser.add_argument(
        "--secured", action="store_true", help="add TLS and SASL listeners, and an authorizer"
    )
    parser.add_argument("--topic", action="append", default=[], help="create this topic; may be repeated")
    parser.add_argument("--fetch", action="store_true", help="only fetch Kafka's jars into the cache")
    arguments = parser.parse_args()
    if arguments.fetch:
        kafka_jars()
        return

    with workspace("servers") as (folder, stack):
        if arguments.only != "kafka":
            zookeeper = stack.enter_context(ZooKeeper(folder / "zookeeper", 3 if arguments.ensemble else 1))
            print(f"ROLLWAY_ZOOKEEPER={zookeeper.address}")
        if arguments.only != "zookeeper":
            kafka = stack.enter_context((SecuredKafka if arguments.secured else Kafka)(folder / "kafka"))
            for topic in arguments.topic:
                kafka.create_topic(topic)
            print(f"KAFKA={kafka.address}")
            if isinstance(kafka, SecuredKafka):
                describe_security(kafka)
        print(f"# Ready. Logs are in {folder}. Ctrl-C stops the servers.")
        wait_for_interrupt()


if __name__ == "__main__":
    main()
