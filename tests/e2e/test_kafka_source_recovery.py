"""The kafka source when records, topics or its place in the group are taken from it."""

import pytest

from kafka_cases import committed, kafka_source, produce, source_status
from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline

QUICK_METADATA = {"topic.metadata.refresh.interval.ms": 500}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out/all.log"


def texts(prefix, count):
    return [f"{prefix}-{n}" for n in range(count)]


def send(kafka, topic, lines, **options):
    produce(kafka, topic, *({"value": line, **options} for line in lines))


def wait_committed(node, kafka, topic, offset):
    node.wait_for(lambda: committed(kafka, topic, None) == offset, f"a commit of {offset}")


def test_records_that_retention_took_are_counted_and_the_rest_are_read(nodes, kafka, topic, out):
    node = nodes.run(pipeline(kafka_source(kafka, topic, start="end"), file_sink(out)))
    wait_committed(node, kafka, topic, 0)
    node.stop()
    send(kafka, topic, texts("line", 1000))
    kafka.delete_records(topic, before=10)

    node.start().wait_events(out=990)

    assert read_lines(out) == texts("line", 1000)[10:]
    assert source_status(node)["lost_records"] == 10
    assert node.topology()["dropped"] == {"deleted_in_kafka": 10}


def test_a_loss_of_all_unread_records_is_counted_once(nodes, kafka, topic, out):
    node = nodes.run(pipeline(kafka_source(kafka, topic), file_sink(out)))
    wait_committed(node, kafka, topic, 0)
    node.stop()
    send(kafka, topic, texts("line", 20))
    kafka.delete_records(topic, before=20)

    node.start().wait_events(dropped=20)

    wait_committed(node, kafka, topic, 20)


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("count", [30, 300], ids=["shorter", "longer"])
def test_a_recreated_topic_is_read_from_its_beginning(nodes, kafka, topic, out, count, is_running):
    send(kafka, topic, ["history"])
    node = nodes.run(pipeline(kafka_source(kafka, topic, start="end"), file_sink(out)))
    wait_committed(node, kafka, topic, 1)
    send(kafka, topic, texts("old", 100))
    wait_committed(node, kafka, topic, 101)

    # Frozen, it cannot see that the topic was ever away.
    node.freeze() if is_running else node.stop()
    kafka.delete_topic(topic)
    kafka.create_topic(topic)
    send(kafka, topic, texts("new", count))
    node.thaw() if is_running else node.start()

    node.wait_for(lambda: len(read_lines(out)) >= 100 + count, "the new records")
    assert read_lines(out) == texts("old", 100) + texts("new", count)
    wait_committed(node, kafka, topic, count)


def test_starting_at_the_end_skips_nothing_of_later_topics_and_partitions(nodes, kafka, topic, out):
    send(kafka, topic, ["history"])
    source = kafka_source(kafka, topic, start="end", topics=[f"^{topic}(-.*)?$"])
    node = nodes.run(pipeline(source, file_sink(out)))
    wait_committed(node, kafka, topic, 1)
    node.stop()
    kafka.grow_topic(topic, 2)
    send(kafka, kafka.create_topic(f"{topic}-later"), ["new topic"])
    send(kafka, topic, ["new partition"], partition=1)

    node.start().wait_events(out=2)

    assert sorted(read_lines(out)) == ["new partition", "new topic"]


def test_a_fenced_member_says_so_and_joins_again(nodes, kafka, topic, out):
    source = kafka_source(kafka, topic)
    source["properties"]["group.instance.id"] = "twin"
    first = nodes.run(pipeline(source, file_sink(out)))
    wait_committed(first, kafka, topic, 0)

    second = nodes.run(pipeline(source, file_sink(out.with_name("other.log"))))
    first.wait_for(lambda: "fenced" in source_status(first).get("trouble", ""), "the error")
    assert second.stop() == 0
    send(kafka, topic, ["after"])

    first.wait_events(out=1)
    assert "trouble" not in source_status(first)
    assert "fenced" in source_status(first)["last_fatal_error"]
    assert first.stop() == 0


def test_a_reload_does_not_fence_its_own_static_member(nodes, kafka, topic, out):
    source = kafka_source(kafka, topic)
    source["properties"]["group.instance.id"] = "only"
    node = nodes.run(pipeline(source, file_sink(out)))

    for turn in range(3):
        send(kafka, topic, texts(turn, 100))
        node.wait_events(out=100 * (turn + 1))
        node.reload(pipeline(source | {"key_field": f"key{turn}"}, file_sink(out)))
    send(kafka, topic, ["last"])

    node.wait_for(lambda: "last" in read_lines(out), "the last record")
    assert len(read_lines(out)) == 301
    assert "fenced" not in node.log()


def test_a_deleted_topic_is_named_and_holds_up_no_reload_or_stop(nodes, kafka, topic, out):
    other = kafka.create_topic()
    source = kafka_source(kafka, topic, topics=[topic, other])
    source["properties"] |= QUICK_METADATA
    node = nodes.run(pipeline(source, file_sink(out)))
    send(kafka, topic, ["first"])
    wait_committed(node, kafka, topic, 1)
    with_one_client = node.threads()

    def names_topic():
        return topic in source_status(node).get("trouble", "")

    kafka.delete_topic(topic)
    node.wait_for(lambda: names_topic() and source_status(node)["partitions"] == 1, "the rebalance")
    for turn in range(3):
        node.reload(pipeline(source | {"key_field": f"key{turn}"}, file_sink(out)))
        send(kafka, other, [f"other-{turn}"])
        node.wait_events(out=turn + 2)

    node.wait_for(lambda: node.threads() <= with_one_client, "the old clients to close")
    assert names_topic()
    assert node.stop() == 0


@pytest.mark.parametrize("partitions_left", [4, 0], ids=["still assigned", "revoked"])
def test_a_stop_is_clean_after_its_topic_is_deleted(nodes, kafka, out, partitions_left):
    topic = kafka.create_topic(partitions=4)
    source = kafka_source(kafka, topic)
    if not partitions_left:
        source["properties"] |= QUICK_METADATA
    node = nodes.run(pipeline(source, file_sink(out)))
    send(kafka, topic, texts("line", 100))
    node.wait_events(out=100)

    kafka.delete_topic(topic)
    node.wait_for(lambda: topic in source_status(node).get("trouble", ""), "trouble")
    node.wait_for(lambda: source_status(node)["partitions"] <= partitions_left, "the rebalance")

    assert node.stop() == 0
