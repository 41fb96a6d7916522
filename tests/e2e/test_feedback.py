"""A source must not read the file that its own events are written to."""

import pytest

from testbed.lines import Log, read_lines
from testbed.ports import free_address
from testbed.topologies import file_sink, pipeline, tail


@pytest.fixture
def app(tmp_path):
    log = Log(tmp_path / "logs" / "app.log")
    log.write(1000)
    return log


def wait_reported(node, source="in"):
    status = node.wait_topology(lambda status: "trouble" in status["sources"][source], "a report")
    assert "a sink writes this source's own events to it" in status["sources"][source]["trouble"]


def assert_written_once_across_a_restart(node, app, read):
    for _ in range(2):
        wait_reported(node)
        app.write(1000)
        app.wait_delivered(read)
        assert node.stop() == 0
        assert app.audit(read()).once
        node.start()


@pytest.mark.parametrize(
    "sink",
    [
        {"path": "logs/all.log"},
        {"path": "link/%{name}-copy.log"},
        {"path": "logs/all.log", "roll_size": "10KB"},
    ],
    ids=["fixed", "template-through-a-link", "rolling"],
)
def test_a_file_sink_does_not_feed_its_own_source(nodes, app, tmp_path, sink):
    (tmp_path / "link").symlink_to("logs")
    source = tail(tmp_path / "logs/*.log", name_field="name")
    node = nodes.run(pipeline(source, {**sink, **file_sink(tmp_path / sink["path"])}, {"type": "file"}))
    assert_written_once_across_a_restart(
        node, app, lambda: read_lines(*set(app.path.parent.iterdir()) - {app.path})
    )


def test_nor_does_it_by_way_of_a_relay(nodes, app, tmp_path):
    address, out = free_address(), tmp_path / "logs/all.log"
    topology = pipeline(tail(tmp_path / "logs/*.log"), {"type": "relay", "hosts": [address]})
    topology["sources"]["back"] = {"type": "relay", "listen": address, "channels": ["back"]}
    topology["channels"]["back"] = {"type": "memory"}
    topology["sinks"]["file"] = file_sink(out, channel="back")
    node = nodes.run(topology)
    wait_reported(node)
    app.write(1000)
    assert app.wait_delivered(lambda: read_lines(out)).once


def test_nor_does_a_console_sink_whose_output_is_a_followed_file(nodes, app):
    node = nodes.make()
    node.configure(pipeline(tail(app.path, node.log_file), {"type": "console"})).start()
    wait_reported(node)
    app.write(1000)
    assert app.wait_delivered(lambda: read_lines(node.log_file)).once


def test_another_source_reads_the_file_until_that_closes_a_circle(nodes, app, tmp_path):
    def chain(end):
        topology = pipeline(tail(tmp_path / "logs/*.log"), file_sink(tmp_path / "middle"))
        topology["sources"]["next"] = tail(tmp_path / "middle", channels=["next"])
        topology["channels"]["next"] = {"type": "memory"}
        topology["sinks"]["end"] = file_sink(end, channel="next")
        return topology

    node = nodes.run(chain(tmp_path / "end"))
    assert app.wait_delivered(lambda: read_lines(tmp_path / "end")).exact
    node.reload(chain(tmp_path / "logs/end.log"))
    app.write(1000)
    wait_reported(node)
    app.write(1000)
    assert app.wait_delivered(lambda: read_lines(tmp_path / "end", tmp_path / "logs/end.log")).exact
