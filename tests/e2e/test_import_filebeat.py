"""rollwayctl import filebeat, offline."""

import json

import pytest

from importing import NOW, as_saved

OUTPUT = "output.logstash.hosts: [localhost]\n"
BARE = "{drop_fields.fields: [agent, host, input, log]}"


def config(options="", processors="", output=OUTPUT, kind="log"):
    return (
        f"filebeat.inputs:\n- {{type: {kind}, paths: [/logs/*.log], {options}}}\n"
        f"processors: [{BARE}, {processors}]\n{output}"
    )


def events(result, *lines):
    return [
        {k: v for k, v in event.items() if (k, v) != ("@timestamp", NOW)} for event in result.events(*lines)
    ]


def test_events_have_filebeats_shape(imported):
    text = """
        filebeat.inputs:
        - paths: [/logs/*.log]
          tags: [own]
          fields: {team: pay, tier: 2}
        tags: [all]
        fields: {team: none, dc: east}
        output.logstash.hosts: [localhost]
        """
    assert imported("filebeat", text).events("", "paid") == [
        {
            "@timestamp": NOW,
            "message": "paid",
            "log": {"file": {"path": "/logs/a.log"}, "offset": 1},
            "input": {"type": "log"},
            "tags": ["all", "own"],
            "fields": {"team": "pay", "dc": "east", "tier": 2},
            "host": {"name": "web-1"},
            "agent": {"name": "web-1", "type": "filebeat"},
        }
    ]


def test_fields_that_would_be_dropped_are_never_made(imported):
    source = imported("filebeat", config()).topology["sources"]["log"]
    assert source.keys() == {"type", "paths", "interceptors", "channels"}
    assert [step["type"] for step in source["interceptors"]] == ["timestamp", "drop", "static"]


def test_dotted_nested_and_saved_files_give_the_same_topology(imported):
    dotted = """
        filebeat.inputs:
        - paths: ["/logs/*.log"]
          multiline.pattern: '^\\s'
          multiline.match: after
          fields.app.name: shop
        output.logstash.hosts: ["localhost:5044"]
        output.logstash.ssl.certificate_authorities: [/etc/ca.pem]
        """
    nested = """
        ---
        # Where it goes.
        output:
          logstash:
            ssl: {certificate_authorities: /etc/ca.pem}
            hosts:
              - localhost   # the usual port

        filebeat:
          inputs:
            - <<: {type: log, paths: /logs/*.log}
              enabled: yes
              fields:
                app: {name: shop}
              multiline:
                match: after
                pattern: "^\\\\s"
        """
    expected = imported("filebeat", dotted)
    assert expected.only("sinks")["tls"] == {"ca": "/etc/ca.pem"}
    assert imported("filebeat", as_saved(nested)).text == expected.text


def test_the_log_inputs_options_are_imported(imported):
    options = (
        r"exclude_files: ['\.gz$'], tail_files: true, ignore_older: 1h30m, encoding: gbk, max_bytes: 4096, "
        "close_inactive: 1m"
    )
    result = imported("filebeat", config(options) + "path.data: ${DATA:/var/fb}\n")
    assert result.only("sources") == {
        "type": "tail",
        "paths": ["/logs/*.log"],
        "exclude_path_regex": [r"\.gz$"],
        "start": "end",
        "ignore_older": "90m",
        "encoding": "gbk",
        "max_record": "4KiB",
        "take_over": "${env:DATA:-/var/fb}/registry",
    }
    assert "close_inactive" in result.notes[2]


def test_lines_are_joined_and_then_filtered(imported):
    joined = "multiline: {pattern: '^[A-Z]', negate: true, match: after}"
    result = imported("filebeat", config(f"{joined}, include_lines: [^E, ^W], exclude_lines: [noise]"))
    assert events(result, "E1", " at x", "I2", "W3", " noise") == [{"message": "E1\n at x"}]


def test_json_lines_are_read_as_filebeat_reads_them(imported):
    nested = imported("filebeat", config("json.message_key: text, include_lines: [keep]"))
    assert events(nested, '{"text": "keep"}', '{"text": "no", "x": "keep"}') == [{"json": {"text": "keep"}}]
    at_root = imported("filebeat", config("json: {keys_under_root: true, overwrite_keys: true}"))
    assert events(at_root, '{"@timestamp": "2020-01-02T04:04:05+01:00", "message": "m"}', "plain") == [
        {"@timestamp": "2020-01-02T03:04:05.000Z", "message": "m"},
        {"message": "plain"},
    ]


@pytest.mark.parametrize(
    ("kind", "options"),
    [("container", "stream: stderr"), ("filestream", "id: pods, parsers: [container: {stream: stderr}]")],
)
def test_container_logs_are_unwrapped(imported, kind, options):
    lines = [f"2023-01-02T03:04:05.678Z {rest}" for rest in ("stdout F no", "stderr P a", "stderr F b")]
    assert imported("filebeat", config(options, kind=kind)).events(*lines) == [
        {"@timestamp": "2023-01-02T03:04:05.678Z", "stream": "stderr", "message": "ab"}
    ]


@pytest.mark.parametrize(
    ("processors", "line", "fields"),
    [
        (
            "add_fields: {target: app, fields: {v: 1}}, add_tags: {tags: [t]}",
            "x",
            {"app": {"v": 1}, "tags": ["t"]},
        ),
        ("add_labels.labels.a: b, rename.fields: [{from: labels.a, to: c}]", "x", {"c": "b"}),
        (
            "copy_fields.fields: [{from: message, to: m}], drop_fields.fields: ['/^n/', '@timestamp']",
            "x",
            {"m": "x"},
        ),
        ("decode_json_fields: {fields: [message], target: ''}", '{"a": 1}', {"a": 1}),
        ("decode_json_fields: {fields: [message], target: doc}", "not json", {}),
        (
            "dissect: {tokenizer: '%{a->} %{?skip} [%{n|integer}] %{b}', target_prefix: ''}",
            "x   y [7] z z",
            {"a": "x", "n": 7, "b": "z z"},
        ),
        ("convert.fields: [{from: message, to: n, type: long}]", "12", {"n": 12}),
        (
            "timestamp: {field: message, layouts: ['02 Jan 2006 15:04'], timezone: '+0100'}",
            "03 Feb 2021 10:00",
            {"@timestamp": "2021-02-03T09:00:00.000Z"},
        ),
        (
            "replace.fields: [{field: message, pattern: '(\\d)+', replacement: '<$1>'}]",
            "a12",
            {"message": "a<2>"},
        ),
        (
            "add_labels.labels: {a: 1, b: 2}, include_fields.fields: [message, labels.b]",
            "x",
            {"labels": {"b": 2}},
        ),
        (
            "{if: {contains.message: a}, then: [add_tags.tags: [one]], else: {add_tags.tags: [two]}}",
            "x",
            {"tags": ["two"]},
        ),
    ],
)
def test_processors_do_what_filebeats_do(imported, processors, line, fields):
    assert events(imported("filebeat", config(processors=processors)), line) == [{"message": line} | fields]


def test_conditions_nest(imported):
    when = (
        "or: [{and: [range.n.gte: 5, not.equals.kind: keep]}, regexp.kind: '^x', has_fields: [debug], "
        "network.ip: private]"
    )
    result = imported("filebeat", config("json.keys_under_root: true", f"drop_event.when: {{{when}}}"))
    lines = [
        '{"n": 5}',
        '{"n": 5, "kind": "keep"}',
        '{"kind": "xy"}',
        '{"debug": 0}',
        '{"ip": "10.1.1.1"}',
        '{"n": 4}',
    ]
    assert events(result, *lines) == [{"n": 5, "kind": "keep"}, {"n": 4}]


def test_the_logstash_output_fails_over_unless_it_balances(imported):
    output = "output.logstash: {hosts: ['localhost:1', '[::1]'], compression_level: 0, worker: 2}"
    assert imported("filebeat", config(output=output)).only("sinks") == {
        "type": "lumberjack",
        "hosts": ["localhost:1", "[::1]:5044"],
        "balance": False,
        "shuffle": True,
        "compression": "none",
    }


def test_the_kafka_output_keeps_its_templates_and_login(imported):
    output = (
        "output.kafka: {hosts: [localhost], topic: '%{[fields.app]:misc}-%{+yyyy.MM}', key: '%{[a][b]}', "
        "codec.format.string: '%{[message]}', username: ann, password: '${SECRET}', required_acks: 1}"
    )
    assert imported("filebeat", config(output=output)).only("sinks") == {
        "type": "kafka",
        "brokers": ["localhost:9092"],
        "topic": "%{fields.app:misc}-%Y.%m",
        "create_topics": True,
        "key": "%{a.b}",
        "sasl": {"username": "ann", "password": "${env:SECRET}"},
    }


def test_what_cannot_be_imported_is_reported_with_its_line(imported):
    text = """
        filebeat.inputs:
        - type: journald
        - type: log
          paths: [/logs/*.log]
          exclude_line: [x]
        - type: log
          enabled: false
        processors:
        - add_cloud_metadata: ~
        - drop_event:
            when.matches.a: b
        setup.kibana.host: localhost
        output.logstash.hosts: [localhost]
        """
    result = imported("filebeat", text, expect=1)
    assert result.errors.keys() == {2, 5, 9, 11}
    assert 'did you mean "exclude_lines"' in result.errors[5]
    assert {7, 12} <= result.notes.keys()
    assert len(result.events("kept")) == 1


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: [\n", 3, "not YAML"),
        ("just words", 1, "not a Filebeat configuration"),
        ("a: &a [*a]", 1, "too deep"),
        (config(output="output.elasticsearch.hosts: [localhost]"), 4, "elasticsearch"),
    ],
)
def test_without_a_topology_nothing_is_printed(imported, text, line, cause):
    result = imported("filebeat", text, expect=1)
    assert cause in result.errors[line]
    assert result.text == ""


@pytest.mark.parametrize(
    "when", ["{or: {equals.a: b}}", "{or: ~}", "{and: []}", "{or: [{}]}", "{and: [x]}", "{not: ~}", "~"]
)
def test_a_condition_that_tests_nothing_is_an_error_and_drops_nothing(imported, when):
    result = imported("filebeat", config(processors=f"drop_event.when: {when}"), expect=1)
    assert "left out" in result.errors[3]
    assert events(result, "kept") == [{"message": "kept"}]


def test_json_decoded_over_the_message_leaves_a_body(imported):
    decode = "decode_json_fields: {fields: [message], target: '', overwrite_keys: true}"
    result = imported("filebeat", config(processors=decode))
    assert "hides" not in result.said
    result.topology["sources"]["log"]["interceptors"].append({"type": "copy", "fields": {"@body": "body"}})
    lines = ['{"message": "m"}', '{"a": 1}', "plain"]
    assert [event["body"] for event in events(result, *lines)] == ["m", *lines[1:]]


def test_a_dotted_name_also_finds_one_key_of_parsed_json(imported):
    processors = (
        "drop_fields.fields: [user.password], drop_event.when.equals: {log.level: DEBUG}, "
        "drop_event.when.not.has_fields: [a.b.c], rename.fields: [{from: a.b.c, to: n}], "
        "decode_json_fields.fields: [in.doc]"
    )
    text = config("json.keys_under_root: true", processors).replace(
        "input, log]", "input, log.file, log.offset]"
    )
    lines = [
        '{"a.b.c": 1, "user.password": "s3", "user": {"password": "s4"}}',
        '{"a": {"b.c": 2}, "in.doc": "[1]"}',
        '{"a.b.c": 3, "log.level": "DEBUG"}',
        '{"a.b.c": 4, "log": {"level": "DEBUG"}}',
        '{"other": 5}',
    ]
    assert events(imported("filebeat", text), *lines) == [{"n": 1}, {"n": 2, "in.doc": [1]}]


def test_a_layout_reads_times_with_and_without_a_fraction(imported):
    result = imported(
        "filebeat", config(processors="timestamp: {field: message, layouts: ['2006-01-02 15:04:05-07']}")
    )
    times = [
        event["@timestamp"] for event in result.events("2021-02-03 10:00:00+01", "2021-02-03 10:00:00.5-02")
    ]
    assert times == ["2021-02-03T09:00:00.000Z", "2021-02-03T12:00:00.500Z"]


@pytest.mark.parametrize(("sides", "value"), [("left", "x "), ("right", " x"), ("all", "x")])
def test_dissect_trims_the_sides_that_it_is_told_to(imported, sides, value):
    result = imported(
        "filebeat", config(processors=f"dissect: {{tokenizer: '[%{{a}}]', trim_values: {sides}}}")
    )
    assert events(result, "[ x ]")[0]["dissect"] == {"a": value}


def test_a_key_from_the_message_reads_a_copy_of_the_body(imported):
    output = (
        "output.kafka: {hosts: [localhost], topic: t, key: '%{[message]}', "
        "codec.format.string: '<%{[message]}>'}"
    )
    result = imported("filebeat", config(output=output))
    assert result.only("sinks")["key"] == "%{@metadata.message}"
    assert '+ @metadata.message = "m"' in result.tried(["m"], "--explain")
    assert result.events("m")[0]["message"] == "<m>"


AT_ROOT = "json.keys_under_root: true"


@pytest.mark.parametrize("kind", ["contains", "regexp", "equals"])
@pytest.mark.parametrize("value", ["[healthz, ping]", "[]", "{}", "~"])
def test_a_comparison_without_one_value_is_an_error_and_drops_nothing(imported, kind, value):
    result = imported("filebeat", config(processors=f"drop_event.when.{kind}.message: {value}"), expect=1)
    assert "one value" in result.errors[3]
    assert events(result, "paid") == [{"message": "paid"}]


@pytest.mark.parametrize(
    ("when", "dropped", "kept"),
    [
        ("equals.v: 200", [200], ["200", [200]]),
        ("equals.v: '200'", ["200"], [200, ["200"]]),
        ("equals.v: true", [True], ["true"]),
        ("contains.v: '20'", ["200", ["x", "200"]], [200, [200]]),
        ("regexp.v: '^t'", ["true"], [True, {"a": "true"}]),
    ],
)
def test_conditions_tell_types_apart(imported, when, dropped, kept):
    result = imported("filebeat", config(AT_ROOT, f"drop_event.when.{when}"))
    assert events(result, *[json.dumps({"v": v}) for v in dropped + kept]) == [{"v": v} for v in kept]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("log", "json: {message_key: log.text, keys_under_root: true}"),
        ("filestream", "parsers: [ndjson.message_key: log.text]"),
    ],
)
def test_a_line_that_is_not_json_is_filtered_by_its_own_text(imported, kind, options):
    lines = ["panic: nil", "fine", '{"log.text": "panic 2"}', '{"log.text": "ok", "message": "panic"}', "{}"]
    panics = [{"message": "panic: nil"}, {"log.text": "panic 2"}]
    text = config(f"{options}, include_lines: [panic]", kind=kind).replace(
        "input, log]", "input, log.file, log.offset]"
    )
    assert events(imported("filebeat", text), *lines) == panics
    others = events(imported("filebeat", text.replace("include_lines", "exclude_lines")), *lines)
    assert others == [{"message": "fine"}, {"log.text": "ok", "message": "panic"}, {}]


def test_filtering_json_lines_needs_a_message_key(imported):
    result = imported("filebeat", config(f"{AT_ROOT}, include_lines: [x]"), expect=1)
    assert "message_key" in result.errors[2]


def test_json_that_is_not_an_object_stays_a_message(imported):
    result = imported("filebeat", config("json.add_error_key: false"))
    assert events(result, "42", "[1]") == [{"message": "42"}, {"message": "[1]"}]


@pytest.mark.parametrize(
    ("options", "processors"),
    [
        ("json: {keys_under_root: true, overwrite_keys: true}", ""),
        ("", "decode_json_fields: {fields: [message], target: '', overwrite_keys: true}"),
    ],
)
def test_a_malformed_timestamp_leaves_the_good_one(imported, options, processors):
    times = ["yesterday", 1700000000, None, {"a": 1}, "2020-13-45T00:00:00Z", "2020-01-02 03:04:05"]
    lines = [json.dumps({"@timestamp": time, "message": "m"}) for time in times]
    found = imported("filebeat", config(options, processors)).events(*lines)
    assert found == [{"@timestamp": NOW, "message": "m"}] * len(times)


def test_decoded_json_replaces_its_target(imported):
    processors = (
        "add_fields: {target: doc, fields.old: 1}, decode_json_fields: {fields: [message], target: doc}"
    )
    assert events(imported("filebeat", config(processors=processors)), '{"a": 1}')[0]["doc"] == {"a": 1}


@pytest.mark.parametrize(
    ("text", "line", "field"),
    [
        (config(processors="drop_event.when.not.has_fields: [agent.id]"), 3, "agent.id"),
        (config(processors="drop_event.when.contains.log.flags: multiline"), 3, "log.flags"),
        (config(processors="copy_fields.fields: [{from: ecs.version, to: v}]"), 3, "ecs.version"),
        (config(processors="drop_event.when.contains.source: x"), 3, "source"),
        (
            config(output="output.kafka: {hosts: [localhost], topic: '%{[agent.version]}'}"),
            4,
            "agent.version",
        ),
        (config(output="output.console.codec.format.string: '%{[beat][name]}'"), 4, "beat.name"),
    ],
)
def test_reading_a_field_that_only_filebeat_makes_is_an_error(imported, text, line, field):
    assert f'"{field}", which Rollway does not make' in imported("filebeat", text, expect=1).errors[line]


def test_own_fields_are_made_for_a_template(imported):
    text = """
        filebeat.inputs: [paths: [/logs/*.log]]
        output.console.codec.format.string: '%{[agent.hostname]} %{[agent.version]} %{[log][file][path]}'
        """
    result = imported("filebeat", text, "--filebeat-version", "7.17.5")
    assert result.events("m")[0]["message"] == "web-1 7.17.5 /logs/a.log"


@pytest.mark.parametrize(("flags", "version"), [([], "8.17.0"), (["--filebeat-version=7.10.2"], "7.10.2")])
def test_logstash_is_told_the_version(imported, flags, version):
    result = imported("filebeat", config(), *flags)
    result.topology["sources"]["log"]["interceptors"].append({"type": "copy", "fields": {"@metadata": "m"}})
    assert result.events("x")[0]["m"] == {"beat": "filebeat", "type": "_doc", "version": version}


def test_prospectors_get_the_field_names_of_version_6(imported):
    assert events(imported("filebeat", "filebeat.prospectors: [paths: [/logs/*.log]]\n" + OUTPUT), "m") == [
        {
            "message": "m",
            "source": "/logs/a.log",
            "offset": 0,
            "input": {"type": "log"},
            "prospector": {"type": "log"},
            "host": {"name": "web-1"},
            "beat": {"name": "web-1", "hostname": "web-1"},
        }
    ]


@pytest.mark.parametrize(
    ("written", "environment", "value"),
    [
        ("${A:${B}}", ["A=a"], "a"),
        ("${A:${B}}", ["B=b"], "b"),
        ("<${A:${B:c}-d}>", [], "<c-d>"),
        ("${fields.env}-${A:${fields.env}}", [], "prod-prod"),
        ("${fields.tier}", [], 2),
        ("${fields.none:else}", [], "else"),
        ("$${A} $${label:a}", ["A=a"], "${A} ${label:a}"),
    ],
)
def test_variables_nest_and_name_other_settings(imported, written, environment, value):
    text = config(processors=f"add_labels.labels.v: '{written}'") + "fields: {env: prod, tier: 2}\n"
    printed = imported("filebeat", text).tried(["m"], *[f"--env={pair}" for pair in environment])
    assert json.loads(printed)["event"]["labels"]["v"] == value


@pytest.mark.parametrize(
    "written",
    ["${fields.none}", "${labels.v}", "${A:+b}", "$${env:A}", "$$${A}", "${A", "x${filebeat.inputs}"],
)
def test_a_variable_without_a_value_is_an_error(imported, written):
    assert 5 in imported("filebeat", config() + f"fields.v: '{written}'\n", expect=1).errors


@pytest.mark.parametrize(
    ("tokenizer", "overwrites", "fields"),
    [
        ("%{a} %{b}", False, {}),
        ("%{a.x} %{b}", False, {}),
        ("%{b} %{message}", False, {}),
        ("%{b} %{c}", False, {"b": "1", "c": "2"}),
        ("%{a} %{message}", True, {"a": "1", "message": "2"}),
        ("%{b}|%{c}", False, {"log": {"flags": ["dissect_parsing_error"]}}),
    ],
)
def test_dissect_writes_nothing_if_a_key_is_taken(imported, tokenizer, overwrites, fields):
    dissect = f"dissect: {{tokenizer: '{tokenizer}', target_prefix: '', overwrite_keys: {overwrites}}}"
    result = imported("filebeat", config(processors=f"add_fields: {{target: '', fields.a: old}}, {dissect}"))
    assert events(result, "1 2") == [{"message": "1 2", "a": "old"} | fields]


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ("", {"a": 1, "c": 2}, {"b": 1, "d": 2}),
        ("", {"a": 1}, {"a": 1}),
        ("ignore_missing: true", {"a": 1}, {"b": 1}),
        ("ignore_missing: true", {"a": 1, "c": 2, "d": 3}, {"a": 1, "c": 2, "d": 3}),
        ("ignore_missing: true", {"a": 1, "d": 3}, {"b": 1, "d": 3}),
        ("fail_on_error: false", {"a": 1, "c": 2, "d": 3}, {"b": 1, "c": 2, "d": 3}),
    ],
)
def test_one_failed_rename_undoes_the_others(imported, options, before, after):
    rename = f"rename: {{fields: [{{from: a, to: b}}, {{from: c, to: d}}], {options}}}"
    assert events(imported("filebeat", config(AT_ROOT, rename)), json.dumps(before)) == [after]
