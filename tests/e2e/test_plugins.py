"""The example plugins, built away from the source tree with nothing but the header."""

import json
import shutil
import subprocess

import pytest

from testbed.places import ROOT
from testbed.topologies import file_sink, pipeline, tail

# Uses what the examples do not, from C++.
EVERYTHING = r"""
#include "rollway_plugin.h"
static const rollway_host* host;
static const rollway_field *from, *to;
static const char* create(const rollway_host* h, rollway_call* call, void**) {
  host = h, from = h->field(call, "a.b", 3), to = h->field(call, "copy", 4);
  return nullptr;
}
static const char* intercept(const void*, rollway_call* call) {
  const rollway_bytes body = host->get(call, ROLLWAY_BODY);
  if (body.size == 0) return host->filter(call), nullptr;
  host->remove(call, ROLLWAY_BODY);
  if (!host->set_json(call, ROLLWAY_BODY, body.data, body.size)) return "no object";
  const rollway_bytes value = host->get(call, from);
  host->set_json(call, to, value.data, value.size);
  host->remove(call, from);
  return nullptr;
}
const struct rollway_plugin rollway_plugin = {VERSION, create, nullptr, intercept, nullptr};
"""


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    shutil.copy(ROOT / "schemas/rollway_plugin.h", folder)

    def build(*words):
        flags = ["-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra", "-Werror", "-pedantic"]
        subprocess.run([*words, *flags], cwd=folder, check=True)

    for source in (ROOT / "ops/plugins").glob("*.c"):
        shutil.copy(source, folder)
        build("cc", "-std=c99", source.name, "-o", f"{source.stem}.so")
    (folder / "everything.cc").write_text(EVERYTHING)
    build("c++", "everything.cc", "-DVERSION=ROLLWAY_PLUGIN_VERSION", "-o", "everything.so")
    build("c++", "everything.cc", "-DVERSION=ROLLWAY_PLUGIN_VERSION+1", "-o", "future.so")
    (folder / "other.c").write_text("int other;\n")
    build("cc", "other.c", "-o", "other.so")
    (folder / "text.so").write_text("not a library")
    return folder


def plugin(name, **options):
    return {"type": "plugin", "name": name, "options": options}


def record(text):
    return len(text).to_bytes(2) + text


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_deserializer_and_interceptor_run_together_and_resume(plugins, nodes, tmp_path):
    source = tail(
        tmp_path / "in.bin",
        deserializer=plugin("length_prefixed", width=2),
        interceptors=[plugin("anonymise_ip", field="@body")],
    )
    data = record(b"203.0.113.9") + record(b"two\nlines") + record(b"2001:db8:1:2::7")
    (tmp_path / "in.bin").write_bytes(data[:-3])
    node = nodes.run(pipeline(source, file_sink(tmp_path / "out", codec="json")), "--plugin-dir", plugins)
    node.wait_events(out=2)
    node.stop()
    with (tmp_path / "in.bin").open("ab") as file:
        file.write(data[-3:])
    node.start().wait_events(out=1)
    assert lines_of(tmp_path / "out") == [
        {"message": "203.0.113.0"},
        {"message": "two\nlines", "@error": "plugin: the value is not an IP address"},
        {"message": "2001:db8:1::"},
    ]


def test_plugin_reads_writes_removes_and_filters(plugins, offline_ctl, tmp_path):
    (tmp_path / "sample").write_text('{"a":{"b":[1.0]},"c":2}\n\n7\n')
    topology = pipeline(tail(tmp_path / "a", interceptors=[plugin("everything")]), {"type": "null"})
    result = offline_ctl("test", topology, "--input", "sample", "--plugin-dir", plugins)
    assert [json.loads(line)["event"] for line in result.stdout.splitlines()] == [
        {"c": 2, "copy": [1.0]},
        {"message": "7", "@error": "plugin: no object"},
    ]


def test_deserializer_may_be_named_as_the_type_and_reports_a_cut_file(plugins, offline_ctl, tmp_path):
    (tmp_path / "sample").write_bytes(record(b"whole") + record(b"cut")[:-1])
    topology = pipeline(
        tail(tmp_path / "a", deserializer={"type": "length_prefixed", "width": 2}), {"type": "null"}
    )
    result = offline_ctl("test", topology, "--input", "sample", "--plugin-dir", plugins, expect=1)
    assert json.loads(result.stdout)["event"] == {"message": "whole"}
    assert "sample: at byte 7, the input ends inside a record" in result.stderr


def test_a_record_past_max_record_is_refused_even_if_one_read_holds_it(plugins, offline_ctl, tmp_path):
    (tmp_path / "sample").write_bytes(record(b"x" * 2000))
    source = tail(tmp_path / "a", deserializer=plugin("length_prefixed", width=2), max_record="1KiB")
    topology = pipeline(source, {"type": "null"})
    result = offline_ctl("test", topology, "--input", "sample", "--plugin-dir", plugins, expect=1)
    assert "no record ends within max_record (1KiB)" in result.stderr


def test_bad_plugin_rejects_the_reload_and_leaves_the_old_version_running(plugins, nodes, tmp_path):
    def topology(**options):
        return pipeline(tail(tmp_path / "in.log", **options), file_sink(tmp_path / "out"))

    node = nodes.run(topology(interceptors=[plugin("anonymise_ip", field="@body")]), "--plugin-dir", plugins)
    for step, reason in [
        (plugin("anonymize_ip"), 'did you mean "anonymise_ip"?'),
        (plugin(f"../{plugins.name}/everything"), "not a path"),
        (plugin("future"), "built for version 2"),
        (plugin("other"), "must define rollway_plugin"),
        (plugin("text"), "cannot load the plugin"),
        (plugin("length_prefixed"), "is not an interceptor"),
        (
            plugin("anonymise_ip"),
            'sources.in.interceptors[0].options: the plugin "anonymise_ip" rejected its options: add',
        ),
        (plugin("anonymise_ip", field="a..b"), "has an empty name"),
        (plugin("anonymise_ip", field="a", feild="a"), 'no option "feild"'),
    ]:
        assert reason in node.try_reload(topology(interceptors=[step]))
    assert "not a plugin's name" in node.try_reload(topology(deserializer=plugin("../length_prefixed")))
    (tmp_path / "in.log").write_text("10.1.2.3\n")
    node.wait_events(out=1)
    assert (tmp_path / "out").read_text() == "10.1.2.0\n"


def test_no_plugin_loads_without_a_plugin_folder(nodes, tmp_path):
    node = nodes.run(pipeline(tail(tmp_path / "a"), {"type": "null"}))
    rejected = pipeline(tail(tmp_path / "a", interceptors=[plugin("anonymise_ip")]), {"type": "null"})
    assert "only from --plugin-dir" in node.try_reload(rejected)
