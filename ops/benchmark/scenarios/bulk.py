"""The json_logs workload to the _bulk API of Elasticsearch and OpenSearch, with gzip and without."""

from benchmark import structured
from benchmark.frame import Bench
from benchmark.indexing import bulk_shippers, index_in_mock, judge_indexing
from benchmark.scenarios.json_logs import TRANSFORM


def run(bench: Bench) -> None:
    records = structured.json_logs(bench.folder, bench.size(1_000_000))
    bench.note(records.describe())
    for _ in bench.runs():
        for subject, shipper in bulk_shippers(bench).items():
            index_in_mock(bench, subject, shipper, records, TRANSFORM)
    judge_indexing(bench, ratio=4, most_mib=40)
