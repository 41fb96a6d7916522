"""The http sink, and through it what all sinks that make requests share."""

import base64
import json
import threading
from email.utils import formatdate
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from test_interceptors import example
from test_monitoring import get, samples
from testbed import clickhouse as accounts
from testbed.http_front import HANG_UP, Response
from testbed.lines import read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, pipeline, tail
from testbed.waiting import PATIENCE, wait_until

MIB = 1 << 20
PARSE = [{"type": "parse_json"}]


def http(url, **options):
    return {"type": "http", "url": url, "format": "lines", "max_backoff": "100ms", **options}


def lines_at(*servers):
    return [line for one in servers for sent in one.succeeded() for line in sent.body.decode().splitlines()]


def write_json(log, events):
    with log.path.open("a") as file:
        file.writelines(f"{json.dumps(event)}\n" for event in events)


def wait_sink(node, condition, what, name="out"):
    return node.wait_topology(lambda status: condition(status["sinks"][name]), what)["sinks"][name]


def trouble_of(node, name="out"):
    return wait_sink(node, lambda sink: "trouble" in sink, "trouble", name)["trouble"]


def reasons_of(node):
    return node.status().get("dead_letters", {}).get("reasons", {})


@pytest.fixture
def run(nodes, log):
    """run(sink) starts a node that sends `log` there."""
    return lambda sink, *flags, **source: nodes.run(pipeline(tail(log.path, **source), sink), *flags)


@pytest.fixture
def hold(stack):
    """An event for a hook to wait on. It is set at the test's end."""
    event = threading.Event()
    stack.callback(event.set)
    return event


@pytest.mark.parametrize(
    ("options", "content_type", "body"),
    [
        ({}, "application/x-ndjson", b'{"message":"a \\"b\\""}\n{"message":"\xef\xbf\xbd"}\n'),
        (
            {"format": "json_array"},
            "application/json",
            b'[{"message":"a \\"b\\""},{"message":"\xef\xbf\xbd"}]',
        ),
        ({"format": "lines", "compression": "zstd"}, "text/plain; charset=utf-8", b'a "b"\n\xff\n'),
        ({"format": "lines", "compression": "none"}, "text/plain; charset=utf-8", b'a "b"\n\xff\n'),
    ],
)
def test_formats(nodes, log, front, options, content_type, body):
    server = front()
    log.path.write_bytes(b'a "b"\n\xff\n')
    nodes.once(pipeline(tail(log.path), {"type": "http", "url": f"{server.url}/in?a=b%20c", **options}))
    (request,) = server.requests
    assert (request.method, request.target, request.body) == ("POST", "/in?a=b%20c", body)
    assert request.headers["Content-Type"] == content_type
    assert request.headers.get("Content-Encoding", "none") == options.get("compression", "gzip")


def test_requests_keep_their_limits_and_share_a_connection(nodes, log, front):
    server = front()
    log.write(20_000)
    nodes.once(
        pipeline(tail(log.path), http(server.url, max_size="64KiB", batch_size=900, max_concurrency=1))
    )
    assert log.audit(lines_at(server)).exact
    assert max(request.body.count(b"\n") for request in server.requests) == 900
    assert len(server.requests) < 30 and server.accepted == 1


def test_a_full_channel_does_not_wait_for_the_linger(nodes, log, front):
    server = front()
    log.write(20_000)
    sink = http(server.url, linger="1h", max_size="64MiB", batch_size=1_000_000)
    node = nodes.run(pipeline(tail(log.path), sink, {"type": "memory", "capacity": "256KiB"}))
    node.wait_events(out=15_000)
    node.wait_taken(20_000)
    assert node.stop() == 0
    assert log.audit(lines_at(server)).exact


def test_field_values_stay_text_in_the_url_and_in_headers(run, log, front):
    server = front()
    values = ["a/../../admin?x=1&y#z", "line\r\nX-Evil: 1", "é ü%41", "@other.example/", "plain"]
    write_json(log, [{"v": value} for value in [*values, "..", "x" * 9000]] + [{"other": 1}])
    sink = http(
        server.url + "/in/%{v}?tenant=%{v}", format="ndjson", headers={"X-V": "%{v}", "X-No": "%{no}"}
    )
    node = run(sink, interceptors=PARSE)
    node.wait_events(out=len(values), dead_lettered=3)
    assert reasons_of(node) == {"bad_url": 2, "missing_field": 1}
    for request in server.requests:
        value, target = json.loads(request.body)["v"], urlsplit(request.target)
        assert [unquote(name) for name in target.path.split("/")] == ["", "in", value]
        assert parse_qs(target.query) == {"tenant": [value]}
        assert request.headers["X-V"].encode("latin-1").decode() == value.replace("\r\n", "  ")
        assert "X-Evil" not in request.headers and "X-No" not in request.headers


def test_thousands_of_urls_take_little_memory(run, log, front):
    server = front()
    write_json(log, ({"v": number % 3000, "pad": "x" * 2000} for number in range(6000)))
    node = run(http(server.url + "/%{v}"), interceptors=PARSE)
    node.wait_events(out=6000)
    assert len({request.target for request in server.requests}) == 3000
    assert node.peak_rss() < 40 * MIB and server.accepted <= 8


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(run, log, front, status, as_date):
    # The server's clock is a day slow.
    date = {"Date": formatdate(1e9, usegmt=True), "Retry-After": formatdate(1e9 + 1, usegmt=True)}
    busy = Response(status, date if as_date else {"Retry-After": "1"})
    server = front(hook=lambda _: busy if len(server.requests) == 1 else None)
    log.write(10)
    node = run(http(server.url))
    node.wait_events(out=10)
    assert server.requests[1].arrived - server.requests[0].arrived >= 1
    assert node.topology()["sinks"]["out"]["requests"] == {
        "sent": 2,
        "failed": 0,
        "throttled": 1,
        "concurrency": 1,
    }
    assert "sinks.out" not in node.log().partition("running")[2].partition("\n")[2]


def test_a_server_that_stays_busy_is_trouble(run, log, front):
    server = front(hook=lambda _: Response(429, body=b"slow down"))
    log.write(10)
    node = run(http(server.url))
    assert trouble_of(node) == f"{server.url}: it answers 429 (slow down)"
    server.hook = None
    wait_sink(node, lambda sink: sink["out"] == 10 and "trouble" not in sink, "the trouble to end")


def test_a_request_that_is_too_large_is_halved(run, log, front):
    server = front(max_body=20_000)
    log.write(10_000)
    log.path.open("a").write("y" * 30_000 + "\n")
    log.write(10_000)
    node = run(http(server.url, compression="none", max_concurrency=1))
    node.wait_events(out=20_000, dead_lettered=1)
    assert log.audit(lines_at(server)).exact and reasons_of(node) == {"too_large": 1}
    # It remembers the limit.
    assert sum(request.status == 413 for request in server.requests) < 30


def test_a_refused_event_is_found_by_halving(run, log, front):
    server = front(
        hook=lambda request: Response(400, body=b"bad\nrow") if b"poison" in request.body else None
    )
    for _ in range(3):
        log.write(2000)
        log.path.open("a").write("poison\n")
    node = run(http(server.url, max_concurrency=1))
    node.wait_events(out=6000, dead_lettered=3)
    assert log.audit(lines_at(server)).exact
    assert node.topology()["sinks"]["out"]["refused"]["refused"]["detail"] == "it answers 400 (bad row)"


@pytest.mark.parametrize("status", [401, 403, 404, 415, 500, 502])
def test_a_refusal_of_the_sink_waits_and_loses_nothing(run, log, front, status):
    server = front(hook=lambda _: Response(status))
    log.write(100)
    node = run(http(server.url + "/%Y"))
    assert f"it answers {status}" in trouble_of(node)
    server.hook = None
    assert log.wait_delivered(lambda: lines_at(server)).exact and reasons_of(node) == {}


def test_plain_http_on_a_port_for_tls_is_no_fault_of_the_events(run, log, front):
    server = front(hook=lambda _: Response(400, body=b"Client sent an HTTP request to an HTTPS server.\n"))
    log.write(10)
    assert trouble_of(run(http(server.url))).endswith("the server expects TLS; write https://")


def test_a_wrong_password_waits_and_never_shows(nodes, log, front, tmp_path):
    right = "Basic " + base64.b64encode("kim:pässword".encode()).decode()

    def echo(request):
        given = request.headers["Authorization"]
        login = base64.b64decode(given.split()[1]).decode()
        quoted = f"{given} {login} {request.target} {request.headers['X-Api-Key']}"
        return None if given == right else Response(401, body=quoted.encode())

    server = front(hook=echo)
    log.write(100)
    sink = http(server.url + "?token=in-the-query", username="kim", headers={"X-Api-Key": "in-a-header"})
    node = nodes.run(pipeline(tail(log.path), sink | {"password": "not-this-one"}))
    assert "it answers 401 (Basic *** kim:*** /?*** ***); check the credentials" in trouble_of(node)
    shown = json.dumps(node.status()) + node.log()
    assert not [secret for secret in ("not-this-one", "in-the-query", "in-a-header") if secret in shown]
    (tmp_path / "password").write_text("pässword\r\n")
    node.reload(pipeline(tail(log.path), sink | {"password": f"${{file:{tmp_path}/password}}"}))
    assert log.wait_delivered(lambda: lines_at(server)).exact and reasons_of(node) == {}


def test_a_redirect_is_followed_only_on_the_same_server(run, log, front):
    elsewhere = front()
    place = ["/moved"]
    server = front(
        hook=lambda request: None if request.target == "/moved" else Response(307, {"Location": place[0]})
    )
    log.write(10)
    node = run(http(server.url, headers={"Authorization": "Bearer secret"}))
    node.wait_events(out=10)
    assert server.succeeded()[0].headers["Authorization"] == "Bearer secret"
    place[0] = f"{elsewhere.url}/in?key=private"
    log.write(10)
    assert f"307 and points to {elsewhere.url}/in; if that is the destination" in trouble_of(node)
    assert elsewhere.accepted == 0


def test_a_request_goes_again_if_its_idle_connection_was_closed(run, log, front):
    seen = set()

    def one_request_each(request):
        is_new = request.connection not in seen
        seen.add(request.connection)
        return None if is_new else HANG_UP

    server = front(hook=one_request_each)
    node = run(http(server.url, linger="0s"))
    for count in range(1, 4):
        log.write(1)
        node.wait_events(out=count)
    assert log.audit(lines_at(server)).exact
    assert node.topology()["sinks"]["out"]["requests"]["failed"] == 0


def test_a_silent_server_times_out(run, log, front, hold):
    server = front(hook=lambda _: hold.wait(PATIENCE) and None)
    log.write(1)
    assert trouble_of(run(http(server.url, timeout="200ms"))).endswith(": no answer for 200ms")


@pytest.mark.parametrize("through_proxy", [False, True])
def test_tls_with_a_client_certificate(run, log, front, authority, request, through_proxy):
    server = front(tls=authority.issue("server"), mutual=True)
    proxy = request.getfixturevalue("forward_proxy") if through_proxy else None
    log.write(30_000)
    sink = http(server.url, compression="none", tls=authority.issue("client").tls())
    node = run(sink | ({"proxy": proxy.url} if proxy else {}))
    assert log.wait_delivered(lambda: lines_at(server)).once
    assert "certificate_expires" in node.topology()["sinks"]["out"]
    assert not proxy or set(proxy.requests()) == {("CONNECT", server.address)}
    assert not any("Proxy-Authorization" in sent.headers for sent in server.requests)


def test_a_certificate_is_checked(run, log, front, authority):
    log.write(1)
    unknown = front(tls=authority.issue("server"))
    assert "certificate" in trouble_of(run(http(unknown.url)))
    misnamed = front(tls=authority.issue("other", "DNS:other.test"))
    assert "certificate" in trouble_of(run(http(misnamed.url, tls={"ca": str(authority.cert)})))
    assert unknown.requests == misnamed.requests == []


def test_plain_http_goes_through_a_proxy_with_its_login(nodes, log, front, forward_proxy):
    server = front()
    log.write(100)
    wrong = forward_proxy.anonymous_url.replace("//", "//shipper:not-this-one@")
    node = nodes.run(pipeline(tail(log.path), http(server.url, proxy=wrong)))
    assert "not-this-one" not in trouble_of(node) and server.requests == []
    node.reload(pipeline(tail(log.path), http(server.url, proxy=forward_proxy.url)))
    assert log.wait_delivered(lambda: lines_at(server)).exact
    assert forward_proxy.forwarded() > 0


def test_concurrency_grows_for_a_distant_server_and_falls_for_a_busy_one(run, log, front):
    server = front(delay=0.2)
    log.write(100_000)
    node = run(http(server.url, batch_size=100, max_concurrency=4))
    wait_until(lambda: server.peak == 4, "four requests at once")
    server.hook = lambda _: Response(429)
    wait_sink(node, lambda sink: sink["requests"]["concurrency"] == 1, "one request at a time")
    assert server.peak == 4


def test_a_reload_neither_waits_for_a_slow_answer_nor_repeats_its_request(nodes, log, front, hold):
    server = front(
        hook=lambda request: (request is server.requests[0] and hold.wait(PATIENCE) and None) or None
    )
    log.write(10)
    node = nodes.run(pipeline(tail(log.path), http(server.url)))
    wait_until(lambda: server.requests, "a request")
    node.reload(pipeline(tail(log.path), http(server.url, compression="none")))
    # Past the 5 s after which a replaced sink with another destination is recalled.
    with log.flowing(100):
        wait_until(lambda: server.requests[-1].arrived > server.requests[0].arrived + 6.5, "later requests")
    hold.set()
    node.wait_events(out=log.written)
    assert log.audit(lines_at(server)).once


def test_a_blocked_url_holds_up_no_other_and_catches_up_by_itself(nodes, log, front):
    server = front(hook=lambda request: Response(403) if request.target == "/b" else None)
    write_json(log, ({"to": "ab"[number % 100 == 0], "n": number} for number in range(30_000)))
    source, sink = tail(log.path, interceptors=PARSE), http(server.url + "/%{to}")
    node = nodes.run(pipeline(source, sink, {"type": "memory", "capacity": "1MiB"}))
    node.wait_events(out=29_700, dead_lettered=300)
    assert reasons_of(node) == {"forbidden": 300}
    assert node.stop() == 0
    server.hook = None
    node.start()
    write_json(log, [{"to": "b", "n": 30_000}])
    node.wait_events(out=301)
    assert sorted(json.loads(line)["n"] for line in lines_at(server)) == list(range(30_001))


def test_a_failover_group_leaves_a_dead_member_but_not_a_busy_one(nodes, log, front):
    first = front(hook=lambda _: Response(429) if len(first.requests) % 2 else None)
    second = front()
    topology = pipeline(tail(log.path), {}) | {
        "sinks": {
            name: http(one.url, channel="queue", linger="0s") for name, one in (("a", first), ("b", second))
        },
        "sink_groups": {"both": {"type": "failover", "sinks": ["a", "b"], "max_penalty": "100ms"}},
    }
    node = nodes.run(topology)
    with log.flowing(1000):
        wait_until(lambda: len(first.succeeded()) >= 5, "some requests")
    node.wait_events(out=log.written)
    assert second.requests == []
    first.stop()
    log.write(1000)
    node.wait_events(out=log.written)
    first.hook = None
    first.start()
    with log.flowing(1000):
        wait_sink(node, lambda sink: "trouble" not in sink, "the first to be back", "a")
    assert log.wait_delivered(lambda: lines_at(first, second)).once


def test_it_feeds_the_http_source_and_shows_in_the_metrics(nodes, log, tmp_path):
    listen, admin = free_address(), free_address()
    nodes.run(pipeline({"type": "http", "listen": listen}, file_sink(tmp_path / "out.log")))
    log.write(1000)
    node = nodes.run(pipeline(tail(log.path), {"type": "http", "url": f"http://{listen}"}), "--admin", admin)
    node.wait_events(out=1000)
    assert read_lines(tmp_path / "out.log") == [log.line(number) for number in range(1000)]
    metrics = samples(get(admin, "/metrics")[-1])
    assert metrics['rollway_sink_requests_total{topology="main",sink="out"}'] >= 1
    assert (
        0
        < metrics[f'rollway_sink_host_sent_bytes_total{{topology="main",sink="out",host="{listen}"}}']
        < 10_000
    )


def test_the_clickhouse_example(nodes, log, clickhouse, tmp_path):
    clickhouse.query(
        "CREATE TABLE logs (time DateTime, level String, status UInt16, message String) "
        "ENGINE = MergeTree PARTITION BY toDate(time) ORDER BY time"
    )
    (tmp_path / "password").write_text("wrong")
    topology = example("clickhouse")
    topology["sources"]["api"]["paths"] = [str(log.path)]
    sink = topology["sinks"]["clickhouse"]
    sink |= {"username": accounts.USER, "password": f"${{file:{tmp_path}/password}}", "max_backoff": "100ms"}
    sink["url"] = sink["url"].replace("127.0.0.1:8123", clickhouse.address)
    event = {"time": 1714979289, "level": "info", "status": 200, "unknown": [1]}
    write_json(
        log, (event | {"message": f"é\n{n}"} | ({"status": "ok"} if n == 700 else {}) for n in range(5000))
    )
    node = nodes.run(topology)
    assert "401" in trouble_of(node, "clickhouse")
    (tmp_path / "password").write_text(accounts.PASSWORD)
    node.wait_events(out=4999, dead_lettered=1)
    clickhouse.kill()
    write_json(log, [event | {"message": "last"}])
    assert "cannot connect" in trouble_of(node, "clickhouse")
    clickhouse.start()
    node.wait_events(out=5000)
    rows = clickhouse.rows("SELECT * FROM logs")
    assert {row.pop("message") for row in rows} == {f"é\n{n}" for n in range(5000) if n != 700} | {"last"}
    assert rows == [{"time": "2024-05-06 07:08:09", "level": "info", "status": 200}] * 5000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "logs.test:8080"}, "must start with http:// or https://"),
        ({"url": "https://kim:private@logs.test"}, "a login in the URL"),
        ({"url": "https://%{host}/in"}, "a field cannot choose the server"),
        ({"url": "https://logs.test/100%"}, "write %% for a percent sign"),
        ({"url": "https://logs.test/%d0%b0"}, "write an escape in capitals"),
        ({"url": "http://logs.test", "tls": {}}, "no effect on an http:// URL"),
        ({"headers": {"Content-Length": "1"}}, "decides the header"),
        ({"headers": {"X Y": "1"}}, "cannot be a header's name"),
        ({"headers": {"X": "private\r\nY: 1"}}, "cannot hold a line end"),
        ({"username": "kim"}, 'needs both "username" and "password"'),
        ({"username": "a", "password": "b", "headers": {"authorization": "c"}}, "more than one login"),
        ({"proxy": "https://proxy.test"}, "write the proxy as http://"),
        (
            {"url": "logs.test", "username": "kim", "password": "${file:/etc/password}"},
            "must start with http",
        ),
    ],
)
def test_mistakes_are_explained(offline_ctl, log, options, message):
    result = offline_ctl.json(
        "validate", pipeline(tail(log.path), http("https://logs.test") | options), expect=1
    )
    assert message in json.dumps(result, ensure_ascii=False).replace('\\"', '"') and "private" not in str(
        result
    )
