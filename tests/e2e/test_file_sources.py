"""What the file sources do that takes a real process, or another program's files."""

import io
import json
import os
from datetime import UTC, datetime
from pathlib import Path

import avro.datafile
import avro.io
import avro.schema
import pytest

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail
from testbed.waiting import wait_until

SCHEMA = {
    "type": "record",
    "name": "Order",
    "namespace": "shop",
    "doc": "Every kind of Avro type.",
    "fields": [
        {"name": "id", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "note", "type": ["null", "string"], "default": None, "aliases": ["remark"]},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
        {"name": "code", "type": {"type": "fixed", "name": "Code", "namespace": "ids", "size": 3}},
        {"name": "prices", "type": {"type": "map", "values": {"type": "array", "items": "double"}}},
        {"name": "weight", "type": "float"},
        {"name": "gift", "type": "boolean"},
        {"name": "count", "type": "int"},
        {"name": "scan", "type": "bytes"},
        {"name": "replaces", "type": ["null", "Order"]},
    ],
}
# From SchemaNormalization.parsingFingerprint("CRC-64-AVRO", SCHEMA) of Apache Avro 1.11.0 for Java.
SCHEMA_HASH = "97dbacd7c1816da8"


def order(number):
    return {
        "id": datetime.fromtimestamp(number, UTC),
        "note": f"née {number}\n" if number % 2 else None,
        "state": "PAID",
        "code": b"\0\n\xff",
        "prices": {"eur": [1.5] * (number % 4)},
        "weight": 0.5,
        "gift": number % 3 == 0,
        "count": -number,
        "scan": bytes(range(number % 200)),
        "replaces": order(number // 100) if number % 100 == 99 else None,
    }


def write_avro(path, codec, orders):
    """Returns the records as Avro encodes them."""
    schema = avro.schema.parse(json.dumps(SCHEMA))
    path.parent.mkdir(exist_ok=True)
    with avro.datafile.DataFileWriter(path.open("wb"), avro.io.DatumWriter(), schema, codec) as writer:
        for one in orders:
            writer.append(one)
    encoded = [io.BytesIO() for _ in orders]
    for one, buffer in zip(orders, encoded, strict=True):
        avro.io.DatumWriter(schema).write(one, avro.io.BinaryEncoder(buffer))
    return [buffer.getvalue() for buffer in encoded]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_avro_files_give_the_records_and_hash_of_apaches_library(nodes, tmp_path, codec):
    records = write_avro(tmp_path / "spool" / "orders.avro", codec, [order(n) for n in range(700)])
    deserializer = {"type": "avro", "schema_field": "hash"}
    source = {"type": "spooldir", "directory": tmp_path / "spool", "deserializer": deserializer}
    nodes.once(pipeline(source, file_sink(tmp_path / "%{hash}")))
    assert (tmp_path / SCHEMA_HASH).read_bytes() == b"".join(record + b"\n" for record in records)
    assert [path.name for path in (tmp_path / "spool").iterdir()] == ["orders.avro.COMPLETED"]


def test_damaged_avro_files_are_named_and_left_while_the_others_go_on(nodes, tmp_path):
    spool = tmp_path / "spool"
    write_avro(spool / "good.avro", "snappy", [order(n) for n in range(5)])
    whole = (spool / "good.avro").read_bytes()
    (spool / "cut.avro").write_bytes(whole[:-30])
    (spool / "flipped.avro").write_bytes(whole[:-18] + bytes([whole[-18] ^ 1]) + whole[-17:])
    source = {"type": "spooldir", "directory": spool, "deserializer": {"type": "avro"}, "settle": "0s"}
    node = nodes.run(pipeline(source, {"type": "null"}))

    node.wait_for((spool / "good.avro.COMPLETED").exists, "the good file")
    status = node.wait_topology(lambda now: "1 more" in now["sources"]["in"].get("trouble", ""), "trouble")
    troubles = {Path(file["path"]).name: file["trouble"] for file in status["sources"]["in"]["files"]}
    assert troubles["cut.avro"].endswith("the file ends inside a block")
    assert troubles["flipped.avro"].endswith("a block does not match its checksum")
    assert status["events"]["in"] == 5
    (spool / "cut.avro").write_bytes(whole)
    node.wait_events(out=10)


def test_unreadable_file_is_named_and_read_once_it_may_be(nodes, tmp_path, log):
    closed = log.path.with_name("closed.log")
    closed.write_text("behind a lock\n")
    closed.chmod(0)
    log.write(3)
    node = nodes.make().configure(pipeline(tail(log.path.with_name("*.log")), file_sink(tmp_path / "out")))
    if os.geteuid() == 0:
        node.command[:0] = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"]
    node.start().wait_events(out=3)
    assert node.topology()["sources"]["in"]["trouble"] == f"cannot open {closed}: Permission denied"
    closed.chmod(0o600)
    node.wait_events(out=4)
    assert "trouble" not in node.topology()["sources"]["in"]


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-32"])
def test_a_wide_file_waits_for_its_encoding_and_is_then_read_whole(nodes, tmp_path, log, encoding):
    log.path.write_bytes("one\ntwo\n".encode(encoding))
    node = nodes.run(pipeline(tail(log.path), file_sink(tmp_path / "out")))
    node.wait_for(lambda: "trouble" in node.topology()["sources"]["in"], "the file to be named")
    assert f'set "encoding": "{encoding}"' in node.topology()["sources"]["in"]["trouble"]
    node.stop()
    node.configure(pipeline(tail(log.path, encoding=encoding), file_sink(tmp_path / "out"))).start()
    node.wait_events(out=2)
    assert read_lines(tmp_path / "out") == ["one", "two"]


def test_a_utf16_file_that_is_followed_from_its_end_is_not_shipped(nodes, tmp_path, log):
    log.path.write_bytes("old\n".encode("UTF-16"))
    node = nodes.run(pipeline(tail(log.path, start="end"), file_sink(tmp_path / "out")))
    node.wait_for(lambda: node.topology()["sources"]["in"].get("file_count") == 1, "the file to be found")
    with log.path.open("ab") as file:
        file.write("new\n".encode("UTF-16LE"))
    node.wait_for(lambda: "trouble" in node.topology()["sources"]["in"], "the file to be named")
    assert node.topology()["events"]["in"] == 0


def test_invalid_bytes_pass_a_regex_and_become_valid_json(nodes, tmp_path, log):
    log.path.write_bytes(b"caf\xe9 closed\nopen\n")
    source = tail(log.path, interceptors=[{"type": "regex_filter", "regex": "closed"}])
    nodes.once(pipeline(source, file_sink(tmp_path / "out", codec="json")))
    assert json.loads((tmp_path / "out").read_bytes()) == {"message": "caf\ufffd closed"}


def test_commands_do_not_outlive_a_killed_node(nodes, tmp_path):
    source = {"type": "exec", "command": "sleep 300 & echo $!; echo $$; wait"}
    node = nodes.run(pipeline(source, file_sink(tmp_path / "out")), "--allow-exec")
    node.wait_events(out=2)
    node.kill()

    def has_ended(pid):
        try:
            return ") Z " in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return True

    wait_until(lambda: all(map(has_ended, read_lines(tmp_path / "out"))), "the command and its child to end")
