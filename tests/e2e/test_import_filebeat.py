"""rollwayctl import filebeat, offline."""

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


def test_the_log_inputs_options_carry_over(imported):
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


def test_lines_are_joined_and_then_chosen(imported):
    joined = "multiline: {pattern: '^[A-Z]', negate: true, match: after}"
    result = imported("filebeat", config(f"{joined}, include_lines: [^E, ^W], exclude_lines: [noise]"))
    assert events(result, "E1", " at x", "I2", "W3", " noise") == [{"message": "E1\n at x"}]


def test_json_lines_are_read_as_filebeat_reads_them(imported):
    nested = imported("filebeat", config("json.message_key: text, include_lines: [keep]"))
    assert events(nested, '{"text": "keep"}', '{"text": "no", "x": "keep"}') == [{"json": {"text": "keep"}}]
    at_root = imported("filebeat", config("json: {keys_under_root: true, overwrite_keys: true}"))
    assert events(at_root, '{"@timestamp": "then", "message": "m"}', "plain") == [
        {"@timestamp": "then", "message": "m"},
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


def test_what_cannot_be_carried_over_is_named_with_its_line(imported):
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
        ("just words", 1, "no Filebeat configuration"),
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
