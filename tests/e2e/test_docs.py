"""The manual and the generated files agree with the programs."""

import json
import re

import jsonschema
import pytest

from testbed.lines import Log
from testbed.places import ROOT
from testbed.ports import free_address
from testbed.s3 import s3_sink
from testbed.topologies import pipeline

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("schemas/*.md")),
]


def without_code(page):
    return re.sub(
        r"```.*?```|`[^`\n]*`",
        lambda code: "" if "```" in code[0] else code[0].replace("](", ""),
        page.read_text(),
        flags=re.S,
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def whole_topologies():
    blocks = (block for page in PAGES for block in re.findall(r"```jsonc?\n(.*?)```", page.read_text(), re.S))
    documented = [
        block
        for block in blocks
        if all(re.search(rf'^ {{0,2}}"{key}": [{{"]', block, re.M) for key in ("name", "sources", "sinks"))
        and '"type"' in block
    ]
    return documented + [path.read_text() for path in sorted(ROOT.glob("ops/examples/*/topology.json"))]


def as_plain_json(text):
    kept = re.sub(r'("(?:\\.|[^"\\])*")|//[^\n]*', lambda match: match[1] or "", text)
    return json.loads(re.sub(r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])', lambda match: match[1] or "", kept))


@pytest.mark.parametrize(
    ("path", "flags"), [("schemas/topology.schema.json", []), ("docs/components.md", ["--markdown"])]
)
def test_generated_files_match_the_declarations(offline_ctl, path, flags):
    command = " ".join(["rollwayctl schema", *flags])
    assert (ROOT / path).read_text() == offline_ctl("schema", *flags).stdout, f"run: {command} > {path}"


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_documented_topologies_pass_validate_and_the_schema(offline_ctl, tmp_path):
    schema = jsonschema.Draft7Validator(json.loads((ROOT / "schemas/topology.schema.json").read_text()))
    schema.check_schema(schema.schema)
    topologies = whole_topologies()
    assert len(topologies) >= 10
    for text in topologies:
        (tmp_path / "example.json").write_text(text)
        offline_ctl("validate", tmp_path / "example.json")
        schema.validate(as_plain_json(text))
    assert not schema.is_valid(as_plain_json(topologies[0].replace('"paths"', '"pahts"')))


def test_documented_topologies_run_on_a_node(nodes, kafka, s3, bucket, front, tmp_path):
    server = front()
    for number, text in enumerate(whole_topologies()):
        topology = as_plain_json(text)
        log = Log(tmp_path / f"logs-{number}/app.log")
        log.write(2)
        collector = nodes.run(pipeline({"type": "relay", "listen": free_address()}, {"type": "null"}))
        # Nothing may go to the hosts that the manual names.
        local = {
            "brokers": [kafka.address],
            "hosts": [collector.topology()["sources"]["in"]["listen"]],
            "listen": "127.0.0.1:0",
            "paths": [log.path],
            "url": server.url,
            "password": "unused",
        }
        for part in [*topology["sources"].values(), *topology["sinks"].values()]:
            part |= {key: value for key, value in local.items() if key in part}
            if part["type"] == "s3":
                part |= s3_sink(s3.url, bucket)
            if part["type"] == "elasticsearch":
                part["hosts"] = [server.url]
                part.pop("tls", None)
            for step in part.get("interceptors", []):
                if step["type"] == "geoip":
                    step["file"] = ROOT / "ops/examples/web-enrichment/sample.mmdb"
        node = nodes.run(topology, "--label", "dc=east")
        if any("paths" in source for source in topology["sources"].values()):
            node.wait_taken(1)
        assert (node.topology()["state"], node.stop()) == ("running", 0)
