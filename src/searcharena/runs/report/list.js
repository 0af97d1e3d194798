// The list of episodes: its filters, its order and its pages.

const NARROW = matchMedia("(max-width: 1000px)");
const NO_CHOICE = { task: null, rollout: null, page: null };
const OWN_NAMES = ["task", "rollout", "page", "sort", "text", "fact", "outcome", "ending"];
const MOST_DOTS = 8;

// The name in the address of the filter for a kind of group.
const filterName = (kind) => (OWN_NAMES.includes(kind) ? `group-${kind}` : kind);
const present = (order, valuesOf) => order.filter((value) => rows.some((row) => valuesOf(row).includes(value)));

const FILTERS = [
  ...[...new Set(rows.flatMap((row) => Object.keys(row.groups)))].map((kind) => ({
    name: filterName(kind), label: kind, valuesOf: (row) => [row.groups[kind]],
    options: [...new Set([...(run.group_order[kind] ?? []), ...rows.flatMap((row) => row.groups[kind] ?? [])])],
  })),
  { name: "outcome", label: "outcome", valuesOf: (row) => [row.outcome], options: present(Object.keys(OUTCOME_TONES), (row) => [row.outcome]) },
  { name: "fact", label: FACT, valuesOf: (row) => row.diagnosis, options: rows.some((row) => row.diagnosis.length) ? STAGES.map((stage) => stage.fate) : [] },
  { name: "ending", label: "ending", valuesOf: (row) => [row.stop], options: Object.keys(run.stops) },
];

function factsCell({ diagnosis }) {
  const dots = diagnosis.slice(0, MOST_DOTS).map((fate) => el(`span.dot.${fateTone(fate)}`, { title: fateWords(fate) }));
  return diagnosis.length > 0 && [el("span.dots", dots), ` ${diagnosis.filter((fate) => !isLost(fate)).length}/${diagnosis.length}`];
}

function questionCell(row) {
  const notes = [run.rollouts > 1 && `rollout ${row.rollout}`, ...Object.values(row.groups)].filter(Boolean);
  return [link("a", placeOf(row), goToEpisode, { id: `open-${row.number}`, tabIndex: -1, title: row.task.headline }, row.task.headline),
    el("small", el(`span.${OUTCOME_TONES[row.outcome]}`, row.outcome), notes.map((note) => ` · ${note}`))];
}

// A row whose key is null comes last in both directions.
const COLUMNS = [
  { name: "question", title: "Question", key: (row) => row.task.headline.toLowerCase(), cell: questionCell },
  rows.some((row) => row.diagnosis.length) && {
    name: "facts", title: IN_DOCUMENTS ? "Facts" : "Found", cell: factsCell,
    key: ({ diagnosis }) => (diagnosis.length ? diagnosis.filter((fate) => !isLost(fate)).length / diagnosis.length : null),
  },
  { name: "turns", title: "Turns", key: (row) => (row.reward === null ? null : row.turns), cell: (row) => row.turns },
  { name: "reward", title: "Reward", key: (row) => row.reward, cell: (row) => fixed(row.reward) },
].filter(Boolean);

function rowsFound() {
  const parts = address();
  const words = plainWords(parts.get("text") ?? "").split(/\s+/).filter(Boolean);
  const wordsOf = (row) => (row.words ??= plainWords(`${row.task_id} ${row.task.text} ${row.answer}`));
  const chosen = FILTERS.filter(({ name }) => parts.has(name));
  const found = rows.filter((row) =>
    chosen.every(({ name, valuesOf }) => valuesOf(row).includes(parts.get(name))) && words.every((word) => wordsOf(row).includes(word)));
  const sort = parts.get("sort") ?? "";
  const column = COLUMNS.find(({ name }) => name === sort.replace(/^-/, ""));
  const direction = sort.startsWith("-") ? -1 : 1;
  const compare = (a, b) => (a === null) - (b === null) || direction * ((a > b) - (a < b));
  return column ? found.sort((a, b) => compare(column.key(a), column.key(b))) : found;
}

function showOnly(filter) {
  const cleared = Object.fromEntries([{ name: "text" }, ...FILTERS].map(({ name }) => [name, null]));
  navigate({ ...NO_CHOICE, ...cleared, ...filter }).then(goToList);
}

function makeFilters() {
  // All that is typed in one go makes one entry in the history.
  let typedAddress = null;
  const oninput = () => {
    navigate({ ...NO_CHOICE, text: box.value }, { replace: location.hash === typedAddress });
    typedAddress = location.hash;
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    goToList();
  };
  const box = el("input", { id: "filter-text", type: "search", ariaLabel: "Find episodes", oninput, onkeydown },
    { placeholder: "Words of a question or an answer, or a task id", onblur: () => (typedAddress = null) });
  const menu = ({ name, label, options }) => el("select",
    { id: `filter-${name}`, ariaLabel: label, onchange: (event) => navigate({ ...NO_CHOICE, [name]: event.target.value }) },
    el("option", { value: "" }, `Any ${label}`), options.map((value) => el("option", { value }, value)));
  fill($("filters"), box, FILTERS.map(menu));
}

function showFilters() {
  const parts = address();
  if ($("filter-text").value !== (parts.get("text") ?? "")) $("filter-text").value = parts.get("text") ?? "";
  for (const { name, options } of FILTERS) {
    const hidden = options.length < (name === "fact" ? 1 : 2) && !parts.has(name);
    Object.assign($(`filter-${name}`), { value: parts.get(name) ?? "", hidden });
  }
}

function headingOf({ name, title }) {
  const sort = address().get("sort");
  const ariaSort = sort === name ? "ascending" : sort === `-${name}` ? "descending" : null;
  const onclick = () => navigate({ sort: sort === name ? `-${name}` : name, page: 1 });
  return el("th", { ariaSort }, el("button", { id: `sort-${name}`, onclick }, title));
}

// The list is one stop for Tab. The arrow keys move within it, and Enter goes to the episode.
function moveInList(event, found, row) {
  const at = found.indexOf(row);
  const to = found[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: found.length - 1 }[event.key]];
  if (!to) return;
  event.preventDefault();
  navigate({ ...placeOf(to), page: null }, { replace: address().has("task") });
  $(`open-${to.number}`).focus();
}

function showList(found, chosen) {
  const size = NARROW.matches ? 10 : 50;
  const pages = Math.ceil(found.length / size);
  const wanted = Number.parseInt(address().get("page")) || Math.floor(found.indexOf(chosen) / size) + 1;
  const page = Math.max(Math.min(wanted, pages), 1);
  const shown = found.slice((page - 1) * size, page * size);
  const line = (row) => el(row === chosen ? "tr.chosen" : "tr",
    { onclick: (event) => event.target.closest("a") || $(`open-${row.number}`).click(), onkeydown: (event) => moveInList(event, found, row) },
    COLUMNS.map(({ name, cell }) => el(`td.${name}`, cell(row))));
  const turnTo = (id, label, to) => el("button", { id, ariaDisabled: to < 1 || to > pages }, label,
    { onclick: () => to >= 1 && to <= pages && navigate({ page: to }) });

  showFilters();
  fill($("episodes").tHead, el("tr", COLUMNS.map(headingOf)));
  fill($("episodes").tBodies[0], shown.map(line));
  fill($("pages"), pages > 1 && [turnTo("earlier", "‹ Earlier", page - 1),
    el("small", `${brief((page - 1) * size + 1)} to ${brief((page - 1) * size + shown.length)}`), turnTo("later", "Later ›", page + 1)]);
  $("count").textContent = `${brief(found.length)} of ${brief(rows.length)}`;
  $("episodes").hidden = !found.length;
  $("nothing").hidden = found.length > 0 || !rows.length;
  if (!shown.length) return;
  const current = $(`open-${(shown.includes(chosen) ? chosen : shown[0]).number}`);
  current.tabIndex = 0;
  keepInView(current.closest("tr"));
}

// Scrolls the list alone, where scrollIntoView would move the whole page too.
function keepInView(line) {
  const frame = $("episodes").parentNode;
  const top = line.offsetTop - $("episodes").tHead.offsetHeight;
  frame.scrollTop = Math.min(Math.max(frame.scrollTop, line.offsetTop + line.offsetHeight - frame.clientHeight), top);
}
