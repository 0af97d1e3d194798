// The page's words for what a run folder names in brief.

const PAID = "held and paid for";

// A fact that doesn't reach a stage has that stage's fate. Whether the answer was right is counted apart.
const STAGES = [
  { fate: "never retrieved", name: "retrieved", why: "Nothing of its document reached the agent." },
  { fate: "shown but not read", name: "read", why: "Its document came up, but the chunk with the fact never entered the context." },
  { fate: "pruned", name: "kept", why: "It was in the context, and the agent removed it." },
  { fate: "held but not cited", name: "cited", why: "It could still be cited at the end, but was not." },
];

const MISSES = {
  unsent: "A result had it, but no prompt held that result: the episode ended, or it was dropped in the same turn.",
  "part read": "It spans several chunks, and only some of them were read.",
  "in snippet": "A snippet showed all of it, but only a chunk that is read counts as evidence.",
  listed: "A search listed its chunk, which was not read.",
  "other part": "Only other parts of its document came up.",
};

// A run, with the words and the stages that fit its environment.
function withWords(run) {
  const inDocuments = run.legend.facts === "places";
  const applies = ({ fate }) => run.diagnosis[fate] || (run.rules.stages.includes(fate) && (fate !== "pruned" || run.policy === "prune"));
  const stages = STAGES.filter(applies);
  if (stages.length === 1) stages[0] = { ...stages[0], why: inDocuments ? "No result showed it." : "No result or page mentioned it." };
  return { ...run, stages, noun: inDocuments ? "fact" : "sub-answer", metricsByName: new Map(run.shown.map((metric) => [metric.name, metric])) };
}

const isLost = (fate) => STAGES.some((stage) => stage.fate === fate);
const fateWords = (run, fate) => (isLost(fate) || fate === PAID ? fate : run.stages.at(-1)?.name ?? fate);
const fateTone = (fate) => (!isLost(fate) ? "good" : fate === "held but not cited" ? "warn" : "bad");

const OUTCOME_TONES = {
  "right answer": "good", "partly right": "warn", "wrong answer": "bad", "no answer": "plain", solved: "good", "not solved": "bad", fault: "warn",
};

const ENDINGS = {
  submitted: "The agent submitted.",
  replied: "The agent ended with a plain reply.",
  token_limit: "The token limit cut off the reply, so there is no answer.",
  turn_limit: "The turns ran out before an answer.",
  context_limit: "The prompt outgrew the model server's context. This is scored as if the turns had run out.",
  refused: "The model's server refused the text. This is scored as if the turns had run out.",
  timeout: "A reply outlasted the time limit, though the server worked. This is scored as if the turns had run out.",
  query_refused: "The search service refused a query, though it took others. This is scored as if the turns had run out.",
  ungraded: "The grader gave no verdict on this answer, though it graded others. The answer counts as wrong.",
  abandoned: "The agent returned without ending the episode. It is scored as it stood.",
  fault: "A fault ended the episode, so it is left out of every mean.",
};

const SLIPS = {
  call_as_text: "This reply holds a tool call as plain text, so the call never ran.",
  call_cut_off: "The token limit cut off this call, so it never ran.",
  call_unreadable: "The model's server could not parse this call, so it never ran.",
  reply_too_large: "This reply was past the size limit, and counts as cut off.",
};

function rangeWords(range) {
  const [least, most] = range ?? [null, null];
  if (least === null) return most === null ? "" : `at most ${brief(most)}`;
  return most === null ? `${brief(least)} or more` : `from ${brief(least)} to ${brief(most)}`;
}

function outOf(range) {
  return range?.[0] === 0 && range[1] !== null ? `of ${brief(range[1])}` : rangeWords(range);
}
