"""rollwayctl import flume, offline."""

import json
import re

import pytest

from importing import as_saved

HTTP = "type = http\nbind = 127.0.0.1\nport = 8080"
KAFKA = "type = org.apache.flume.sink.kafka.KafkaSink\nkafka.bootstrap.servers = localhost:9092\n"


def below(prefix, lines):
    return "".join(f"{prefix}.{line.strip()}\n" for line in lines.strip().split("\n") if line.strip())


def agent(source=HTTP, sink="type = logger", more=""):
    """The source's lines start at line 7."""
    wiring = "sources = in\nchannels = c\nsinks = out\nchannels.c.type = memory\n"
    wiring += "sources.in.channels = c\nsinks.out.channel = c"
    return below("a", wiring) + below("a.sources.in", source) + below("a.sinks.out", sink) + more


def intercepted(*interceptors):
    names = [f"i{n}" for n in range(len(interceptors))]
    lines = [below(f"interceptors.{name}", text) for name, text in zip(names, interceptors, strict=True)]
    return agent(f"{HTTP}\ninterceptors = {' '.join(names)}\n{''.join(lines)}")


def fanned_out(selector):
    text = "a.sources = in\na.channels = x y z\na.sinks = x y z\n"
    for name in "xyz":
        text += (
            f"a.channels.{name}.type = memory\na.sinks.{name}.type = null\na.sinks.{name}.channel = {name}\n"
        )
    return (
        text + below("a.sources.in", f"{HTTP}\nchannels = x y z") + below("a.sources.in.selector", selector)
    )


def test_the_topology_spells_out_no_defaults(imported):
    result = imported(
        "flume", agent("type = netcat\nbind = ::1\nport = 4000\nack-every-event = true", "type = NULL")
    )
    assert result.said == ""
    assert result.topology == {
        "name": "a",
        "sources": {"in": {"type": "netcat", "listen": "[::1]:4000", "channels": ["c"]}},
        "channels": {"c": {"type": "memory"}},
        "sinks": {"out": {"type": "null", "channel": "c"}},
    }


def test_a_file_as_people_save_it_gives_the_same_topology(imported):
    clean = intercepted("type = static\nkey = where\nvalue = Zürich, floor 2")
    untidy = (
        clean.replace("a.sources = in", "# A comment ends here \\\n  a.sources : in  \n\n! and here")
        .replace("a.sinks = out", "a.sinks\tout")
        .replace("Zürich, ", "Z\\u00fcrich, \\\n      ")
    )
    expected = imported("flume", clean).text
    assert "Zürich, floor 2" in expected
    for text in (as_saved(untidy), clean.encode("latin-1"), clean.replace("\n", "\r").encode()):
        assert imported("flume", text).text == expected
    assert "UTF-8" in imported("flume", clean.encode("utf-16"), expect=1).errors[1]
    pasted = imported("flume", clean.replace("a.sinks = out", "a.sinks\u00a0=\u00a0out"), expect=1)
    assert pasted.text == expected
    assert "no-break space" in pasted.errors[3]


def test_a_lone_backslash_vanishes_as_in_flume_and_gets_a_note(imported):
    result = imported("flume", intercepted("type = regex_filter\nregex = \\w!"))
    assert result.events({"message": "a!"}, {"message": "w!"}) == [{"message": "w!"}]
    assert "write \\\\w" in result.notes[12]


def test_variables_are_expanded_or_left_to_the_node_and_other_text_stays_text(imported):
    result = imported("flume", intercepted("type = static\nvalue = ${a.sinks} ${file:/etc/hostname} $${x}"))
    assert result.events({}) == [{"key": "out ${file:/etc/hostname} $${x}"}]
    result = imported("flume", agent("type = avro\nbind = localhost\nport = ${env:PORT}"))
    assert result.only("sources")["listen"] == "localhost:${env:PORT}"


def test_multiplexing_routes_as_flume_does(imported):
    selector = """
        type = multiplexing
        header = app.kind
        mapping.pay\\:eu = x y
        optional.pay\\:eu = y z
        optional.probe = z
        default = x"""
    events = [{"app.kind": kind} for kind in ("pay:eu", "probe", "other")] + [{}]
    routes = imported("flume", fanned_out(selector)).route(*events)
    assert [channels for channels, _ in routes] == [["x", "y", "z"], ["x", "z"], ["x"], ["x"]]


def test_optional_channels_stay_optional(imported):
    selector = imported("flume", fanned_out("optional = z  z")).only("sources")["selector"]
    assert selector == {"type": "replicating", "channels": ["x", "y", "z"], "optional": ["z"]}


@pytest.mark.parametrize(
    ("interceptor", "before", "after"),
    [
        ("type = timestamp", {"timestamp": "1"}, {"timestamp": 1714979289123}),
        ("type = host\nuseIP = false\nhostHeader = from.host", {}, {"from.host": "web-1"}),
        ("type = static\nkey = k", {"k": ""}, {"k": ""}),
        ("type = static\nkey = k\nvalue = v\npreserveExisting = FALSE", {"k": "old"}, {"k": "v"}),
        (
            "type = remove_header\nfromList = a , b.c\nmatching = x|y.",
            {"a": 1, "b.c": 1, "xx": 1, "y1": 1},
            {"xx": 1},
        ),
        ("type = remove_header\nwithName = message", {"message": "body"}, {"message": "body"}),
        (
            r"type = search_replace" "\n" r"searchPattern = (?<n>\\d+)%" "\n" r"replaceString = \\$${n}0",
            {"message": "5% 7%"},
            {"message": "$50 $70"},
        ),
        ("type = regex_filter\nregex = ^GET\nexcludeEvents = true", {"message": "GET /"}, None),
        (
            """type = regex_extractor
            regex = (.+) (.+)
            serializers = s t spare
            serializers.s.name = at
            serializers.s.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer
            serializers.s.pattern = dd/MMM/YYYY:HH:mm:ss Z
            serializers.t.name = verb
            serializers.spare.name = unused""",
            {"message": "02/Jan/1970:01:00:00 +0100 PUT"},
            {"message": "02/Jan/1970:01:00:00 +0100 PUT", "at": 86400000, "verb": "PUT"},
        ),
    ],
)
def test_interceptors_do_what_flumes_do(imported, interceptor, before, after):
    assert imported("flume", intercepted(interceptor)).events(before) == ([] if after is None else [after])


def test_the_uuid_interceptor_is_known_by_its_class(imported):
    text = intercepted("type = org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder\nprefix = e-")
    made, kept = imported("flume", text).events({}, {"id": "mine"})
    assert re.fullmatch(r"e-[0-9a-f-]{36}", made["id"])
    assert kept == {"id": "mine"}


def test_file_groups_become_globs_where_they_can(imported):
    source = r"""
        type = TAILDIR
        positionFile = /var/flume/positions.json
        filegroups = a b c
        filegroups.a = /logs/[1]/app-\\d.*\\.log
        filegroups.b = /logs/gc.log
        filegroups.c = /logs/(in|out)\\.txt
        headers.c.kind = text
        fileHeader = true"""
    plain, matched = imported("flume", agent(source)).topology["sources"].values()
    assert plain["paths"] == ["/logs/[[]1]/app-[0-9]*.log", "/logs/gc?log"]
    assert (matched["paths"], matched["include_regex"]) == (["/logs/*"], r"^(?:(in|out)\.txt)$")
    assert matched["interceptors"] == [{"type": "static", "fields": {"kind": "text"}}]
    assert {(s["take_over"], s["path_field"]) for s in (plain, matched)} == {
        ("/var/flume/positions.json", "file")
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "type = exec\ncommand = vmstat  5\nrestart = true\nlogStdErr = true",
            {"type": "exec", "command": ["vmstat", "5"], "backoff": "10s"},
        ),
        (
            "type = exec\nshell = /bin/bash -c\ncommand = df | tail -1",
            {
                "type": "exec",
                "command": ["/bin/bash", "-c", "df | tail -1"],
                "restart": "never",
                "stderr": "discard",
            },
        ),
        (
            "type = spooldir\nspoolDir = /in\ndeletePolicy = immediate\nbasenameHeader = true\n"
            "ignorePattern = .*tmp\ninputCharset = GBK",
            {
                "type": "spooldir",
                "directory": "/in",
                "on_complete": "delete",
                "name_field": "basename",
                "exclude_regex": "^.*tmp$",
                "encoding": "GBK",
            },
        ),
        (
            "type = spooldir\nspoolDir = /in\ndeserializer = AVRO\ndeserializer.schemaType = LITERAL",
            {"type": "spooldir", "directory": "/in", "deserializer": {"type": "avro", "schema": "literal"}},
        ),
        (
            "type = org.apache.flume.source.kafka.KafkaSource\nkafka.bootstrap.servers = localhost\n"
            "kafka.topics.regex = app-.*\nsetTopicHeader = false\nuseFlumeEventFormat = true",
            {
                "type": "kafka",
                "brokers": ["localhost:9092"],
                "topics": ["^app-.*$"],
                "group": "flume",
                "start": "end",
                "codec": "flume",
                "partition_field": "partition",
                "offset_field": "offset",
                "timestamp_field": "timestamp",
                "key_field": "key",
            },
        ),
    ],
)
def test_sources_keep_their_options(imported, source, expected):
    assert imported("flume", agent(source)).only("sources") == expected


def test_the_kafka_sink_keeps_its_options_and_its_login(imported):
    sink = """
        kafka.topic = rest
        partitionIdHeader = p
        defaultPartitionId = 2
        header.trace = trace-id
        kafka.producer.acks = 1
        kafka.producer.compression.type = zstd
        kafka.producer.security.protocol = SASL_SSL
        kafka.producer.sasl.mechanism = PLAIN
        kafka.producer.sasl.jaas.config = x.PlainLoginModule required username="ann" password="s3 cret";"""
    result = imported("flume", agent(sink=KAFKA + sink))
    assert result.only("sinks") == {
        "type": "kafka",
        "brokers": ["localhost:9092"],
        "topic": "%{topic:rest}",
        "create_topics": True,
        "key": "%{key}",
        "partition": "%{p:2}",
        "headers": {"trace-id": "%{trace}"},
        "compression": "zstd",
        "sasl": {"username": "ann", "password": "s3 cret"},
        "tls": {},
    }
    assert "all replicas" in result.notes[16]
    assert "${file:PATH}" in result.notes[20]
    assert "cret" not in result.said


def test_tls_is_kept_when_pem_files_are_missing(imported):
    source = "type = avro\nport = 4141\nssl = true\nkeystore = /etc/hub.jks\nkeystore-password = hush"
    result = imported("flume", agent(source), expect=1)
    assert result.only("sources")["tls"] == {"cert": "/etc/hub.crt", "key": "/etc/hub.key"}
    assert list(result.errors) == [10]
    assert "hush" not in result.said + result.text


def test_tuning_gets_a_note_and_an_unknown_key_an_error(imported):
    tuned = agent(more="a.channels.c.transactionCapacity = 500\n")
    assert list(imported("flume", tuned).notes) == [11]
    result = imported("flume", tuned + "a.sources.in.hanlder = x\n", expect=1)
    assert 'did you mean "handler"' in result.errors[12]
    assert result.topology == imported("flume", agent()).topology


def test_what_rollway_lacks_is_named_and_the_rest_is_imported(imported):
    text = fanned_out("type = replicating").replace("z.type = null", "z.type = hdfs")
    result = imported("flume", text + "a.sinks.z.hdfs.path = /data\n", expect=1)
    assert "hdfs" in result.errors[11]
    assert "lines 11-12, 18" in result.errors[11]
    assert result.topology["sources"]["in"]["channels"] == ["x", "y"]


def test_a_bad_regex_is_reported_on_its_own_line(imported):
    result = imported("flume", intercepted("type = timestamp", "type = regex_filter\nregex = (a"), expect=1)
    assert list(result.errors) == [13]
    assert len(result.topology["sources"]["in"]["interceptors"]) == 1


def test_every_line_that_flume_would_ignore_is_reported(imported):
    text = """
        web.sources = Net
        web.channels = mem
        web.sinks = one two
        web.sinkgroups = pair
        web.sources.net.type = netcat
        Web.sources.net.port = 7000
        web.sources.net.channel = mem
        web.channel.mem.type = memory
        web.sinks.one.type = logger
        web.sinks.one.channel = mem
        web.sinks.two.TYPE = logger
        web.sinks.two.channel = mem
        web.sinkgroups.pair.sinks = one, two
        web.sinkgroups.pair.processor.type = failover
        web.sinkgroups.pair.processor.priority.one = high
        web.sinkgroups.pair.processor.priority.two = 3
        agent1.sinks.one.channel = mem
        """
    result = imported("flume", text, expect=1)
    causes = {
        1: '"Net"',
        6: '"Web"',
        7: '"channels"',
        8: '"channel"',
        11: "case",
        13: "commas",
        15: '"high"',
        17: "agent1",
    }
    assert result.errors.keys() == causes.keys()
    assert all(cause in result.errors[line] for line, cause in causes.items())
    assert result.only("sink_groups") == {"type": "failover", "sinks": ["one", "two"], "priority": {"two": 3}}


def test_each_agent_of_a_file_has_its_topology(imported, offline_ctl, tmp_path):
    text = agent() + re.sub("(?m)^a", "b", agent(sink="type = null"))
    assert imported("flume", text, "--agent", "b", "--name", "second").only("sinks") == {"type": "null"}
    assert "use one of a, b" in imported("flume", text, "--agent", "third", expect=1).said
    answer = offline_ctl.json("import", "flume", tmp_path / "flume.conf")
    assert [topology["name"] for topology in answer["topologies"]] == ["a", "b"]
    assert answer["errors"] == []


def test_a_configuration_is_read_from_flumes_znode(imported, offline_ctl, fleet, znodes):
    text = intercepted("type = static\nvalue = 東京")
    znodes.create("/flume/a", text.encode(), makepath=True)
    printed = offline_ctl("import", "flume", f"zk://{fleet}/flume/a").stdout
    assert json.loads(printed) == imported("flume", text).topology
    assert "no znode" in offline_ctl("import", "flume", f"zk://{fleet}/flume/b", expect=1).stderr


@pytest.fixture
def morphline(imported, tmp_path):
    def translate(commands, expect=0):
        (tmp_path / "rules.conf").write_bytes(
            as_saved(
                "SITE : north // a comment\nmorphlines : [{id : other, commands : [{dropRecord {}}]}\n"
                f'{{id : main, importCommands : ["org.kitesdk.**"], commands : [\n{commands}\n]}}]'
            )
        )
        interceptor = """
            type = org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder
            morphlineFile = /etc/flume/rules.conf
            morphlineId = main
            morphlineVariable.STAGE = test"""
        return imported("flume", intercepted(interceptor), expect=expect)

    return translate


def test_a_morphline_parses_a_line_and_restores_the_body(morphline):
    result = morphline(r'''
        { readLine { charset : UTF-8, commentPrefix : "#" } }
        { grok { dictionaryString : """CODE \p{Upper}\d+"""
                 expressions { message : "%{CODE:code} %{NOTSPACE:at}" } } }
        { convertTimestamp { field : at, inputFormats : ["yyyyMMdd"], inputTimezone : "GMT+1" } }
        { findReplace { field : message, pattern : " ", replacement : "$" } }
        { setValues { _attachment_body : "@{message}", site : ${SITE}-${STAGE} } }
        { toByteArray { field : _attachment_body } }
        { removeFields { blacklist : ["literal:message", "glob:tmp*"], whitelist : ["literal:tmp2"] } }''')
    lines = ["E7 20240102", "#E7 20240102", "", "E7 20240102 more", "E7 never"]
    assert result.events(*({"message": line, "tmp1": 1, "tmp2": 2} for line in lines)) == [
        {
            "message": "E7$20240102",
            "code": "E7",
            "at": "2024-01-01T23:00:00.000Z",
            "site": "north-test",
            "tmp2": 2,
        }
    ]


@pytest.mark.parametrize(
    ("commands", "before", "after"),
    [
        ('{readCSV {columns : [a, "", c], separator : ";"}}', {"message": " 1 ;2;3"}, {"a": "1", "c": "3"}),
        (
            "{readJson {}}, {extractJsonPaths {paths {who : /user/name, none : /x}}}",
            {"message": '{"user": {"name": "ann"}}'},
            {"who": "ann"},
        ),
        (
            '{split {inputField : h, separator : "|", outputFields : [a, b, c]}}',
            {"h": "1|| 3"},
            {"h": "1|| 3", "a": "1", "c": "3"},
        ),
        (
            '{split {inputField : h, separator : "[&;]", isRegex : true, outputField : h2}}\n'
            "{splitKeyValue {inputField : h2, outputFieldPrefix : q}}, {setValues {h : [], h2 : []}}",
            {"h": "a=1;b = x=y&c="},
            {"qa": "1", "qb": "x=y"},
        ),
        ('{addValues {both : "@{a}+@{b}"}}', {"a": "1", "b": "2"}, {"a": "1", "b": "2", "both": "1+2"}),
    ],
)
def test_morphline_commands_do_what_kites_do(morphline, commands, before, after):
    assert morphline(commands).events(before) == [after]


def test_a_morphlines_conditions_choose_a_branch(morphline):
    result = morphline("""
        { if {
            conditions : [{ contains { level : [WARN, ERROR] } }
                          { not { grok { expressions { user : "bot.*" } } } }]
            then : [{ setValues { page : yes } }]
            else : [{ if { conditions : [{ equals { level : [] } }], then : [{ dropRecord {} }] } }]
        } }""")
    events = [{"level": "WARN", "user": "ann"}, {"level": "WARN", "user": "bot7"}, {"level": "WARNING"}, {}]
    assert result.events(*events) == [events[0] | {"page": "yes"}, events[1], events[2]]


def test_a_morphlines_faults_are_named_with_its_own_lines(morphline):
    said = morphline('{ readLine {} }\n{ java { code : "return true;" } }', expect=1).said
    assert "rules.conf:5: error: java" in said
    assert "rules.conf:4: error: this text has a bad escape" in morphline(r'{ a : "\d" }', expect=1).said


@pytest.mark.parametrize(
    ("options", "items"),
    [
        ("", ["a", "b"]),
        ("trim : false", ["a", " ", "b"]),
        ("addEmptyStrings : true", ["", "a", "", "", "b", ""]),
    ],
)
def test_a_morphlines_split_keeps_empty_items_only_when_asked(morphline, options, items):
    result = morphline(f'{{split {{inputField : h, separator : ",", outputField : l\n{options}}}}}')
    assert result.events({"h": ",a,, ,b,"})[0]["l"] == items


def test_reading_a_line_hides_no_field(morphline):
    assert "hides" not in morphline('{ readLine {} }, { setValues { message : "x" } }').said


def test_a_variable_that_nothing_defines_is_named(imported):
    result = imported("flume", agent("type = spooldir\nspoolDir = ${LOG_DIR}/in"), expect=1)
    assert "${env:LOG_DIR}" in result.errors[8]
    shell = imported("flume", agent("type = exec\nshell = /bin/sh -c\ncommand = echo ${HOME}"))
    assert "${HOME}" in shell.notes[9]


def test_a_key_that_serves_as_a_variable_needs_no_agent(imported):
    helpers = "logdir = /var/spool\na.leaf = in\n"
    result = imported("flume", agent("type = spooldir\nspoolDir = ${logdir}/${a.leaf}", more=helpers))
    assert result.only("sources")["directory"] == "/var/spool/in"


def test_a_source_that_is_left_out_does_not_stay_without_its_interceptors(imported):
    taildir = "type = TAILDIR\nfilegroups = g\nfilegroups.g = /logs/a.log\nheaders.g.k = ${env:}"
    mask = "interceptors = m\ninterceptors.m.type = search_replace\ninterceptors.m.searchPattern = secret"
    result = imported("flume", agent(f"{taildir}\n{mask}"), expect=1)
    assert "left out" in result.said
    assert result.topology.get("sources", {}) == {}
