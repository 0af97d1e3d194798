
// The messages that the model was sent in a turn, counted from 0.
function promptAt(task, episode, turn) {
  const [segment, length] = episode.prompts[turn];
  const question = { role: "user", content: task.question };
  return episode.segments[segment].slice(0, length).map((number) => episode.messages[number] ?? question);
}

function promptView(messages) {
  const call = ({ function: f = {} }) =>
    longText("pre.call", `${f.name} ${typeof f.arguments === "string" ? f.arguments : JSON.stringify(f.arguments)}`);
  const message = (m) => [el("h3", m.role), longText("pre.content", m.content), (m.tool_calls ?? []).map(call)];
  const tools = run.tools.map((tool) => tool.function.name).join(", ");
  return el("div.prompt", tools && el("small", `Tools offered: ${tools}`), messages.map(message));
}

function chunkView(chunk, steps) {
  const [[heading], ...runs] = chunk.runs;
  const gold = chunk.facts.length > 0;
  const pruned = chunk.pruned !== null;
  const cited = !pruned && steps.some((step) => step.cited.includes(chunk.id));
  const tags = [
    ...chunk.facts.map((n) => el("span.tag", `fact ${n + 1}`)),
    pruned && el(`span.tag${gold ? ".bad" : ".plain"}`, `pruned in turn ${steps[chunk.pruned].turn}`),
    cited && el(`span.tag${gold ? ".good" : ".bad"}`, "cited"),
  ];
  return el(`details.chunk${gold ? ".gold" : ""}${pruned ? ".pruned" : ""}`, { open: gold },
    el("summary", el("span.title", heading.trim()), " ", el("small", chunk.id), tags.map((tag) => tag && [" ", tag])),
    el("div.text", runs.map(([words, marked]) => (marked ? el("mark", words) : words))));
}

function resultView(step, steps) {
  return step.pieces.map((piece, n) => {
    if (typeof piece !== "string") return chunkView(piece, steps);
    const label = step.pieces[n + 1] ? `[${step.pieces[n + 1].id}]` : null;
    const text = (label && piece.endsWith(label) ? piece.slice(0, -label.length) : piece).trim();
    return text && longText(step.error ? "p.text.error" : "p.text.faint", text);
  });
}

function turnViews(task, episode) {
  const { steps } = episode;
  const turns = [];
  let calls;
  steps.forEach((step) => {
    if (step.message) {
      const slot = el("div");
      const turn = turns.length;
      const toggle = () =>
        slot.replaceChildren(...(slot.firstChild ? [] : [promptView(promptAt(task, episode, turn))]));
      const thought = step.message.reasoning_content ?? step.message.reasoning;
      turns.push(el("div.turn",
        el("header", el("b", `Turn ${step.turn}`), el("button", "Prompt as the model saw it", { onclick: toggle })),
        slot, thought && longText("p.text.faint", String(thought)), step.said && longText("p.text", step.said)));
      calls = (step.message.tool_calls ?? []).values();
    }
    if (step.tool === null) return;
    const raw = calls.next().value?.function?.arguments ?? step.arguments;
    const given = typeof raw === "string" ? raw : JSON.stringify(raw);
    turns.at(-1).append(el("div", longText("pre.call", `${step.tool} ${given}`), resultView(step, steps)));
  });
  return turns;
}

function termsView(reward, terms) {
  const largest = Math.max(reward, 1, ...Object.values(terms).map(Math.abs));
  const term = ([name, value]) => el("div.term", el("span", name),
    el("div.track", el(value < 0 ? "div.lost" : "div", { style: `width:${percent(Math.abs(value) / largest)}` })),
    el("span", fixed(value)));
  return el("div", el("h3", `Reward ${fixed(reward)} `, el("small", "each term times its weight")), Object.entries(terms).map(term));
}

function budgetView(steps) {
  const column = (step) => el("div",
    { style: `height:${percent(step.used / run.budget)}`, title: `Turn ${step.turn}, ${step.tool}: ${whole(step.used)}` },
    el("div", { style: `height:${percent(step.gold / (step.used || 1))}` }));
  return el("div", el("h3", `Context after each call, of ${whole(run.budget)}`),
    el("div.columns.budget", steps.map(column)), el("small", el("span.dot"), " chunks with a needed fact"));
}

function episodeView(row, task, episode) {
  const fact = (fate, n) => el("li", el(`span.tag${tone(fate)}`, fate), " ", task.quotes[n]);
  const about = [row.task_id, `rollout ${row.rollout}`, ...Object.values(row.groups), row.stop];
  const figures = Object.entries(episode.metrics).map(([name, value]) => `${name} ${+value.toFixed(3)}`);
  return el("div",
    el("small", about.join(" · ")),
    longText(task.question.length > 600 ? "p.text" : "p.text.question", task.question),
    longText("p.text.answer", `Answer: ${episode.answer || "(none)"}`),
    task.answers.length > 0 && longText("p.text.faint", `Expected: ${task.answers.join(" | ")}`),
    episode.fault && el("p.error", `Fault, not scored: ${episode.fault}`),
    el("div.pair", row.reward !== null && termsView(row.reward, episode.terms), run.budget && budgetView(episode.steps)),
    row.diagnosis.length > 0 && [el("h3", "Needed facts"), el("ol.facts", row.diagnosis.map(fact))],
    turnViews(task, episode),
    figures.length > 0 && el("p.turn.faint", figures.join(" · ")));
}
