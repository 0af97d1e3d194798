// The cards that count the listed episodes. Each count is a button that lists just what it counts.

const BINS = 20;

// The card of a filter counts under all the other filters, so that its other choices stay in sight.
function countButton(name, value, n, ...children) {
  const pressed = address().get(name) === value;
  const onclick = () => (n > 0 || pressed) && navigate({ ...NO_CHOICE, [name]: pressed ? null : value }).then(() => pressed || goToList());
  return el("button.count", { id: `count-${name}-${value.replaceAll(" ", "-")}`, ariaPressed: pressed, ariaDisabled: !n && !pressed, onclick }, children);
}

const scope = (counted) => (counted.length < rows.length ? `the ${count(counted.length, "episode")} that the filters leave` : `all ${count(rows.length, "episode")}`);

function funnelCard() {
  const counted = rowsFitting("fact");
  const [facts, episodes] = [new Map(), new Map()];
  for (const row of counted) {
    const values = factValues(row);
    for (const value of values) facts.set(value, (facts.get(value) ?? 0) + 1);
    for (const value of new Set(values)) episodes.set(value, (episodes.get(value) ?? 0) + 1);
  }
  const needed = counted.reduce((sum, row) => sum + row.diagnosis.length, 0);
  const number = (value) => facts.get(value) ?? 0;
  const button = (value, ...children) => countButton("fact", value, number(value), children,
    { title: `List the ${count(episodes.get(value) ?? 0, "episode")} with such a ${run.noun}` });
  const part = (tone, value) => segment(tone, number(value) / (needed || 1));
  const stage = ({ fate, name, why }) => {
    const paid = name === "cited" && HAS_PAID;
    return el("div.stage",
      el("div.axis", button(name, el("span", `${capital(name)} `, el("b", brief(number(name))))),
        button(fate, el(number(fate) ? "small.bad" : "small", `${brief(number(fate))} ${fate}`))),
      el("div.track", part("mean", name), paid && part("good", PAID), part("bad", fate)),
      rows.some((row) => row.diagnosis.includes(fate)) && el("small.why", why),
      paid && [el("div.why", button(PAID, el("small.good", `${brief(number(PAID))} ${PAID}`))),
        el("small.why", "It was not cited, but this reward pays for what is held.")]);
  };
  const recall = run.metricsByName.has("recall") &&
    ` Each counts once here, while recall is a mean over episodes${RECALL_COUNTS_UNCITED ? ", and counts what was held, cited or not" : ""}.`;
  return HAS_FACTS && run.stages.length > 0 && card(`How far the ${run.noun}s got`,
    [`${count(needed, run.noun)} in ${scope(counted)}.`, recall], { id: "funnel" }, run.stages.map(stage));
}

function outcomesCard() {
  const counted = rowsFitting("outcome");
  const line = (outcome) => {
    const n = counted.filter((row) => row.outcome === outcome).length;
    const share = n / (counted.length || 1);
    return el("div.stage", countButton("outcome", outcome, n,
      el("div.axis", el("span", `${capital(outcome)} `, el("b", brief(n))), el("small", `${Math.round(100 * share)}%`)),
      el("div.track", segment(OUTCOME_TONES[outcome], share))));
  };
  return rows.length > 0 && card("How episodes came out", `Of ${scope(counted)}.`, { id: "outcomes" },
    OUTCOMES.map(line), rows.some((row) => row.reward !== null) && spread(counted));
}

function spread(counted) {
  const rewards = counted.map((row) => row.reward).filter((reward) => reward !== null);
  const least = rewards.reduce((a, b) => Math.min(a, b), run.rules.reward_range[0] ?? 0);
  const most = rewards.reduce((a, b) => Math.max(a, b), run.rules.reward_range[1] ?? 0);
  const width = (most - least || 1) / BINS;
  const counts = Array(BINS).fill(0);
  for (const reward of rewards) counts[Math.min(Math.floor((reward - least) / width + 1e-9), BINS - 1)]++;
  const tallest = Math.max(0, ...counts);
  const words = (n) => `${fixed(least + n * width, 2)} to ${fixed(least + (n + 1) * width, 2)}: ${count(counts[n], "episode")}`;
  const column = (height, n) => el("div", { style: `height:${height ? `max(2px, ${percent(height / tallest)})` : 0}`, title: words(n) });
  const ariaLabel = counts.flatMap((height, n) => (height ? words(n) : [])).join("; ");
  return el("div.spread", el("h3", "Episodes by reward ", el("small", `the tallest bar is ${brief(tallest)}`)),
    el("div.columns", { role: "img", ariaLabel }, counts.map(column)),
    el("div.axis.faint", [least, (least + most) / 2, most].map((at) => el("span", brief(at)))));
}

let countedUnder;

function showCounts() {
  const filters = JSON.stringify(["text", ...FILTERS.map(({ name }) => name)].map((name) => address().get(name)));
  if (filters !== countedUnder) fill($("counts"), funnelCard(), outcomesCard());
  countedUnder = filters;
}
