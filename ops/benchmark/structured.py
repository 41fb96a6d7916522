"""Seeded JSON logs and access logs of the web shop, and the events that a shipper should make of them."""

import itertools
import json
import random
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from benchmark import corpus
from benchmark.corpus import Corpus
from testbed.topologies import Json

DROPPED_LEVEL = "DEBUG"
REMOVED_FIELD = "session"
HEALTH_CHECK = "/healthz"

# A line, and its event unless it is dropped.
_Record = tuple[str, Json | None]

# A corpus repeats after this many records, which is far beyond what any batch's compression can see.
_DISTINCT = 50_000
_START = 1_700_000_000_000
_CITIES = ["Leeds", "Boston", "Lyon", "Austin", "Perth", "Dublin", "Malmö", "São Paulo", "Kraków", "東京"]
_CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/119.0.0.0"
_AGENTS = [
    f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {_CHROME} Safari/537.36",
    f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) {_CHROME} Safari/537.36",
    f"Mozilla/5.0 (Linux; Android 10; K) {_CHROME} Mobile Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/17.1 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:109.0) Gecko/20100101 Firefox/119.0",
    "ShopApp/5.2.1 (Android 14) okhttp/4.11.0",
    "curl/8.4.0",
]


def comparable(event: Json) -> str:
    """The same text whatever the order of its keys, and whether a whole number is written as 2 or 2.0."""
    whole = {key: int(value) for key, value in event.items() if isinstance(value, float) and value % 1 == 0}
    return json.dumps(event | whole, sort_keys=True)


def canonical(event: Json) -> str:
    """The same text for equal events, whatever the order of their keys and the digits in their times."""
    moment = datetime.fromisoformat(event["@timestamp"]).timestamp()
    return comparable(event | {"@timestamp": round(moment * 1000)})


def _iso_time(millis: int) -> str:
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(millis // 1000))}.{millis % 1000:03}Z"


def _path(chance: random.Random) -> str:
    thing = chance.choice(["product", "voucher", "bundle", "review"])
    return chance.choice(
        [
            "/",
            "/cart",
            f"/{thing}s/{chance.randrange(100_000)}",
            f"/api/v2/{thing}s/{chance.randrange(100_000)}",
            f"/search?q={thing}+{chance.randrange(500)}&page={chance.randrange(1, 6)}",
            f"/static/img/{thing}-{chance.randrange(2000)}.webp",
        ]
    )


def _json_record(chance: random.Random, clock: int) -> _Record:
    level, logger, text = corpus.message(chance)
    fields: Json = {
        "level": level,
        "service": "shop",
        "logger": f"com.shop.{logger}",
        "thread": chance.choice(corpus.THREADS),
        "message": text,
        "trace_id": chance.randbytes(8).hex(),
        REMOVED_FIELD: chance.randbytes(8).hex(),
    }
    if logger.startswith(("web", "cart", "order")):
        duration = round(chance.expovariate(0.05), 1)
        fields["http"] = {"method": "GET", "path": _path(chance), "status": 200, "duration_ms": duration}
        fields["user"] = {"id": chance.randrange(500), "city": chance.choice(_CITIES), "guest": False}
    if level == "ERROR":
        fields["stack_trace"] = corpus.stack_trace(chance).lstrip()
    line = json.dumps({"time": _iso_time(clock)} | fields, ensure_ascii=False, separators=(",", ":"))
    del fields[REMOVED_FIELD]
    return line, None if level == DROPPED_LEVEL else fields | {"@timestamp": _iso_time(clock)}


def _access_record(chance: random.Random, clock: int) -> _Record:
    fields = {
        "clientip": f"{chance.choice(['192.0.2', '198.51.100', '203.0.113'])}.{chance.randrange(1, 255)}",
        "ident": "-",
        "auth": f"user{chance.randrange(500)}" if chance.random() < 0.1 else "-",
        "verb": chance.choice(["GET"] * 9 + ["POST"]),
        "request": _path(chance),
        "httpversion": chance.choice(["1.1", "2.0"]),
        "response": chance.choice(["200"] * 16 + ["302", "304", "404", "500"]),
        "bytes": str(chance.randrange(1, 50_000)),
        "referrer": f'"https://shop.example{_path(chance)}"' if chance.random() < 0.7 else '"-"',
        "agent": f'"{chance.choice(_AGENTS)}"',
    }
    if chance.random() < 0.1:
        fields |= {"clientip": "192.0.2.1", "auth": "-", "verb": "GET", "request": HEALTH_CHECK}
        fields |= {"response": "200", "bytes": "2", "referrer": '"-"', "agent": '"kube-probe/1.28"'}
    moment = time.strftime("%d/%b/%Y:%H:%M:%S +0100", time.gmtime(clock // 1000 + 3600))
    form = '{clientip} {ident} {auth} [{0}] "{verb} {request} HTTP/{httpversion}" {response} {bytes} '
    line = (form + "{referrer} {agent}").format(moment, **fields)
    event = fields | {"@timestamp": _iso_time(clock // 1000 * 1000)}
    return line, None if fields["request"] == HEALTH_CHECK else event


def _request_record(chance: random.Random, clock: int) -> _Record:
    fields: Json = {
        "method": chance.choice(["GET"] * 9 + ["POST"]),
        "path": HEALTH_CHECK if chance.random() < 0.1 else _path(chance),
        "status": chance.choice([200] * 16 + [302, 304, 500, 500]),
        # In 64ths of a second, which every shipper multiplies and prints exactly.
        "took": chance.randrange(1, 64) / 64,
        "bytes_in": chance.randrange(2000),
        "bytes_out": chance.randrange(50_000),
        "trace_id": chance.randbytes(8).hex(),
    }
    line = json.dumps({"time": _iso_time(clock)} | fields, separators=(",", ":"))
    return line, fields | {"@timestamp": _iso_time(clock)}


def _make(path: Path, count: int, make_record: Callable[[random.Random, int], _Record]) -> Corpus:
    chance = random.Random(2024)
    clock = _START
    distinct = []
    for _ in range(min(count, _DISTINCT)):
        clock += chance.randrange(8)
        line, event = make_record(chance, clock)
        distinct.append((line, canonical(event) if event else None))
    records = list(itertools.islice(itertools.cycle(distinct), count))
    corpus.write(path, [line for line, _ in records])
    return Corpus(path, True, count, [event for _, event in records if event])


def json_logs(folder: Path, count: int) -> Corpus:
    """A fifth are DEBUG, two fifths have nested objects, and a twentieth have a stack trace."""
    return _make(folder / "json.log", count, _json_record)


def access_logs(folder: Path, count: int) -> Corpus:
    """Apache's combined format. A tenth are health checks."""
    return _make(folder / "access.log", count, _access_record)


def request_logs(folder: Path, count: int) -> Corpus:
    """Flat JSON with numbers. A tenth are health checks, and a tenth have the status 500. None is dropped."""
    return _make(folder / "requests.log", count, _request_record)
