"""What has reached OpenSearch and S3. Each `take` returns the events that are new since the last, as JSON."""

import json

from testbed.opensearch import OpenSearch
from testbed.s3 import S3Server, unpack


class IndexReader:
    def __init__(self, server: OpenSearch, index: str) -> None:
        self._server = server
        self._index = server.create_index(index)
        self._checkpoint = -1
        self._taken = 0

    def take(self) -> list[bytes]:
        # Concurrent writes finish in any order. Only up to the shard's checkpoint are all of them done.
        statistics = self._server.client.indices.stats(index=self._index, metric="docs", level="shards")
        checkpoint = statistics["indices"][self._index]["shards"]["0"][0]["seq_no"]["local_checkpoint"]
        if checkpoint == self._checkpoint:
            return []
        hits = [
            hit for hit in self._server.hits(self._index, self._checkpoint) if hit["_seq_no"] <= checkpoint
        ]
        self._checkpoint = checkpoint
        self._taken += len(hits)
        return [json.dumps(hit["_source"]).encode() for hit in hits]

    def vanished(self) -> str | None:
        """Describes what was taken and is no longer there."""
        count = self._server.count(self._index)
        return f"{self._taken - count} documents of {self._index}" if count < self._taken else None


class BucketReader:
    def __init__(self, server: S3Server, bucket: str) -> None:
        self._server = server
        self._bucket = server.create_bucket(bucket)
        self._etags: dict[str, str] = {}

    def take(self) -> list[bytes]:
        new = {key: etag for key, etag in self._listing().items() if key not in self._etags}
        self._etags |= new
        contents = (unpack(key, self._server.content(self._bucket, key)) for key in new)
        return [line for content in contents for line in content.splitlines()]

    def vanished(self) -> str | None:
        """Describes what was taken and has been deleted or overwritten."""
        keys = sorted(key for key, _ in self._etags.items() - self._listing().items())
        return f"the objects {keys}" if keys else None

    def _listing(self) -> dict[str, str]:
        return {entry["Key"]: entry["ETag"] for entry in self._server.listing(self._bucket)}
