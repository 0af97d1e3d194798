// The list of episodes: its filters, its order and its pages.

const NARROW = matchMedia("(max-width: 1000px)");
const NO_CHOICE = { task: null, rollout: null, page: null };
const OWN_NAMES = ["task", "rollout", "page", "sort", "text", "fact", "outcome", "ending"];
const MOST_DOTS = 8;

// The name in the address of the filter for a kind of group.
const filterName = (kind) => (OWN_NAMES.includes(kind) ? `group-${kind}` : kind);

const FILTERS = [
  ...[...new Set(rows.flatMap((row) => Object.keys(row.groups)))].map((kind) => ({
    name: filterName(kind), label: kind, valuesOf: (row) => [row.groups[kind]],
    options: [...new Set([...(run.group_order[kind] ?? []), ...rows.flatMap((row) => row.groups[kind] ?? [])])],
  })),
  { name: "outcome", label: "outcome", valuesOf: (row) => [row.outcome], options: OUTCOMES },
  { name: "fact", label: run.noun, valuesOf: factValues,
    options: HAS_FACTS ? [...run.stages.flatMap(({ fate, name }) => [fate, name]), ...(HAS_PAID ? [PAID] : [])] : [] },
  { name: "ending", label: "ending", valuesOf: (row) => [row.stop], options: Object.keys(run.stops) },
];

function factsCell({ diagnosis }) {
  const dots = diagnosis.slice(0, MOST_DOTS).map((fate) => el(`span.dot.${fateTone(fate)}`, { title: fateWords(run, fate) }));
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
  HAS_FACTS && {
    name: "facts", title: run.noun === "fact" ? "Facts" : "Found", cell: factsCell,
    key: ({ diagnosis }) => (diagnosis.length ? diagnosis.filter((fate) => !isLost(fate)).length / diagnosis.length : null),
  },
  { name: "turns", title: "Turns", key: (row) => (row.reward === null ? null : row.turns), cell: (row) => row.turns },
  { name: "reward", title: "Reward", key: (row) => row.reward, cell: (row) => fixed(row.reward) },
].filter(Boolean);

// The episodes that fit the words and the filters, but for the filter that is `ignored`.
function rowsFitting(ignored) {
  const [parts, words] = [address(), wantedWords()];
  const hasWord = (row, word) => (row.task.plain ??= plainText(`${row.task_id} ${row.task.text}`)).includes(word) || plainText(row.answer).includes(word);
  const chosen = FILTERS.filter(({ name }) => parts.has(name) && name !== ignored);
  return rows.filter((row) =>
    chosen.every(({ name, valuesOf }) => valuesOf(row).includes(parts.get(name))) && words.every((word) => hasWord(row, word)));
}

function rowsFound() {
  const found = rowsFitting();
  const sort = address().get("sort") ?? "";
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
  const menu = ({ name, label, options }) => addressMenu(name, label, [["", `Any ${label}`], ...options.map((value) => [value, value])], NO_CHOICE);
  fill($("filters"), searchBox("Find episodes", "Words of a question or an answer, or a task id", NO_CHOICE), FILTERS.map(menu));
}

function showFilters() {
  const parts = address();
  showSearchBox();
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

function showList(found, chosen) {
  const shown = showPages(found, chosen, NARROW.matches ? 10 : 50);
  const line = (row) => listLine(row, found, chosen, placeOf, COLUMNS.map(({ name, cell }) => el(`td.${name}`, cell(row))));

  showFilters();
  fill($("episodes").tHead, el("tr", COLUMNS.map(headingOf)));
  fill($("episodes").tBodies[0], shown.map(line));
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
