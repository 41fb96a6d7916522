"""What the gate finds where no rehearsal has looked, and how a node proves a version."""

import pytest

from preloading import preloading
from testbed.lines import Log, all_flowing
from testbed.topologies import file_sink, kafka_sink

NOTHING = [{"type": "regex_filter", "regex": "NEVER"}]
FAILING = [{"type": "grok", "pattern": "^%{IP:client} "}]
NO_DEBUG = [{"type": "regex_filter", "regex": "DEBUG", "exclude": True}]


# Only there can a test make the nodes look as if they could not rehearse.
pytestmark = pytest.mark.insecure


@pytest.fixture
def busy(web, znodes, log):
    """Two nodes that cannot rehearse, and have been delivering for a while."""
    nodes = web.join(2)
    web.apply(1)
    web.hide_rehearsals(znodes)
    with log.flowing(400):
        for node in nodes:
            node.wait_events(out=400)
        yield web


def test_a_filter_of_everything_stops_at_the_canary_and_the_rollback_says_what_it_cost(busy, ctl):
    result = ctl.json("apply", busy.topology(interceptors=NOTHING), "--bake", "10m", expect=1)
    assert result["rehearsal"]["unable"] == dict.fromkeys(["node-1", "node-2"], "it runs release 0.1.0")
    assert (result["outcome"], busy.running()) == ("rolled_back", [1, 1])
    assert "delivery collapsed: it kept " in result["reason"]
    (canary,) = (node for node in busy.nodes.all if node.id in result["nodes"])
    # A batch that is in the interceptors at a reload ends with the steps that it began with.
    assert result["effects"]["filtered"] == canary.events()["filtered"] > result["effects"]["in"] / 2


def test_quiet_nodes_that_all_deliver_nothing_fail_together(web, ctl, znodes, log):
    nodes = web.join(3)
    web.apply(1)
    web.hide_rehearsals(znodes)
    log.write(10)
    for node in nodes:
        node.wait_events(out=10)
    with ctl.spawn("apply", web.topology(interceptors=NOTHING), "--all-at-once", "--bake", "10m") as command:
        for node in nodes:
            node.wait_running("web", 2)
        log.write(10)
        for node in nodes:
            node.wait_events(filtered=10)
        command.stop()
    result = ctl.json("rollout", "web", "--resume", "--bake", "200ms", expect=1)
    assert "node-1, node-2, node-3 together: delivery collapsed: it kept 0 of 30 events" in result["reason"]


def test_a_step_that_fails_on_every_event_is_a_failure_unless_it_was_accepted(busy, ctl):
    failing = busy.topology(interceptors=FAILING)
    reason = ctl.json("apply", failing, "--bake", "10m", expect=1)["reason"]
    assert "interceptors[0] (grok) fails on" in reason
    result = ctl.json("apply", failing, "--bake", "1s", "--force", "--accept")
    assert all("(grok) fails on" in why for why in result["unproven"].values())
    assert len(result["unproven"]) == 2
    assert busy.events()[-2:] == [("accepted", 2), ("rolled_out", 2)]


def test_a_version_that_leaves_a_busy_node_nothing_to_read_fails_and_loses_nothing(web, ctl, znodes, log):
    (node,) = web.join()
    web.apply(1)
    web.hide_rehearsals(znodes)
    with log.flowing(400):
        node.wait_events(out=400)
        result = ctl.json("apply", web.topology(paths=[f"{log.path}.typo"]), "--bake", "2s", expect=1)
    assert "intake collapsed" in result["reason"]
    assert f"it no longer follows {log.path}" in result["reason"]
    web.assert_exact()


def test_a_log_that_falls_silent_by_itself_is_no_failure(web, ctl, log, tmp_path):
    (node,) = web.join()
    web.apply(1)
    with log.flowing(2000):
        node.wait_events(out=2000)
    more = web.topology(paths=[str(log.path), str(tmp_path / "other.log")])
    assert ctl.json("apply", more, "--bake", "1s")["outcome"] == "done"


@pytest.mark.parametrize("rehearses", [True, False], ids=["rehearsed", "left to the gate"])
def test_dropping_debug_lines_goes_through_however_many_they_are(web, ctl, znodes, log, rehearses):
    (node,) = web.join()
    web.apply(1)
    if not rehearses:
        web.hide_rehearsals(znodes)
    with all_flowing([Log(log.path, "DEBUG")], 5000), log.flowing(2):
        node.wait_events(out=5000)
        assert ctl.json("apply", web.topology(interceptors=NO_DEBUG), "--bake", "2s")["outcome"] == "done"
    web.assert_exact()


def test_an_idle_node_proves_its_sinks_by_the_probe(web, ctl, kafka, topic):
    web.join()
    result = ctl.json(
        "apply", web.topology(sink=kafka_sink(kafka.address, topic)), "--bake", "200ms", "--require-proof"
    )
    assert (result["outcome"], result["unproven"]) == ("done", {})
    assert kafka.lines(topic) == []


def test_an_idle_node_that_did_not_rehearse_is_probed_before_its_wave(web, ctl, tmp_path):
    nodes = web.join(5)
    web.apply(1)
    (tmp_path / nodes[-1].id).write_text("a file, where the others have a folder")
    result = ctl.json(
        "apply", web.topology(sink=file_sink(tmp_path / "${node:id}/out")), "--bake", "200ms", expect=1
    )
    assert nodes[-1].id not in result["rehearsal"]["nodes"]
    assert result["reason"].startswith(f"{nodes[-1].id}: a sink could not deliver")
    assert (result["outcome"], web.running()) == ("rolled_back", [1] * 5)
    assert "running version 2" not in nodes[-1].log()


def test_require_proof_stops_at_a_node_that_is_unproven_and_does_not_blame_the_content(web, ctl, znodes):
    web.join(2)
    web.apply(1)
    web.hide_rehearsals(znodes)
    result = ctl.json("apply", web.topology(2), "--bake", "200ms", "--require-proof", expect=1)
    assert "is unproven, as it was idle, and its sinks could not be probed" in result["reason"]
    assert (len(result["nodes"]), web.running(), web.events()[-1]) == (1, [1, 1], ("aborted", 2))
    assert "unproven, as it was idle" in ctl("apply", web.topology(2), "--bake", "200ms").stdout


def test_a_step_of_the_nodes_clock_does_not_end_the_bake(web, ctl, log, tmp_path):
    ahead = tmp_path / "ahead"
    (node,) = web.join(env=preloading("stepping_clock", tmp_path, CLOCK_AHEAD_WHILE=ahead))
    web.apply(1)
    with log.flowing(200), ctl.spawn("apply", web.topology(2), "--bake", "10m") as command:
        before = ctl.nodes()[node.id]["at"]
        node.wait_running("web", 2)
        command.wait_for(lambda: ctl.nodes()[node.id]["topologies"]["web"]["running"] == 2, "the bake")
        ahead.touch()
        later = set()

        def has_reported_often_since():
            later.update(at for at in [ctl.nodes()[node.id]["at"]] if at > before + 3_000_000)
            return len(later) >= 5

        command.wait_for(has_reported_often_since, "statuses from after the step")
        assert "passed in" not in command.log()


def test_rollback_says_how_many_events_were_filtered_and_misrouted(web, ctl, log, tmp_path):
    (node,) = web.join()
    web.apply(1)
    log.write(50)
    node.wait_events(out=50)
    odd = [{"type": "regex_filter", "regex": "[13579] x"}]
    web.apply(web.topology(sink=file_sink(tmp_path / "elsewhere"), interceptors=odd))
    log.write(1200)
    node.wait_events(out=650)
    said = ctl("rollback", "web").stdout
    assert "web@2 read 1,200 events on 1 node: it filtered 600, dropped 0 and made dead letters of 0" in said
    assert "misrouted up to 600 (it sent 600 to sinks.out)" in said

    web.apply(web.topology(interceptors=odd))
    log.write(10)
    node.wait_events(out=655)
    effects = ctl.json("rollback", "web")["effects"]
    assert (effects["filtered"], effects["misrouted"], effects["delivered"]) == (5, 0, {"out": 5})
