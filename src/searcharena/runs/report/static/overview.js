// The top of the page: the whole run's figures, and their breakdown by group.

const FEW_GROUPS = 8;
const MOST_SKIPPED = 200;

function showHeader() {
  const tokens = (run.usage.prompt_tokens ?? 0) + (run.usage.completion_tokens ?? 0);
  const played = new Set(rows.map((row) => row.task)).size;
  const facts = [
    run.group_order.source?.join(", ") ?? run.config.tasks, run.name, `${count(run.episodes, "episode")} of ${count(played, "task")}`,
    tokens > 0 && count(tokens, "token"),
  ];
  const faults = run.faults > 0 &&
    `${count(run.faults, "episode")} ended in a fault, which the agent didn't cause, and every mean leaves such episodes out. The first: ${run.first_fault}`;
  const elsewhere = run.made_elsewhere && `These answers were made elsewhere, and read from ${run.made_elsewhere.file}.`;
  document.title = `${run.name} · searcharena`;
  fill($("top"), el("h1", `${run.env} · ${run.agent.model ?? run.agent.name}`), el("p.note", facts.filter(Boolean).join(" · ")),
    [elsewhere, run.caveat, faults, ...run.remarks].map((words) => words && el("p.caveat", words)), skippedCard());
}

function tile(name) {
  const [figure, { label, meaning, range }] = [run.metrics[name], run.metricsByName.get(name)];
  const bounded = range && !range.includes(null);
  return el("div.card.figure", el("h2", label),
    el("p", el("b", fixed(figure.mean)), " ", el("span.scale", outOf(range))),
    bounded && bar(figure, range),
    figure.ci95 && el("small", `95% interval: ${intervalWords(figure)}`),
    figure.with_faults && el("p.bad.with-faults", `The faults could put it anywhere from ${faultWords(figure)}.`),
    meaning && el("p.meaning", meaning, name === "recall" && RECALL_COUNTS_UNCITED && " That evidence is what was held at the end, cited or not."));
}

// A scripted agent's seconds are the machine's, and tell nothing of the agent.
function spendingTiles() {
  const plainTile = (name, value, unit, meaning) =>
    el("div.card.figure", el("h2", name), el("p", el("b", value), " ", el("span.scale", unit)), el("p.meaning", meaning));
  const { latency, cost } = run;
  const each = cost && (cost.per_solved === null ? "No task was solved." : `Each solved task cost ${dollars(cost.per_solved)}.`);
  return [
    run.agent.model && latency &&
      plainTile("time", brief(latency.median), "seconds", `The median episode. 95% took at most ${brief(latency.p95)} seconds.`),
    cost && plainTile("cost", dollars(cost.total), "in all", each),
  ];
}

function skippedCard() {
  const line = ({ where, reason, detail }) => el("li", el("b", where), `: ${reason} `, el("small", detail));
  const rest = run.skipped.length - MOST_SKIPPED;
  return run.skipped.length > 0 && el("details.caveat", { id: "skipped" },
    el("summary", `${count(run.skipped.length, "row")} of the source gave no task`),
    el("ul", run.skipped.slice(0, MOST_SKIPPED).map(line)), rest > 0 && el("small", `The run's skipped.jsonl has ${brief(rest)} more.`));
}

const faultsLine = (figure) => figure?.with_faults && el("small.why.bad", `with faults ${faultWords(figure)}`);

function metricsCard() {
  const line = ({ name, meaning, range }) => el("li",
    el("div.axis", el("code", name), el("span", el("b", fixed(run.metrics[name].mean)), " ", el("small", outOf(range)))),
    el("div.axis", el("small.meaning", meaning), el("small.interval", intervalWords(run.metrics[name]))),
    faultsLine(run.metrics[name]));
  return run.shown.length > 0 && el("details.card", { id: "metrics" },
    el("summary", el("h2", `All ${count(run.shown.length, "metric")}`), el("small", " with their meanings and 95% intervals")),
    el("ul", run.shown.map(line)));
}

function groupsCard() {
  const kinds = Object.keys(run.by).filter((kind) => Object.keys(run.by[kind]).length > 1)
    .sort((a, b) => (b === "source") - (a === "source"));
  if (!kinds.length) return null;
  const menu = (ariaLabel, values) =>
    el("select", { ariaLabel, onchange: () => show(FEW_GROUPS) }, values.map((value) => el("option", { value }, value)));
  const [metric, kind, holder] = [menu("Metric", [...run.metricsByName.keys()]), menu("Break down by", kinds), el("div")];
  const show = (limit) => {
    const groups = run.group_order[kind.value].map((name) => [name, run.by[kind.value][name]]);
    const figures = groups.flatMap(([, group]) => group.metrics[metric.value] ?? []);
    const line = ([name, group]) => {
      const figure = group.metrics[metric.value];
      return el("button.stage.count", { onclick: () => showOnly({ [filterName(kind.value)]: name }), title: "List these episodes" },
        el("div.axis", el("span", name, " ", el("small", count(group.tasks, "task"))),
          el("span", figure ? [el("small", intervalWords(figure)), " ", el("b", fixed(figure.mean))] : "–")),
        figure && bar(figure, run.metricsByName.get(metric.value).range, figures), faultsLine(figure));
    };
    const showAll = () => {
      show(Infinity);
      holder.children[limit].focus();
    };
    fill(holder, groups.slice(0, limit).map(line),
      groups.length > limit && el("button", `Show all ${brief(groups.length)} groups`, { onclick: showAll }));
  };
  show(FEW_GROUPS);
  return el("div.card", { id: "groups" }, el("h2.menus", metric, " by ", kind),
    el("p.note", "Over the whole run: the mean, and a line for its 95% interval."), holder);
}

function showOverview() {
  showHeader();
  fill($("figures"), run.leading.filter((name) => run.metricsByName.has(name)).map(tile), spendingTiles());
  fill($("overview"), el("div", { id: "counts" }), groupsCard());
  $("overview").after(metricsCard() || "");
}
