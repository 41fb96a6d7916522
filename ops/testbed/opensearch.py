"""A real OpenSearch node, and its official client."""

import itertools
import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from testbed.java import compiled, jars, java
from testbed.ports import HOST, free_port
from testbed.process import Process
from testbed.pypi import Packages
from testbed.waiting import PATIENCE

_RELEASE = "opensearch-2.19.6"
_CLIENT = Packages("opensearch-py==2.8.0", "Events==0.5")
_PAGE_SIZE = 10_000
_ONE_SHARD = {"number_of_shards": 1, "number_of_replicas": 0}

Json = dict[str, Any]

# The client logs a traceback for each failed request, and then raises it as well.
logging.getLogger("opensearch").setLevel(logging.ERROR)


class OpenSearch(Process):
    """One node without TLS or passwords, with ingest pipelines. Keeps its ports and data from stop to start.

    `settings` go into opensearch.yml. Like any node, it creates a missing index on first use.
    """

    def __init__(
        self, folder: Path, settings: Mapping[str, object] | None = None, heap: str = "512m"
    ) -> None:
        here = Path(__file__).parent
        class_path = compiled(here / "OpenSearchNode.java", jars(_RELEASE, here / "opensearch.pom.xml"))
        config = folder / "config"
        super().__init__([*java(class_path, heap), "OpenSearchNode", folder], folder / "opensearch.log")
        port = free_port()
        self.address = f"{HOST}:{port}"
        self.url = f"http://{self.address}"
        self._library = _CLIENT.load("opensearchpy")
        self.client = self._library.OpenSearch(self.url, timeout=PATIENCE)
        self._numbers = itertools.count(1)
        defaults = {
            "logger.level": "warn",
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": port,
            "transport.port": free_port(),
            # Otherwise a nearly full disk makes every index read-only.
            "cluster.routing.allocation.disk.threshold_enabled": False,
            # It counts garbage too, and so refuses requests at random on a small heap.
            "indices.breaker.total.use_real_memory": False,
        }
        config.mkdir(parents=True, exist_ok=True)
        (config / "opensearch.yml").write_text(json.dumps(defaults | dict(settings or {})))

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        self.spawn().wait_ready()
        return self

    def wait_ready(self) -> None:
        """Until every index that it holds can be read and written."""
        self.wait_for(self._is_ready, f"OpenSearch to serve on {self.address}", 2 * PATIENCE)

    def create_index(
        self, name: str | None = None, settings: Json | None = None, fields: Json | None = None
    ) -> str:
        """Makes an index of one shard, and returns its name, by default a new one.

        `fields` are the mapping's properties, such as {"status": {"type": "integer"}}.
        """
        index = name or f"index-{next(self._numbers)}"
        body = {"settings": _ONE_SHARD | (settings or {}), "mappings": {"properties": fields or {}}}
        self.client.indices.create(index=index, body=body)
        return index

    def create_data_stream(self, name: str | None = None) -> str:
        """Returns its name, by default a new one. Its documents need a @timestamp."""
        stream = name or f"stream-{next(self._numbers)}"
        template = {"index_patterns": [stream], "data_stream": {}, "template": {"settings": _ONE_SHARD}}
        self.client.indices.put_index_template(name=stream, body=template)
        self.client.indices.create_data_stream(name=stream)
        return stream

    def block_writes(self, index: str, blocked: bool = True) -> None:
        """While the block is set, each document for the index gets 403."""
        self.client.indices.put_settings(index=index, body={"index.blocks.write": blocked})

    def count(self, index: str) -> int:
        """The documents that it has acknowledged. A missing index has none."""
        self.client.indices.refresh(index=index, ignore_unavailable=True)
        return int(self.client.count(index=index, ignore_unavailable=True)["count"])

    def indexed(self, index: str) -> int:
        """The writes to an index since the node started. Unlike `count`, it does not slow indexing."""
        statistics = self.client.indices.stats(index=index, metric="indexing")
        return int(statistics["_all"]["primaries"]["indexing"]["index_total"])

    def documents(self, index: str) -> list[Json]:
        """The source of every document, in the order of `hits`."""
        return [hit["_source"] for hit in self.hits(index)]

    def hits(self, index: str, after: int = -1) -> Iterator[Json]:
        """Every document with its _index, _id, _version, _seq_no and _source. A missing index has none.

        They come by the name of their index, then in the order of indexing if it has one shard. `index` may
        be a pattern or a data stream. Only those with a _seq_no above `after` are returned.
        """
        self.client.indices.refresh(index=index, ignore_unavailable=True)
        search: Json = {
            "query": {"range": {"_seq_no": {"gt": after}}},
            "sort": ["_index", "_seq_no"],
            "size": _PAGE_SIZE,
            "version": True,
            "seq_no_primary_term": True,
        }
        # A scroll reads one snapshot, so that concurrent writes cannot make it skip a document.
        page = self.client.search(index=index, body=search, scroll="5m", ignore_unavailable=True)
        try:
            while True:
                if page["_shards"]["failed"]:
                    raise RuntimeError(f"cannot read all of {index}: {page['_shards']}")
                yield from page["hits"]["hits"]
                if len(page["hits"]["hits"]) < _PAGE_SIZE:
                    return
                page = self.client.scroll(body={"scroll_id": page["_scroll_id"], "scroll": "5m"})
        finally:
            if "_scroll_id" in page:
                self.client.clear_scroll(body={"scroll_id": page["_scroll_id"]})

    def _is_ready(self) -> bool:
        try:
            return bool(self.client.cluster.health()["status"] != "red")
        except self._library.TransportError:
            return False
