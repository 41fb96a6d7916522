"""The bulk workload to a real OpenSearch node."""

from benchmark import structured
from benchmark.frame import Bench
from benchmark.indexing import bulk_shippers, index_in_opensearch, judge_indexing
from benchmark.scenarios.json_logs import TRANSFORM
from testbed.opensearch import OpenSearch

ON_DEMAND = True


def run(bench: Bench) -> None:
    records = structured.json_logs(bench.folder, bench.size(250_000))
    bench.note(f"{records.describe()} The server limits the rate.")
    server = bench.stack.enter_context(OpenSearch(bench.folder / "opensearch", heap="1g"))
    for _ in bench.runs():
        for subject, shipper in bulk_shippers(bench).items():
            index_in_opensearch(bench, server, subject, shipper, records, TRANSFORM)
    judge_indexing(bench, ratio=4, most_mib=40)
