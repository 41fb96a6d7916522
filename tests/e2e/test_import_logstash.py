"""rollwayctl import logstash, offline."""

import json

import pytest

from importing import NOW, as_saved

THEN = "2020-01-02T03:04:05.000Z"
KAFKA = 'kafka { topic_id => "logs" codec => json }'


def config(filters="", outputs=KAFKA):
    """The filters start at line 3."""
    return (
        "input { beats { port => 5044 enrich => none } }\n"
        'filter { mutate { remove_field => ["@version", "@timestamp"] }\n'
        f"{filters}\n}}\noutput {{ {outputs} }}"
    )


def test_the_beats_input_adds_what_logstashs_adds(imported):
    text = f'input {{ beats {{ port => "5044" type => web tags => [edge] }} }} output {{ {KAFKA} }}'
    result = imported("logstash", text)
    assert result.only("sources") == {"type": "lumberjack", "listen": "0.0.0.0:5044"}
    assert result.events({"message": "m", "@timestamp": THEN}, {"type": "own"}) == [
        {
            "message": "m",
            "@timestamp": THEN,
            "@version": "1",
            "type": "web",
            "tags": ["beats_input_codec_plain_applied", "edge"],
        },
        {"@timestamp": NOW, "@version": "1", "type": "own", "tags": ["beats_input_raw_event", "edge"]},
    ]


def test_a_file_as_people_save_it_gives_the_same_topology(imported):
    untidy = """
        output{kafka{codec=>"json"#no space
          'topic_id' => logs}}
        # Sections may repeat, in any order.
        filter { mutate { remove_field => [ "@version" ,   # one
                                            '@timestamp' ] } }
        input {
        \tbeats { enrich => [none] port => 5044 }
        }
        filter{mutate{rename=>["a","b"]}}"""
    assert (
        imported("logstash", as_saved(untidy)).text
        == imported("logstash", config('mutate { rename => { "a" => "b" } }')).text
    )


@pytest.mark.parametrize(
    ("filters", "before", "after"),
    [
        (
            'mutate { copy => { "b" => "[c][d.e]" } uppercase => ["b"] rename => { "a" => "b" } }',
            {"a": "x"},
            {"b": "X", "c": {"d.e": "X"}},
        ),
        (
            'mutate { update => { "a" => "1" "none" => "2" }'
            ' replace => { "message" => "%{a}: %{message}" } }',
            {"a": "0", "message": "m"},
            {"a": "1", "message": "1: m"},
        ),
        (
            r'mutate { gsub => ["a", "(\h+)$", "<\1>"] convert => { "n" => "integer" }'
            ' split => { "l" => "," } }',
            {"a": "xff\nyee", "n": "7", "l": "p,q"},
            {"a": "x<ff>\ny<ee>", "n": 7, "l": ["p", "q"]},
        ),
        (
            'mutate { add_field => { "[a][b]" => "%{[c]}%" } add_tag => new remove_tag => old'
            " remove_field => c }",
            {"c": 5, "tags": ["old"]},
            {"a": {"b": "5%"}, "tags": ["new"]},
        ),
        (
            'grok { match => { "message" => ["^%{INT:n:int}$",'
            ' "%{LEVEL:[log][level]} %{GREEDYDATA:message}"] }'
            ' pattern_definitions => { "LEVEL" => "[A-Z]+" } overwrite => ["message"] add_tag => parsed }',
            {"message": "WARN a\n at b"},
            {"message": "a\n at b", "log": {"level": "WARN"}, "tags": ["parsed"]},
        ),
        (
            'grok { match => ["a", "%{INT:n}"] add_tag => parsed }',
            {"a": "x"},
            {"a": "x", "tags": ["_grokparsefailure"]},
        ),
        ('grok { match => ["a", "%{INT:n}"] }', {}, {"tags": ["_grokparsefailure"]}),
        ('json { source => "message" }', {"message": '{"message": "in", "a": 1}'}, {"message": "in", "a": 1}),
        ('json { source => "message" remove_field => message }', {"message": '{"a": 1}'}, {"a": 1}),
        ('json { source => "message" }', {"message": "{"}, {"message": "{", "tags": ["_jsonparsefailure"]}),
        ('json { source => "a" target => "a" }', {"a": "[1]"}, {"a": [1]}),
        (
            'date { match => ["t", "UNIX_MS", "dd.MM.YYYY HH:mm"]'
            ' timezone => "Europe/Berlin" remove_field => t }',
            {"t": "01.07.2023 12:00"},
            {"@timestamp": "2023-07-01T10:00:00.000Z"},
        ),
        ('date { match => ["t", "ISO8601"] add_tag => dated }', {}, {}),
        ('date { match => ["message", "ISO8601"] add_tag => dated }', {}, {}),
        ('grok { match => ["message", "%{INT:n}"] add_tag => ok }', {}, {"tags": ["_grokparsefailure"]}),
        (
            'grok { match => ["a", "%{INT:n}"] add_tag => ok }',
            {"a": {}},
            {"a": {}, "tags": ["_grokparsefailure"]},
        ),
        ('json { source => "message" add_tag => ok }', {"a": 1}, {"a": 1}),
        (
            'json { source => "a" add_tag => ok }',
            {"a": {"b": 1}},
            {"a": {"b": 1}, "tags": ["_jsonparsefailure"]},
        ),
        ('json { source => "a" add_tag => ok }', {"a": ""}, {"a": "", "tags": ["_jsonparsefailure"]}),
        ('json { source => "a" skip_on_invalid_json => true }', {"a": "{"}, {"a": "{"}),
        (
            'json { source => "a" skip_on_invalid_json => true }',
            {"a": "[1]"},
            {"a": "[1]", "tags": ["_jsonparsefailure"]},
        ),
        (
            'json { source => "a" remove_field => a }',
            {"a": '{"host": {"ip": 1}, "message": "in"}', "host": {"name": "h"}, "message": "out"},
            {"host": {"ip": 1}, "message": "in"},
        ),
        (
            'json { source => "a" target => "t" remove_field => a }',
            {"a": '{"new": 1}', "t": {"old": 1}},
            {"t": {"new": 1}},
        ),
        ('json { source => "message" }', {"message": '{"message": {"a": 1}}'}, {"message": {"a": 1}}),
        ('json { source => "message" target => "message" }', {"message": '{"a": 1}'}, {"message": {"a": 1}}),
        ('mutate { rename => { "a" => "message" } }', {"a": {"b": 1}, "message": "m"}, {"message": {"b": 1}}),
        (
            'mutate { gsub => ["a", "0", "x", "b", "0", "x"] }',
            {"a": 10, "b": {"c": "0"}},
            {"a": 10, "b": {"c": "0"}},
        ),
        ('mutate { gsub => ["a", "0", "x"] }', {"a": [10, "10"]}, {"a": [10, "1x"]}),
        (
            'mutate { split => { "a" => "0" } uppercase => b }',
            {"a": 10, "b": {"c": "d"}},
            {"a": 10, "b": {"c": "d"}},
        ),
    ],
)
def test_filters_do_what_logstashs_do(imported, filters, before, after):
    assert imported("logstash", config(filters)).events(before) == [after]


@pytest.mark.parametrize(
    ("condition", "holds", "fails"),
    [
        ('[a][b] == "x"', {"a": {"b": "x"}}, {"a": "x"}),
        ('[a] != "x"', {}, {"a": "x"}),
        ("500 <= [n]", {"n": 500}, {"n": 499}),
        (r"[a] =~ /^\/api/", {"a": "x\n/api"}, {"a": "x/api"}),
        ('"err" in [tags]', {"tags": ["a", "err"]}, {"tags": ["error"]}),
        ('"err" in [message]', {"message": "an error"}, {"message": "fine"}),
        ('[a] not in ["x", "y"]', {"a": "z"}, {"a": "y"}),
        ("![a] or [b] and [c]", {"d": 1}, {"a": 1, "b": 1}),
        ("[n] == 200", {"n": 200}, {"n": "200"}),
        ('[n] == "200"', {"n": "200"}, {"n": 200}),
        ('[a] == "x"', {"a": "x"}, {"a": ["x"]}),
        ('[n] in [1, "2"]', {"n": "2"}, {"n": "1"}),
        ("[n] =~ /2/", {"n": "2"}, {"n": 2}),
        ("[a]", {"a": "false"}, {"a": False}),
        ('"err" in [a]', {"a": ["err"]}, {"a": ["error"]}),
        ("!([a] or [b]) xor [c]", {"a": 1, "c": 1}, {"c": 1}),
    ],
)
def test_conditions_hold_where_logstashs_do(imported, condition, holds, fails):
    assert imported("logstash", config(f"if {condition} {{ drop {{}} }}")).events(holds, fails) == [fails]


@pytest.mark.parametrize("length", [2, 40])
def test_only_the_first_branch_of_a_chain_runs(imported, length):
    branches = [
        f'if [n] == "{n}" {{ mutate {{ replace => {{ "n" => "{n + 1}" }} }} }}' for n in range(length)
    ]
    result = imported("logstash", config(" else ".join(branches) + " else { drop {} }"))
    assert result.events(*[{"n": str(n)} for n in (0, length - 1, length)]) == [
        {"n": "1"},
        {"n": str(length)},
    ]


def outputs_of(result, *events):
    topics = {sink["channel"]: sink["topic"] for sink in result.topology["sinks"].values()}
    return [sorted(topics[channel] for channel in channels) for channels, _ in result.route(*events)]


def to(topic):
    return f"kafka {{ topic_id => {topic} codec => json }}"


def test_conditional_outputs_get_their_own_events(imported):
    chain = f"if [a] {{ {to('a')} }} else if [b] {{ {to('b')} }} else {{ {to('rest')} }}"
    assert outputs_of(imported("logstash", config(outputs=chain)), {"a": 1, "b": 1}, {"b": 1}, {}) == [
        ["a"],
        ["b"],
        ["rest"],
    ]
    several = f"if [a] {{ {to('a')} }} {to('all')} if [b] {{ {to('b')} }}"
    assert outputs_of(imported("logstash", config(outputs=several)), {"a": 1, "b": 1}, {"b": 1}, {}) == [
        ["a", "all", "b"],
        ["all", "b"],
        ["all"],
    ]


def test_the_kafka_output_keeps_its_options(imported):
    output = """kafka {
        bootstrap_servers => "localhost:1, ${BROKER:localhost:2}" topic_id => "%{[@metadata][beat]}-%{+YYYY}"
        message_key => "%{id}" compression_type => snappy linger_ms => 5
        codec => plain { format => "%{message}" } }"""
    result = imported("logstash", config(outputs=output))
    assert result.only("sinks") == {
        "type": "kafka",
        "brokers": ["localhost:1", "${env:BROKER:-localhost:2}"],
        "topic": "%{@metadata.beat}-%Y",
        "create_topics": True,
        "key": "%{id}",
        "compression": "snappy",
    }
    assert "linger_ms" in result.notes[7]


def test_what_cannot_be_imported_is_reported_with_its_line(imported):
    filters = (
        'ruby { code => "1" }\nif [a] == [b] {\n drop {} }\nmutate { merge => { "a" => "b" }\n strip => a }'
    )
    result = imported("logstash", config(filters, KAFKA + "\nelasticsearch {}"), expect=1)
    assert result.errors.keys() == {3, 4, 6, 10}
    assert result.events({"a": " x ", "b": " x "}) == [{"a": "x", "b": " x "}]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("input {\n beats { port = 1 } }", 2, 'expected "=>"'),
        ('input {\n beats { host => "x } }\n', 2, "not closed"),
        ("filter {" + "if [a] {" * 1000, 1, "nested"),
    ],
)
def test_bad_syntax_is_named_with_its_line(imported, text, line, cause):
    assert cause in imported("logstash", text, expect=1).errors[line]


@pytest.mark.parametrize(
    ("separator", "text", "items"),
    [(",", ",a,,b,,", ["", "a", "", "b"]), (" ", "  a \t b ", ["a", "b"]), ("|", "||", [])],
)
def test_split_makes_the_items_that_rubys_does(imported, separator, text, items):
    result = imported("logstash", config(f'mutate {{ split => {{ "l" => "{separator}" }} }}'))
    assert result.events({"l": text})[0]["l"] == items


def test_a_key_from_the_message_reads_a_copy_of_the_body(imported):
    result = imported("logstash", config(outputs='kafka { topic_id => t message_key => "%{message}" }'))
    assert result.only("sinks")["key"] == "%{@metadata.message}"
    assert '+ @metadata.message = "m"' in result.tried([{"message": "m"}], "--explain")


@pytest.mark.parametrize("pair", ['"%{k}" => "b"', '"a" => "%{k}"', '"[a][%{k}]" => "b"'])
def test_a_name_from_the_event_is_an_error(imported, pair):
    result = imported("logstash", config(f"mutate {{ rename => {{ {pair} }} }}"), expect=1)
    assert "cannot come from the event" in result.errors[3]


def test_a_variable_in_a_default_is_an_error(imported):
    result = imported("logstash", config('mutate { add_field => { "a" => "${A:${B}}" } }'), expect=1)
    assert "no variable in the default" in result.errors[3]


def collector(filters="", codec="plain"):
    beats = f"beats {{ port => 5044 enrich => none codec => {codec} }}"
    filters += ' mutate { remove_field => "@version" }'
    return f"input {{ {beats} }} filter {{ {filters} }} output {{ {KAFKA} }}"


def test_a_malformed_timestamp_leaves_the_good_one(imported):
    result = imported("logstash", collector('json { source => "message" remove_field => message }'))
    times = ["soon", 17, None, "2021-01-01T01:00:00+01:00"]
    failed = {"@timestamp": THEN, "tags": ["_timestampparsefailure"]}
    assert result.events(
        *[{"@timestamp": THEN, "message": json.dumps({"@timestamp": t})} for t in times]
    ) == [
        failed | {"_@timestamp": "soon"},
        failed | {"_@timestamp": "17"},
        {"@timestamp": THEN},
        {"@timestamp": "2021-01-01T00:00:00.000Z"},
    ]


def test_the_json_codec_keeps_what_the_beat_sent(imported):
    sent = [
        {
            "@timestamp": THEN,
            "host": {"name": "h"},
            "message": '{"host": {"ip": 1}, "@timestamp": "x", "a": 1}',
        },
        {"message": '{"@timestamp": "x"}'},
        {"message": "plain"},
    ]
    assert imported("logstash", collector(codec="json")).events(*sent) == [
        {"@timestamp": THEN, "host": {"name": "h"}, "a": 1},
        {"@timestamp": NOW},
        {"@timestamp": NOW, "message": "plain", "tags": ["_jsonparsefailure"]},
    ]


def test_a_text_output_writes_an_object_under_message_as_json(imported):
    output = 'stdout { codec => line { format => "%{message}" } }'
    result = imported("logstash", config('json { source => "message" }', output))
    assert result.events({"message": '{"message": {"a": 1}}'}) == [{"message": '{"a":1}'}]
    both = imported("logstash", config('json { source => "message" }', output + KAFKA), expect=1)
    assert "share one body" in both.errors[5]


def test_the_senders_address_is_made_for_an_output_that_reads_it(imported):
    output = 'kafka { topic_id => t message_key => "%{[@metadata][ip_address]}" codec => json }'
    result = imported("logstash", f"input {{ beats {{ port => 5044 }} }} output {{ {output} }}")
    assert result.only("sources")["peer_field"] == "@metadata.ip_address"
