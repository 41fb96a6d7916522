// One node: what is wrong with it, the graphs that it runs, and the files that it follows.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { age, size } from "./format.js";
import { topologyGraph } from "./graphs.js";
import { chips, labelsOf, loadTiles, mark, note, section, stateOf, table, topologyLink } from "./parts.js";

const bytes = (title, key) => ({
  title,
  class: "number",
  cell: (file) => (key in file ? size(file[key]) : ""),
});

const fileColumns = [
  { title: "File", class: "wide", cell: (file) => h("div", { title: file.path }, file.path) },
  { title: "Source", class: "tight", cell: (file) => file.source },
  bytes("Size", "size"),
  bytes("Acknowledged", "acknowledged"),
  bytes("Lag", "lag"),
  {
    title: "State",
    class: "labels",
    cell: (file) => file.trouble ?? (file.deleted ? "deleted" : file.rotated_to ? "rotated" : "followed"),
  },
];

function topologySection([name, status], graphs) {
  const graph = graphs.find(({ topology }) => topology === name);
  const files = Object.entries(status.sources ?? {}).flatMap(([source, { files = [] }]) =>
    files.map((file) => ({ ...file, source })),
  );
  return section(
    topologyLink(name, status.running ? `${name}@${status.running}` : name),
    [status.state, status.target && `target ${status.target}`, status.pinned && "pinned"]
      .filter(Boolean)
      .join(", "),
    graph?.error ? h("p", { class: "problem" }, graph.error) : graph && topologyGraph(graph),
    files.length > 0 && table(fileColumns, files),
  );
}

export async function nodeView(fleet, place) {
  if (!fleet.nodes.some(({ id }) => id === place.node))
    return [h("h1", {}, place.node), note("The fleet has no such node.")];
  const node = await ask("node", { id: place.node });
  const topologies = Object.entries(node.status?.topologies ?? {});
  const facts = [
    node.host,
    node.status && `rollwayd ${node.status.version}`,
    `heard ${age(fleet.at - node.heard)} ago`,
  ];
  return [
    h(
      "h1",
      {},
      mark(stateOf(node)),
      node.id,
      h("small", {}, chips(labelsOf(node)), facts.filter(Boolean).join(" · ")),
    ),
    h("dl", { class: "tiles" }, loadTiles(node)),
    h(
      "div",
      {},
      node.problems.length > 0 &&
        section(
          "Problems",
          "",
          node.problems.map((text) => h("p", { class: "problem" }, text)),
        ),
    ),
    h(
      "div",
      {},
      topologies.length > 0
        ? topologies.map((entry) => topologySection(entry, node.graphs))
        : note("It runs no topology."),
    ),
    h(
      "details",
      { class: "sheet" },
      h("summary", {}, "Its status record"),
      h("pre", {}, JSON.stringify(node.status, null, 2)),
    ),
  ];
}
