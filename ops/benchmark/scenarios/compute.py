"""Parse JSON logs, compute five fields, send them to _bulk. Fluent Bit uses its Lua filter."""

import json
from dataclasses import replace
from functools import cache, partial

from benchmark import structured
from benchmark.frame import ROLLWAY, Bench
from benchmark.indexing import index_in_mock
from benchmark.shippers import FLUENT_BIT, Shipper, Transform, fluent_bit_to_bulk, rollway_to_bulk
from benchmark.shipping import EFFICIENCY

_WITHOUT = " without the five fields"

FIELDS = {
    "ms": "double(took) * 1000.0",
    "tier": "status >= 500 ? 'page' : 'log'",
    "route": "method + ' ' + path",
    "is_api": "path.startsWith('/api/')",
    "total_bytes": "bytes_in + bytes_out",
}
# Result 2 keeps the record's time, which saves converting it.
_LUA = """function compute(tag, time, r)
r.ms = r.took * 1000.0
r.tier = r.status >= 500 and 'page' or 'log'
r.route = r.method .. ' ' .. r.path
r.is_api = string.sub(r.path, 1, 5) == '/api/'
r.total_bytes = r.bytes_in + r.bytes_out
return 2, time, r
end"""

TRANSFORM = Transform(
    interceptors=[
        {"type": "parse_json"},
        {"type": "parse_time", "field": "time", "keep_original": False},
        {"type": "compute", "fields": FIELDS},
    ],
    parser={"format": "json", "time_key": "time", "time_format": "%Y-%m-%dT%H:%M:%S.%L%z"},
    filters=[{"name": "lua", "call": "compute", "code": _LUA.replace("\n", " "), "protected_mode": "off"}],
)
_ONLY_PARSING = replace(TRANSFORM, interceptors=TRANSFORM.interceptors[:-1], filters=[])


@cache
def _computed(text: str) -> str:
    event = json.loads(text)
    event |= {
        "ms": event["took"] * 1000.0,
        "tier": "page" if event["status"] >= 500 else "log",
        "route": f"{event['method']} {event['path']}",
        "is_api": event["path"].startswith("/api/"),
        "total_bytes": event["bytes_in"] + event["bytes_out"],
    }
    return structured.comparable(event)


def run(bench: Bench) -> None:
    records = structured.request_logs(bench.folder, bench.size(1_000_000))
    computed = replace(records, kept=list(map(_computed, records.kept)))
    bench.note(f"{records.describe()} Requests are not compressed.")
    shippers: dict[str, Shipper] = {ROLLWAY: partial(rollway_to_bulk, gzip=False)}
    if binary := bench.settings.fluent_bit:
        shippers[FLUENT_BIT] = partial(fluent_bit_to_bulk, binary, gzip=False)
    for _ in bench.runs():
        for subject, shipper in shippers.items():
            index_in_mock(bench, subject, shipper, computed, TRANSFORM)
            index_in_mock(bench, subject + _WITHOUT, shipper, records, _ONLY_PARSING)
    bench.target(EFFICIENCY, at_least=5, against=FLUENT_BIT)
