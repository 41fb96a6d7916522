"""Closed by default, and the life of keys: adding, limiting, rotating, revoking, and a wipe."""

import base64
import json
import shutil
import textwrap

import pytest

from signing import keyring
from testbed.ctl import Ctl
from testbed.keys import content_of, secured
from testbed.waiting import wait_until
from testbed.zookeeper import connect
from web_fleet import WebFleet, all_records

CLOSED = {"ROLLWAY_INSECURE": "0"}


def acting_as(file, ctl, folder):
    """On a machine of its own."""
    return Ctl(
        folder / f"machine-of-{file}", ctl.zookeeper, {"ROLLWAY_ZOOKEEPER_AUTH_FILE": str(folder / file)}
    )


def restart_with(node, file):
    assert node.stop() == 0
    node.command[node.command.index("--zookeeper-auth-file") + 1] = str(file)
    return node.start()


def key_ids(ctl):
    return [key["id"].split("/")[0] for key in ctl.json("keys")["keys"]]


@pytest.mark.insecure
def test_nothing_obeys_or_changes_a_fleet_that_is_not_secured(web, fleet, znodes, tmp_path):
    (node,) = web.join(env=CLOSED)
    closed = Ctl(tmp_path, fleet, CLOSED)
    assert "run rollwayctl secure" in closed("publish", web.topology(1), expect=1).stderr
    web.ctl("publish", web.topology(1))
    before = all_records(znodes).keys()
    for words in (
        ["apply", web.topology(2)],
        ["rehearse", "web"],
        ["rollout", "web"],
        ["rollback", "web"],
        ["withdraw", "web"],
        ["pin", node.id, "web@1"],
        ["unpin", node.id],
        ["forget", "--older-than", "1s"],
        ["prune"],
    ):
        assert "--insecure" in closed(*words, expect=1).stderr
    assert closed.json("list")["topologies"][0]["newest"] == 1
    assert "rollwayctl changes nothing" in closed("status").stdout
    assert all_records(znodes).keys() == before

    web.join()
    assert "this node takes no orders" in web.apply(1, "--timeout", "1s", expect=1)["reason"]
    assert "run rollwayctl secure" in node.log()
    assert "run rollwayctl secure" in node.status()["problem"]
    assert node.topology() == {}


def test_history_names_the_key_and_a_revoked_operators_orders_stay_in_force(web, ctl, tmp_path):
    web.join()
    web.apply(1)
    ctl("keys", "add-operator", "alice.auth")
    alice = acting_as("alice.auth", ctl, tmp_path)
    alice("apply", web.topology(2), "--all-at-once")
    first, hers = (key["id"] for key in ctl.json("keys")["keys"] if key["kind"] == "operator")
    history = ctl.json("history", "web")
    assert [entry["key"] for entry in history["versions"] + history["events"]] == [first, hers] * 2

    assert "their own key" in alice("keys", "revoke", "alice", expect=1).stderr
    ctl("keys", "revoke", hers)
    assert "does not allow it" in alice("rollback", "web", expect=1).stderr
    assert f"{hers}, signed again by {first}" in ctl("history", "web").stdout
    web.join()[0].wait_running("web", 2)
    ctl("rollback", "web")
    assert web.running() == [1, 1]
    assert ctl.json("status")["problems"] == []
    assert "was revoked" in ctl("secure", "--operator", "alice.auth", "--node", "node.auth", expect=1).stderr


def test_all_keys_are_rotated_while_lines_flow(web, ctl, fleet, log, tmp_path):
    node, away = web.join(2)
    web.apply(1)
    ctl("keys", "add-node", "kept.auth")
    with log.flowing(100):
        assert away.stop() == 0
        ctl("secure", "--operator", "second.auth", "--node", "node.auth", "--node", "next.auth")
        assert "does not allow it" in ctl("list", expect=1).stderr
        second = acting_as("second.auth", ctl, tmp_path)
        files = ("--node", tmp_path / "node.auth", "--node", tmp_path / "next.auth")
        second("secure", "--operator", tmp_path / "third.auth", *files)
        web.ctl = acting_as("third.auth", ctl, tmp_path)
        web.wait_registered(restart_with(node, tmp_path / "next.auth"))
        # Its file knows only the first operator, and so does its data folder.
        web.wait_registered(away.start())
        assert web.apply(2)["nodes"] == [node.id, away.id]
        web.ctl("secure", "--operator", tmp_path / "third.auth", "--node", tmp_path / "next.auth")
        assert key_ids(web.ctl) == ["third", "kept", "next"]
        assert "node-2: not believed, as its join credential was revoked" in web.ctl("status").stdout
        assert web.apply(3)["nodes"] == [node.id]
        web.assert_flowing()
        restart_with(away, tmp_path / "next.auth").wait_running("web", 3)
    web.assert_exact()


def test_a_node_joins_only_with_the_labels_of_its_credential(web, ctl, nodes, tmp_path):
    ctl("keys", "add-node", "web.auth", "--label", "role=web,role=api", "--label", "dc=*")
    flags = ("--zookeeper-auth-file", tmp_path / "web.auth")
    web.join(1, *flags, role="web")
    web.join(1, *flags, role="api", dc="east")
    for labels in ({}, {"role": "hub"}, {"role": "web", "tier": "hub"}):
        node = nodes.make(*flags).enrol(ctl.zookeeper, labels)
        assert node.spawn().wait() == 1
        assert "allows only these labels: dc=* role=web|api" in node.log()
    assert ctl.json("keys")["keys"][-1]["nodes"] == 2
    assert "--label" in ctl("keys", "add-node", "all.auth", "--label", "", expect=2).stderr
    assert "holds a key already" in ctl("keys", "add-node", "web.auth", expect=1).stderr


def test_an_expired_credential_lets_no_node_join_and_keeps_those_that_have(web, ctl, nodes, tmp_path):
    flags = ("--zookeeper-auth-file", tmp_path / "short.auth")
    ctl("keys", "add-node", "short.auth", "--expires", "10s")
    (joined,) = web.join(1, *flags)
    wait_until(lambda: "expired" in ctl("keys").stdout, "it to expire")
    late = nodes.make(*flags).enrol(ctl.zookeeper)
    assert late.spawn().wait() == 1
    assert "expired at" in late.log()
    assert joined.stop() == 0
    joined.command += ["--label", "role=new"]
    web.wait_registered(joined.start())
    assert web.apply(1, "--selector", "role=new")["nodes"] == [joined.id]


def test_a_revoked_node_is_not_believed_until_it_is_admitted_with_a_new_key(web, ctl):
    kept, node = web.join(2)
    web.apply(1)
    assert "revoke that too: node/" in ctl("keys", "revoke", node.id).stdout
    node.wait_for(lambda: "its key was revoked" in node.status().get("problem", ""), "it to know")
    assert web.apply(2)["nodes"] == [kept.id]
    assert "its key was revoked" in ctl("admit", node.id, expect=1).stderr

    assert node.stop() == 0
    (node.data_dir / "fleet/key.json").unlink()
    key = node.start().status()["key"]
    wait_until(lambda: f"signed by the key {key}" in ctl("status").stdout, "status to name the new key")
    assert "is claimed by" in ctl("admit", node.id, "--key", "0" * 12, expect=1).stderr
    ctl("admit", node.id, "--key", key)
    web.wait_registered(node)
    assert web.apply(3)["nodes"] == [kept.id, node.id]


def test_an_ephemeral_node_is_replaced_with_no_command(web, ctl, znodes):
    (node,) = web.join(1, "--ephemeral", "--session-timeout", "2s")
    web.apply(1)
    for end in (node.kill, node.stop):
        end()
        shutil.rmtree(node.data_dir)
        web.wait_registered(node.start())
        node.wait_running("web", 1)
    assert node.stop() == 0
    assert ctl.json("status") | {"targets": []} == {"nodes": [], "targets": [], "problems": []}
    assert json.loads(znodes.get("/rollway/roster")[0])["nodes"] == {}


def test_after_a_wipe_an_export_brings_back_keys_revocations_and_ids(nodes, log, own_zookeeper, tmp_path):
    ctl = Ctl(tmp_path, own_zookeeper.address).secure()
    web = WebFleet(ctl, nodes, log, tmp_path)
    for action, file in [("add-operator", "alice"), ("add-operator", "bob"), ("add-node", "web")]:
        ctl("keys", action, f"{file}.auth")
    (node,) = web.join(1, "--zookeeper-auth-file", tmp_path / "web.auth", "--session-timeout", "3s")
    web.apply(1)
    ctl("keys", "revoke", "bob")
    ctl("export", "backup.json")
    with connect(ctl.zookeeper) as znodes:
        before = keyring(znodes)

    with log.flowing(100):
        own_zookeeper.wipe()
        own_zookeeper.start()
        shutil.rmtree(tmp_path / "state")
        assert (
            "all earlier orders are void"
            in ctl("secure", "--operator", "operator.auth", "--node", "node.auth").stdout
        )
        assert key_ids(ctl) == ["operator", "node"]
        ctl("restore", "backup.json")
        web.wait_registered(node)
        # ZooKeeper may have refused it between `secure` and `restore`, and it then pauses for seconds.
        node.wait_for(lambda: node.status()["zookeeper"]["connected"], "the end of its pause")
        acting_as("alice.auth", ctl, tmp_path)("apply", web.topology(2), "--all-at-once")
    with connect(ctl.zookeeper) as znodes:
        after = keyring(znodes)
    assert [after[key] == before[key] for key in ("operators", "joins", "revoked", "epoch")] == [True] * 3 + [
        False
    ]
    assert web.running() == [2]
    web.assert_exact()


def test_one_fleets_files_secure_no_other_unless_it_has_moved(web, ctl, fleet, tmp_path):
    files = ("--operator", "operator.auth", "--node", "node.auth")
    secured[f"{fleet}/moved"] = secured[fleet]
    moved = Ctl(tmp_path, f"{fleet}/moved")
    assert "give --moved" in moved("secure", *files, expect=1).stderr
    Ctl(tmp_path / "other", f"{fleet}/other").secure()
    assert "belongs to another fleet" in ctl("secure", *files, "--node", "other/node.auth", expect=1).stderr
    assert (
        "no node may hold"
        in ctl("secure", "--operator", "new.auth", "--node", "operator.auth", expect=1).stderr
    )
    moved("secure", *files, "--moved")
    web.ctl = moved
    web.join()
    web.apply(1)


@pytest.mark.insecure
def test_a_first_secure_that_was_cut_short_is_finished_by_the_next(web, ctl, tmp_path):
    ctl("publish", web.topology(1))
    ctl.secure()
    # As the files are until its last step.
    for name in ("operator", "node"):
        content = content_of(tmp_path / f"{name}.auth")
        unfinished = json.dumps({key: content[key] for key in ("format", "password", "key")}).encode()
        (tmp_path / f"{name}.auth").write_text(
            f"rollway-{name}.{base64.urlsafe_b64encode(unfinished).decode().rstrip('=')}"
        )
    ctl.secure()
    web.join()
    ctl("rollout", "web", "--all-at-once")
    assert key_ids(ctl) == ["operator", "node"]


def test_a_credential_is_read_as_people_save_it_and_an_operators_is_refused_on_a_node(
    web, nodes, fleet, tmp_path
):
    line = (tmp_path / "node.auth").read_text().strip()
    (tmp_path / "wrapped").write_bytes(
        ("\ufeff" + "\r\n".join(textwrap.wrap(line, 76, break_on_hyphens=False)) + "\r\n\r\n").encode()
    )
    web.join(1, "--zookeeper-auth-file", tmp_path / "wrapped")
    web.join(env={"ROLLWAY_ZOOKEEPER_AUTH": line})
    operator = (tmp_path / "operator.auth").read_text()
    for text, message in [
        (line[:-20], "cut off"),
        (f"node: {line}", "nothing added"),
        (operator, "no node may hold"),
    ]:
        node = nodes.make(env={"ROLLWAY_ZOOKEEPER_AUTH": text}).enrol(fleet)
        assert node.spawn().wait() == 1
        assert message in node.log()
