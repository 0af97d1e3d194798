// An episode's turns: what the agent wrote, each call with its result, and the prompt behind it.

const OPEN_CARD_CHARS = 3000;

// The tone and the words of a card's tag, by how much of a fact the card shows.
const CLAIMS = {
  whole: (fact) => ["gold", fact],
  part: (fact) => ["gold", `part of ${fact}`],
  document: (fact) => ["gold", `from the document of ${fact}`],
  outside: (fact) => ["plain", `${fact} is in the chunk, outside this snippet`],
  echo: (fact) => ["plain", `${fact}, but the call named it, so it earns nothing here`],
};

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

// The messages that the model was sent in a turn, counted from 0.
function promptAt(task, episode, turn) {
  const [segment, length] = episode.prompts[turn];
  const whole = (message) => (Array.isArray(message.content) ? { ...message, content: message.content.join(task.question) } : message);
  return episode.segments[segment].slice(0, length).map((number) => whole(episode.messages[number]));
}

const reasoningOf = (message) => asText(message.reasoning_content || message.reasoning || "");
const jsonView = (title, value) => el("details", el("summary.faint", title), longText("pre", JSON.stringify(value, null, 1)));

function messageView(message) {
  const { role, content, tool_calls: calls, tool_call_id, reasoning_content, reasoning, ...rest } = message;
  const call = (made) => longText("pre.call", `${made.function?.name} ${asText(made.function?.arguments ?? "")}`);
  const others = Object.entries(rest).filter(([, value]) => value !== null && value?.length !== 0);
  return [el("h3", role), reasoningOf(message) && longText("pre.faint.reasoning", reasoningOf(message)), longText("pre.content", content),
    (calls ?? []).map(call), others.map(([name, value]) => jsonView(name, value))];
}

function promptView(messages, tools) {
  const tool = ({ function: { name, description, parameters } }) =>
    el("div.tool", el("pre", el("b", name), " ", description), jsonView("Its arguments", parameters ?? {}));
  return el("div.prompt", { tabIndex: 0 }, tools.length > 0 && [el("h3", "tools"), tools.map(tool)], messages.map(messageView));
}

function citedTag(card, hasFacts) {
  if (card.facts.length > 0 || !hasFacts) return ["good", "cited"];
  return card.neutral ? ["plain", "cited, and neither needed nor junk"] : ["bad", "cited, but not needed"];
}

function cardView(run, card, hasFacts) {
  const claims = card.facts.map(([n, claim]) => CLAIMS[claim](`${run.noun} ${n + 1}`));
  const gold = claims.some(([tone]) => tone === "gold");
  const tags = [
    ...claims,
    card.left && (card.pruned ? [card.facts.length ? "bad" : "plain", `pruned in turn ${card.left}`] : ["plain", `left the prompt after turn ${card.left}`]),
    card.cited && citedTag(card, hasFacts),
  ];
  const size = card.runs.reduce((sum, [words]) => sum + words.length, 0);
  return el(`details.chunk.${gold ? "gold" : ""}.${card.pruned ? "pruned" : ""}`, { open: (gold || card.cited) && size <= OPEN_CARD_CHARS },
    el("summary", el("span.title", card.title), " ", el("small", [card.id, card.page, card.snippet && "snippet"].filter(Boolean).join(" · ")),
      tags.map((shown) => shown && [" ", tag(...shown)])),
    el("div.text", card.runs.map(([words, marked]) => (marked ? el("mark", words) : words))));
}

function resultView(run, step, hasFacts) {
  const plain = (text) => text.trim() && longText(step.error ? "p.text.result.error" : "p.text.result", text.trim());
  return [step.pieces.map((piece) => (typeof piece === "string" ? plain(piece) : cardView(run, piece, hasFacts))),
    step.curated?.length > 0 && el("p.result.curated", "In the memory: ", step.curated.map((id) => [tag("plain", id), " "]))];
}

function editView({ chunks, first_turn: first, snippets, note }) {
  const changes = [
    first && (first === 2 ? "Turn 1 is gone from the prompt." : `Turns 1 to ${first - 1} are gone from the prompt.`),
    chunks && `The text of ${count(chunks, "chunk")} left the prompt.`,
    snippets && "The snippets of earlier turns left the prompt.",
    note === "" && "The pinned note was removed.",
  ];
  return el("div.edit", el("p", el("b", "Context edit. "), changes.filter(Boolean).join(" ")),
    note && el("details", { open: note.length <= OPEN_CARD_CHARS }, el("summary.faint", "Pinned after the question from now on"), longText("pre", note)));
}

// A call that failed is shown as it was written, since the writing may be what went wrong.
function callView(step, written) {
  const argument = ([name, value]) => el("span.argument", el("small", name), " ", longText("span", asText(value)));
  const given = step.error ? longText("span", asText(written ?? step.arguments)) : Object.entries(step.arguments).map(argument);
  return el("p.call", el("b", step.tool), " ", given);
}

function turnOpening(step, makePrompt) {
  const slot = el("div");
  const toggle = () => {
    fill(slot, !slot.firstChild && makePrompt());
    button.ariaExpanded = Boolean(slot.firstChild);
  };
  const button = el("button", "Prompt as the model saw it", { onclick: toggle, ariaExpanded: false });
  const thought = reasoningOf(step.message);
  return el("div.turn", el("header", el("b", `Turn ${step.turn}`), button), slot,
    thought && longText("p.text.faint", thought), step.said && longText("p.text", step.said));
}

function turnViews(run, task, episode, hasFacts) {
  const turns = [];
  let calls = [];
  for (const step of episode.steps) {
    if (step.message) {
      const turn = turns.length;
      turns.push(turnOpening(step, () => promptView(promptAt(task, episode, turn), episode.tools ?? run.tools)));
      calls = [...(step.message.tool_calls ?? [])];
    }
    if (!step.message && step.tool === null && step.pieces.some((piece) => typeof piece !== "string")) {
      turns.push(el("div.turn", el("header", el("b", "The evidence that was handed in"))));
    }
    const call = step.tool !== null && callView(step, calls.shift()?.function?.arguments);
    turns.at(-1)?.append(el("div", call, resultView(run, step, hasFacts),
      step.slip && el("p.error", SLIPS[step.slip] ?? step.slip), step.edit && editView(step.edit)));
  }
  return turns;
}
