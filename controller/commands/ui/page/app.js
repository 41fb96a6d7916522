// Keeps asking for the fleet, and shows the view that the address names.

import { ask } from "./api.js";
import { h, patch } from "./dom.js";
import { fleetView } from "./fleet_view.js";
import { count, moment, sum } from "./format.js";
import { nodeView } from "./node_view.js";
import { here, near, to } from "./place.js";
import { topologyView } from "./topology_view.js";
import { remember } from "./trends.js";

const PAUSE = 2000;

let fleet;
let outage;
let drawings = 0;

function sidebar(place) {
  const item = (target, isCurrent, name, nodes) =>
    h(
      "a",
      { href: to(target), "aria-current": isCurrent },
      h("span", {}, name),
      h("small", {}, count(nodes)),
    );
  return h(
    "nav",
    {},
    h(
      "a",
      { class: "brand", href: "#" },
      h("img", { src: "icon.svg", alt: "", width: 18, height: 18 }),
      "Rollway",
    ),
    fleet && [
      item({}, !place.topology && !place.node, "Fleet", fleet.nodes.length),
      h("h2", {}, "Topologies"),
      fleet.topologies.map(({ name, running }) =>
        item(
          { topology: name },
          place.topology === name,
          name,
          sum(running, ({ nodes }) => nodes),
        ),
      ),
      h(
        "footer",
        {},
        h("p", {}, fleet.zookeeper),
        h("p", {}, moment(fleet.at)),
        h("p", {}, `rollwayctl ${fleet.release}`),
      ),
    ],
  );
}

function banner(failure) {
  if (failure)
    return `${failure}. ${fleet ? `This is the fleet as of ${moment(fleet.at)}. ` : ""}The page keeps trying.`;
  return fleet?.observed === false && "These credentials may only read, so nodes report every 30 seconds.";
}

async function draw() {
  const drawing = ++drawings;
  const place = here();
  const view = place.node ? nodeView : place.topology ? topologyView : fleetView;
  let failure = outage;
  let content;
  // Only the fleet's view needs no further report. In an outage, the others keep what they show.
  if (fleet && (!outage || view === fleetView)) {
    content = await view(fleet, place).catch((error) => void (failure = error.message));
  }
  if (drawing !== drawings) return;
  const page = document.getElementById("page");
  const main = content ? h("main", {}, content) : (page.querySelector("main")?.cloneNode(true) ?? h("main"));
  const notice = h("div", { class: "banner", role: "status" }, banner(failure));
  patch(
    page,
    h("div", { id: "page", class: failure && "stale" }, sidebar(place), h("div", {}, notice, main)),
  );
  document.title = `${place.node ?? place.topology ?? "Fleet"} · Rollway`;
}

// A hidden tab asks nothing, so that the nodes can go back to reporting seldom.
async function refresh() {
  if (!document.hidden) {
    try {
      fleet = await ask("fleet");
      outage = undefined;
      remember(fleet);
    } catch (error) {
      outage = error.message;
    }
    await draw();
  }
  setTimeout(refresh, PAUSE);
}

addEventListener("hashchange", async ({ oldURL }) => {
  const before = new URLSearchParams(new URL(oldURL).hash.slice(1));
  await draw();
  if (["node", "topology"].some((key) => before.get(key) !== (here()[key] ?? null))) scrollTo(0, 0);
});
addEventListener("input", ({ target }) => {
  history.replaceState(null, "", near({ filter: target.value, page: 0 }));
  draw();
});
refresh();
