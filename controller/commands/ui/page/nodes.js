// The table of nodes. However many there are, it draws one page of them.

import { h } from "./dom.js";
import { age, count, counted } from "./format.js";
import {
  chips,
  labelsOf,
  loadColumns,
  mark,
  nodeLink,
  note,
  section,
  stateOf,
  table,
  topologyLink,
} from "./parts.js";
import { here, near } from "./place.js";

const PAGE = 50;
const byName = new Intl.Collator("en", { numeric: true }).compare;

const versionsOf = (node) =>
  node.topologies.map(({ name, running }) => (running ? `${name}@${running}` : name));

function matches(node, words) {
  const text = [node.id, ...labelsOf(node), ...versionsOf(node), ...node.problems].join("\n").toLowerCase();
  return words.every((word) => text.includes(word));
}

function columnsAt(now) {
  return [
    {
      key: "node",
      title: "Node",
      class: "tight",
      value: () => 0,
      cell: (node) => [mark(stateOf(node)), nodeLink(node.id)],
    },
    {
      title: "Runs",
      class: "list",
      cell: (node) => versionsOf(node).map((text, i) => topologyLink(node.topologies[i].name, text)),
    },
    { title: "Labels", class: "labels", cell: (node) => chips(labelsOf(node)) },
    ...loadColumns,
    {
      key: "heard",
      title: "Heard",
      class: "number",
      value: (node) => -node.heard,
      cell: (node) => h("span", { class: "faint" }, age(now - node.heard)),
    },
    {
      key: "problems",
      title: "Problems",
      class: "wide",
      value: (node) => ["good", "off", "bad"].indexOf(stateOf(node)),
      cell: ({ problems, live }) =>
        problems.length > 0 &&
        h("div", { class: live ? "problem" : "faint", title: problems.join("\n") }, problems.join("; ")),
    },
  ];
}

function pager(page, total) {
  const step = (text, target) =>
    target >= 0 && target * PAGE < total
      ? h("a", { href: near({ page: target }) }, text)
      : h("span", { class: "faint" }, text);
  const range = `${count(page * PAGE + 1)}–${count(Math.min(total, (page + 1) * PAGE))} of ${count(total)}`;
  return total > PAGE
    ? [step("Previous", page - 1), h("span", {}, range), step("Next", page + 1)]
    : counted(total, "node");
}

export function nodeTable(nodes, now) {
  const { filter = "", sort, page: wanted } = here();
  const columns = columnsAt(now);
  const order = columns.find((column) => column.key && column.key === sort) ?? columns.at(-1);
  const words = filter.toLowerCase().split(/\s+/);
  const rows = nodes.filter((node) => matches(node, words));
  rows.sort((a, b) => (order.value(b) ?? 0) - (order.value(a) ?? 0) || byName(a.id, b.id));
  const page = Math.max(0, Math.min(parseInt(wanted) || 0, Math.ceil(rows.length / PAGE) - 1));

  const heading = (column) =>
    column.key
      ? h("a", { href: near({ sort: column.key, page: 0 }), "aria-current": column === order }, column.title)
      : column.title;
  const search = h("input", {
    type: "search",
    name: "filter",
    value: filter,
    placeholder: "Filter by name, label, version or problem",
    "aria-label": "Filter the nodes",
  });
  return section(
    "Nodes",
    [search, pager(page, rows.length)],
    rows.length > 0
      ? table(columns, rows.slice(page * PAGE, (page + 1) * PAGE), heading)
      : note("No node matches."),
  );
}
