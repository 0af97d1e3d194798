// Draws the page of several runs from its address. A chosen task shows its episodes side by side.

const MOST_OPEN_WARNINGS = 2;
const runs = index.runs.map(withWords);

function showHeader() {
  const title = sides.length > 1 ? `${count(sides.length, "run")} compared` : sides[0].name;
  const warnings = index.warnings.map((words) => el("p.caveat", words));
  document.title = `${title} · searcharena`;
  fill($("top"), el("h1", title), el("p.note", [count(tasks.length, "task"), sources.join(", ")].filter(Boolean).join(" · ")),
    warnings.length <= MOST_OPEN_WARNINGS ? warnings
      : el("details.caveat", el("summary", `${count(warnings.length, "warning")} about this comparison`), index.warnings.map((words) => el("p", words))));
}

// One side's episode of a task. `name` is "a" or "b", and the address counts its rollouts from 0.
async function sideOf(task, side, name) {
  const rows = task.rows.filter((row) => row.side === side.number).sort((one, other) => one.rollout - other.rollout);
  const row = rows[address().get(`rollout-${name}`)] ?? rows[0];
  const [whole, episode] = row ? await Promise.all([unpack(row.at), unpack(row.episode)]) : [];
  const rollout = (other, n) => rolloutLink(other, other === row, { [`rollout-${name}`]: n }, `rollout-${name}-${n}`);
  const view = el("div.side", { id: `side-${name}`, tabIndex: -1 }, el("h3", sideName(side)),
    rows.length > 1 && el("div.rollouts", rows.map(rollout)),
    row ? [aboutView(runs[row.run], row, episode), episodeView(runs[row.run], row, whole, episode)] : el("p.note", "This run has no episode of this task."));
  return { whole, view };
}

// The task's value in every run. Each leads to that run's episode.
function othersView(task, { a, b, metric }) {
  const other = (side) => link("a.button", { b: side.letter, "rollout-b": null, page: null }, null,
    { id: `other-${side.letter}`, ariaCurrent: side === b, title: side.name }, `${side.letter}: `, el("b", fixed(task.values[metric][side.number], 2)));
  return sides.length > 2 && el("div.rollouts", el("span.faint", `Set beside ${a.letter}:`), sides.filter((side) => side !== a).map(other));
}

let latestDrawing;

// `task` is null where the address names one that the runs lack.
async function showPair(task, pair, found) {
  const drawing = (latestDrawing = Symbol());
  if (!task) return fill($("episode"), task === null ? el("p.caveat", "These runs have no task at this address. Choose one from the list.") : el("p.note", "No task is chosen."));
  const shown = await Promise.all([sideOf(task, pair.a, "a"), ...(pair.a === pair.b ? [] : [sideOf(task, pair.b, "b")])]);
  if (drawing !== latestDrawing) return;
  const goToOtherSide = () => {
    $("side-b").focus({ preventScroll: true });
    $("side-b").scrollIntoView();
  };
  keepingFocus(() => fill($("episode"),
    el("nav", { ariaLabel: "Other episodes" }, stepping(task, found, placeOf), othersView(task, pair)),
    questionView(task, shown.find(({ whole }) => whole)?.whole),
    task.rows.length === 0 ? el("p.caveat", NO_ROOM) : [
      shown.length > 1 && el("button", { id: "to-other-side", onclick: goToOtherSide }, `Down to ${pair.b.letter}'s episode`),
      el("div.pair", shown.map(({ view }) => view))]));
}

function draw() {
  const [parts, pair] = [address(), pairing()];
  const fitting = tasksFitting(pair);
  const found = fitting.filter((task) => !parts.has("change") || task.direction === parts.get("change"));
  const chosen = parts.has("task") ? tasks.find((task) => task.key === parts.get("task")) ?? null : found[0];
  if (chosen) completeAddress({ task: chosen.key });
  keepingFocus(() => {
    showPlot();
    showDirections(fitting);
    showChanges(pair, found, chosen);
  });
  return showPair(chosen, pair, found);
}

function goToList() {
  $("changes").scrollIntoView({ block: "nearest" });
  ($("tasks").querySelector("a[tabindex='0']") ?? $("filter-text")).focus();
}

showHeader();
showTable();
makePlot();
makeChanges();
connectKeys();
followAddress();
addEventListener("hashchange", followAddress);
$("clear").onclick = () => navigate({ ...NO_CHOICE, text: null, source: null, change: null }).then(goToList);
