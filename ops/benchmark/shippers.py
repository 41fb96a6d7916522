"""Each shipper, set up for a job. The peers have the fastest settings found; Rollway has its defaults."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmark.corpus import DROPPED, FIELDS, FIELDS_REGEX, RECORD_START
from benchmark.frame import ROLLWAY, Settings
from testbed.java import jars, write_properties
from testbed.node import Node
from testbed.places import program
from testbed.ports import split
from testbed.process import Process
from testbed.topologies import Json, kafka_sink, pipeline, tail

RSYSLOG, FLUENT_BIT, FLUME, LIMIT = "rsyslog", "Fluent Bit", "Flume", "bare librdkafka"

PARSING = [
    {"type": "regex_filter", "regex": DROPPED, "exclude": True},
    {"type": "regex_extractor", "regex": FIELDS_REGEX, "fields": FIELDS},
]

_PRODUCER = {
    "acks": "all",
    "compression.codec": "lz4",
    "linger.ms": 50,
    "batch.num.messages": 10_000,
    "batch.size": 1_000_000,
    "socket.nagle.disable": "true",
}
# The peers sleep or drop when librdkafka's queue is full.
_PEER_PRODUCER = _PRODUCER | {"queue.buffering.max.messages": 2_100_000}


@dataclass(frozen=True)
class Transform:
    """One way to turn lines into JSON events, as Rollway's interceptors and as Fluent Bit's settings."""

    interceptors: list[Json]
    parser: dict[str, object]
    filters: list[dict[str, object]]


@dataclass(frozen=True)
class Job:
    """Tail a file into a topic. For `_bulk`, `broker` is the server's address and `topic` is the index."""

    path: Path
    broker: str
    topic: str
    partitions: int = 1
    parse: bool = False
    disk: bool = False
    # In place of `parse`. Only Rollway and Fluent Bit do it.
    transform: Transform | None = None


# Prepares a process in a folder, and does not start it.
Shipper = Callable[[Job, Path], Process]


def rollway_source(job: Job) -> Json:
    if job.transform:
        return tail(job.path, interceptors=job.transform.interceptors)
    if not job.parse:
        return tail(job.path)
    return tail(job.path, multiline={"start": RECORD_START}, interceptors=PARSING)


def rollway(job: Job, folder: Path, **sink_options: object) -> Node:
    codec = "json" if job.parse or job.transform else "raw"
    sink = kafka_sink(job.broker, job.topic, codec=codec) | sink_options
    channel = {"type": "file" if job.disk else "memory"}
    return Node(folder / "rollway").configure(pipeline(rollway_source(job), sink, channel))


def rollway_to_bulk(job: Job, folder: Path, gzip: bool) -> Node:
    sink = {"type": "elasticsearch", "hosts": [f"http://{job.broker}"], "index": job.topic}
    if not gzip:
        sink["compression"] = "none"
    return Node(folder / "rollway").configure(pipeline(rollway_source(job), sink))


def bare_loop(job: Job, folder: Path) -> Process:
    properties = (f"{key}={value}" for key, value in (_PRODUCER | {"enable.idempotence": "true"}).items())
    work = ["parse" if job.parse else "raw", job.path, job.broker, job.topic, job.partitions]
    return Process([program("bare_loop"), *work, *properties], folder / "bare_loop.log")


def rsyslog(job: Job, folder: Path) -> Process:
    template, joining, dropping = 'template(name="event" type="string" string="%rawmsg%")', "", ""
    if job.parse:
        patterns = ["^([^ ]+ [^ ]+)", "^[^ ]+ [^ ]+ ([A-Z]+)", r"\\[([^]]+)"]
        members = "".join(
            f'property(outname="{name}" name="rawmsg" format="jsonf" regex.type="ERE" regex.submatch="1" '
            f'regex.expression="{pattern}")\n'
            for name, pattern in zip(FIELDS, patterns, strict=True)
        )
        members += 'property(outname="message" name="rawmsg" format="jsonf")'
        template = f'template(name="event" type="list" option.jsonf="on") {{\n{members}\n}}'
        joining = f'startmsg.regex="{RECORD_START}" escapeLF="off"'
        dropping = f'if $rawmsg contains "{DROPPED}" then stop'
    queue = 'queue.type="Direct"'
    if job.disk:
        queue = 'queue.type="Disk" queue.filename="queue" queue.dequeueBatchSize="2048"'
    properties = ", ".join(f'"{key}={value}"' for key, value in _PEER_PRODUCER.items())
    config = folder / "rsyslog.conf"
    config.write_text(f"""
global(workDirectory="{folder}" maxMessageSize="64k")
module(load="imfile" mode="inotify")
module(load="omkafka")
{template}
ruleset(name="ship" {queue}) {{
  {dropping}
  action(type="omkafka" broker=["{job.broker}"] topic="{job.topic}" template="event" partitions.auto="on"
         confParam=[{properties}])
}}
input(type="imfile" file="{job.path}" tag="app" ruleset="ship" persistStateInterval="100000" {joining})
""")
    command = ["/usr/sbin/rsyslogd", "-n", "-f", config, "-i", "NONE"]
    return Process(command, folder / "rsyslog.log", {"LC_ALL": "C"})


def flume(job: Job, folder: Path) -> Process:
    """Unparsed lines only: Flume cannot join lines."""
    properties: dict[str, object] = {
        "sources": "in",
        "sources.in.type": "TAILDIR",
        "sources.in.channels": "queue",
        "sources.in.positionFile": folder / "positions.json",
        "sources.in.filegroups": "app",
        "sources.in.filegroups.app": job.path,
        "sources.in.batchSize": 10_000,
        "channels": "queue",
        "channels.queue.type": "memory",
        "channels.queue.capacity": 100_000,
        "channels.queue.transactionCapacity": 10_000,
        "sinks": "out",
        "sinks.out.type": "org.apache.flume.sink.kafka.KafkaSink",
        "sinks.out.channel": "queue",
        "sinks.out.flumeBatchSize": 10_000,
        "sinks.out.maxBackoffSleep": 50,
        "sinks.out.kafka.bootstrap.servers": job.broker,
        "sinks.out.kafka.topic": job.topic,
        "sinks.out.kafka.producer.acks": "all",
        "sinks.out.kafka.producer.compression.type": "lz4",
        "sinks.out.kafka.producer.linger.ms": 50,
        "sinks.out.kafka.producer.batch.size": 1_000_000,
    }
    config = folder / "flume.properties"
    write_properties(config, {f"agent.{key}": value for key, value in properties.items()})
    class_path = jars("flume-1.11.0-bench", Path(__file__).with_name("flume.pom.xml"))
    command = ["java", "-Xmx512m", "-cp", class_path, "org.apache.flume.node.Application"]
    return Process([*command, "--name", "agent", "--conf-file", config], folder / "flume.log")


def fluent_bit(binary: Path) -> Shipper:
    def prepare(job: Job, folder: Path) -> Process:
        sink: dict[str, object] = {"name": "kafka", "match": "*", "brokers": job.broker, "topics": job.topic}
        sink |= {"workers": 0, "queue_full_retries": 0}
        sink |= {f"rdkafka.{key}": value for key, value in _PEER_PRODUCER.items()}
        sink |= (
            {"format": "json"} if job.parse or job.transform else {"format": "raw", "raw_log_key": "message"}
        )
        if job.transform:
            sink["timestamp_format"] = "iso8601"
        return _fluent_bit_with(binary, job, folder, sink)

    return prepare


def fluent_bit_to_bulk(binary: Path, job: Job, folder: Path, gzip: bool) -> Process:
    host, port = split(job.broker)
    sink: dict[str, object] = {"name": "es", "match": "*", "host": host, "port": port, "index": job.topic}
    sink |= {"suppress_type_name": "on", "workers": 0, "retry_limit": "no_limits", "buffer_size": "false"}
    # It has no setting for filter_path, and parsing an item for each document takes an eighth of its time.
    # It appends /_bulk to this, which becomes one more filter that matches nothing.
    sink["path"] = "/_bulk?filter_path=errors,items.*.error,"
    if gzip:
        sink["compress"] = "gzip"
    return _fluent_bit_with(binary, job, folder, sink)


def _fluent_bit_with(binary: Path, job: Job, folder: Path, sink: dict[str, object]) -> Process:
    def section(name: str, settings: dict[str, object]) -> str:
        return f"[{name}]\n" + "".join(f"    {key} {value}\n" for key, value in settings.items())

    service: dict[str, object] = {"flush": 0.02, "log_level": "warn"}
    source: dict[str, object] = {
        "name": "tail",
        "path": job.path,
        "read_from_head": "on",
        "key": "message",
    }
    source |= {"buffer_chunk_size": "256k", "buffer_max_size": "256k", "mem_buf_limit": "4M"}
    source |= {"file_cache_advise": "off", "db": folder / "db", "db.sync": "normal", "db.locking": "true"}
    filters = ""
    if job.disk:
        service |= {"storage.path": folder / "storage", "storage.max_chunks_up": 16}
        source["storage.type"] = "filesystem"
    if job.parse:
        first, other = f'"/{RECORD_START}/" "more"', '"/^[^0-9]/" "more"'
        named = FIELDS_REGEX.replace("(", "(?<{}>").format(*FIELDS)
        (folder / "parsers.conf").write_text(
            section("MULTILINE_PARSER", {"name": "record", "type": "regex", "key_content": "message"})
            + f'    rule "start_state" {first}\n    rule "more" {other}\n'
            + section("PARSER", {"name": "fields", "format": "regex", "regex": named})
        )
        service["parsers_file"] = folder / "parsers.conf"
        source |= {"multiline.parser": "record"}
        filters = section("FILTER", {"name": "grep", "match": "*", "exclude": r"message \sDEBUG\s"})
        extract: dict[str, object] = {
            "name": "parser",
            "match": "*",
            "key_name": "message",
            "parser": "fields",
        }
        filters += section("FILTER", extract | {"preserve_key": "on", "reserve_data": "on"})
    if job.transform:
        # A parser in the input saves the pass over each record that a parser filter would make.
        (folder / "parsers.conf").write_text(section("PARSER", {"name": "line"} | job.transform.parser))
        service |= {"parsers_file": folder / "parsers.conf", "json.escape_unicode": "off"}
        source["parser"] = "line"
        filters = "".join(section("FILTER", step | {"match": "*"}) for step in job.transform.filters)
    config = folder / "fluent-bit.conf"
    config.write_text(
        section("SERVICE", service) + section("INPUT", source) + filters + section("OUTPUT", sink)
    )
    return Process([binary, "--config", config], folder / "fluent-bit.log")


def agents(settings: Settings) -> dict[str, Shipper]:
    """Rollway and the peers that can do every job."""
    given = {FLUENT_BIT: fluent_bit(settings.fluent_bit)} if settings.fluent_bit else {}
    return {ROLLWAY: rollway, RSYSLOG: rsyslog, **given}
