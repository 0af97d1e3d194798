// What the page tells of the rules, and the steps that it knows the server would refuse.

import { count, number } from "./dom.js";

const PAYS = {
  default: "It pays only with its evidence, and each needless chunk that you hold costs.",
  strict: "It pays only with all its evidence, and each needless citation costs.",
  evidence: "Only your citations are paid for, and each needless one costs.",
  outcome: "Only the answer is paid for.",
};
const PAYS_FOR_EVIDENCE = {
  ...PAYS,
  default: "The facts that you hold are paid for, and each needless chunk costs.",
  strict: PAYS.evidence,
};

export const WITH_NOTHING_CITED = {
  default: "With nothing cited, the whole context counts.",
  strict: "With nothing cited, the reward is 0.",
  evidence: "With nothing cited, the reward is 0.",
};

// The guide's last line: its verb, and the rest.
export function lastRule({ reward, asks_for_answer: asks }, mayLackAnswers) {
  if (!asks) return ["Hand in", ` the evidence. ${PAYS_FOR_EVIDENCE[reward]}`];
  return ["Answer", ` in a few words${mayLackAnswers ? ", or with “unknown” if the documents don't say" : ""}. ${PAYS[reward]}`];
}

// Why an action would do nothing once the pending ones are played, or "" if it would work.
export function whyRefused(game, { action_type: kind, read, prune }) {
  const { budget, full_at: fullAt, max_steps: most } = game.board;
  const [held, taken] = [game.heldSoon, [...game.actions, ...game.pending]];
  const used = game.tokensOf(held);
  if (taken.length >= most || taken.at(-1)?.action_type === "answer") return "Your last step is on its way.";
  if (kind === "answer") return "";
  if (prune) return prune.chunk_ids.some((id) => held.includes(id)) ? "" : "That is being pruned.";
  if (used >= fullAt) return `The context is full, so prune before you ${kind}.`;
  if (kind === "search") return "";
  const unread = read.chunk_ids.filter((id) => !held.includes(id));
  const needed = game.tokensOf(unread);
  if (!unread.length) return "That is being read.";
  if (needed > budget) return `That takes ${count(needed, "token")}, and the whole context holds ${number(budget)}.`;
  return used + needed > budget ? `That takes ${count(needed, "token")}, and there is room for ${number(budget - used)}. Prune first.` : "";
}
