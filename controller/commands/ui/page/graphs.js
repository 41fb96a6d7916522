// What the boxes and arrows of the two kinds of graph say.

import { h } from "./dom.js";
import { drawGraph } from "./drawing.js";
import { count, counted, perSecond, size, sum } from "./format.js";
import { to } from "./place.js";

const stateOf = (figures) => (figures.troubled ? "bad" : figures.rate > 0 ? "busy" : undefined);

const troubleOf = ({ trouble, troubled }) =>
  troubled > 1 ? `${trouble} (and on ${troubled - 1} more)` : trouble;

function sideOf(box) {
  if (box.troubled) return "in trouble";
  if (box.waiting) return "waits for room";
  if (box.fullest > 0) return `${Math.round(box.fullest * 100)}% full`;
  if (box.lag > 0) return `lag ${size(box.lag)}`;
  return box.connections === undefined ? "" : counted(box.connections, "client");
}

export function topologyGraph(graph) {
  const faceOf = (box) => ({
    title: box.name,
    tag: `${box.type} ${box.kind}`,
    lines: [box.detail, box.steps?.join(" › ")].filter(Boolean),
    figure: box.queued === undefined ? perSecond(box.rate) : `${count(box.queued)} queued`,
    side: sideOf(box),
    fill: box.fullest,
    state: box.waiting && !box.troubled ? "slow" : stateOf(box),
    hint: troubleOf(box),
  });
  // Only sources and sinks count what passes, so an arrow takes after the end that is one.
  const lookOf = (arrow, boxes) => {
    const end = boxes.get(arrow.to);
    return {
      label: arrow.label,
      state: end.kind === "sink" ? stateOf(end) : stateOf({ rate: boxes.get(arrow.from).rate }),
    };
  };
  const troubles = graph.boxes.filter((box) => box.troubled);
  return [
    h("div", { class: "sheet" }, drawGraph(graph, faceOf, lookOf)),
    troubles.map((box) => h("p", { class: "problem" }, `${box.id} on ${troubleOf(box)}`)),
  ];
}

export function flowGraph({ flow, topologies }) {
  const byName = new Map(topologies.map((topology) => [topology.name, topology]));
  const faceOf = (box) => {
    if (box.kind === "destination") {
      const arriving = flow.arrows.filter((arrow) => arrow.to === box.id && arrow.rate !== undefined);
      const figure = arriving.length > 0 ? perSecond(sum(arriving, (arrow) => arrow.rate)) : "";
      return { title: box.name, lines: [box.detail ?? ""], figure, state: "outside" };
    }
    const { running = [], offline, rates, queued } = byName.get(box.name) ?? {};
    return {
      title: box.name,
      tag: running
        .slice(-3)
        .map(({ version }) => `@${version}`)
        .join(" "),
      lines: [
        counted(
          sum(running, ({ nodes }) => nodes),
          "node",
        ) + (offline ? `, ${count(offline)} offline` : ""),
      ],
      figure: rates ? `${perSecond(rates.in)} in` : "",
      side: queued > 0 ? `${count(queued)} queued` : "",
      href: to({ topology: box.name }),
    };
  };
  const lookOf = (arrow) => ({
    label: arrow.troubled && !arrow.rate ? "blocked" : perSecond(arrow.rate),
    state: stateOf(arrow),
    hint: troubleOf(arrow),
  });
  return h("div", { class: "sheet" }, drawGraph(flow, faceOf, lookOf));
}
