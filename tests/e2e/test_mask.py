"""The `mask` step in a real node."""

import hmac
import json

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail

CARD = "4" + "1" * 15
PASSWORD = "hunter" * 2
KEY = "k" * 32


def hashed(kind, value):
    return f"[{kind}#{hmac.new(KEY.encode(), value.encode(), 'sha256').hexdigest()[:20]}]"


def hashing(folder):
    (folder / "key").write_text(KEY + "\n")
    return {"type": "mask", "method": "hash", "key": f"${{file:{folder / 'key'}}}"}


def test_both_codecs_write_the_same_masked_document(nodes, tmp_path):
    kept = {"id": "41111111-1111-4111-8111-111111111111", "at": 1714979289120123}
    document = kept | {"card": int(CARD), "user": {"password": PASSWORD}, "note": "from\n192.0.2.1 é"}
    (tmp_path / "in.log").write_text(json.dumps(document) + "\n")
    expected = kept | {"card": "[card]", "user": {"password": "[token]"}, "note": "from\n[ip] é"}
    parse, mask = {"type": "parse_json"}, {"type": "mask"}
    cases = [([mask], "raw"), ([parse, mask], "raw"), ([parse, mask], "json"), ([mask, parse], "json")]
    for number, (steps, codec) in enumerate(cases):
        out = tmp_path / f"out-{number}"
        nodes.once(pipeline(tail(tmp_path / "in.log", interceptors=steps), file_sink(out, codec=codec)))
        assert json.loads(out.read_text()) == expected, (steps, codec)


def test_two_nodes_hash_a_card_alike_with_the_key_from_a_file(nodes, tmp_path):
    for number, card in enumerate([CARD, "4111" + " 1111" * 3]):
        log, out = tmp_path / f"{number}.log", tmp_path / f"out-{number}"
        log.write_text(f"paid {card}\n")
        node = nodes.once(pipeline(tail(log, interceptors=[hashing(tmp_path)]), file_sink(out)))
        assert read_lines(out) == [f"paid {hashed('card', CARD)}"]
        assert KEY not in node.log()


def test_a_dead_letter_holds_no_secret_and_its_replay_hashes_nothing_twice(nodes, tmp_path):
    def topology(parser):
        steps = [{"type": parser, "on_error": "dead_letter"}, hashing(tmp_path)]
        return pipeline(
            tail(tmp_path / "in.log", interceptors=steps), file_sink(tmp_path / "out", codec="json")
        )

    (tmp_path / "in.log").write_text(f"card={CARD} password={PASSWORD}\n")
    card, password = hashed("card", CARD), hashed("token", PASSWORD)
    line = f"card={card} password={password}"
    node = nodes.run(topology("parse_json"))
    node.wait_events(dead_lettered=1)
    assert json.loads(node.local("dead-letters", "show").stdout)["event"]["message"] == line
    node.reload(topology("key_value"))
    assert node.local("dead-letters", "replay").returncode == 0
    [event] = node.wait_for(lambda: read_lines(tmp_path / "out"), "the replayed event")
    assert json.loads(event) == {"card": card, "password": password, "message": line}


def test_validate_refuses_a_hash_without_a_key(offline_ctl, tmp_path):
    source = tail(tmp_path / "in.log", interceptors=[{"type": "mask", "method": "hash"}])
    result = offline_ctl("validate", pipeline(source, file_sink(tmp_path / "out")), expect=1)
    assert "a hash without a key" in result.stdout + result.stderr
