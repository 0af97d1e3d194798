// The run's episodes, and which of them the address names.

const run = withWords(index);
const questions = new Map(run.questions.map((question, order) => [question.id, { ...question, order, rows: [] }]));
const rowsAsStored = run.rows.map((row, number) => ({ ...row, number, task: questions.get(row.task_id) }));
const rows = rowsAsStored.toSorted((a, b) => a.task.order - b.task.order || a.rollout - b.rollout);
for (const row of rows) row.task.rows.push(row);

const HAS_FACTS = rows.some((row) => row.diagnosis.length);
const HAS_PAID = rows.some((row) => row.diagnosis.includes(PAID));
const RECALL_COUNTS_UNCITED = rows.some((row) => row.recall_counts_uncited);
const OUTCOMES = Object.keys(OUTCOME_TONES).filter((outcome) => rows.some((row) => row.outcome === outcome));

// For each of an episode's facts, its fate and the names of the stages that it reached.
function factValues(row) {
  const reached = (fate) => {
    const stopped = run.stages.findIndex((stage) => stage.fate === (fate === PAID ? "held but not cited" : fate));
    return run.stages.slice(0, stopped < 0 ? undefined : stopped).map((stage) => stage.name);
  };
  return (row.factValues ??= row.diagnosis.flatMap((fate) => [fate, ...reached(fate)]));
}

const placeOf = (row) => ({ task: row.task_id, rollout: row.rollout });

// Reports once addressed an episode by its line in episodes.jsonl, as #150.
function upgradeAddress() {
  const row = /^#\d+$/.test(location.hash) && rowsAsStored[location.hash.slice(1)];
  if (row) history.replaceState("visited", "", `#${new URLSearchParams(placeOf(row))}`);
}

// The episode that the address names: undefined if it names none, and null if the run lacks it.
function addressedRow() {
  const parts = address();
  if (!parts.has("task")) return /^#\d+$/.test(location.hash) ? null : undefined;
  const rollouts = questions.get(String(parts.get("task")))?.rows ?? [];
  return rollouts.find((row) => !parts.has("rollout") || String(row.rollout) === parts.get("rollout")) ?? null;
}
