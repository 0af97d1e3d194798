// The page's words for what a run folder names in brief.

const IN_DOCUMENTS = run.legend.facts === "places";
const FACT = IN_DOCUMENTS ? "fact" : "sub-answer";

// The stages at which this environment can lose a fact. Whether the answer was right is counted apart.
const STAGES = [
  { fate: "never retrieved", name: "Retrieved", why: IN_DOCUMENTS ? "No result showed it." : "No result or page mentioned it." },
  { fate: "shown but not read", name: "Read", why: "Its document came up, but not the part with the fact." },
  { fate: "pruned", name: "Kept", why: "It was in the context, and the agent removed it." },
  { fate: "held but not cited", name: "Cited", why: "It was in the context at the end, but not handed in." },
].filter(({ fate }) => run.rules.stages.includes(fate) || run.diagnosis[fate]);

const isLost = (fate) => STAGES.some((stage) => stage.fate === fate);
const fateWords = (fate) => (isLost(fate) ? fate : STAGES.at(-1)?.name.toLowerCase() ?? fate);
const fateTone = (fate) => (!isLost(fate) ? "good" : fate === "held but not cited" ? "warn" : "bad");

const OUTCOME_TONES = {
  "right answer": "good", "wrong answer": "bad", "no answer": "plain", solved: "good", "not solved": "bad", fault: "warn",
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

const METRICS = new Map(run.shown.map((metric) => [metric.name, metric]));

function rangeWords(range) {
  const [least, most] = range ?? [null, null];
  if (least === null) return most === null ? "" : `at most ${brief(most)}`;
  return most === null ? `${brief(least)} or more` : `from ${brief(least)} to ${brief(most)}`;
}

function outOf(range) {
  return range?.[0] === 0 && range[1] !== null ? `of ${brief(range[1])}` : rangeWords(range);
}
