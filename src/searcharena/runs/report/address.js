// The address holds all that is chosen, as in #task=ID&rollout=0&difficulty=hard&sort=reward. The page is drawn from it.

const plainWords = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const questions = new Map(run.questions.map((question, order) => [question.id, { ...question, order, rows: [] }]));
const rowsAsStored = run.rows.map((row, number) => ({ ...row, number, task: questions.get(row.task_id) }));
const rows = rowsAsStored.toSorted((a, b) => a.task.order - b.task.order || a.rollout - b.rollout);
for (const row of rows) row.task.rows.push(row);

const address = () => new URLSearchParams(location.hash.slice(1));
const placeOf = (row) => ({ task: row.task_id, rollout: row.rollout });

// A change to null or "" takes that part out.
function addressWith(changes) {
  const parts = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") parts.delete(name);
    else parts.set(name, value);
  }
  return `#${parts}`;
}

function navigate(changes, { replace = false } = {}) {
  const next = addressWith(changes);
  const isNew = next !== (location.hash || "#");
  history[isNew && !replace ? "pushState" : "replaceState"]("visited", "", next);
  return draw();
}

// Reports once addressed an episode by its line in episodes.jsonl, as #150.
function upgradeAddress() {
  const row = /^#\d+$/.test(location.hash) && rowsAsStored[location.hash.slice(1)];
  history.replaceState("visited", "", row ? `#${new URLSearchParams(placeOf(row))}` : undefined);
}

// The episode that the address names: undefined if it names none, and null if the run lacks it.
function addressedRow() {
  const parts = address();
  if (!parts.has("task")) return /^#\d+$/.test(location.hash) ? null : undefined;
  const rollouts = questions.get(String(parts.get("task")))?.rows ?? [];
  return rollouts.find((row) => !parts.has("rollout") || String(row.rollout) === parts.get("rollout")) ?? null;
}

// A real link, so that it can be copied or opened in another tab.
function link(name, changes, afterwards, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(changes).then(afterwards);
  };
  return el(name, { href: addressWith(changes), onclick }, children);
}
