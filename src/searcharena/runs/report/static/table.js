// The table of `compare`: a row for each side, with its changes from the first.

const letterOf = (n) => (n < 26 ? "" : letterOf(Math.floor(n / 26) - 1)) + String.fromCharCode(65 + (n % 26));
const sides = index.sides.map((side, number) => ({ ...side, number, letter: letterOf(number) }));
const sideName = (side) => [el("span.letter", side.letter), " ", side.name];
const signed = (value, digits = 3) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "exceptZero" });
const amount = (name, value) => (value === null ? "–" : name.startsWith("cost") ? dollars(value) : brief(value >= 100 ? Math.round(value) : value));

// The measures of time, tokens and money that any side has.
const SPENT = Object.keys(sides[0].spent).filter((name) => sides.some((side) => side.spent[name] !== null));

function labelled(label, name, ...children) {
  const cell = el(name, children);
  cell.dataset.label = label;
  return cell;
}

function changeView(metric, { difference, significant }) {
  const ends = (pair) => pair.map((end) => signed(end, 2)).join(" to ");
  const tone = significant && index.task_metrics.includes(metric) ? (difference.mean > 0 ? "good" : "bad") : "";
  return el(`small.change.${tone}`, el(significant ? "b" : "span", signed(difference.mean), significant && "*"),
    difference.ci95 && ` (${ends(difference.ci95)})`, difference.with_faults && `, with faults ${ends(difference.with_faults)}`);
}

function figureView(side, metric, source) {
  const { figure, change } = side.cells[source][metric];
  if (!figure) return "–";
  return [el("b", fixed(figure.mean)), " ", el("span.faint", intervalWords(figure)),
    figure.with_faults && el("small.bad", `with faults ${faultWords(figure)}`), change && changeView(metric, change)];
}

// Each of `columns` is a title, and a function that gives a side's cell.
function grid(title, columns, describe = () => null) {
  const line = (side) => el("tr", el("th", { scope: "row" }, sideName(side), describe(side)),
    columns.map(([label, cellOf]) => labelled(label, "td", cellOf(side))));
  return el("table.figures", el("thead", el("tr", el("th", title), columns.map(([label]) => el("th", label)))), el("tbody", sides.map(line)));
}

function showTable() {
  const played = (side) => el("small", [side.player, count(side.episodes, "episode"), side.faults && count(side.faults, "fault")].filter(Boolean).join(" · "));
  const overall = index.metrics.map((metric) => [index.labels[metric], (side) => figureView(side, metric, index.columns.at(-1))]);
  const bySource = (metric) => grid(index.labels[metric], index.columns.map((source) => [source, (side) => figureView(side, metric, source)]));
  const folded = (id, title, ...children) => el("details", { id }, el("summary", title), children);
  fill($("table"), grid("Run", overall, played),
    el("p.note", "Means with 95% intervals.", sides.length > 1 && " Beneath each is its change from A over the tasks in common; * marks a significant one."),
    index.columns.length > 1 && folded("by-source", "By source", { open: sides.length === 1 }, index.metrics.map(bySource)),
    SPENT.length > 0 && folded("spent", "Time, tokens and cost", grid("Run", SPENT.map((name) => [name, (side) => amount(name, side.spent[name])]))));
}
