// Draws the result. Whatever was not earned has a line that isn't green, and that says why.

import { $, count, make } from "./dom.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const isCited = (fact) => fact.fate === "RIGHT" || fact.fate === "ANSWERED_WRONGLY";

const MISSES = {
  PAID: ["good", "Held at the end, which this reward pays for"],
  NOT_CITED: ["warn", "In your context, but not cited"],
  PRUNED: ["bad", "Missed: you read it, then pruned it"],
  PART_READ: ["bad", "Missed: it spans several chunks, and you read only some"],
  IN_SNIPPET: ["bad", "Missed: a snippet showed it, but only a chunk that you read is evidence"],
  LISTED: ["bad", "Missed: a search listed its chunk, but you didn't read it"],
  OTHER_PART: ["bad", "Missed: your searches listed only other parts of its document"],
  UNSENT: ["bad", "Missed: it came up too late to count"],
  NOT_FOUND: ["bad", "Missed: no search listed it"],
};

// Each gives a label and an explanation. Any other term goes by its name and the environment's own words.
const TERMS = {
  f_beta: ({ metrics, needless }) =>
    ["Final context", `It holds ${percent(metrics.recall)} of the facts, and ${count(needless.length, "needless chunk")}`],
  trajectory_recall: ({ metrics }) => ["Evidence seen", `Your searches listed ${percent(metrics.trajectory_recall)} of the facts`],
  evidence: ({ facts, needless }) =>
    ["Cited evidence", `You cited ${facts.filter(isCited).length} of ${count(facts.length, "fact")}, and ${count(needless.length, "needless chunk")}`],
  answer: (review) => [review.accepted.length ? "Answer" : "Whole evidence", explainAnswer(review)],
  complete: (review) => ["Whole evidence", explainCompleteness(review.terms.complete, review.most.complete)],
  token_cost: ({ meanings }) => ["Token cost", meanings.token_cost],
  solved_floor: ({ meanings }) => ["Solved", meanings.solved_floor],
  prune_penalty: () => ["Prune penalty", "For more than three prunes in a row"],
  turn_penalty: () => ["Step penalty", "For using more than half of the steps"],
};

function explainCompleteness(earned, most) {
  return earned >= most - 1e-9 ? "Every fact is cited" : earned ? "Needless citations lower this too" : "Paid only when every fact is cited";
}

function explainAnswer({ terms, most, metrics, accepted, answer, is_accepted: isAccepted }) {
  const inFull = terms.answer >= most.answer - 1e-9;
  if (!accepted.length && !("evidence" in terms)) return "This reward pays it for a right answer, and this task has none";
  if (!accepted.length) return explainCompleteness(terms.answer, most.answer);
  if (!metrics.exact_match && isAccepted) return "Earns nothing until your searches have listed every fact";
  if (!metrics.exact_match) return answer ? "Not an accepted answer" : "No answer was given";
  if (inFull) return "Correct";
  return terms.answer ? "Correct, but needless citations lower this too" : "Correct, but paid only with its evidence";
}

function outcome({ answer, accepted, metrics, is_accepted: isAccepted }) {
  if (answer === null) return ["bad", "You ran out of steps."];
  if (!accepted.length) return ["", "This task asks for no answer, so only your evidence is judged."];
  if (metrics.exact_match) return ["good", `“${answer}” is correct.`];
  if (isAccepted) return ["warn", `“${answer}” is right, but came too soon to count.`];
  return ["bad", answer ? `“${answer}” is not correct.` : "You gave no answer."];
}

function termRow(review, name, value) {
  const [label, explanation] = TERMS[name]?.(review) ?? [name.replaceAll("_", " "), review.meanings[name]];
  const most = review.most[name];
  const sign = value > 0 ? "+" : value < 0 ? "−" : "";
  let tone = value < 0 ? "bad" : "";
  if (most) tone = value >= most - 1e-9 ? "good" : value > 0 ? "warn" : "bad";
  return make("tr", {},
    make("th", { scope: "row" }, label, make("p", { className: "meta" }, explanation)),
    make("td", { className: tone }, sign + Math.abs(value).toFixed(2), most !== undefined && make("span", {}, ` / ${most.toFixed(2)}`)));
}

function finding(tone, words, text) {
  return make("li", { className: tone }, make("p", { className: "fate" }, words), make("p", { className: "text" }, text));
}

export function drawVerdict({ review, context }) {
  $("verdict").hidden = !review;
  if (!review) return;
  const { reward, terms, accepted, verdict, facts, needless } = review;
  const floored = Object.values(terms).reduce((sum, value) => sum + value, 0) < reward - 1e-9;
  $("reward").textContent = reward.toFixed(2);
  $("most").textContent = `of ${review.best.toFixed(2)}${floored ? ", since it never falls below 0" : ""}`;
  const [tone, said] = outcome(review);
  const truth = review.is_accepted || !accepted.length ? "" : ` Accepted: ${accepted.join("; ")}`;
  $("outcome").replaceChildren(make("b", { className: tone }, said), truth);
  const unanswerable = review.unanswerable ? "The documents don't answer this. Saying so counts once your searches have listed the facts that lead up to the gap. " : "";
  $("reason").textContent = unanswerable + (verdict ? `Graded by ${verdict.grader}. ${verdict.reason}` : "");
  $("terms").replaceChildren(...Object.entries(terms).map(([name, value]) => termRow(review, name, value)));

  $("evidence-label").textContent = facts.length
    ? `Evidence: ${facts.filter((fact) => isCited(fact) || fact.detail === "PAID").length} of ${count(facts.length, "fact")} handed in`
    : "This task's evidence is not labelled";
  $("facts").replaceChildren(...facts.map((fact) => finding(...(MISSES[fact.detail] ?? ["good", "Found and cited"]), fact.quote)));
  const cost = "evidence" in terms ? "Needless: you cited it, and it has no needed fact" : "Needless: you kept it, and it has no needed fact";
  const excerpt = ({ title, text }) => [title, text.length > 160 ? `${text.slice(0, 160)}…` : text].filter(Boolean).join(": ");
  const junk = context.filter((chunk) => needless.includes(chunk.chunk_id));
  $("needless").replaceChildren(...junk.map((chunk) => finding("bad", cost, excerpt(chunk))));
}
