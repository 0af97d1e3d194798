// A metric against tokens, cost or time, with a point for each side.

const PLOT = { width: 400, height: 290, left: 42, right: 30, top: 14, bottom: 28 };
const BEST_MEASURES = ["cost of an episode", "tokens an episode", "estimated tokens an episode", "characters processed an episode", "turns an episode"];

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

// Round values that span 0 and all of `values`, and where a value lies between the pixels `from` and `to`.
function scale(values, from, to) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (most - least || 1) / 5;
  const step = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const first = Math.floor(least / step);
  const last = Math.max(Math.ceil(most / step - 1e-9), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
  return { ticks, at: (value) => from + ((value / step - first) / (last - first)) * (to - from) };
}

function plotView(points, measure) {
  const { width, height, left, right, top, bottom } = PLOT;
  const x = scale(points.map((point) => point.spent), left, width - right);
  const y = scale(points.flatMap(({ figure }) => [figure.mean, ...(figure.ci95 ?? [])]), height - bottom, top);
  const short = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
  const across = (tick) => [shape("line", { x1: left, x2: width - right, y1: y.at(tick), y2: y.at(tick) }),
    shape("text", { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, short(tick))];
  const below = (tick) => shape("text", { x: x.at(tick), y: height - 8, "text-anchor": "middle" }, (measure.startsWith("cost") ? "$" : "") + short(tick));
  const words = ({ side, figure, spent }) => `${side.letter}, ${side.name}: ${fixed(figure.mean)} at ${amount(measure, spent)}`;
  // A letter goes to the right of its point, and then up or down until it covers no point and no letter.
  const taken = points.map((point) => ({ x: x.at(point.spent) - 5, y: y.at(point.figure.mean) + 4 }));
  const mark = (point) => {
    const [cx, cy, ends] = [x.at(point.spent), y.at(point.figure.mean), point.figure.ci95];
    const label = { x: cx + 8, y: cy + 4 };
    while (taken.some((other) => Math.abs(other.x - label.x) < 11 && Math.abs(other.y - label.y) < 12)) label.y += cy > height / 2 ? -12 : 12;
    taken.push(label);
    return shape("g", { class: "point" }, shape("title", {}, words(point)),
      ends && shape("line", { x1: cx, x2: cx, y1: y.at(ends[0]), y2: y.at(ends[1]) }),
      shape("circle", { cx, cy, r: 5 }), shape("text", label, point.side.letter));
  };
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": points.map(words).join("; ") },
    y.ticks.flatMap(across), x.ticks.map(below), points.map(mark));
}

function makePlot() {
  fill($("plot"), el("h2.menus", addressMenu("y", "Plotted metric", index.metrics.map((metric) => [metric, index.labels[metric]])),
    " against ", addressMenu("x", "Plotted cost", SPENT.map((name) => [name, name]))), el("div", { id: "drawing" }));
  $("plot").hidden = !SPENT.length || !index.metrics.length;
}

function showPlot() {
  if ($("plot").hidden) return;
  const ofAll = BEST_MEASURES.filter((name) => sides.every((side) => side.spent[name] !== null));
  const ofSeveral = BEST_MEASURES.slice(0, 2).filter((name) => sides.filter((side) => side.spent[name] !== null).length > 1);
  const measure = [address().get("x"), ...ofSeveral, ...ofAll, ...SPENT].find((name) => SPENT.includes(name));
  const metric = [address().get("y"), "reward", ...index.metrics].find((name) => index.metrics.includes(name));
  const all = sides.map((side) => ({ side, spent: side.spent[measure], figure: side.cells[index.columns.at(-1)][metric].figure }));
  const points = all.filter(({ spent, figure }) => spent !== null && figure);
  const lacking = all.filter((point) => !points.includes(point)).map(({ side }) => side.letter);
  [$("filter-x").value, $("filter-y").value] = [measure, metric];
  fill($("drawing"), plotView(points, measure), el("p.note", "Each line is a 95% interval.", lacking.length > 0 && ` Not measured in ${lacking.join(", ")}.`),
    el("p.key", sides.map((side) => el("span.argument", sideName(side)))));
}
