// One episode: its answer, its reward term by term, its facts and its turns.

const LONG_QUESTION = 2000;
const MOST_OPEN_ITEMS = 30;
const NO_ROOM = "The page had no room for this task's turns. Write it again with a larger --max-mb.";

// The buttons that lead to the list, and to the items before and after this one.
function stepping(item, found, placeOf) {
  const at = found.indexOf(item);
  const step = (id, label, to) => (at >= 0 && to
    ? link("a.button", { ...placeOf(to), page: null }, null, { id }, label)
    : el("span.button.faint", { id, tabIndex: -1 }, label));
  return el("div.axis", el("button", "To the list", { onclick: goToList }),
    el("span.steps", step("previous", "‹ Previous", found[at - 1]), step("next", "Next ›", found[at + 1])));
}

function rolloutLink(row, isCurrent, changes, id) {
  return link(`a.button.${OUTCOME_TONES[row.outcome]}`, changes, null, { id, ariaCurrent: isCurrent, title: row.outcome },
    `Rollout ${row.rollout}: `, el("b", row.outcome === "fault" ? "fault" : fixed(row.reward, 2)));
}

function aboutView(run, row, episode) {
  const tokens = (episode?.usage.prompt_tokens ?? 0) + (episode?.usage.completion_tokens ?? 0);
  const groups = Object.entries(row.groups).map(([kind, group]) => `${kind}: ${group}`);
  const about = [`Task ${row.task_id}`, `rollout ${row.rollout}`, ...groups, row.turns > 0 && count(row.turns, "turn"),
    tokens > 0 && count(tokens, "token"), run.agent.model && episode?.seconds && `${brief(episode.seconds)} s`];
  return el("p.note.about", about.filter(Boolean).join(" · "));
}

// `line` is the task as the list has it. The page may lack the whole `task`.
function questionView(line, task) {
  const question = task?.question ?? line.text;
  if (question.length <= LONG_QUESTION) return el(`h2.text.question.${question.length > 400 ? "long" : ""}`, question);
  return [el("h2.text.question", line.headline),
    el("details", el("summary.faint", `The whole prompt, of ${count(question.length, "character")}`), longText("p.text", question))];
}

function itemTags(tone, values) {
  const tags = values.map((value) => [tag(tone, value), " "]);
  return values.length <= MOST_OPEN_ITEMS ? tags : el("details.items", el("summary.faint", `All ${brief(values.length)}`), el("div", tags));
}

const verdictView = ({ grader, right, reason }) => longText("span.text.verdict", `${grader} found it ${right ? "right" : "wrong"}. ${reason}`);

function answerView(row, task, { answer, items, verdict, refusal, unanswerable, reader, questions }) {
  const line = (name, ...value) => [el("dt", name), el("dd", value)];
  const listed = (name, tone, values = []) => values.length > 0 && line(`${name} (${values.length})`, itemTags(tone, values));
  const byItem = items && Object.values(items).flat().length > 0;
  return el("dl",
    line("Answer", tag(OUTCOME_TONES[row.outcome], row.outcome), " ",
      !(byItem && items.extra) && !questions.length && longText("span.text.answer", answer ?? "")),
    reader && line("Reader", `${reader} gave this answer, from the cited chunks alone.`),
    byItem ? [listed("Right", "good", items.named), listed("Missing", "warn", items.missing), listed("Extra", "bad", items.extra)]
      : task.answers.length > 0 && !questions.length && line("Accepted", longText("span.text", task.answers.join(" | "))),
    unanswerable && line("Note", "The documents don't answer this. Saying so is right once the facts below have been found."),
    verdict && verdict.right !== null && !verdict.parts && line("Verdict", verdictView(verdict)),
    line("Ending", ENDINGS[row.stop] ?? row.stop, refusal && longText("p.text.faint", refusal)));
}

function termsView(run, reward, terms) {
  const { term_limits: limits, terms: words, meanings } = run.legend;
  const largest = Math.max(1e-9, run.rules.reward_range[1] ?? 0, ...Object.values(terms).map(Math.abs));
  const own = (table, name) => (Object.hasOwn(table, name) ? table[name] : undefined);
  const term = ([name, value]) => {
    const limit = own(limits, name);
    return el("div.term",
      el("div.axis", el("code", name), el("span", el("b", fixed(value)), limit !== undefined && el("small", ` of ${brief(limit)}`))),
      (limit > 0 || value !== 0) && el("div.track", segment(value < 0 ? "bad" : "mean", Math.abs(value) / (limit || largest))),
      el("small", own(words, name) ?? own(meanings, name)));
  };
  const sum = Object.values(terms).reduce((a, b) => a + b, 0);
  const floored = sum < reward - 1e-6 && reward === run.rules.reward_range[0] && Object.keys(terms).length > 0;
  return [el("h3.reward", `Reward ${fixed(reward)} `, el("small", outOf(run.rules.reward_range), floored && ", and it never falls lower")),
    el("div.terms", Object.entries(terms).map(term))];
}

// The facts from number `first` up to `end`, counted from 0.
function factsView(run, row, episode, first = 0, end = row.diagnosis.length) {
  const fact = (fate, n) => el("li", tag(fateTone(fate), fateWords(run, fate)), " ", episode.quotes[n],
    el("small.miss", MISSES[episode.misses[n]]));
  return el("ol.facts", { start: first + 1 }, row.diagnosis.map(fact).slice(first, end));
}

function bundleView(run, row, episode) {
  let first = 0;
  const question = ({ question, answer, accepted, reward, right, facts }, n) => {
    const outcome = !accepted.length ? null : right ? "right answer" : answer ? "wrong answer" : "no answer";
    const verdict = episode.verdict?.parts?.[n];
    return el("div.bundled", el("div.axis", el("b", `Question ${n + 1}`), el("span", "reward ", el("b", fixed(reward)))),
      longText("p.text", question),
      outcome && el("p", tag(OUTCOME_TONES[outcome], outcome), " ", longText("span.text", answer ?? ""), el("small", ` Accepted: ${accepted.join(" | ")}`)),
      verdict && el("p", verdictView(verdict)),
      factsView(run, row, episode, first, (first += facts)));
  };
  return episode.questions.map(question);
}

function budgetView(run, steps) {
  const [peak, unit] = [Math.max(0, ...steps.map((step) => step.used)), run.budget_unit];
  const column = (step) => el("div",
    { style: `height:${percent(step.used / peak)}`, title: `Turn ${step.turn}, ${step.tool ?? "reply"}: ${brief(step.used)} ${unit}` },
    el("div", { style: `height:${percent(step.gold / (step.used || 1))}` }));
  const counts = run.policy === "prune" ? "" : ", which also counts headings, notes and the model's own text";
  return peak > 0 && [
    el("h3.context", "Chunks held after each call ", el("small", `at most ${brief(peak)} ${unit}, of a budget of ${brief(run.rules.budget)}${counts}`)),
    el("div.columns.budget", steps.map(column)),
    steps.some((step) => step.gold) && el("small", el("span.dot.gold"), " chunks with a needed fact ", el("span.dot"), " other chunks")];
}

function episodeView(run, row, task, episode) {
  const metric = ([name, value]) =>
    el("li", el("div.axis", el("code", name), el("b", brief(value))), el("small", run.metricsByName.get(name).meaning));
  const metrics = Object.entries(episode.metrics).filter(([name]) => run.metricsByName.has(name));
  return [
    answerView(row, task, episode),
    episode.fault && el("p.caveat", `Fault, not scored: ${episode.fault}`),
    row.reward !== null && termsView(run, row.reward, episode.terms),
    episode.questions.length > 0 ? bundleView(run, row, episode)
      : row.diagnosis.length > 0 && [el("h3", `Needed ${run.noun}s`), factsView(run, row, episode)],
    run.rules.budget ? budgetView(run, episode.steps) : null,
    turnViews(run, task, episode, row.diagnosis.length > 0),
    metrics.length > 0 && el("details.measures", el("summary", `This episode's ${count(metrics.length, "metric")}`), el("ul", metrics.map(metric))),
  ];
}
