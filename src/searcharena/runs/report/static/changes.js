// The list of tasks, by how each changed from one side to another.

const TASKS_A_PAGE = 6;
const NO_CHOICE = { task: null, page: null, "rollout-a": null, "rollout-b": null };
const DIRECTIONS = { better: "Better", worse: "Worse", same: "The same", unpaired: "Not scored in both" };

const tasks = index.questions.map((task, number) => ({ ...task, number }));
const sources = [...new Set(tasks.flatMap((task) => task.source ?? []))];
const placeOf = (task) => ({ ...NO_CHOICE, task: task.key });
const sideNamed = (letter) => sides.find((side) => side.letter === letter);

// The two sides and the metric that the address names. A page with one side pairs it with itself.
function pairing() {
  const parts = address();
  const metric = index.task_metrics.find((name) => name === parts.get("metric")) ?? "reward";
  return { a: sideNamed(parts.get("a")) ?? sides[0], b: sideNamed(parts.get("b")) ?? sides[1] ?? sides[0], metric };
}

// The tasks that fit the words and the source, each with its `change`, the largest first.
function tasksFitting({ a, b, metric }) {
  const [words, source] = [wantedWords(), address().get("source")];
  const found = tasks.filter((task) => (!source || task.source === source) &&
    words.every((word) => (task.plain ??= plainText(`${task.id} ${task.text}`)).includes(word)));
  for (const task of found) {
    const [before, after] = [a, b].map((side) => task.values[metric][side.number]);
    task.change = before === null || after === null ? null : after - before;
    task.direction = task.change === null ? "unpaired" : task.change > 0 ? "better" : task.change < 0 ? "worse" : "same";
  }
  const size = ({ change }) => (change === null ? -1 : Math.abs(change));
  return found.sort((one, other) => size(other) - size(one));
}

function makeChanges() {
  const sideMenu = (name, label) => addressMenu(name, label, sides.map((side) => [side.letter, `${side.letter}: ${side.name}`]), NO_CHOICE);
  fill($("pairing"), sides.length > 1 ? ["Tasks, from ", sideMenu("a", "From the run"), " to ", sideMenu("b", "To the run")] : "Tasks");
  fill($("filters"), searchBox("Find tasks", "Words of a question, or a task id", NO_CHOICE),
    addressMenu("metric", "Metric", index.task_metrics.map((metric) => [metric, `By ${index.labels[metric]}`]), NO_CHOICE),
    sources.length > 1 && addressMenu("source", "source", [["", "Any source"], ...sources.map((name) => [name, name])], NO_CHOICE));
}

function showDirections(fitting) {
  const button = (direction, label, n) => el("button.count", `${label} `, el("b", brief(n)),
    { id: `direction-${direction ?? "all"}`, ariaPressed: address().get("change") === direction, onclick: () => navigate({ ...NO_CHOICE, change: direction }) });
  const counted = Object.entries(DIRECTIONS).map(([direction, label]) => [direction, label, fitting.filter((task) => task.direction === direction).length]);
  fill($("directions"), sides.length > 1 && [button(null, "All", fitting.length),
    counted.filter(([direction, , n]) => n > 0 || direction !== "unpaired").map((each) => button(...each))]);
}

function showChanges({ a, b, metric }, found, chosen) {
  const pair = a === b ? [a] : [a, b];
  const shown = showPages(found, chosen, TASKS_A_PAGE);
  const tabStop = shown.includes(chosen) ? chosen : shown[0];
  const line = (task) => listLine(task, found, chosen, placeOf, [
    el("td", link("a", placeOf(task), goToEpisode, { id: `open-${task.number}`, tabIndex: task === tabStop ? 0 : -1, title: task.headline }, task.headline),
      sources.length > 1 && el("small", task.source)),
    pair.map((side) => labelled(side.letter, "td.value", fixed(task.values[metric][side.number]))),
    a !== b && el(`td.change.${{ better: "good", worse: "bad" }[task.direction] ?? ""}`, task.change === null ? "–" : signed(task.change))]);
  const menus = { a: a.letter, b: b.letter, metric, source: address().get("source") ?? "" };
  for (const [name, value] of Object.entries(menus)) Object.assign($(`filter-${name}`) ?? {}, { value });
  showSearchBox();
  fill($("tasks").tHead, el("tr", el("th", "Question"), pair.map((side) => el("th", side.letter)), a !== b && el("th", "Change")));
  fill($("tasks").tBodies[0], shown.map(line));
  $("tasks").hidden = !found.length;
  $("nothing").hidden = found.length > 0 || !tasks.length;
}
