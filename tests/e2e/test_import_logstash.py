"""rollwayctl import logstash, offline."""

import pytest

from importing import NOW, as_saved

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
    assert result.events({"message": "m", "@timestamp": "then"}, {"type": "own"}) == [
        {
            "message": "m",
            "@timestamp": "then",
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
        ("!([a] or [b]) xor [c]", {"a": 1, "c": 1}, {"c": 1}),
    ],
)
def test_conditions_hold_where_logstashs_do(imported, condition, holds, fails):
    assert imported("logstash", config(f"if {condition} {{ drop {{}} }}")).events(holds, fails) == [fails]


@pytest.mark.parametrize("length", [2, 40])
def test_only_the_first_branch_of_a_chain_runs(imported, length):
    branches = [f'if [n] == {n} {{ mutate {{ replace => {{ "n" => "{n + 1}" }} }} }}' for n in range(length)]
    result = imported("logstash", config(" else ".join(branches) + " else { drop {} }"))
    assert result.events({"n": 0}, {"n": length - 1}, {"n": length}) == [{"n": "1"}, {"n": str(length)}]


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


def test_what_cannot_be_carried_over_is_named_with_its_line(imported):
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
