// Draws an episode in play: the question, the results and the context. `act` takes a step.

import { $, button, count, keepingFocus, make, number, shown } from "./dom.js";
import { WITH_NOTHING_CITED } from "./rules.js";

const FOLDED_CHARS = 320;
const MOST_TICKS = 40;
const COMMON = "and are did does for from had has have how into its that the was were what when where which who whose with".split(" ");
const unfolded = new Set();

export function drawBoard(game, act) {
  const redraw = () => drawBoard(game, act);
  const tick = (set, id, wanted) => {
    set[wanted ? "add" : "delete"](id);
    game.save();
    redraw();
  };
  // After a prune the focus goes to the chunk that took its place, and not to a button that a second Enter would press.
  const place = [...$("context").children].findIndex((chunk) => chunk.contains(document.activeElement));
  const nearest = () => $("context").children[place] ?? $("context").lastChild ?? shown("nothing") ?? $("held");
  keepingFocus(() => {
    drawQuestion(game);
    drawResults(game, act, tick);
    drawContext(game, act, tick);
    drawFinish(game);
  }, nearest);
}

function drawQuestion({ board, done }) {
  const left = board.max_steps - board.steps;
  const ticks = Math.min(board.max_steps, MOST_TICKS);
  const tick = (_, n) => make("li", { className: n < (board.steps * ticks) / board.max_steps ? "spent" : "" });
  $("asked").hidden = document.querySelector("main").hidden = false;
  $("question").textContent = board.question;
  $("question").classList.toggle("long", board.question.length > 140);
  $("difficulty").textContent = board.difficulty;
  $("trail").replaceChildren(...Array.from({ length: ticks }, tick));
  $("steps").classList.toggle("last", !done && left === 1);
  if (done) $("steps").textContent = `Ended after ${count(board.steps, "step")}`;
  else $("steps").textContent = left === 1 ? "1 step left: use it to answer" : `${left} of ${count(board.max_steps, "step")} left`;
}

function drawResults(game, act, tick) {
  const { searches, context } = game.board;
  const texts = new Map(context.map((chunk) => [chunk.chunk_id, chunk.text.trim()]));
  const row = (hit, query, key) => {
    const id = hit.chunk_id;
    const held = texts.has(id);
    const title = hit.title || hit.document_id;
    const box = make("input", { id: `tick-${key}`, type: "checkbox", checked: game.ticked.has(id), ariaLabel: `Tick ${title}` });
    box.onchange = () => tick(game.ticked, id, box.checked);
    const read = button("Read", () => act("read", { chunk_ids: [id] }), { id: `read-${key}` });
    const mark = make("span", { id: read.id, className: "have", tabIndex: -1 }, "✓ Held");
    const snippet = hit.snippet + (hit.snippet.length < 4 * hit.token_count - 3 ? "…" : "");
    const facts = [hit.page, `score ${hit.score.toFixed(2)}`, count(hit.token_count, "token")];
    const open = !held && !game.done;
    return make("li", { className: held ? "held" : "" },
      make("div", { className: "head" }, open && make("label", {}, box), heading(title, id, facts), held ? mark : open && read),
      make("p", { className: "text" }, ...marked(texts.get(id) ?? snippet, query)));
  };
  const search = ({ query, results }, n) => {
    const words = results.length ? `${count(results.length, "new result")} for ` : "No new results for ";
    const more = n === searches.length - 1 && results.length > 0 && !game.done && game.board.finds_more &&
      button("Search for more", () => act("search", { query, top_k: Number($("top-k").value) }), { id: "more", className: "link" });
    return make("section", {},
      make("div", { className: "budget" }, make("h2", {}, words, make("b", {}, query)), more),
      results.length > 0 && make("ol", { className: "panel" }, ...results.map((hit, at) => row(hit, query, `${n}-${at}`))));
  };
  $("search").hidden = game.done;
  $("skip").hidden = game.done || !searches.length;
  $("guide").hidden = game.done || searches.length > 0;
  $("results").replaceChildren(...searches.map(search).reverse());

  const ticked = [...game.ticked].filter((id) => !texts.has(id));
  Object.assign($("read-ticked"), {
    hidden: game.done || !ticked.length,
    textContent: `Read ${count(ticked.length, "ticked chunk")} in one step`,
    onclick: () => act("read", { chunk_ids: ticked }),
  });
}

function drawContext(game, act, tick) {
  const { context, tokens, budget, warning, review, reward } = game.board;
  const row = (chunk) => {
    const id = chunk.chunk_id;
    const box = make("input", { id: `cite-${id}`, type: "checkbox", checked: !game.uncited.has(id), disabled: game.done });
    box.onchange = () => tick(game.uncited, id, !box.checked);
    const prune = !game.done && button("Prune", () => act("prune", { chunk_ids: [id] }), { id: `prune-${id}` });
    const needless = review?.needless.includes(id) && make("span", { className: "flag bad" }, "Not needed");
    const text = make("p", { className: "text" }, chunk.text.trim());
    return make("li", { id: `chunk-${id}`, tabIndex: -1 },
      make("div", { className: "head" }, heading(chunk.title || id, id, [count(chunk.token_count, "token")]),
        needless, make("label", {}, box, reward === "outcome" ? "Keep" : "Cite"), prune),
      text, chunk.text.length > FOLDED_CHARS && foldButton(id, text));
  };
  $("tokens").textContent = `${number(tokens)} of ${count(budget, "token")}`;
  $("meter").ariaValueNow = (100 * tokens) / budget;
  $("meter").classList.toggle("tight", Boolean(warning));
  $("meter").firstChild.style.width = tokens ? `max(4px, ${(100 * tokens) / budget}%)` : 0;
  $("warning").textContent = warning;
  $("warning").hidden = !warning || game.done;
  $("context").replaceChildren(...context.map(row));
  $("nothing").hidden = context.length > 0;

  const uncited = context.map((chunk) => chunk.chunk_id).filter((id) => game.uncited.has(id));
  Object.assign($("prune-uncited"), {
    hidden: game.done || context.length < 2,
    disabled: !uncited.length,
    textContent: uncited.length ? `Prune ${count(uncited.length, "unticked chunk")} in one step` : "Untick several chunks to prune them in one step",
    onclick: () => act("prune", { chunk_ids: uncited }),
  });
  $("jump").hidden = game.done || !context.length;
  $("jump").textContent = `${count(context.length, "chunk")} held · Prune or answer ↓`;
}

function drawFinish({ board, done, citations }) {
  const cites = citations.length ? `Cites ${count(citations.length, "chunk")}.` : WITH_NOTHING_CITED[board.reward];
  const asks = board.asks_for_answer ? "" : "This task asks only for evidence.";
  $("finish").hidden = done;
  $("answer").hidden = !board.asks_for_answer;
  $("submit").textContent = board.asks_for_answer ? "Answer" : "Hand in the evidence";
  $("citing").textContent = `${asks} This ends the episode. ${board.reward === "outcome" ? "" : cites}`.trim();
}

function heading(title, id, facts) {
  return make("div", {}, make("h3", {}, title), make("p", { className: "meta", title: id }, facts.filter(Boolean).join(" · ")));
}

function foldButton(id, text) {
  const toggle = button("", null, { id: `fold-${id}`, className: "link" });
  const fold = (open) => {
    unfolded[open ? "add" : "delete"](id);
    text.classList.toggle("folded", !open);
    Object.assign(toggle, { textContent: open ? "Show less" : "Show all", ariaExpanded: open, onclick: () => fold(!open) });
  };
  fold(unfolded.has(id));
  return toggle;
}

function marked(text, query) {
  const word = /([\p{L}\p{N}]+)/u;
  const wanted = new Set(query.toLowerCase().split(word).filter((piece, n) => n % 2 && piece.length > 2 && !COMMON.includes(piece)));
  return text.split(word).map((piece) => (wanted.has(piece.toLowerCase()) ? make("mark", {}, piece) : piece));
}
