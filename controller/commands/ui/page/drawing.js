// Draws a graph that rollwayctl has laid out in columns and rows.

import { s } from "./dom.js";

const WIDTH = 236;
const GAP = 150;
const PADDING = 12;
const LINE = 17;
const MARGIN = 14;
// The width of a letter of the 11.5px monospace font in which boxes are written.
const LETTER = 7;

function clip(text, width) {
  const letters = [...text];
  const room = Math.floor(width / LETTER);
  return letters.length <= room ? text : letters.slice(0, Math.max(0, room - 1)).join("") + "…";
}

// A face is {title, tag, lines, figure, side, fill, state, hint, href}: a heading with a tag on its right,
// lines of detail, then a figure with another beside it, over a gauge that is `fill` full.
function drawBox(face, x, y, height) {
  const inner = WIDTH - 2 * PADDING;
  const pair = (style, row, left = "", right = "") => [
    s("text", { class: style, x: PADDING, y: row }, clip(left, inner - LETTER * (right.length + 1))),
    s("text", { class: "side", x: WIDTH - PADDING, y: row }, right),
  ];
  return s(
    face.href ? "a" : "g",
    { class: `box ${face.state ?? ""}`, href: face.href, transform: `translate(${x} ${y})` },
    s("title", {}, [face.title, ...face.lines, face.hint].filter(Boolean).join("\n")),
    s("rect", { class: "frame", width: WIDTH, height, rx: 5 }),
    pair("name", 21, face.title, face.tag),
    face.lines.map((line, i) => s("text", { x: PADDING, y: 21 + LINE * (i + 1) }, clip(line, inner))),
    pair("figure", height - 12, face.figure, face.side),
    face.fill > 0 &&
      s("rect", { class: "gauge", x: 3, y: height - 4, width: (WIDTH - 6) * face.fill, height: 3 }),
  );
}

// Level stretches between the points of each pair, joined by curves.
function route(points) {
  const steps = points.map(([x, y], i) => {
    if (i === 0) return `M${x} ${y}`;
    const [fromX, fromY] = points[i - 1];
    const bend = GAP / 2;
    return i % 2 === 0 ? `L${x} ${y}` : `C${fromX + bend} ${fromY} ${x - bend} ${y} ${x} ${y}`;
  });
  return steps.join("");
}

// A look is {label, state, hint}. The label sits in the middle of the first gap.
function drawArrow(look, points, isOptional) {
  const [endX, endY] = points.at(-1);
  const [[x0, y0], [x1, y1]] = points;
  const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
  const label = clip(look.label ?? "", GAP - 2 * LETTER);
  const width = LETTER * ([...label].length + 1);
  return s(
    "g",
    { class: `arrow ${look.state ?? ""}` },
    s("title", {}, [look.label, look.hint].filter(Boolean).join("\n")),
    s("path", { class: isOptional ? "line optional" : "line", d: route(points) }),
    s("path", { class: "head", d: `M${endX + 6} ${endY}l-7 -3.5v7z` }),
    label && [
      s("rect", { x: x - width / 2, y: y - 7, width, height: 14 }),
      s("text", { x, y: y + 4 }, label),
    ],
  );
}

export function drawGraph(graph, faceOf, lookOf) {
  const faces = graph.boxes.map(faceOf);
  const height = 52 + LINE * Math.max(0, ...faces.map((face) => face.lines.length));
  const left = (column) => MARGIN + column * (WIDTH + GAP);
  const top = (row) => MARGIN + row * (height + MARGIN);
  const boxes = new Map(graph.boxes.map((box) => [box.id, box]));

  const pointsOf = (arrow) => {
    const [from, to] = [boxes.get(arrow.from), boxes.get(arrow.to)];
    const via = (arrow.via ?? []).flatMap((row, i) => [
      [left(from.column + i + 1), top(row)],
      [left(from.column + i + 1) + WIDTH, top(row)],
    ]);
    const points = [[left(from.column) + WIDTH, top(from.row)], ...via, [left(to.column) - 7, top(to.row)]];
    return points.map(([x, y]) => [x, y + height / 2]);
  };
  const rows = [...graph.boxes.map((box) => box.row), ...graph.arrows.flatMap((arrow) => arrow.via ?? [])];
  const width = left(Math.max(0, ...graph.boxes.map((box) => box.column))) + WIDTH + MARGIN;
  return s(
    "svg",
    {
      class: width > 900 ? "graph broad" : "graph",
      width,
      viewBox: `0 0 ${width} ${top(Math.max(0, ...rows) + 1)}`,
    },
    graph.arrows.map((arrow) => drawArrow(lookOf(arrow, boxes), pointsOf(arrow), arrow.optional)),
    graph.boxes.map((box, i) => drawBox(faces[i], left(box.column), top(box.row), height)),
  );
}
