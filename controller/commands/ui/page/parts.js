// The pieces that several views are made of.

import { h, s } from "./dom.js";
import { age, count, rate, size, sum } from "./format.js";
import { to } from "./place.js";

export const section = (title, aside, ...content) =>
  h("section", {}, h("header", {}, h("h2", {}, title), h("div", { class: "aside" }, aside)), content);

export const note = (...content) => h("p", { class: "note" }, content);

export const nodeLink = (id) => h("a", { href: to({ node: id }) }, id);

export const topologyLink = (name, text = name) => h("a", { href: to({ topology: name }) }, text);

export const chips = (texts) => texts.map((text) => h("span", { class: "chip" }, text));

export const labelsOf = (node) => Object.entries(node.labels).map(([key, value]) => `${key}=${value}`);

// A mark whose shape tells as much as its colour: "good", "bad" or "off".
export const mark = (state) =>
  h("span", {
    class: `mark ${state}`,
    role: "img",
    "aria-label": { good: "well", bad: "in trouble", off: "offline" }[state],
  });

export const stateOf = (node) => (!node.live ? "off" : node.problems.length > 0 ? "bad" : "good");

// A column is {title, cell(row), class}. `heading` may make more of a title than its text.
export function table(columns, rows, heading = (column) => column.title) {
  const head = columns.map((column) => h("th", { class: column.class, scope: "col" }, heading(column)));
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map((column) => h("td", { class: column.class }, column.cell(row))),
    );
  return h(
    "div",
    { class: "sheet" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows.map(line))),
  );
}

const figure = (key, title, value, format) => ({
  key,
  title,
  value,
  class: "number",
  cell: (row) => h("span", { class: !value(row) && "faint" }, format(value(row))),
});

// For any row that has a load: a node's or a topology's.
export const loadColumns = [
  figure("in", "In/s", (row) => row.rates?.in, rate),
  figure("out", "Out/s", (row) => row.rates?.out, rate),
  figure("queued", "Queued", (row) => row.queued, count),
  figure("lag", "File lag", (row) => row.lag, size),
];

export const tile = (label, value, isBad = false) =>
  h("div", { class: isBad ? "tile bad" : "tile" }, h("dt", {}, label), h("dd", {}, value));

export function loadTiles(load) {
  const lossTile = (label, value) => tile(label, rate(value), value > 0);
  return [
    tile("In/s", rate(load.rates?.in)),
    tile("Out/s", rate(load.rates?.out)),
    tile("Filtered/s", rate(load.rates?.filtered)),
    lossTile("Dead letters/s", load.rates?.dead_lettered),
    lossTile("Dropped/s", load.rates?.dropped),
    tile("Queued", count(load.queued)),
    tile("File lag", size(load.lag)),
  ];
}

const STAGES = ["updated", "rejected", "waiting", "pinned", "offline"];

function rollout(topology, target, now) {
  const { version, author, started, nodes, halted, driven } = target.rollout;
  const stages = STAGES.filter((stage) => nodes[stage]);
  const total = sum(stages, (stage) => nodes[stage]);
  let left = 0;
  const segment = (stage) =>
    s("rect", { class: stage, x: (left += nodes[stage]) - nodes[stage], width: nodes[stage], height: 1 });
  const hitch = halted
    ? `Halted: ${halted}`
    : !driven && "No command drives it. Run rollwayctl rollout with --resume or --abort.";
  return h(
    "div",
    { class: "rollout" },
    h(
      "p",
      {},
      h("strong", {}, topologyLink(topology, `${topology}@${version}`)),
      ` to ${target.name} (${target.members}), ${target.stable ? `in place of version ${target.stable}` : "for the first time"}`,
      h("span", { class: "aside" }, `${author}, ${age(now - started)} ago`),
    ),
    s(
      "svg",
      { class: "bar", viewBox: `0 0 ${total || 1} 1`, preserveAspectRatio: "none", "aria-hidden": true },
      stages.map(segment),
    ),
    h(
      "p",
      { class: "legend" },
      stages.map((stage) => h("span", { class: stage }, `${count(nodes[stage])} ${stage}`)),
    ),
    hitch && h("p", { class: "problem" }, hitch),
  );
}

export function rollouts(topologies, now) {
  const all = topologies.flatMap(({ name, targets }) =>
    targets.filter((target) => target.rollout).map((target) => rollout(name, target, now)),
  );
  return all.length > 0 && section("Rolling out", "", all);
}
