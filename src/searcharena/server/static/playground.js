// Ties the controls to the game. The address names the task, so Back and Forward move between tasks.

import { drawBoard } from "./board.js";
import { $, count, make } from "./dom.js";
import { Game, request, storageKey } from "./game.js";
import { notify } from "./notice.js";
import { findTasks, openPicker } from "./picker.js";
import { lastRule, whyRefused } from "./rules.js";
import { drawVerdict } from "./verdict.js";

const SLOW = "The server is slow to reply.";
const SLOW_MS = 2500;
const MOST_ANSWER_ROWS = 5;
let listing, game, slowTimer;

function fail(error, retry) {
  if (error.code === "OTHER_SETUP") notify(error.message, { "Load them": () => location.reload() });
  else if (error.code === "VALIDATION_ERROR") notify(error.message, { "Choose a task": () => openPicker(go) });
  else notify(`${error.message} Your work is kept.`, { "Send again": retry });
  $("remedies").firstChild.focus();
}

// Runs a request. A slow one can be sent again, and every control works meanwhile.
async function attempt(work) {
  const retry = () => attempt(work);
  notify("");
  clearTimeout(slowTimer);
  const timer = (slowTimer = setTimeout(() => notify(SLOW, { "Send again": retry }), SLOW_MS));
  const finish = () => {
    if (timer !== slowTimer) return;
    clearTimeout(timer);
    document.body.ariaBusy = false;
    if ($("problem-text").textContent === SLOW) notify("");
  };
  document.body.ariaBusy = true;
  try {
    const show = await work();
    finish();
    if (show) show();
  } catch (error) {
    finish();
    fail(error, retry);
  }
}

function play(pending) {
  const playing = game;
  attempt(async () => playing === game && (await playing.play(pending)) && (() => draw(pending.at(-1)?.action_type)));
}

function act(kind, payload) {
  const action = { action_type: kind, [kind]: payload };
  const sentAlready = game.pending.some((other) => JSON.stringify(other) === JSON.stringify(action));
  if (sentAlready || game.done) return;
  const refusal = whyRefused(game, action);
  if (refusal) notify(`${refusal} No step was spent.`);
  else play([...game.pending, action]);
}

// `kind` is that of the step just taken. There is none when a task opens.
function draw(kind) {
  const { mistake, did_not_fit: unfit, context } = game.board;
  for (const { chunk_id: id } of context) game.ticked.delete(id);
  for (const id of game.uncited) if (!game.holds(id)) game.uncited.delete(id);
  const [verb, rule] = lastRule(game.board, listing.may_lack_answers);
  $("last-rule").replaceChildren(make("b", {}, verb), rule);
  drawBoard(game, act);
  fitAnswerBox();
  drawVerdict(game.board);
  if (game.done) {
    $("verdict").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (!kind) {
    scrollTo(0, 0);
    (matchMedia("(pointer: fine)").matches ? $("query") : $("question")).focus();
  } else if (mistake) notify(mistake);
  else if (unfit) notify(`${count(unfit, "chunk")} did not fit. Prune to make room.`);
  else if (kind === "read") $("context").scrollTop = $("context").lastChild?.offsetTop;
}

function fitAnswerBox() {
  $("answer").rows = Math.min($("answer").value.split("\n").length, MOST_ANSWER_ROWS);
}

function open() {
  $("empty").hidden = $("asked").hidden = document.querySelector("main").hidden = true;
  $("query").value = game.query;
  $("answer").value = game.answer;
  play([]);
}

function addressOf(task) {
  const difficulty = $("level").value;
  return `${location.origin}${location.pathname}?${new URLSearchParams({ task, ...(difficulty && { difficulty }) })}`;
}

function followAddress() {
  const query = new URLSearchParams(location.search);
  const task = query.get("task") ?? listing.tasks[0].id;
  $("level").value = listing.difficulties.includes(query.get("difficulty")) ? query.get("difficulty") : "";
  showLevel(task);
  game?.stopWaiting();
  game = new Game(listing.setup, task);
  open();
}

function showLevel(task) {
  history.replaceState(null, "", addressOf(task));
  $("random").textContent = `Random ${$("level").value}`.trim();
}

function go(task) {
  if (task !== game.taskId) history.pushState(null, "", addressOf(task));
  followAddress();
}

function restart() {
  game.clear();
  open();
}

async function randomTask() {
  const difficulty = $("level").value;
  const { found } = await findTasks({ difficulty });
  const { tasks } = await findTasks({ difficulty, offset: Math.floor(Math.random() * found) });
  return tasks[0].id === game.taskId ? nextTask() : tasks[0].id;
}

async function nextTask() {
  return (await request(`next?${new URLSearchParams({ after: game.taskId, difficulty: $("level").value })}`)).id;
}

function goTo(findTask) {
  attempt(async () => {
    const [from, task] = [game, await findTask()];
    return from === game && (() => go(task));
  });
}

function search() {
  const [query, topK] = [$("query").value.trim(), Number($("top-k").value)];
  const last = game.actions.at(-1)?.search;
  if (!query) notify("Type some words to search for.");
  else if (last?.query === query && last.top_k === topK && !game.board.mistake) notify("You have just searched for that, so no step was spent.");
  else act("search", { query, top_k: topK });
}

const handIn = () => act("answer", { answer: $("answer").value.trim(), supporting_chunk_ids: game.citations });

function finish() {
  $("empty").hidden = Boolean($("answer").value.trim()) || !game.board.asks_for_answer;
  if ($("empty").hidden) handIn();
  else $("empty").scrollIntoView({ block: "nearest" });
}

function showContext() {
  $("held").focus();
  $("held").scrollIntoView();
}

function connectControls() {
  for (const [form, submit] of [["search", search], ["finish", finish]]) {
    $(form).onsubmit = (event) => {
      event.preventDefault();
      submit();
    };
  }
  for (const box of ["query", "answer"]) {
    $(box).oninput = () => {
      game[box] = $(box).value;
      game.save();
    };
  }
  $("answer").addEventListener("input", () => {
    $("empty").hidden = true;
    fitAnswerBox();
  });
  // The box has several lines for the sake of pasted lists. Enter answers, and Shift with Enter begins a line.
  $("answer").onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) finish();
  };
  $("give-up").onclick = handIn;
  $("choose").onclick = () => openPicker(go);
  $("level").onchange = () => showLevel(game.taskId);
  $("random").onclick = () => goTo(randomTask);
  $("next").onclick = () => goTo(nextTask);
  $("again").onclick = $("discard").onclick = restart;
  $("restart").onclick = () => {
    const work = [game.actions.length && `the ${count(game.actions.length, "step")} that you have taken`, game.answer.trim() && "the answer that you have typed"];
    if (game.done || !work.some(Boolean)) return restart();
    $("confirm-text").textContent = `Restarting discards ${work.filter(Boolean).join(", and ")}.`;
    $("confirm").showModal();
  };
  $("jump").onclick = $("skip").onclick = showContext;
  addEventListener("popstate", followAddress);
  // Another tab has worked on this task.
  addEventListener("storage", ({ key }) => key === storageKey(game.setup, game.taskId) && followAddress());
  addEventListener("beforeunload", (event) => game.unsaved && !game.done && event.preventDefault());
}

// The second click of a double click, or a held key, would land on whatever the first one put in its place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button:not(#earlier, #later)")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
addEventListener("keydown", (event) => event.key === "Enter" && event.repeat && event.preventDefault(), true);

new IntersectionObserver(([form]) => $("jump").classList.toggle("away", form.isIntersecting)).observe($("finish"));

attempt(async () => {
  const found = await findTasks({ difficulty: new URLSearchParams(location.search).get("difficulty") ?? "" });
  const reply = found.found ? found : await findTasks({});
  return !listing && (() => {
    listing = reply;
    $("level").append(...listing.difficulties.map((name) => new Option(name)));
    $("level").hidden = listing.difficulties.length < 2;
    $("scope").textContent = listing.chunks ? count(listing.chunks, "chunk") : "the documents";
    connectControls();
    followAddress();
  });
});
