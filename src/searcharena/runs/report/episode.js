// One episode: its answer, its reward term by term, its facts and its turns.

const LONG_QUESTION = 600;

function navigation(row, found) {
  const at = found.indexOf(row);
  const step = (id, label, to) => (at >= 0 && to
    ? link("a.button", { ...placeOf(to), page: null }, null, { id }, label)
    : el("span.button.faint", { id, tabIndex: -1 }, label));
  const rollout = (other) => link(`a.button.${OUTCOME_TONES[other.outcome]}`, placeOf(other), null,
    { id: `rollout-${other.rollout}`, ariaCurrent: other === row, title: other.outcome },
    `Rollout ${other.rollout}: `, el("b", other.outcome === "fault" ? "fault" : fixed(other.reward, 2)));
  return el("nav", { ariaLabel: "Other episodes" },
    el("div.axis", el("button", "To the list", { onclick: goToList }),
      el("span.steps", step("previous", "‹ Previous", found[at - 1]), step("next", "Next ›", found[at + 1]))),
    row.task.rows.length > 1 && el("div.rollouts", row.task.rows.map(rollout)));
}

function questionView(row, { question }) {
  if (question.length <= LONG_QUESTION) return el("h2.text.question", question);
  return [el("h2.text.question", row.task.headline),
    el("details", el("summary.faint", `The whole prompt, of ${count(question.length, "character")}`), longText("p.text", question))];
}

function answerView(row, task, { answer, items, verdict, refusal, unanswerable }) {
  const line = (name, ...value) => [el("dt", name), el("dd", value)];
  const listed = (name, tone, values = []) => values.length > 0 && line(`${name} (${values.length})`, values.map((value) => [tag(tone, value), " "]));
  const byItem = items && Object.values(items).flat().length > 0;
  return el("dl",
    line("Answer", tag(OUTCOME_TONES[row.outcome], row.outcome), " ", !(byItem && items.extra) && longText("span.text.answer", answer ?? "")),
    byItem ? [listed("Right", "good", items.named), listed("Missing", "warn", items.missing), listed("Extra", "bad", items.extra)]
      : task.answers.length > 0 && line("Accepted", longText("span.text", task.answers.join(" | "))),
    unanswerable && line("Note", "The documents don't answer this. Saying so is right once the facts below have been found."),
    verdict && verdict.right !== null &&
      line("Verdict", longText("span.text.verdict", `${verdict.grader} found it ${verdict.right ? "right" : "wrong"}. ${verdict.reason}`)),
    line("Ending", ENDINGS[row.stop] ?? row.stop, refusal && longText("p.text.faint", refusal)));
}

function termsView(reward, terms) {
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

function budgetView(steps) {
  const { budget } = run.rules;
  const peak = Math.max(0, ...steps.map((step) => step.used));
  const column = (step) => el("div",
    { style: `height:${percent(step.used / peak)}`, title: `Turn ${step.turn}, ${step.tool ?? "reply"}: ${brief(step.used)}` },
    el("div", { style: `height:${percent(step.gold / (step.used || 1))}` }));
  return peak > 0 && [
    el("h3", "Context after each call ", el("small", `at most ${brief(peak)} of the budget of ${brief(budget)}`)),
    el("div.columns.budget", steps.map(column)),
    steps.some((step) => step.gold) && el("small", el("span.dot.gold"), " chunks with a needed fact ", el("span.dot"), " other chunks")];
}

function episodeView(row, task, episode, found) {
  const fact = (fate, n) => el("li", tag(fateTone(fate), fateWords(fate)), " ", episode.quotes[n]);
  const tokens = (episode.usage.prompt_tokens ?? 0) + (episode.usage.completion_tokens ?? 0);
  const groups = Object.entries(row.groups).map(([kind, group]) => `${kind}: ${group}`);
  const about = [`Task ${row.task_id}`, `rollout ${row.rollout}`, ...groups, row.turns > 0 && count(row.turns, "turn"),
    tokens > 0 && count(tokens, "token"), run.agent.model && episode.seconds && `${brief(episode.seconds)} s`];
  const metric = ([name, value]) =>
    el("li", el("div.axis", el("code", name), el("b", brief(value))), el("small", METRICS.get(name)?.meaning));
  const metrics = Object.entries(episode.metrics).filter(([name]) => METRICS.has(name));
  return [
    navigation(row, found),
    el("p.note.about", about.filter(Boolean).join(" · ")),
    questionView(row, task),
    answerView(row, task, episode),
    episode.fault && el("p.caveat", `Fault, not scored: ${episode.fault}`),
    row.reward !== null && termsView(row.reward, episode.terms),
    row.diagnosis.length > 0 && [el("h3", `Needed ${FACT}s`), el("ol.facts", row.diagnosis.map(fact))],
    run.rules.budget ? budgetView(episode.steps) : null,
    turnViews(task, episode, row.diagnosis.length > 0),
    metrics.length > 0 && el("details.measures", el("summary", `This episode's ${count(metrics.length, "metric")}`), el("ul", metrics.map(metric))),
  ];
}

let wantedRow;

// `row` is null where the address names an episode that the run lacks, and undefined where there is none to show.
async function showEpisode(row, found) {
  wantedRow = row;
  if (!row) {
    const lacking = "This run has no episode at this address. Choose one from the list.";
    return fill($("episode"), row === null ? el("p.caveat", lacking) : el("p.note", rows.length ? "No episode is chosen." : "No episode has ended yet."));
  }
  const [task, episode] = await Promise.all([unpack(row.task.at), unpack(row.episode)]);
  if (wantedRow === row) keepingFocus(() => fill($("episode"), episodeView(row, task, episode, found)));
}
