"""Imported topologies at work, in tiers."""

import json
import socket
import urllib.request

from testbed.lines import read_lines
from testbed.ports import free_port
from testbed.waiting import PATIENCE, wait_until


def test_filebeat_and_logstash_become_an_agent_and_two_collectors(
    imported, nodes, kafka, topic, arrived, tmp_path
):
    ports = [free_port(), free_port()]
    for port in ports:
        pipeline = f"""
            input {{ beats {{ host => "127.0.0.1" port => {port} }} }}
            filter {{
              if [message] =~ /^DEBUG/ {{ drop {{}} }}
              mutate {{ remove_field => ["@timestamp", "@version", "tags"] }}
            }}
            output {{
              kafka {{ bootstrap_servers => "{kafka.address}" topic_id => "%{{[to]}}" codec => json }}
            }}"""
        nodes.run(imported("logstash", pipeline).topology)
    path = tmp_path / "till.log"
    path.write_text("DEBUG opening\n\nsold 3\n")
    beat = f"""
        filebeat.inputs:
        - {{type: filestream, id: till, paths: [{path}], fields.to: {topic}, fields_under_root: true}}
        processors:
        - drop_fields.fields: [agent, ecs, input, log.offset]
        output.logstash: {{hosts: ["127.0.0.1:{ports[0]}", "127.0.0.1:{ports[1]}"], loadbalance: true}}"""
    nodes.once(imported("filebeat", beat).topology)
    assert [json.loads(line) for line in arrived.lines(1)] == [
        {
            "message": "sold 3",
            "to": topic,
            "host": {"name": socket.gethostname()},
            "log": {"file": {"path": str(path)}},
        }
    ]


def test_filebeats_topic_rules_pick_the_first_that_fits(imported, nodes, kafka, tmp_path):
    urgent, mapped, rest = (kafka.create_topic() for _ in range(3))
    (tmp_path / "a.log").write_text("fire\nrain\nsun\n")
    beat = f"""
        filebeat.inputs: [paths: [{tmp_path}/a.log]]
        output.kafka:
          hosts: ["{kafka.address}"]
          codec.format.string: "<%{{[message]}}>"
          topic: {rest}
          topics:
          - {{topic: {urgent}, when.contains.message: fire}}
          - {{topic: "%{{[message]}}", mappings: {{rain: {mapped}, fire: {mapped}}}}}"""
    nodes.once(imported("filebeat", beat).topology)
    assert [kafka.lines(name) for name in (urgent, mapped, rest)] == [["<fire>"], ["<rain>"], ["<sun>"]]


def test_two_flume_tiers_resume_where_flume_stopped(imported, nodes, kafka, tmp_path):
    named, dated = kafka.create_topic(), kafka.create_topic("old-1999")
    path = tmp_path / "app.log"
    path.write_text(f"sent before\nto={named} first\nsecond\n")
    (tmp_path / "positions.json").write_text(
        json.dumps([{"inode": path.stat().st_ino, "pos": 12, "file": str(path)}])
    )
    port = free_port()
    text = rf"""
        near.sources = logs
        near.channels = mem
        near.sinks = dead live
        near.sinkgroups = either
        near.channels.mem.type = memory
        near.sources.logs.type = TAILDIR
        near.sources.logs.channels = mem
        near.sources.logs.positionFile = {tmp_path}/positions.json
        near.sources.logs.filegroups = g
        near.sources.logs.filegroups.g = {tmp_path}/(app|web)\\.log
        near.sources.logs.headers.g.timestamp = 930000000000
        near.sources.logs.interceptors = to
        near.sources.logs.interceptors.to.type = regex_extractor
        near.sources.logs.interceptors.to.regex = to=(\\S+)
        near.sources.logs.interceptors.to.serializers = s
        near.sources.logs.interceptors.to.serializers.s.name = topic
        near.sinks.dead.type = avro
        near.sinks.dead.channel = mem
        near.sinks.dead.hostname = 127.0.0.1
        near.sinks.dead.port = {free_port()}
        near.sinks.live.type = avro
        near.sinks.live.channel = mem
        near.sinks.live.hostname = 127.0.0.1
        near.sinks.live.port = {port}
        near.sinks.live.compression-type = deflate
        near.sinkgroups.either.sinks = dead live
        near.sinkgroups.either.processor.type = failover
        near.sinkgroups.either.processor.priority.dead = 2
        near.sinkgroups.either.processor.priority.live = 1

        far.sources = rpc
        far.channels = disk
        far.sinks = broker
        far.channels.disk.type = file
        far.sources.rpc.type = avro
        far.sources.rpc.channels = disk
        far.sources.rpc.bind = 127.0.0.1
        far.sources.rpc.port = {port}
        far.sinks.broker.type = org.apache.flume.sink.kafka.KafkaSink
        far.sinks.broker.channel = disk
        far.sinks.broker.kafka.bootstrap.servers = {kafka.address}
        far.sinks.broker.kafka.topic = old-%Y"""
    far = nodes.run(imported("flume", text, "--agent", "far").topology)
    nodes.once(imported("flume", text, "--agent", "near").topology)
    far.wait_events(out=2)
    assert (kafka.lines(named), kafka.lines(dated)) == ([f"to={named} first"], ["second"])


def to_files(source, folder, serializer):
    lines = [
        "sources = in",
        "channels = c",
        "sinks = out",
        "channels.c.type = memory",
        "sources.in.channels = c",
    ]
    lines += [f"sources.in.{line}" for line in source]
    sink = ["type = file_roll", "channel = c", f"sink.directory = {folder}", "sink.rollInterval = 0"]
    lines += [f"sinks.out.{line}" for line in [*sink, f"sink.serializer = {serializer}"]]
    return "".join(f"a.{line}\n" for line in lines)


def test_file_roll_writes_flumes_serializers(imported, nodes, tmp_path):
    for serializer, expected in (("text", "hello"), ("header_and_text", "{a.b=1} hello")):
        port = free_port()
        folder = tmp_path / f"100%{serializer}"
        source = ["type = http", "bind = 127.0.0.1", f"port = {port}"]
        nodes.run(imported("flume", to_files(source, folder, serializer)).topology)
        body = json.dumps([{"headers": {"a.b": "1"}, "body": "hello"}]).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"http://127.0.0.1:{port}/", body, PATIENCE).close()
        assert read_lines(folder / "out.log") == [expected]


def test_syslog_events_have_flumes_headers_and_body(imported, nodes, tmp_path):
    port = free_port()
    source = [
        "type = multiport_syslogtcp",
        "host = 127.0.0.1",
        f"ports = {free_port()} {port}",
        "portHeader = port",
    ]
    nodes.run(imported("flume", to_files(source, tmp_path, "header_and_text")).topology)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"<34>1 1970-01-01T00:00:01Z db-1 su 7 - - denied\n")
        (line,) = wait_until(lambda: read_lines(tmp_path / "out.log"), "the message")
    headers, body = line[1:].split("} ")
    assert body == "su 7 - - denied"
    assert set(headers.split(", ")) == {
        "Facility=4",
        "Severity=2",
        "priority=34",
        "host=db-1",
        "timestamp=1000",
        f"port={port}",
    }
