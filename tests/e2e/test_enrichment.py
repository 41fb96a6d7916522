"""parse_url, dissect, cef, user_agent and geoip on a node, and the reloads of their files."""

import json
import os
from pathlib import Path

import pytest

from test_interceptors import EXAMPLES, events_in, example, through_node
from testbed.mmdb import database
from testbed.topologies import file_sink, pipeline, tail

UAP_CORE = Path("/usr/share/uap-core/regexes.yaml")
MIB = 1 << 20


def city(name):
    return {"city": {"names": {"en": name}}}


def rules(name):
    lists = ("user_agent_parsers", "os_parsers", "device_parsers")
    return "".join(f"{key}:\n  - regex: '192'\n    family_replacement: '{name}'\n" for key in lists).encode()


def places(name):
    return database({"192.0.2.0/24": city(name)}, padding=MIB)


def mapped_copies(node):
    """The read-only shared mappings of files without a name."""
    lines = Path(f"/proc/{node.pid}/maps").read_text().splitlines()
    return [line for line in lines if " r--s " in line and line.endswith("(deleted)")]


class Enriching:
    """A node whose one step gives each line a name from `file`."""

    def __init__(self, nodes, folder, kind, **options):
        self.content = {"geoip": places, "user_agent": rules}[kind]
        self.file, self.input, self.output = folder / "data", folder / "in.log", folder / "out"
        self.file.write_bytes(self.content("first"))
        self.input.touch()
        self.count = 0
        source = tail(self.input, interceptors=[{"type": kind, "file": self.file}])
        self.node = nodes.run(pipeline(source, file_sink(self.output, codec="json")), **options)

    def names(self):
        """Sends some lines, and returns the names that they got."""
        with self.input.open("a") as lines:
            lines.write("192.0.2.1\n" * 100)
        self.count += 100
        self.node.wait_events(out=self.count)
        events = map(json.loads, self.output.read_text().splitlines()[-100:])
        return {
            event["geo"]["city_name"] if "geo" in event else event["user_agent"]["name"] for event in events
        }

    def wait_change(self, old, new):
        def is_new():
            names = self.names()
            assert names <= {old, new}
            return names == {new}

        self.node.wait_for(is_new, f"the name {new}")


@pytest.mark.parametrize("name", ["web-enrichment", "cef"])
def test_a_node_gives_what_the_example_shows(name, nodes, tmp_path):
    [source] = example(name)["sources"].values()
    for step in source["interceptors"]:
        if "file" in step:
            step["file"] = EXAMPLES / name / step["file"]
    sample = (EXAMPLES / name / "sample.log").read_bytes()
    events = through_node(nodes, tmp_path, sample * 2000, interceptors=source["interceptors"])
    assert events == [line["event"] for line in events_in(EXAMPLES / name / "expected.jsonl")] * 2000


@pytest.mark.parametrize("kind", ["geoip", "user_agent"])
def test_a_changed_file_is_taken_up_and_a_broken_one_is_not(kind, nodes, tmp_path):
    run = Enriching(nodes, tmp_path, kind)
    assert run.names() == {"first"}

    (tmp_path / "new").write_bytes(run.content("second"))
    (tmp_path / "new").rename(run.file)
    run.wait_change("first", "second")

    # As cp does it, with a long pause halfway.
    third = run.content("third")
    with run.file.open("wb", buffering=0) as file:
        assert run.names() == {"second"}
        file.write(third[: len(third) // 2])
        run.node.wait_for(lambda: "old content stays" in run.node.topology().get("error", ""), "the error")
        assert run.names() == {"second"}
        file.write(third[len(third) // 2 :])
    run.wait_change("second", "third")
    run.node.wait_for(lambda: "error" not in run.node.topology(), "the error to end")

    run.file.unlink()
    run.node.wait_for(lambda: "No such file" in run.node.topology().get("error", ""), "the error")
    assert run.names() == {"third"}


def test_without_a_temporary_folder_the_database_is_copied_to_memory(nodes, tmp_path):
    run = Enriching(nodes, tmp_path, "geoip", env={"TMPDIR": str(tmp_path / "missing")})
    os.truncate(run.file, 0)
    assert run.names() == {"first"}
    assert ["memfd:" in line for line in mapped_copies(run.node)] == [True]


def test_sources_share_one_mapping_of_a_large_database(nodes, tmp_path):
    networks = {f"11.{n >> 8}.{n & 255}.0/24": city(f"c{n}") for n in range(20_000)}
    networks["2001:db8::/32"] = city("six")
    path = tmp_path / "city.mmdb"
    path.write_bytes(database(networks, padding=130 * MIB))
    addresses = [network.partition("/")[0] for network in networks]
    (tmp_path / "in.log").write_text("\n".join(addresses) + "\n")
    source = tail(tmp_path / "in.log", interceptors=[{"type": "geoip", "file": path}])
    topology = pipeline(source, file_sink(tmp_path / "out", codec="json"))
    [source] = topology["sources"].values()
    topology["sources"] = {f"s{n}": source for n in range(10)}
    node = nodes.run(topology, "--threads", 4)
    node.wait_events(out=10 * len(networks))
    found = {(event["message"], event["geo"]["city_name"]) for event in events_in(tmp_path / "out")}
    names = [record["city"]["names"]["en"] for record in networks.values()]
    assert found == set(zip(addresses, names, strict=True))
    assert len(mapped_copies(node)) == 1
    status = dict(line.split(":") for line in Path(f"/proc/{node.pid}/status").read_text().splitlines())
    assert int(status["RssFile"].split()[0]) * 1024 < path.stat().st_size


def test_a_database_outside_the_allowed_folders_is_refused(nodes, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "city.mmdb").write_bytes(places("first"))
    (tmp_path / "logs/link.mmdb").symlink_to(tmp_path / "city.mmdb")

    def topology(*steps):
        return pipeline(tail(tmp_path / "logs/in.log", interceptors=list(steps)), {"type": "null"})

    node = nodes.run(topology(), "--allow-path", tmp_path / "logs")
    for name in ("city.mmdb", "logs/link.mmdb"):
        assert "--allow-" in node.try_reload(topology({"type": "geoip", "file": tmp_path / name}))


def test_more_user_agents_than_the_cache_holds(nodes, tmp_path):
    versions = [f"{n % 2000}.0" for n in range(20_000)]
    sample = "".join(f"Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/{v}\n" for v in versions)
    step = {"type": "user_agent", "file": UAP_CORE, "cache_size": "256KiB"}
    events = through_node(nodes, tmp_path, sample.encode(), interceptors=[step])
    found = [event["user_agent"] for event in events]
    assert [(agent["name"], agent["version"], agent["os"]["name"]) for agent in found] == [
        ("Firefox", version, "Linux") for version in versions
    ]
