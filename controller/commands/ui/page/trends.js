// Each topology's recent intake. Nothing stores it, so it starts when the page is opened.

import { s } from "./dom.js";

const SPAN = 120_000;
const WIDTH = 110;
const HEIGHT = 16;

let samples = [];

export function remember({ at, topologies }) {
  const rates = new Map(topologies.map(({ name, rates }) => [name, rates?.in]));
  samples = [...samples.filter((sample) => at - sample.at < SPAN), { at, rates }];
}

export function sparkline(name) {
  const known = samples.filter(({ rates }) => rates.get(name) !== undefined);
  const top = 1.2 * Math.max(1, ...known.map(({ rates }) => rates.get(name)));
  const spot = ({ at, rates }) =>
    `${WIDTH * (1 - (samples.at(-1).at - at) / SPAN)},${HEIGHT - 1 - (rates.get(name) / top) * (HEIGHT - 2)}`;
  return s(
    "svg",
    { class: "spark", width: WIDTH, height: HEIGHT, "aria-hidden": true },
    s("polyline", { points: known.map(spot).join(" ") }),
  );
}
