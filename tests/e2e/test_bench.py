"""That the benchmark works. What it measures at this size means nothing."""

import gzip
import json
import re
from urllib.request import ProxyHandler, Request, build_opener
from xml.etree import ElementTree

import pytest

from benchmark.mock_bulk import MockBulk
from testbed.places import BIN, ROOT
from testbed.process import run


def bench(folder, *arguments):
    settings = ["--runs", 1, "--scale", 0.003, "--json", folder / "results.json"]
    run("env", f"ROLLWAY_BIN={BIN}", f"TMPDIR={folder}", ROOT / "ops/bench", *settings, *arguments)
    return json.loads((folder / "results.json").read_text())["scenarios"]


def test_each_shipper_delivers_each_workload_and_is_charted(tmp_path):
    results = bench(tmp_path, "raw", "parse", "disk", "relay", "--chart", tmp_path / "chart.svg")
    assert list(results) == ["raw", "parse", "disk", "relay"]
    for result in results.values():
        assert {"Rollway", "rsyslog"} <= {figure["subject"] for figure in result["figures"]}
        assert all(figure["median"] > 0 for figure in result["figures"])
    assert [shape.text for shape in ElementTree.parse(tmp_path / "chart.svg").iter()].count("Rollway") == 4


def test_structured_workloads_deliver_exactly_their_events(tmp_path):
    results = bench(tmp_path, "json_logs", "access_logs")
    assert [result["notes"][0].split()[0] for result in results.values()] == ["3,000", "3,000"]
    assert all(figure["median"] > 0 for result in results.values() for figure in result["figures"])


def test_mask_gives_the_expected_lines_and_is_judged_on_each_corpus(tmp_path):
    result = bench(tmp_path, "mask")["mask"]
    assert {figure["subject"] for figure in result["figures"]} == {"Java logs", "JSON logs", "access logs"}
    assert all(figure["median"] > 0 for figure in result["figures"])
    assert [target["at_least"] for target in result["targets"]] == [300] * 3


def test_both_forms_of_a_condition_drop_the_same_and_compute_gives_exactly_its_events(tmp_path):
    results = bench(tmp_path, "condition", "compute")
    assert [result["notes"][0].split()[0] for result in results.values()] == ["3,000", "3,000"]
    assert [target["against"] for target in results["condition"]["targets"]] == ["JSON form"]
    assert all(figure["median"] > 0 for result in results.values() for figure in result["figures"])


def test_bulk_workloads_deliver_exactly_their_events_with_gzip_and_without(tmp_path):
    results = bench(tmp_path, "bulk", "real_bulk")
    assert [result["notes"][0].split()[0] for result in results.values()] == ["3,000", "750"]
    for result in results.values():
        sent = {f["subject"]: f["median"] for f in result["figures"] if f["measure"] == "MB sent"}
        assert 0 < sent["Rollway"] < sent["Rollway without gzip"] / 2


@pytest.mark.parametrize(
    "filter_path",
    [
        None,
        "errors,items.*.error",
        "errors,items.*.status,items.*.error.type",
        "took,items.create._shards",
        "x",
    ],
)
def test_the_mock_answers_bulk_as_opensearch_does(opensearch, index, stack, filter_path):
    mock = stack.enter_context(MockBulk(index))

    def response(server):
        request = Request(
            f"{server.url}/{index}/_bulk" + (f"?filter_path={filter_path}" if filter_path else ""),
            gzip.compress(b'{"create":{}}\n{"n":1}\n' * 3),
            {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"},
        )
        with build_opener(ProxyHandler({})).open(request) as reply:
            return re.sub(r'"(took|_id|_seq_no)":[^,}]+', r"\1", reply.read().decode())

    assert response(mock) == response(opensearch)
    assert (mock.count(), mock.documents()) == (3, {b'{"n":1}': 3})


def test_a_users_corpus_may_have_a_bom_crlf_and_blank_lines(tmp_path):
    corpus = tmp_path / "own.log"
    corpus.write_bytes("\ufefffirst line\r\n\r\nsecond, in 中文\r\n".encode())
    notes = bench(tmp_path, "raw", "--corpus", corpus)["raw"]["notes"]
    assert notes == ["6,000 records, 0 MB, 14 bytes each."]
