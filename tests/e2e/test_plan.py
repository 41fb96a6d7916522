"""What plan foresees on a real fleet."""

from testbed.ports import free_address
from testbed.topologies import pipeline


def collector(address):
    return pipeline({"type": "relay", "listen": address}, {"type": "null"}, name="collector")


def test_alike_nodes_are_grouped_and_nothing_changes(web, ctl):
    web.join(3)
    web.apply(1, "--nodes", "node-1,node-2")
    (plan,) = ctl.json("plan", web.topology(2, {"type": "null"}), "--retarget")["plans"]
    fresh, running = plan["groups"]
    assert (fresh["nodes"], fresh["added"]) == (["node-3"], ["sources.in", "channels.queue", "sinks.out"])
    assert (running["nodes"], running["running"]) == (["node-1", "node-2"], 1)
    assert (running["kept"], running["rewired"], running["replaced"]) == (
        ["channels.queue"],
        ["sources.in"],
        ["sinks.out"],
    )
    assert (web.running(), ctl.json("list")["topologies"][0]["newest"]) == ([1, 1, None], 1)


def test_a_backlog_that_would_be_stranded_is_counted(web, ctl, log):
    (node,) = web.join()
    web.apply(web.topology(sink={"type": "relay", "hosts": [free_address()]}))
    log.write(40)
    node.wait_events("web", queued=40)
    renamed = web.topology(channels=["other"])
    renamed["channels"] = {"other": {"type": "memory"}}
    renamed["sources"]["in"]["channels"] = ["other"]
    renamed["sinks"]["out"]["channel"] = "other"
    node.wait_for(
        lambda: "channels.queue cannot deliver in 5s; it holds 40 events now" in ctl("plan", renamed).stdout,
        "plan to count the backlog",
    )


def test_a_collector_that_moves_or_goes_from_under_its_agents_is_noticed(web, ctl, log):
    hub, _ = web.join(2)
    address = free_address()
    agent = web.topology(sink={"type": "relay", "hosts": [address]})
    assert "where no live node has a relay source" in ctl("plan", agent).stdout
    assert "warning" not in ctl("plan", agent, collector(address), "--nodes", hub.id).stdout
    web.apply(collector(address), "--nodes", hub.id)
    web.apply(agent, "--nodes", "node-2")
    log.write(1)
    hub.wait_events("collector", out=1)

    warning = (
        "web sinks.out would lose its receiver, collector sources.in; move the senders first (on node-2)"
    )
    moved = collector(free_address())
    hub.wait_for(
        lambda: '1 connection of sources.in: its "listen" changes' in ctl("plan", moved).stdout,
        "plan to count the connection",
    )
    assert warning in ctl("plan", moved).stdout
    assert warning in ctl("plan", "collector", "--withdraw").stdout
    assert warning in ctl("withdraw", "collector").stderr


def test_a_node_that_cannot_run_a_version_is_found_before_any_is_touched(web, ctl, tmp_path):
    nodes = web.join(1, dc="east") + web.join(1, "--allow-path", tmp_path / "elsewhere")
    topology = web.topology(interceptors=[{"type": "static", "fields": {"dc": "${label:dc}"}}])
    obstacles = ctl.json("plan", topology, expect=1)["plans"][0]["obstacles"]
    assert [obstacle.split(":")[0] for obstacle in obstacles] == [
        "sinks.out.path",
        "sources.in.interceptors[0].fields.dc",
        "sources.in.paths[0]",
    ]
    assert all(obstacle.endswith("(on node-2)") for obstacle in obstacles)
    assert "no node was changed" in web.apply(topology, expect=1)["error"]
    assert not any("version 1" in node.log() for node in nodes)
