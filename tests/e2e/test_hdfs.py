"""The hdfs sink against a real pair of NameNodes, read back with Hadoop's own client."""

import json
import socket
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from testbed.http_front import HANG_UP, Response
from testbed.ports import free_address, split
from testbed.topologies import pipeline, tail
from testbed.waiting import PATIENCE, wait_until

pytestmark = pytest.mark.xdist_group("hdfs")

# Makes what a line has before a '|' the field `app`.
APP = [{"type": "regex_extractor", "regex": r"^(?<app>[^|]*)\|"}]


@pytest.fixture
def folder(hdfs):
    return hdfs.new_folder()


@pytest.fixture
def to_hdfs(hdfs, folder, log):
    """to_hdfs(**options) is a topology from `log` to `folder`."""

    def topology(interceptors=(), **options):
        sink = {"type": "hdfs", "url": hdfs.urls, "path": folder, "max_backoff": "200ms"}
        source = tail(log.path, interceptors=list(interceptors))
        return pipeline(source, sink | {"roll_interval": "200ms"} | options)

    return topology


@pytest.fixture
def arrives_once(hdfs, folder, log):
    """Waits for all of `log`, and then until nothing temporary or open is left."""

    def check():
        log.wait_delivered(lambda: hdfs.lines(folder))
        wait_until(lambda: not hdfs.leftovers(folder), "the clean-up", explain=lambda: hdfs.leftovers(folder))
        assert log.audit(hdfs.lines(folder)).once

    return check


@pytest.fixture
def gateway(hdfs, front):
    """Fronts before the active NameNode and the DataNode. The first redirects to the second."""
    name_node, data_node = front(hdfs.addresses[hdfs.active]), front(hdfs.data_node)
    name_node.hook = redirecting(name_node, hdfs, data_node.url)
    return name_node, data_node


def redirecting(name_node, hdfs, url):
    def hook(request):
        response = name_node.forward(request)
        if response.status != 307:
            return response
        location = response.headers["Location"].replace(f"http://{hdfs.data_node}", url)
        return Response(307, {"Location": location})

    return hook


def parameter(request, name):
    return parse_qs(urlsplit(request.target).query).get(name, [None])[0]


def wait_trouble(node, part):
    def trouble(status):
        return status["sinks"]["out"].get("trouble", "")

    return trouble(node.wait_topology(lambda status: part in trouble(status), f"trouble with {part!r}"))


def wait_healthy(node):
    node.wait_topology(lambda status: "trouble" not in status["sinks"]["out"], "the trouble to end")


def dead_letters(node):
    return [json.loads(line) for line in node.local("dead-letters", "show").stdout.splitlines()]


def append(log, *lines):
    with log.path.open("a") as file:
        file.write("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize(("compression", "suffix"), [(None, ""), ("gzip", ".gz"), ("zstd", ".zst")])
def test_text_is_read_by_hadoop_after_once(nodes, log, hdfs, folder, to_hdfs, compression, suffix):
    log.write(100_000)
    node = nodes.once(to_hdfs(roll_interval="1h", **({"compression": compression} if compression else {})))
    (file,) = hdfs.entries(folder)
    assert file.name.endswith(f".log{suffix}") and f"Z-{node.id}-" in file.name
    assert (file.owner, file.permission) == ("rollway", "rw-r--r--")
    assert (file.size < log.path.stat().st_size / 10) == bool(compression)
    assert hdfs.text(file.path) == log.path.read_text().splitlines()
    assert not hdfs.leftovers(folder)


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_a_sequence_file_is_read_whole_and_in_splits(nodes, log, hdfs, folder, to_hdfs, compression):
    times = range(1_700_000_000_000, 1_700_000_030_000)
    records = [(time, f"{time} é {'x' * (time % 200)}".encode()) for time in times]
    log.path.write_bytes(b"".join(body + b"\n" for _, body in records))
    header = [{"type": "regex_extractor", "regex": r"^(?<timestamp>\d+)"}]
    nodes.once(to_hdfs(header, format="sequence_file", compression=compression, roll_interval="1h"))
    (file,) = hdfs.entries(folder)
    assert file.name.endswith(".seq")
    assert (file.size < log.path.stat().st_size / 4) == (compression != "none")
    assert hdfs.records(file.path) == records
    split_off = hdfs.records(file.path, start=file.size // 2)
    assert 0 < len(split_off) < len(records) and split_off == records[-len(split_off) :]


def test_hadoop_prints_a_sequence_file_with_the_time_and_the_bytes(nodes, log, hdfs, folder, to_hdfs):
    append(log, '{"@timestamp":"2024-05-06T07:08:09Z"}')
    nodes.once(to_hdfs([{"type": "parse_json", "keep_original": True}], format="sequence_file"))
    assert hdfs.lines(folder) == [f"1714979289000\t{log.path.read_bytes().strip().hex(' ')}"]


def test_names_modes_and_owner_follow_the_options(nodes, log, hdfs, folder, to_hdfs):
    hdfs.dfs("-chown", "flume", folder)
    log.write(10)
    names = {"file_prefix": "FlumeData.", "file_suffix": ".json", "compression": "gzip", "codec": "json"}
    url = f"{hdfs.urls[hdfs.active]}/webhdfs/v1/"
    nodes.once(
        to_hdfs(url=url, path=f"{folder}/y=%Y/", user="flume", replication=2, permission="640", **names)
    )
    year, file = hdfs.entries(folder)
    assert (year.name[:4], year.owner, year.permission) == ("y=20", "flume", "rwxr-x---")
    assert file.name.startswith("FlumeData.20") and file.name.endswith(".json.gz")
    assert (file.owner, file.permission, file.replication) == ("flume", "rw-r-----", 2)
    assert [json.loads(line) for line in hdfs.text(file.path)] == [
        {"message": log.line(n)} for n in range(10)
    ]


def test_it_rolls_by_count(nodes, log, hdfs, folder, to_hdfs):
    log.write(250)
    nodes.once(to_hdfs(roll_count=100, roll_interval="1h"))
    assert sorted(len(hdfs.text(file.path)) for file in hdfs.files(folder)) == [50, 100, 100]
    assert log.audit(hdfs.lines(folder)).once


def test_it_rolls_by_size(nodes, log, hdfs, folder, to_hdfs):
    log.write(1000)
    nodes.once(to_hdfs(roll_size="16KiB", roll_interval="1h"))
    sizes = sorted(file.size for file in hdfs.files(folder))
    assert len(sizes) == 4 and sizes[1] > 15 << 10 and sizes[-1] <= 16 << 10
    assert log.audit(hdfs.lines(folder)).once


def test_it_rolls_by_age(nodes, log, hdfs, folder, to_hdfs, arrives_once):
    nodes.run(to_hdfs())
    for count in (1, 2):
        log.write(1)
        arrives_once()
        assert len(hdfs.files(folder)) == count


def test_field_values_stay_text(nodes, log, hdfs, folder, to_hdfs):
    kept = [
        " a b ",
        "a+b",
        "100%",
        "%41%2F",
        "a?op=DELETE",
        "a#b",
        "a;b=c",
        ";",
        "a&b",
        "\\*[]{}",
        "<\"'`^$>.",
    ]
    kept += ["日本", "e\u0301", "\U0001f600", "a\u0085\u2028\uffffb"]
    names = {value: value for value in kept} | {"fe80::1": "fe80__1", "../up": "_._up", "x" * 255: "x" * 255}
    append(log, *(f"{value}|" for value in names), f"{'x' * 256}|", "no field")
    node = nodes.once(to_hdfs(APP, path=f"{folder}/%{{app}}"))
    found = {file.path.split("/")[2]: hdfs.text(file.path) for file in hdfs.files(folder)}
    assert found == {name: [f"{value}|"] for value, name in names.items()}
    assert not hdfs.leftovers(folder)
    assert sorted(letter["reason"] for letter in dead_letters(node)) == ["bad_path", "missing_field"]


def test_failovers_under_load_lose_and_repeat_nothing(nodes, log, hdfs, folder, to_hdfs, arrives_once):
    def wait_more_files():
        count = len(hdfs.files(folder))
        node.wait_for(lambda: len(hdfs.files(folder)) >= count + 3, "more files")

    node = nodes.run(to_hdfs(roll_interval="100ms"))
    with log.flowing(2000):
        for _ in range(2):
            wait_more_files()
            hdfs.fail_over()
        wait_more_files()
        stopped = hdfs.stop_active()
        try:
            wait_more_files()
        finally:
            hdfs.restart(stopped)
    arrives_once()


def test_a_frozen_name_node_does_not_cost_a_timeout(nodes, log, hdfs, to_hdfs, arrives_once, stack):
    frozen = free_address()
    stack.enter_context(socket.create_server(split(frozen)))
    log.write(10)
    nodes.run(to_hdfs(url=[f"http://{frozen}", *hdfs.urls], timeout="1h"))
    arrives_once()


def test_a_standby_alone_is_named(nodes, log, hdfs, to_hdfs, arrives_once):
    log.write(10)
    standby = hdfs.urls[1 - hdfs.active]
    node = nodes.run(to_hdfs(url=standby))
    assert 'list every NameNode in "url"' in wait_trouble(node, f"{standby} is a standby")
    hdfs.fail_over()
    arrives_once()


def test_an_outage_and_a_restart_in_it_lose_nothing(nodes, log, hdfs, to_hdfs, arrives_once, proxy):
    way = proxy(hdfs.addresses[hdfs.active])
    log.write(100)
    node = nodes.run(to_hdfs(url=f"http://{way.address}"))
    arrives_once()
    way.stop()
    log.write(100)
    wait_trouble(node, f"cannot connect to http://{way.address}")
    assert node.stop() == 0
    node.start()
    way.start()
    arrives_once()
    wait_healthy(node)


def test_safe_mode_is_waited_out(nodes, log, hdfs, to_hdfs, arrives_once):
    hdfs.admin("-safemode", "enter")
    try:
        log.write(100)
        node = nodes.run(to_hdfs())
        assert "safe mode" in wait_trouble(node, "see hdfs dfsadmin -safemode get")
    finally:
        hdfs.admin("-safemode", "leave")
    arrives_once()
    assert not dead_letters(node)


def test_a_denied_folder_holds_up_no_other(nodes, log, hdfs, folder, to_hdfs, arrives_once, front):
    """Nor does one whose name a gateway rejects."""
    gateway = front(hdfs.addresses[hdfs.active])
    gateway.hook = lambda request: Response(400) if "%25" in urlsplit(request.target).path else None
    hdfs.dfs("-mkdir", f"{folder}/closed")
    append(log, "closed|secret", "100%|")
    node = nodes.run(to_hdfs(APP, url=gateway.url, path=f"{folder}/%{{app:open}}"))
    with log.flowing(100):
        node.wait_for(lambda: len(dead_letters(node)) == 2, "two dead letters")
    letters = {letter["event"]["app"]: letter for letter in dead_letters(node)}
    assert {letter["reason"] for letter in letters.values()} == {"forbidden_path"}
    assert "Permission denied: user=rollway" in letters["closed"]["detail"]
    gateway.hook = None
    arrives_once()
    hdfs.dfs("-chown", "rollway", f"{folder}/closed")
    assert node.local("dead-letters", "replay").returncode == 0
    node.wait_for(lambda: hdfs.lines(f"{folder}/closed") == ["closed|secret"], "the replayed event")


def test_a_wrong_user_waits_and_creates_nothing(nodes, log, hdfs, folder, to_hdfs, arrives_once):
    log.write(100)
    node = nodes.run(to_hdfs(user="stranger", path=f"{folder}/new/%Y"))
    assert 'give "user" write access' in wait_trouble(node, "Permission denied: user=stranger")
    assert not hdfs.entries(folder)
    node.reload(to_hdfs(path=f"{folder}/new/%Y"))
    arrives_once()
    assert not dead_letters(node)


@pytest.mark.parametrize("quota", ["Quota", "SpaceQuota"])
def test_a_full_quota_is_waited_out(nodes, log, hdfs, folder, to_hdfs, arrives_once, quota):
    """The DataNode finds the space exceeded while most of the body is still to be sent."""
    hdfs.admin(f"-set{quota}", 1, folder)
    log.write(200_000)
    node = nodes.run(to_hdfs(roll_count=200_000, roll_interval="1h"))
    assert "raise the quota" in wait_trouble(node, "QuotaExceededException")
    assert not hdfs.files(folder)
    hdfs.admin(f"-clr{quota}", folder)
    arrives_once()


def test_a_kill_in_mid_upload_leaves_nothing_behind(
    nodes, log, hdfs, folder, to_hdfs, arrives_once, gateway, stack
):
    name_node, data_node = gateway
    killed = threading.Event()
    # It stays open to the end, as one does whose other end has lost its power.
    connection = stack.enter_context(socket.create_connection(split(hdfs.data_node)))

    def send_half(request):
        data_node.hook = None
        head = f"PUT {request.target} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(request.body)}\r\n\r\n"
        connection.sendall(head.encode() + request.body[: len(request.body) // 2])
        killed.wait(PATIENCE)
        return HANG_UP

    # A clean stop saves the source's position, so that any repeat after the kill is the sink's.
    log.write(10_000)
    data_node.stop()
    node = nodes.run(to_hdfs(url=name_node.url, roll_count=10_000, roll_interval="1h"))
    wait_trouble(node, data_node.url)
    assert node.stop() == 0

    data_node.hook = send_half
    data_node.start()
    node.start()
    node.wait_for(lambda: f"{folder}/" in hdfs.admin("-listOpenFiles", "-path", folder), "an open file")
    node.kill()
    killed.set()
    assert hdfs.leftovers(folder) and not hdfs.files(folder)
    node.start()
    arrives_once()


@pytest.mark.parametrize("operation", ["MKDIRS", "RENAME", "DELETE"])
def test_a_lost_answer_makes_no_second_file(nodes, log, hdfs, folder, to_hdfs, gateway, operation):
    name_node, data_node = gateway
    usual, losses = name_node.hook, iter([Response(504)])

    def lose_one(request):
        response = usual(request)
        return next(losses, response) if parameter(request, "op") == operation else response

    name_node.hook = lose_one
    log.write(100)
    nodes.once(to_hdfs(url=name_node.url, roll_interval="1h"))
    assert 504 in [request.status for request in name_node.requests]
    (file,) = hdfs.entries(folder)
    assert log.audit(hdfs.text(file.path)).exact
    assert len(data_node.requests) == 1


def test_a_name_that_appears_meanwhile_is_not_overwritten(nodes, log, hdfs, folder, to_hdfs, gateway):
    name_node, _ = gateway
    usual = name_node.hook

    def get_there_first(request):
        if parameter(request, "op") == "RENAME":
            hdfs.dfs("-touchz", parameter(request, "destination"))
        return usual(request)

    name_node.hook = get_there_first
    log.write(100)
    nodes.once(to_hdfs(url=name_node.url, roll_interval="1h"))
    assert [entry.size for entry in hdfs.entries(folder)] == [0]


def test_a_file_that_arrives_short_gets_no_final_name(
    nodes, log, hdfs, folder, to_hdfs, arrives_once, gateway
):
    name_node, data_node = gateway

    def drop_the_end(request):
        request.raw_body = request.raw_body[:-7]
        request.headers.replace_header("Content-Length", str(len(request.raw_body)))

    data_node.hook = drop_the_end
    log.write(100)
    node = nodes.run(to_hdfs(url=name_node.url))
    wait_trouble(node, "bytes of a file of")
    assert not hdfs.files(folder)
    data_node.hook = None
    arrives_once()


def test_a_dead_data_node_is_excluded_and_named(nodes, log, hdfs, to_hdfs, arrives_once, gateway):
    name_node, data_node = gateway
    data_node.stop()
    log.write(100)
    node = nodes.run(to_hdfs(url=name_node.url))
    assert "must reach each DataNode" in wait_trouble(node, f"cannot connect to {data_node.url}")
    assert "127.0.0.1" in {parameter(request, "excludedatanodes") for request in name_node.requests}
    data_node.start()
    arrives_once()


def test_a_gateway_that_limits_the_size_gets_smaller_files(nodes, log, hdfs, folder, to_hdfs, gateway):
    name_node, data_node = gateway
    data_node.max_body = 20_000
    log.write(1000)
    nodes.once(to_hdfs(url=name_node.url, roll_interval="1h"))
    assert log.audit(hdfs.lines(folder)).exact
    assert not hdfs.leftovers(folder)


def test_a_redirect_to_the_same_server_is_followed(nodes, log, hdfs, folder, to_hdfs, gateway):
    """As HttpFS does it, which also insists on the content's type."""
    name_node, data_node = gateway
    redirect = redirecting(name_node, hdfs, name_node.url)

    def hook(request):
        if not parameter(request, "namenoderpcaddress"):
            return redirect(request)
        is_typed = request.headers["Content-Type"] == "application/octet-stream"
        return data_node.forward(request) if is_typed else Response(400)

    name_node.hook = hook
    log.write(100)
    nodes.once(to_hdfs(url=name_node.url))
    assert log.audit(hdfs.lines(folder)).once


def test_tls_reaches_the_name_node_and_the_data_node(nodes, log, hdfs, to_hdfs, arrives_once):
    log.write(50_000)
    node = nodes.run(to_hdfs(url=hdfs.tls_urls))
    wait_trouble(node, "certificate")
    node.reload(to_hdfs(url=hdfs.tls_urls, tls={"ca": hdfs.authority.cert}))
    arrives_once()


def test_a_redirect_from_https_to_http_is_not_followed(nodes, log, hdfs, to_hdfs, front):
    plain = front()
    name_node = front(hdfs.addresses[hdfs.active], tls=hdfs.authority.issue("front"))
    name_node.hook = redirecting(name_node, hdfs, plain.url)
    log.write(10)
    node = nodes.run(to_hdfs(url=name_node.url, tls={"ca": hdfs.authority.cert}))
    wait_trouble(node, f"redirects to {plain.url}, which is not encrypted")
    assert plain.accepted == 0


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_a_proxy_carries_every_request(nodes, log, hdfs, folder, to_hdfs, forward_proxy, is_encrypted):
    options = {"url": hdfs.tls_urls, "tls": {"ca": hdfs.authority.cert}} if is_encrypted else {}
    log.write(10_000)
    nodes.once(to_hdfs(proxy=forward_proxy.url, **options))
    assert log.audit(hdfs.lines(folder)).once
    servers = {target.removeprefix("http://").partition("/")[0] for _, target in forward_proxy.requests()}
    name_nodes = {url.partition("//")[2] for url in hdfs.urls + hdfs.tls_urls}
    assert servers & name_nodes and len(servers - name_nodes) == 1


def test_a_token_goes_only_to_the_name_node_and_never_shows(
    nodes, log, hdfs, folder, to_hdfs, arrives_once, gateway, front
):
    """This cluster has no Kerberos, and ignores tokens. So a front gives the refusals."""
    name_node, data_node = gateway
    usual, elsewhere, token = name_node.hook, front(), "MAAFYWxpY2U-token_"
    hdfs.dfs("-chmod", "777", folder)
    name_node.hook = lambda _: Response(401, {"WWW-Authenticate": "Negotiate"})
    log.write(10)
    node = nodes.run(to_hdfs(url=name_node.url))
    wait_trouble(node, 'wants Kerberos, which this sink does not offer; set "delegation_token"')

    expired = {"RemoteException": {"exception": "InvalidToken", "message": f"{token} has expired"}}
    name_node.hook = lambda _: Response(403, body=json.dumps(expired).encode())
    node.reload(to_hdfs(url=name_node.url, delegation_token=token))
    wait_trouble(node, 'has expired; renew or replace "delegation_token"')
    assert token not in json.dumps(node.status())

    name_node.hook = lambda request: Response(307, {"Location": elsewhere.url + request.target})
    wait_trouble(node, "a redirect")
    name_node.hook = usual
    arrives_once()
    last = name_node.requests[-1]
    assert (parameter(last, "delegation"), parameter(last, "user.name")) == (token, None)
    assert elsewhere.accepted == 0
    assert token not in node.log() + "".join(request.target for request in data_node.requests)


def test_a_server_that_is_not_webhdfs_is_not_believed(nodes, log, to_hdfs, arrives_once, gateway):
    """A 200 for the final name would otherwise count as proof that the file is stored."""
    name_node, _ = gateway
    usual = name_node.hook
    log.write(10)
    node = nodes.run(to_hdfs(url=name_node.url))
    arrives_once()
    name_node.hook = lambda _: Response(200, body=b"<html>Welcome</html>")
    log.write(10)
    wait_trouble(node, "not as WebHDFS does")
    name_node.hook = usual
    arrives_once()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "hdfs://127.0.0.1:8020/logs"}, "hdfs:// is the NameNode's RPC port"),
        ({"url": "swebhdfs://127.0.0.1:9871"}, "write https:// in place of swebhdfs://"),
        ({"url": "http://127.0.0.1/webhdfs/v1/logs"}, 'put the folder in "path"'),
        ({"url": "http://127.0.0.1?user.name=x"}, "take the login or the query out"),
        ({"url": ["https://127.0.0.1:1", "http://127.0.0.1:2"]}, "a failover would turn encryption off"),
        ({"path": "hdfs://cluster/logs"}, "start it with '/'"),
        ({"path": "/logs/%{app:other}/%H:00"}, "cannot hold ':'"),
        ({"path": "/logs/../%{app}"}, 'allows no ".."'),
        ({"file_prefix": "_new"}, "Hive and Spark skip"),
        ({"file_prefix": "%{host}"}, "it is not a template"),
        ({"file_suffix": ".gz"}, 'set "compression" to "gzip"'),
        ({"permission": "rw-"}, "three octal digits"),
    ],
)
def test_validation_says_what_to_write(offline_ctl, log, options, message):
    sink = {"type": "hdfs", "url": "http://127.0.0.1:1", "path": "/logs"} | options
    result = offline_ctl("validate", pipeline(tail(log.path), sink), expect=1)
    assert message in result.stdout + result.stderr
