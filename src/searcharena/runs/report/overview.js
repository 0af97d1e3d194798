// The top of the page: the leading figures, and the cards that break them down.

const BINS = 20;
const FEW_GROUPS = 8;
const MOST_SKIPPED = 200;

const intervalWords = (figure) => (figure.ci95 ? figure.ci95.map((end) => fixed(end, 2)).join(" to ") : "");
const card = (title, note, ...children) => el("div.card", el("h2", title), note && el("p.note", note), children);
const segment = (tone, share) => el(`div.${tone}`, { style: `width:${percent(share)}` });

// A bar to the mean, with a line over its interval. A metric with no bounds is drawn against `others`.
function bar(figure, range, others = [figure]) {
  const values = others.flatMap((other) => [other.mean, ...(other.ci95 ?? [])]);
  const [least, most] = [range?.[0] ?? Math.min(0, ...values), range?.[1] ?? Math.max(0, ...values)];
  const at = (value) => (value - least) / (most - least || 1);
  const [low, high] = figure.ci95 ?? [];
  return el("div.track", segment("mean", at(figure.mean)),
    figure.ci95 && el("i", { style: `left:${percent(at(low))};width:${percent(at(high) - at(low))}` }));
}

function showHeader() {
  const tokens = (run.usage.prompt_tokens ?? 0) + (run.usage.completion_tokens ?? 0);
  const played = new Set(rows.map((row) => row.task)).size;
  const facts = [
    run.config.tasks, run.name, `${count(run.episodes, "episode")} of ${count(played, "task")}`,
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
  const [figure, { label, meaning, range }] = [run.metrics[name], METRICS.get(name)];
  const bounded = range && !range.includes(null);
  return el("div.card.figure", el("h2", label),
    el("p", el("b", fixed(figure.mean)), " ", el("span.scale", outOf(range))),
    bounded && bar(figure, range),
    figure.ci95 && el("small", `95% interval: ${intervalWords(figure)}`),
    figure.with_faults && el("p.bad.with-faults", `The faults could put it anywhere from ${figure.with_faults.map((end) => fixed(end, 2)).join(" to ")}.`),
    meaning && el("p.meaning", meaning));
}

// A scripted agent's seconds are the machine's, and tell nothing of the agent.
function spendingTiles() {
  const dollars = (amount) => `$${amount.toLocaleString("en", amount < 1 ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;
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

function metricsCard() {
  const line = ({ name, meaning, range }) => el("li",
    el("div.axis", el("code", name), el("span", el("b", fixed(run.metrics[name].mean)), " ", el("small", outOf(range)))),
    el("div.axis", el("small.meaning", meaning), el("small.interval", intervalWords(run.metrics[name]))));
  return run.shown.length > 0 && el("details.card", { id: "metrics" },
    el("summary", el("h2", `All ${count(run.shown.length, "metric")}`), el("small", " with their meanings and 95% intervals")),
    el("ul", run.shown.map(line)));
}

// A line of a card, which lists the episodes that it counts.
function countLine(filter, left, right, track, note) {
  return el("button.stage", { onclick: () => showOnly(filter), title: "List these episodes" },
    el("div.axis", el("span", left), right), track, note && el("small.why", note));
}

function funnelCard() {
  const needed = Object.values(run.diagnosis).reduce((sum, n) => sum + n, 0);
  let left = needed;
  const stage = ({ fate, name, why }) => {
    const lost = run.diagnosis[fate];
    left -= lost;
    return countLine({ fact: fate }, [`${name} `, el("b", brief(left))], el(lost ? "small.bad" : "small", `${brief(lost)} ${fate}`),
      el("div.track", segment("mean", left / needed), segment("bad", lost / needed)), lost > 0 && why);
  };
  return needed > 0 && STAGES.length > 0 &&
    card(`Where ${FACT}s were lost`, `The scored episodes needed ${count(needed, FACT)}.`, STAGES.map(stage));
}

function outcomesCard() {
  const line = ([outcome, tone]) => {
    const n = rows.filter((row) => row.outcome === outcome).length;
    return n > 0 && countLine({ outcome }, [outcome[0].toUpperCase() + outcome.slice(1), " ", el("b", brief(n))],
      el("small", `${Math.round((100 * n) / rows.length)}%`), el("div.track", segment(tone, n / rows.length)));
  };
  return rows.length > 0 && card("How episodes came out", null, Object.entries(OUTCOME_TONES).map(line), spread());
}

function spread() {
  const rewards = rows.map((row) => row.reward).filter((reward) => reward !== null);
  if (!rewards.length) return null;
  const least = rewards.reduce((a, b) => Math.min(a, b), run.rules.reward_range[0] ?? 0);
  const most = rewards.reduce((a, b) => Math.max(a, b), run.rules.reward_range[1] ?? 0);
  const width = (most - least || 1) / BINS;
  const counts = Array(BINS).fill(0);
  for (const reward of rewards) counts[Math.min(Math.floor((reward - least) / width + 1e-9), BINS - 1)]++;
  const tallest = Math.max(...counts);
  const words = (n) => `${fixed(least + n * width, 2)} to ${fixed(least + (n + 1) * width, 2)}: ${count(counts[n], "episode")}`;
  const column = (height, n) => el("div", { style: `height:${height ? `max(2px, ${percent(height / tallest)})` : 0}`, title: words(n) });
  const ariaLabel = counts.flatMap((height, n) => (height ? words(n) : [])).join("; ");
  return el("div.spread", el("h3", "Episodes by reward ", el("small", `the tallest bar is ${brief(tallest)}`)),
    el("div.columns", { role: "img", ariaLabel }, counts.map(column)),
    el("div.axis.faint", [least, (least + most) / 2, most].map((at) => el("span", brief(at)))));
}

function groupsCard() {
  const kinds = Object.keys(run.by).filter((kind) => Object.keys(run.by[kind]).length > 1);
  if (!kinds.length) return null;
  const menu = (ariaLabel, values) =>
    el("select", { ariaLabel, onchange: () => show(FEW_GROUPS) }, values.map((value) => el("option", { value }, value)));
  const [metric, kind, holder] = [menu("Metric", [...METRICS.keys()]), menu("Break down by", kinds), el("div")];
  const show = (limit) => {
    const groups = run.group_order[kind.value].map((name) => [name, run.by[kind.value][name]]);
    const figures = groups.flatMap(([, group]) => group.metrics[metric.value] ?? []);
    const line = ([name, group]) => {
      const figure = group.metrics[metric.value];
      return countLine({ [filterName(kind.value)]: name }, [name, " ", el("small", count(group.tasks, "task"))],
        el("span", figure ? [el("small", intervalWords(figure)), " ", el("b", fixed(figure.mean))] : "–"),
        figure && bar(figure, METRICS.get(metric.value).range, figures));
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
    el("p.note", "The mean, and a line for its 95% interval."), holder);
}

function showOverview() {
  showHeader();
  fill($("figures"), run.leading.filter((name) => METRICS.has(name)).map(tile), spendingTiles());
  fill($("overview"), funnelCard(), outcomesCard(), groupsCard());
  $("overview").after(metricsCard() || "");
}
