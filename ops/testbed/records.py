"""Reading back what arrived in Kafka."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from confluent_kafka import Consumer, KafkaException, TopicPartition

from testbed.waiting import PATIENCE, wait_until


def client_settings(address: str) -> dict[str, object]:
    return {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 500}


@dataclass(frozen=True, slots=True)
class Record:
    topic: str
    partition: int
    key: bytes | None
    value: bytes
    headers: dict[str, bytes]
    timestamp: int


class TopicReader:
    """Reads topics that exist from their beginning, and keeps all that it has read."""

    def __init__(self, address: str, topics: Sequence[str]) -> None:
        self._consumer = Consumer(
            client_settings(address)
            | {"group.id": "testbed", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
            | {"fetch.error.backoff.ms": 20, "queued.min.messages": 10_000_000}
            | {"queued.max.messages.kbytes": 1 << 20}
        )
        self._records: list[Record] = []
        known = self._consumer.list_topics(timeout=PATIENCE).topics
        self._next = {(topic, partition): 0 for topic in topics for partition in known[topic].partitions}
        self._fetching = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def count(self) -> int:
        """How many records the topics hold now, without reading them."""
        return sum(self._ends().values())

    def skip_to_last(self, count: int) -> None:
        """Before the first read: leaves out all but that many records of each partition."""
        self._next = {place: max(0, end - count) for place, end in self._ends().items()}

    def records(self, at_least: int = 0) -> list[Record]:
        """Waits until the topics hold that many records, and returns all that they hold."""
        if at_least:
            wait_until(lambda: self.count() >= at_least, f"{at_least} records in Kafka", explain=self.count)
        ends = self._ends()
        deadline = time.monotonic() + PATIENCE
        while any(self._next[place] < end for place, end in ends.items()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"read only up to {self._next} of {ends}")
            self._read_some()
        return self._records

    def take(self) -> list[Record]:
        """The records that have come since the last take. The reader forgets them."""
        taken, self._records = self.records(), []
        return taken

    def lines(self, at_least: int = 0) -> list[str]:
        return [record.value.decode(errors="replace") for record in self.records(at_least)]

    def _ends(self) -> dict[tuple[str, int], int]:
        def ask() -> dict[tuple[str, int], int] | None:
            try:
                return {
                    place: self._consumer.get_watermark_offsets(TopicPartition(*place), timeout=PATIENCE)[1]
                    for place in self._next
                }
            except KafkaException:
                # A partition has no leader just after its creation, or the broker's start.
                return None

        return wait_until(ask, "the partitions to have leaders")

    def _read_some(self) -> None:
        if not self._fetching:
            self._consumer.assign([TopicPartition(*place, offset) for place, offset in self._next.items()])
            self._fetching = True
        for message in self._consumer.consume(10_000, 0.02):
            if message.error():
                raise KafkaException(message.error())
            place = (message.topic(), message.partition())
            self._next[place] = message.offset() + 1
            headers = dict(message.headers() or ())
            self._records.append(
                Record(*place, message.key(), message.value() or b"", headers, message.timestamp()[1])
            )
