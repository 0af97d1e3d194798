// Plays over the same routes as any agent. Text reaches the page only as text nodes.

const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

const FOLDED_CHARS = 320;
const COMMON = "and are did does for from had has have how into its that the was were what when where which who whose with".split(" ");
const TERMS = {
  f_beta: ["Final context", (m) => `F-beta at β = ${+m.beta.toFixed(2)}: recall ${percent(m.recall)}, precision ${percent(m.precision)}`],
  trajectory_recall: ["Evidence seen", (m) => `Your searches listed ${percent(m.trajectory_recall)} of the facts`],
  evidence: ["Cited evidence", () => "F1 of your citations, counted in facts"],
  answer: ["Answer", (m, paid) => (!m.exact_match ? "Not an accepted answer" : paid ? "Correct, with its evidence" : "Correct, but without its evidence")],
  prune_penalty: ["Prune penalty", () => "For more than three prunes in a row"],
  turn_penalty: ["Step penalty", () => "For using more than half of the steps"],
};
const FATES = {
  RIGHT: ["good", "Found and cited"],
  ANSWERED_WRONGLY: ["good", "Found and cited"],
  NOT_CITED: ["warn", "In your context, but not cited"],
  PRUNED: ["bad", "Missed: you read it, then pruned it"],
  NOT_READ: ["bad", "Missed: a search listed its document, but you didn't read it"],
  NEVER_RETRIEVED: ["bad", "Missed: no search listed it"],
};

// One id for the tab, so that a new episode takes the place of the last.
const episodeId = `web-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
let listing, game;
let queue = Promise.resolve();

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function call(path, body) {
  const url = new URL(path, location.origin + location.pathname);
  const options = body && { method: "POST", body: JSON.stringify({ ...body, episode_id: episodeId }) };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server can't be reached.");
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.detail ?? `The server answered ${response.status}.`);
  return reply;
}

function report(problem) {
  $("problem").textContent = problem;
  $("problem").hidden = !problem;
}

// Clicks take their turn, so none is lost on a slow link.
function run(work) {
  queue = queue.then(async () => {
    report("");
    document.body.ariaBusy = true;
    await work().catch((error) => report(error.message));
    document.body.ariaBusy = false;
  });
}

async function begin(choice) {
  const reply = await call("reset", choice);
  const id = reply.metadata.task_id;
  game = { reply, id, searches: [], texts: new Map(), uncited: new Set(), unfolded: new Set() };
  if (!listing.tasks.some((task) => task.id === id)) offer({ id, question: reply.observation.question, difficulty: "" });
  $("task").value = id;
  $("difficulty").textContent = listing.tasks[$("task").selectedIndex].difficulty;
  $("query").value = $("answer").value = "";
  history.replaceState(null, "", `${location.origin}${location.pathname}?${new URLSearchParams({ task: id })}`);
  draw();
  scrollTo(0, 0);
  if (matchMedia("(pointer: fine)").matches) $("query").focus();
}

function offer(task) {
  listing.tasks.push(task);
  $("task").append(new Option(`${listing.tasks.length}. ${task.question.slice(0, 120)}`, task.id));
}

async function act(kind, payload) {
  if (game.reply.done) return;
  game.reply = await call("step", { action: { action_type: kind, [kind]: payload } });
  const result = game.reply.observation.action_result;
  if (result.error) report(result.error);
  if (result.budget_exceeded) report("That chunk doesn't fit. Prune to make room.");
  if (result.results) game.searches.unshift(result);
  for (const chunk of result.chunks ?? []) game.texts.set(chunk.chunk_id, chunk.content.trim());
  draw();
  if (result.chunks?.length) $("context").scrollTop = $("context").lastChild.offsetTop;
  if (game.reply.done) drawVerdict(await call(`web/review?episode_id=${episodeId}`));
}

const holds = (id) => game.reply.observation.context_chunks.some((chunk) => chunk.chunk_id === id);
const citations = () => game.reply.observation.context_chunks.map((c) => c.chunk_id).filter((id) => !game.uncited.has(id));

function draw() {
  const { observation: now, done } = game.reply;
  const focused = document.activeElement.dataset?.chunk;
  document.querySelector("main").hidden = false;
  $("question").textContent = now.question;
  $("question").classList.toggle("long", now.question.length > 140);
  $("steps").textContent = `${now.step_count} of ${count(now.max_steps, "step")} used`;
  const ticks = Math.min(now.max_steps, 40);
  const tick = (_, n) => make("li", { className: n < (now.step_count * ticks) / now.max_steps ? "spent" : "" });
  $("trail").replaceChildren(...Array.from({ length: ticks }, tick));

  $("verdict").hidden = true;
  $("search").hidden = $("finish").hidden = done;
  $("jump").hidden = done || !now.context_chunks.length;
  $("guide").hidden = done || game.searches.length > 0;
  $("results").replaceChildren(...game.searches.flatMap(drawSearch));

  const tokens = `${number(now.context_token_count)} of ${count(now.context_token_budget, "token")}`;
  $("tokens").textContent = tokens;
  $("jump").textContent = `${count(now.context_chunks.length, "chunk")} held · Prune or answer ↓`;
  $("meter").ariaValueNow = now.budget_usage_percent;
  $("meter").classList.toggle("tight", Boolean(now.budget_warning));
  $("meter").firstChild.style.width = now.context_token_count ? `max(4px, ${now.budget_usage_percent}%)` : 0;
  $("warning").textContent = now.budget_warning;
  $("warning").hidden = !now.budget_warning;
  $("context").replaceChildren(...now.context_chunks.map(drawHeld));
  $("nothing").hidden = now.context_chunks.length > 0;
  drawCiting();

  // Redrawing removed the button that had the focus, so keep the keyboard's place.
  const rows = [...$("results").querySelectorAll("li")];
  rows.find((row) => row.dataset.chunk === focused)?.focus({ preventScroll: true });
}

function drawCiting() {
  const cited = citations().length;
  const bare = listing.reward === "strict" ? "With nothing cited, the reward is 0." : "With nothing cited, the whole context counts.";
  $("citing").textContent = cited ? `Cites ${count(cited, "chunk")}, and ends the episode.` : $("nothing").hidden ? bare : "An answer pays only if its evidence is in the context.";
}

function drawSearch({ query, results }) {
  const heading = make("h2", {}, results.length ? `${count(results.length, "new result")} for ` : "No new results for ", make("b", {}, query));
  const rows = results.map((hit) => {
    const held = holds(hit.chunk_id);
    const read = chunkButton(held ? "✓ Held" : "Read", hit, () => !holds(hit.chunk_id) && act("read", { chunk_ids: [hit.chunk_id] }));
    read.disabled ||= held;
    const snippet = hit.snippet + (hit.snippet.length < 4 * hit.token_count - 3 ? "…" : "");
    const text = make("p", { className: "text" }, ...marked((held && game.texts.get(hit.chunk_id)) || snippet, query));
    const row = make("li", { className: held ? "held" : "", tabIndex: -1 }, head(hit, `score ${hit.score.toFixed(2)} · `, read), text);
    row.dataset.chunk = hit.chunk_id;
    return row;
  });
  return rows.length ? [heading, make("ol", { className: "panel" }, ...rows)] : [heading];
}

function drawHeld(chunk) {
  const id = chunk.chunk_id;
  const box = make("input", { type: "checkbox", checked: !game.uncited.has(id), disabled: game.reply.done });
  box.onchange = () => {
    game.uncited[box.checked ? "delete" : "add"](id);
    drawCiting();
  };
  const prune = chunkButton("Prune", chunk, () => holds(id) && act("prune", { chunk_ids: [id] }));
  const content = game.texts.get(id) ?? chunk.snippet;
  const text = make("p", { className: "text" }, content);
  const row = make("li", {}, head(chunk, "", make("label", {}, box, "Cite"), prune), text);
  if (content.length > FOLDED_CHARS) {
    const toggle = make("button", { type: "button", className: "fold" });
    const fold = (open) => {
      game.unfolded[open ? "add" : "delete"](id);
      text.classList.toggle("folded", !open);
      Object.assign(toggle, { textContent: open ? "Show less" : "Show all", ariaExpanded: open, onclick: () => fold(!open) });
    };
    fold(game.unfolded.has(id));
    row.append(toggle);
  }
  return row;
}

function chunkButton(label, chunk, work) {
  const button = make("button", { type: "button", disabled: game.reply.done, onclick: () => run(async () => work()) }, label);
  button.dataset.chunk = chunk.chunk_id;
  return button;
}

function head(chunk, score, ...controls) {
  const meta = make("p", { className: "meta", title: chunk.chunk_id }, score + count(chunk.token_count, "token"));
  return make("div", { className: "head" }, make("div", {}, make("h3", {}, chunk.title || chunk.document_id), meta), ...controls);
}

function marked(text, query) {
  const word = /([\p{L}\p{N}]+)/u;
  const wanted = new Set(query.toLowerCase().split(word).filter((piece, n) => n % 2 && piece.length > 2 && !COMMON.includes(piece)));
  return text.split(word).map((piece) => (wanted.has(piece.toLowerCase()) ? make("mark", {}, piece) : piece));
}

function drawVerdict({ reward, terms, most, metrics, answer, accepted, facts }) {
  $("reward").textContent = reward.toFixed(2);
  $("most").textContent = `of ${Object.keys(terms).reduce((sum, name) => sum + (most[name] ?? 0), 0).toFixed(2)}`;
  const said = answer === null ? "You ran out of steps." : answer ? `“${answer}” is ${metrics.exact_match ? "correct" : "not correct"}.` : "You gave no answer.";
  const truth = metrics.exact_match || !accepted.length ? "" : ` Accepted: ${accepted.join("; ")}`;
  $("outcome").replaceChildren(make("b", { className: metrics.exact_match ? "good" : "bad" }, said), truth);

  const rows = Object.entries(terms).map(([name, value]) => {
    const [label, explain] = TERMS[name];
    const sign = value > 0 ? "+" : value < 0 ? "−" : "";
    const limit = name in most ? make("span", {}, ` / ${most[name].toFixed(2)}`) : "";
    const cell = make("td", { className: value > 0 ? "good" : value < 0 ? "bad" : "" }, sign + Math.abs(value).toFixed(2), limit);
    return make("tr", {}, make("th", { scope: "row" }, label, make("p", { className: "meta" }, explain(metrics, value > 0))), cell);
  });
  $("terms").replaceChildren(...rows);

  const kept = facts.filter((fact) => FATES[fact.fate][0] !== "bad").length;
  $("evidence-label").textContent = `Evidence: ${kept} of ${count(facts.length, "fact")} held`;
  const items = facts.map(({ fate, quote }) => {
    const [tone, words] = FATES[fate];
    return make("li", { className: tone }, make("p", { className: "fate" }, words), make("p", { className: "text" }, quote));
  });
  $("facts").replaceChildren(...items);
  $("verdict").hidden = false;
  $("verdict").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function onSubmit(form, work) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    run(work);
  };
}

onSubmit("search", () => act("search", { query: $("query").value, top_k: Number($("top-k").value) }));
onSubmit("finish", () => act("answer", { answer: $("answer").value, supporting_chunk_ids: citations() }));
$("task").onchange = $("restart").onclick = $("again").onclick = () => run(() => begin({ task_id: $("task").value }));
$("random").onclick = () => run(() => begin({ seed: Math.floor(Math.random() * 2 ** 32) }));
$("next").onclick = () => run(() => begin({ task_id: listing.tasks[($("task").selectedIndex + 1) % listing.tasks.length].id }));
$("jump").onclick = (event) => {
  event.preventDefault();
  document.querySelector("aside").scrollIntoView();
};
new IntersectionObserver(([form]) => $("jump").classList.toggle("away", form.isIntersecting)).observe($("finish"));

run(async () => {
  const { tasks, ...rest } = await call("web/tasks");
  listing = { ...rest, tasks: [] };
  tasks.forEach(offer);
  $("scope").textContent = count(listing.chunks, "chunk");
  await begin({ task_id: new URLSearchParams(location.search).get("task") ?? tasks[0].id });
});
