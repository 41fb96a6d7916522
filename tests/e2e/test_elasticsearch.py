"""The elasticsearch sink, against real OpenSearch."""

import base64
import json
import re

import pytest

from test_http_sink import PARSE, reasons_of, trouble_of, wait_sink, write_json
from test_interceptors import EXAMPLES, example
from testbed.http_front import HANG_UP, Response
from testbed.ports import free_address
from testbed.topologies import kafka_sink, pipeline, tail
from testbed.waiting import wait_until

STABLE_ID = [{"type": "uuid", "field": "@metadata.id", "stable": True}]


def bulk(url, index, **options):
    return {"type": "elasticsearch", "hosts": [url], "index": index, "max_backoff": "100ms", **options}


def messages_in(server, index):
    return [document["message"] for document in server.documents(index)]


def actions_of(request):
    return [json.loads(line) for line in request.body.splitlines()[::2]]


@pytest.fixture
def run(nodes, log):
    return lambda sink, **source: nodes.run(pipeline(tail(log.path, **source), sink))


def test_events_become_documents_and_nothing_is_added(nodes, log, opensearch, index):
    log.path.write_bytes(b'{"a":{"n":9007199254740993},"s":"\\u00e9\\n"}\nnot JSON \xff\n')
    source = tail(log.path, interceptors=[*PARSE, {"type": "remove_fields", "fields": ["@error"]}])
    nodes.once(pipeline(source, {"type": "elasticsearch", "hosts": opensearch.url + "/", "index": index}))
    assert opensearch.documents(index) == [
        {"a": {"n": 9007199254740993}, "s": "é\n"},
        {"message": "not JSON \ufffd"},
    ]


def test_each_item_is_judged_alone(run, log, opensearch, front):
    index = opensearch.create_index(fields={"n": {"type": "integer"}})
    server = front(opensearch.address)
    bad = [{"n": "private"}, {"n": "another"}, {"n.a": 1}, {"_id": "x"}]
    write_json(log, [{"n": 1}, *bad, {"n": 2}])
    node = run(bulk(server.url, index), interceptors=PARSE)
    node.wait_events(out=2, dead_lettered=4)
    assert opensearch.documents(index) == [{"n": 1}, {"n": 2}] and len(server.requests) == 1
    shown = node.local("dead-letters", "show").stdout
    assert shown.count("mapper_parsing_exception: failed to parse field [n] of type [integer]") >= 1
    assert "private" in shown and "private" not in json.dumps(node.status())
    assert reasons_of(node) == {"mapping_error": 4}


def test_a_flood_of_mapping_errors_holds_up_nothing(run, log, opensearch):
    index = opensearch.create_index(fields={"n": {"type": "integer"}})
    write_json(log, ({"n": f"bad {number}" if number % 2 else number} for number in range(20_000)))
    run(bulk(opensearch.url, index), interceptors=PARSE).wait_events(out=10_000, dead_lettered=10_000)
    assert opensearch.count(index) == 10_000


def test_a_small_server_throttles_items_and_refuses_large_requests(nodes, log, own_opensearch, front):
    settings = {
        "thread_pool.write.size": 1,
        "thread_pool.write.queue_size": 1,
        "http.max_content_length": "100kb",
    }
    small = own_opensearch(settings)
    index = small.create_index(settings={"number_of_shards": 5})
    server = front(small.address)
    log.write(5000)
    log.path.open("a").write("y" * 200_000 + "\n")
    node = nodes.run(pipeline(tail(log.path), bulk(server.url, index, compression="none")))
    node.wait_events(out=5000, dead_lettered=1)
    assert log.audit(messages_in(small, index)).once and reasons_of(node) == {"too_large": 1}
    assert any(
        b'"status":429' in sent.response.body and b'"status":201' in sent.response.body
        for sent in server.succeeded()
    )
    assert node.topology()["sinks"]["out"]["requests"]["throttled"] > 0

    small.kill()
    node.reload(pipeline(tail(log.path), bulk(small.url, index)))
    log.write(5000)
    assert "cannot connect" in trouble_of(node)
    small.start()
    node.wait_events(out=10_000)
    assert log.audit(messages_in(small, index)).once


@pytest.mark.parametrize("block", ["write", "read_only_allow_delete"])
def test_a_block_is_retried(run, log, opensearch, index, block):
    opensearch.client.indices.put_settings(index=index, body={f"index.blocks.{block}": True})
    log.write(100)
    node = run(bulk(opensearch.url, index))
    assert f"cluster_block_exception: index [{index}] blocked by" in trouble_of(node)
    opensearch.client.indices.put_settings(index=index, body={f"index.blocks.{block}": None})
    wait_sink(node, lambda sink: sink["out"] == 100 and "trouble" not in sink, "the block to end")
    assert log.audit(messages_in(opensearch, index)).once and reasons_of(node) == {}


def test_a_blocked_index_holds_up_no_other(run, log, opensearch, index):
    blocked = opensearch.create_index()
    opensearch.block_writes(blocked)
    write_json(log, [{"to": blocked}, {"to": index}])
    node = run(bulk(opensearch.url, "%{to}"), interceptors=PARSE)
    wait_until(lambda: opensearch.count(index) == 1, "the event beside it")
    write_json(log, [{"to": index}] * 100)
    wait_until(lambda: opensearch.count(index) == 101, "the events behind it")
    opensearch.block_writes(blocked, False)
    node.wait_events(out=102)
    assert (opensearch.count(index), opensearch.count(blocked), reasons_of(node)) == (101, 1, {})


def test_a_stop_keeps_a_blocked_event_so_that_the_others_do_not_repeat(run, log, opensearch, index):
    blocked = opensearch.create_index()
    opensearch.block_writes(blocked)
    write_json(log, [{"to": blocked}] + [{"to": index}] * 100)
    node = run(bulk(opensearch.url, "%{to}"), interceptors=PARSE)
    assert blocked in trouble_of(node)
    assert node.stop() == 0
    opensearch.block_writes(blocked, False)
    write_json(log, [{"to": blocked}])
    node.start().wait_events(out=2)
    assert (opensearch.count(index), opensearch.count(blocked)) == (100, 2)


def test_a_stable_id_makes_no_second_document(run, log, opensearch, index, front):
    def lose_answer(request):
        server.forward(request)
        return HANG_UP

    server = front(opensearch.address, hook=lose_answer)
    log.write(1000)
    node = run(bulk(server.url, index, id="%{@metadata.id}"), interceptors=STABLE_ID)
    # The first request may hold only some of the lines, and no other is sent while it fails.
    wait_until(lambda: opensearch.count(index) > 0, "documents")
    node.kill()
    server.hook = None
    node.start().wait_events(out=1000)
    assert log.audit(messages_in(opensearch, index)).once and reasons_of(node) == {}


def test_the_action_index_replaces_a_document(nodes, log, opensearch, index):
    write_json(log, [{"k": "a", "v": 1}, {"k": "a", "v": 2}, {"v": 3}, {"k": "", "v": 4}])
    sink = bulk(opensearch.url, index, id="%{k}", routing="%{k}", action="index")
    nodes.once(pipeline(tail(log.path, interceptors=PARSE), sink))
    assert [(hit["_source"]["v"], hit.get("_routing")) for hit in opensearch.hits(index)] == [
        (2, "a"),
        (3, None),
        (4, None),
    ]


def test_field_values_stay_text_in_the_index_and_the_id(run, log, opensearch, index):
    names = {
        "Shop": "shop",
        'a,b"}}\n{"delete":{': "a_b_}}_{_delete__{",
        "<x-{now/d}>": "_x-{now_d}_",
        "c:*": "c__",
    }
    events = [{"to": name, "id": f'"{name}\\'} for name in names]
    write_json(log, [*events, {"to": "x", "id": "é" * 257}, {"to": "x" * 255}, {"to": "É"}, {}])
    node = run(bulk(opensearch.url, f"{index}-%{{to}}", id="%{id}"), interceptors=PARSE)
    node.wait_events(out=4, dead_lettered=4)
    found = {hit["_index"]: hit["_id"] for hit in opensearch.hits(f"{index}-*")}
    assert found == {f"{index}-{clean}": f'"{name}\\' for name, clean in names.items()}
    assert reasons_of(node) == {"bad_id": 1, "bad_index": 2, "missing_field": 1}


def test_a_field_cannot_choose_a_hidden_index(run, log, opensearch):
    write_json(log, [{"to": ".kibana"}, {"to": ""}, {"to": "_all"}])
    node = run(bulk(opensearch.url, "%{to}"), interceptors=PARSE)
    node.wait_events(dead_lettered=3)
    assert reasons_of(node) == {"bad_index": 3} and not opensearch.client.indices.exists(index=".kibana")


def test_a_data_stream(nodes, log, opensearch):
    stream = opensearch.create_data_stream()
    write_json(log, [{"@timestamp": "2024-05-06T07:08:09.000Z"}, {"a": 1}])
    source = tail(log.path, interceptors=PARSE)
    node = nodes.run(pipeline(source, bulk(opensearch.url, stream)))
    node.wait_events(out=1, dead_lettered=1)
    assert node.topology()["sinks"]["out"]["refused"]["mapping_error"]["detail"].endswith(
        'set "data_stream": true on the sink'
    )
    node.reload(pipeline(source, bulk(opensearch.url, stream, data_stream=True)))
    write_json(log, [{}])
    assert node.local("dead-letters", "replay").returncode == 0
    node.wait_events(out=3)
    first, *others = opensearch.documents(stream)
    assert first == {"@timestamp": "2024-05-06T07:08:09.000Z"}
    assert all(re.fullmatch(r"20.{21}Z", other.pop("@timestamp")) for other in others)
    assert sorted(others, key=len) == [{}, {"a": 1}]


def test_a_missing_pipeline_waits_and_a_failed_processor_makes_a_dead_letter(run, log, opensearch, index):
    write_json(log, [{"n": "12"}, {"n": "twelve"}, {}])
    node = run(bulk(opensearch.url, index, pipeline=f"{index} & co"), interceptors=PARSE)
    assert f"pipeline with id [{index} & co] does not exist" in trouble_of(node)
    steps = {"processors": [{"convert": {"field": "n", "type": "integer"}}]}
    opensearch.client.ingest.put_pipeline(id=f"{index} & co", body=steps)
    node.wait_events(out=1, dead_lettered=2)
    assert opensearch.documents(index) == [{"n": 12}]


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"username": "kim", "password": "secret"}, "Basic " + base64.b64encode(b"kim:secret").decode()),
        ({"api_key": "id:secret"}, "ApiKey " + base64.b64encode(b"id:secret").decode()),
        ({"api_key": "aWQ6c2VjcmV0"}, "ApiKey aWQ6c2VjcmV0"),
    ],
)
def test_logins_over_tls(run, log, opensearch, index, front, authority, login, header):
    server = front(opensearch.address, tls=authority.issue("server"), authorization="another")
    log.write(100)
    node = run(bulk(server.url, index, tls={"ca": str(authority.cert)}, **login))
    assert "it answers 401" in trouble_of(node)
    server.authorization = header
    node.wait_events(out=100)
    assert log.audit(messages_in(opensearch, index)).exact


def test_sigv4_is_what_the_aws_sdk_computes(run, log, opensearch, index, front):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    server = front(opensearch.address)
    keys = {"access_key_id": "AKIDEXAMPLE", "secret_access_key": "dummy", "session_token": "token"}
    log.write(100)
    aws = keys | {"region": "eu-west-1", "metadata_endpoint": front().url}
    run(bulk(server.url, index, aws=aws)).wait_events(out=100)
    (sent,) = server.requests
    names = re.search(r"SignedHeaders=([^,]+)", sent.headers["Authorization"])[1].split(";")
    request = AWSRequest(
        "POST", server.url + sent.target, {name: sent.headers[name] for name in names}, sent.raw_body
    )
    request.context["timestamp"] = sent.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(*keys.values()), "es", "eu-west-1")
    assert sent.headers["X-Amz-Content-SHA256"] == signer.payload(request)
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert sent.headers["Authorization"].endswith(f"Signature={expected}")


def test_hosts_take_turns_and_one_that_is_down_is_no_trouble(run, log, opensearch, index, front):
    first, second, dead = front(opensearch.address), front(opensearch.address), free_address()
    log.write(2000)
    node = run(bulk("", index, hosts=[f"http://{dead}", first.url, second.url], batch_size=100))
    node.wait_events(out=2000)
    assert log.audit(messages_in(opensearch, index)).once and first.requests and second.requests
    assert (
        "refused" in node.topology()["sinks"]["out"]["hosts"][dead]["error"]
        and "cannot connect" not in node.log()
    )


@pytest.mark.parametrize(
    "answer", [Response(200, body=b"<html>Please log in</html>"), Response(400, body=b"no route")]
)
def test_an_answer_of_another_server_is_no_acknowledgement(run, log, front, answer):
    log.write(10)
    node = run(bulk(front(hook=lambda _: answer).url, "logs"))
    assert f"it answers {answer.status}" in trouble_of(node)
    assert (node.events()["out"], reasons_of(node)) == (0, {})


def test_the_example_for_files(nodes, opensearch, tmp_path):
    topology = example("files-to-opensearch")
    topology["sources"]["app"]["paths"] = [str(EXAMPLES / "files-to-opensearch/sample.log")]
    sink = topology["sinks"]["opensearch"]
    del sink["tls"]
    sink |= {"hosts": [opensearch.url], "password": "unused"}
    nodes.once(topology)
    expected = [
        json.loads(line)["event"] for line in (EXAMPLES / "files-to-opensearch/expected.jsonl").open()
    ]
    assert opensearch.documents("app-2024.05.06") == expected


def test_the_example_for_kafka(nodes, log, kafka, topic, opensearch):
    log.write(5000)
    nodes.once(pipeline(tail(log.path), kafka_sink(kafka.address, topic, codec="json")))
    topology = example("kafka-to-opensearch")
    topology["sources"]["logs"] |= {"brokers": [kafka.address], "topics": [topic]}
    stream = opensearch.create_data_stream(f"logs-{topic}-default")
    topology["sinks"]["opensearch"] |= {"hosts": [opensearch.url], "password": "unused"}
    node = nodes.run(topology)
    node.wait_events(out=5000)
    # Another group reads all of it again, as after a crash.
    topology["sources"]["logs"]["group"] = f"{topic}-again"
    node.reload(topology)
    node.wait_events(out=10_000)
    assert log.audit(messages_in(opensearch, stream)).once


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hosts": ["es.test:9200"]}, "must start with http:// or https://"),
        ({"hosts": ["http://a.test,http://b.test"]}, "not a list with commas"),
        ({"hosts": ["http://a.test", "https://b.test"]}, "use the same scheme"),
        ({"index": "Logs-%Y"}, "use lower-case"),
        ({"index": "logs-%{app:Other}"}, "use lower-case"),
        ({"index": "logs-%{+YYYY.MM.dd}"}, "Logstash's form"),
        ({"index": "<logs-{now/d}>"}, "date math"),
        ({"data_stream": True, "action": "index"}, "takes only"),
        ({"api_key": "a", "username": "b", "password": "c"}, "more than one login"),
        ({"compression": "zstd"}, "do not read zstd"),
    ],
)
def test_mistakes_are_explained(offline_ctl, log, options, message):
    topology = pipeline(tail(log.path), bulk("https://es.test", "logs-%{App.Name}") | options)
    assert message in offline_ctl("validate", topology, expect=1).stderr
