
const PAGE_ROWS = 100;
const BINS = 20;
const STAGES = ["Retrieved", "Read", "Kept", "Cited", "Answered rightly"];
const rows = run.rows.map((row, number) => ({ ...row, number, words: `${row.task_id} ${row.question}`.toLowerCase() }));
const view = { filters: new Map(), sort: null, descending: false, limit: PAGE_ROWS, chosen: null };

function interval(figure) {
  if (!figure) return [];
  return [fixed(figure.mean), figure.ci95 && el("small", ` [${figure.ci95.map((end) => fixed(end, 2)).join(", ")}]`)];
}

function showHeader() {
  const player = run.agent.model ?? run.agent.name;
  const figure = (name, value) => el("div.figure", el("small", name), el("b", value));
  const tokens = (run.usage.prompt_tokens ?? 0) + (run.usage.completion_tokens ?? 0);
  document.title = `${run.name} · searcharena`;
  $("top").append(...el("div",
    el("div", el("h1", `${run.env} · ${player}`), el("small", [run.config.tasks, run.name].filter(Boolean).join(" · ")),
      run.remarks.map((remark) => el("div.faint", remark))),
    run.metrics.reward && figure("Reward", interval(run.metrics.reward)),
    figure("Episodes", whole(run.episodes)), figure("Faults", whole(run.faults)),
    tokens > 0 && figure("Tokens", whole(tokens)),
    run.caveat && el("div.caveat", run.caveat)).children);
}

function metricsCard() {
  const holder = el("div.scroll");
  const draw = (kind) => {
    const groups = Object.entries(run.by[kind] ?? {});
    const columns = [["all", run], ...(groups.length > 1 ? groups : [])];
    holder.replaceChildren(el("table",
      el("tr", el("th"), columns.map(([name, group]) => el("th", name, group !== run && ` (${group.tasks})`))),
      run.shown.map((name) => el("tr", el("td", name), columns.map(([, g]) => el("td", interval(g.metrics[name])))))));
  };
  const kinds = Object.keys(run.by);
  draw(kinds[0]);
  const choice = el("select", { ariaLabel: "Break down by", onchange: () => draw(choice.value) },
    kinds.map((kind) => el("option", { value: kind }, `by ${kind}`)));
  return el("div.card", el("h2.axis", el("span", "Metrics ", el("small", "mean [95% interval]")), kinds.length > 1 && choice), holder);
}

function funnelCard() {
  const counts = Object.entries(run.diagnosis);
  const needed = counts.reduce((sum, [, count]) => sum + count, 0);
  let left = needed;
  const stage = (name, n) => {
    const [fate, lost] = counts[n];
    left -= lost;
    const filter = () => Object.assign($("filter-fact"), { value: fate }).onchange();
    return el("button.stage", { onclick: filter, title: `Show the episodes with a fact that was ${fate}` },
      el("div", el("span", `${name} `, el("b", whole(left))), el(lost ? "small.bad" : "small", `${whole(lost)} ${fate}`)),
      el("div.track", el("div", { style: `width:${percent(left / needed)}` }),
        el("div.lost", { style: `width:${percent(lost / needed)}` })));
  };
  return needed > 0 &&
    el("div.card", el("h2", "Where facts were lost ", el("small", `${whole(needed)} needed`)), STAGES.map(stage));
}

function spreadCard() {
  const rewards = rows.map((row) => row.reward).filter((reward) => reward !== null);
  const top = rewards.reduce((a, b) => Math.max(a, b), 1);
  const counts = Array(BINS).fill(0);
  for (const reward of rewards) counts[Math.min(Math.floor((reward / top) * BINS), BINS - 1)]++;
  const most = Math.max(...counts, 1);
  const column = (count, n) => el("div", {
    style: `height:${percent(count / most)}`,
    title: `${fixed((n * top) / BINS, 2)} to ${fixed(((n + 1) * top) / BINS, 2)}: ${count} episodes`,
  });
  return el("div.card", el("h2", "Spread of rewards ", el("small", `tallest: ${whole(most)}`)),
    el("div.columns", counts.map(column)), el("div.axis.faint", [0, top / 2, top].map((at) => el("span", fixed(at, 1)))));
}

const COLUMNS = [
  ["Question", (row) => row.question],
  Object.keys(run.by).length > 0 && ["Group", (row) => Object.values(row.groups)[0] ?? ""],
  Object.keys(run.diagnosis).length > 0 && ["Facts",
    (row) => row.diagnosis.filter((fate) => tone(fate) === ".bad").length,
    (row) => row.diagnosis.slice(0, 8).map((fate) => el(`span.dot${tone(fate)}`, { title: fate }))],
  ["Turns", (row) => row.turns],
  ["Reward", (row) => row.reward ?? -1, (row) => (row.reward === null ? el("span.error", "fault") : fixed(row.reward))],
].filter(Boolean);

function showList() {
  const found = rows.filter((row) => [...view.filters.values()].every((keep) => keep(row)));
  if (view.sort) {
    const [, key] = view.sort;
    found.sort((a, b) => (view.descending ? -1 : 1) * ((key(a) > key(b)) - (key(a) < key(b))));
  }
  const heading = (column) => {
    const onclick = () => {
      Object.assign(view, { sort: column, descending: view.sort === column && !view.descending });
      showList();
    };
    const ariaSort = view.sort === column ? (view.descending ? "descending" : "ascending") : null;
    return el("th", { ariaSort }, el("button", column[0], { onclick }));
  };
  const line = (row) => {
    const onclick = () => choose(row).then(() => innerWidth <= 1000 && $("episode").scrollIntoView());
    return el(row === view.chosen ? "tr.chosen" : "tr",
      { id: `row-${row.number}`, tabIndex: 0, title: row.question, onclick, onkeyup: (e) => e.key === "Enter" && onclick() },
      COLUMNS.map(([, key, cell = key]) => el("td", cell(row))));
  };
  $("episodes").tHead.replaceChildren(el("tr", COLUMNS.map(heading)));
  $("episodes").tBodies[0].replaceChildren(...found.slice(0, view.limit).map(line));
  $("count").textContent = `${whole(found.length)} of ${whole(rows.length)}`;
  $("more").hidden = found.length <= view.limit;
}

function showFilters() {
  const watch = (input, event, keep) => {
    input[event] = () => {
      view.filters.set(input, (row) => !input.value || keep(row, input.value));
      view.limit = PAGE_ROWS;
      showList();
    };
    $("filters").append(input);
  };
  const choice = (name, valuesOf, order = new Set(rows.flatMap(valuesOf))) => {
    const options = [...order].filter(Boolean).map((value) => el("option", value));
    const input = el("select", { id: `filter-${name}`, ariaLabel: name }, el("option", { value: "" }, `Any ${name}`), options);
    if (options.length > 1) watch(input, "onchange", (row, value) => valuesOf(row).includes(value));
  };
  const box = el("input", { id: "filter-text", type: "search", placeholder: "Filter by question or task id" });
  watch(box, "oninput", (row, text) => row.words.includes(text.toLowerCase()));
  for (const kind in run.by) choice(kind, (row) => [row.groups[kind]]);
  choice("fact", (row) => row.diagnosis, Object.keys(run.diagnosis));
  choice("ending", (row) => [row.stop]);
}

async function choose(row, link = true) {
  $(`row-${view.chosen?.number}`)?.classList.remove("chosen");
  $(`row-${row.number}`)?.classList.add("chosen");
  view.chosen = row;
  const [task, episode] = await Promise.all([unpack(row.task), unpack(row.episode)]);
  if (view.chosen !== row) return;
  $("episode").replaceChildren(episodeView(row, task, episode));
  if (link) history.replaceState(null, "", `#${row.number}`);
}

showHeader();
$("overview").append(...[metricsCard(), funnelCard(), spreadCard()].filter(Boolean));
showFilters();
showList();
$("more").onclick = () => {
  view.limit += 5 * PAGE_ROWS;
  showList();
};
if (rows.length) choose(rows[+location.hash.slice(1)] ?? rows[0], false);
else $("episode").append("No episode has ended yet.");
