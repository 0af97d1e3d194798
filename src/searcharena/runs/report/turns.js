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

function promptView(messages) {
  const call = (made) => longText("pre.call", `${made.function?.name} ${asText(made.function?.arguments ?? "")}`);
  const message = (m) => [el("h3", m.role), longText("pre.content", m.content), (m.tool_calls ?? []).map(call)];
  const tools = run.tools.map((tool) => tool.function.name).join(", ");
  return el("div.prompt", { tabIndex: 0 }, tools && el("small", `Tools offered: ${tools}`), messages.map(message));
}

function cardView(card, hasFacts) {
  const claims = card.facts.map(([n, claim]) => CLAIMS[claim](`${FACT} ${n + 1}`));
  const gold = claims.some(([tone]) => tone === "gold");
  const needed = card.facts.length > 0;
  const tags = [
    ...claims,
    card.pruned && [needed ? "bad" : "plain", `pruned in turn ${card.pruned}`],
    card.cited && (needed || !hasFacts ? ["good", "cited"] : ["bad", "cited, but not needed"]),
  ];
  const size = card.runs.reduce((sum, [words]) => sum + words.length, 0);
  return el(`details.chunk.${gold ? "gold" : ""}.${card.pruned ? "pruned" : ""}`, { open: (gold || card.cited) && size <= OPEN_CARD_CHARS },
    el("summary", el("span.title", card.title), " ", el("small", [card.id, card.page, card.snippet && "snippet"].filter(Boolean).join(" · ")),
      tags.map((shown) => shown && [" ", tag(...shown)])),
    el("div.text", card.runs.map(([words, marked]) => (marked ? el("mark", words) : words))));
}

function resultView(step, hasFacts) {
  const plain = (text) => text.trim() && longText(step.error ? "p.text.result.error" : "p.text.result", text.trim());
  return step.pieces.map((piece) => (typeof piece === "string" ? plain(piece) : cardView(piece, hasFacts)));
}

// A call that failed is shown as it was written, since the writing may be what went wrong.
function callView(step, written) {
  const argument = ([name, value]) => el("span.argument", el("small", name), " ", longText("span", asText(value)));
  const given = step.error ? longText("span", asText(written ?? step.arguments)) : Object.entries(step.arguments).map(argument);
  return el("p.call", el("b", step.tool), " ", given);
}

function turnOpening(step, promptOf) {
  const slot = el("div");
  const toggle = () => {
    fill(slot, !slot.firstChild && promptView(promptOf()));
    button.ariaExpanded = Boolean(slot.firstChild);
  };
  const button = el("button", "Prompt as the model saw it", { onclick: toggle, ariaExpanded: false });
  const thought = step.message.reasoning_content ?? step.message.reasoning;
  return el("div.turn", el("header", el("b", `Turn ${step.turn}`), button), slot,
    thought && longText("p.text.faint", String(thought)), step.said && longText("p.text", step.said));
}

function turnViews(task, episode, hasFacts) {
  const turns = [];
  let calls = [];
  for (const step of episode.steps) {
    if (step.message) {
      const turn = turns.length;
      turns.push(turnOpening(step, () => promptAt(task, episode, turn)));
      calls = [...(step.message.tool_calls ?? [])];
    }
    if (!step.message && step.tool === null && step.pieces.some((piece) => typeof piece !== "string")) {
      turns.push(el("div.turn", el("header", el("b", "The evidence that was handed in"))));
    }
    const call = step.tool !== null && callView(step, calls.shift()?.function?.arguments);
    turns.at(-1)?.append(el("div", call, resultView(step, hasFacts), step.slip && el("p.error", SLIPS[step.slip] ?? step.slip)));
  }
  return turns;
}
