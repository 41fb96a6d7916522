"""Measuring a shipper as it sends a structured corpus to `_bulk`, and checking every event that arrived."""

import json
from functools import partial

from benchmark.corpus import Corpus
from benchmark.frame import ROLLWAY, Bench
from benchmark.mock_bulk import MockBulk
from benchmark.shippers import FLUENT_BIT, Job, Shipper, Transform, fluent_bit_to_bulk, rollway_to_bulk
from benchmark.shipping import EFFICIENCY, PEAK, check_same, measure
from benchmark.structured import canonical
from testbed.opensearch import OpenSearch

# What follows a shipper's name, and whether it compresses.
_VARIANTS = {"": True, " without gzip": False}
_INDEX = "logs"


def bulk_shippers(bench: Bench) -> dict[str, Shipper]:
    """Rollway, and Fluent Bit if it is given, each with gzip and without."""
    shippers: dict[str, Shipper] = {}
    for suffix, gzip in _VARIANTS.items():
        shippers[ROLLWAY + suffix] = partial(rollway_to_bulk, gzip=gzip)
        if binary := bench.settings.fluent_bit:
            shippers[FLUENT_BIT + suffix] = partial(fluent_bit_to_bulk, binary, gzip=gzip)
    return shippers


def index_in_mock(bench: Bench, subject: str, shipper: Shipper, corpus: Corpus, transform: Transform) -> None:
    with bench.trial() as (folder, stack):
        server = stack.enter_context(MockBulk(_INDEX))
        job = Job(corpus.path, server.address, _INDEX, transform=transform)
        measure(bench, subject, shipper(job, folder), corpus, server.count)
        # The corpus repeats, so each distinct document is parsed only once.
        events = ([canonical(json.loads(text))] * count for text, count in server.documents().items())
        check_same(subject, [event for copies in events for event in copies], corpus.kept)


def index_in_opensearch(
    bench: Bench, server: OpenSearch, subject: str, shipper: Shipper, corpus: Corpus, transform: Transform
) -> None:
    """Into a new index, which is read back in full and then deleted."""
    with bench.trial() as (folder, _):
        index = server.create_index()
        job = Job(corpus.path, server.address, index, transform=transform)
        measure(bench, subject, shipper(job, folder), corpus, partial(server.indexed, index))
        check_same(subject, [canonical(hit["_source"]) for hit in server.hits(index)], corpus.kept)
        server.client.indices.delete(index=index)


def judge_indexing(bench: Bench, ratio: float, most_mib: float) -> None:
    """Rollway against Fluent Bit with the same compression."""
    for suffix in _VARIANTS:
        bench.target(EFFICIENCY, at_least=ratio, against=FLUENT_BIT + suffix, subject=ROLLWAY + suffix)
        bench.target(PEAK, at_most=most_mib, subject=ROLLWAY + suffix)
