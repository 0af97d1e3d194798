// The dialog that lists the tasks, a page at a time. Nothing changes until a task is chosen.

import { $, button, count, make, number } from "./dom.js";
import { request, savedWork } from "./game.js";

const PAGE = 20;
let latest;

export const findTasks = (query) => request(`tasks?${new URLSearchParams(query)}`);

function progress(setup, id) {
  const work = savedWork(setup, id);
  return work?.done ? "finished" : work?.actions.length ? "begun" : "";
}

async function list(offset, choose) {
  const asked = (latest = findTasks({ words: $("task-words").value, difficulty: $("level").value, offset }));
  const { tasks = [], found = 0, hidden = 0, setup, message } = await asked.catch((error) => error);
  if (asked !== latest) return;
  const row = (task) => {
    const notes = [task.difficulty, progress(setup, task.id)].filter(Boolean).join(" · ");
    const pick = button(`${task.number}. ${task.question} `, () => {
      $("picker").close();
      choose(task.id);
    });
    pick.append(make("span", { className: "meta" }, notes));
    return make("li", {}, pick);
  };
  $("tasks").replaceChildren(...tasks.map(row));
  $("tasks").scrollTop = 0;
  const range = `${number(offset + 1)} to ${number(offset + tasks.length)} of ${number(found)}`;
  $("task-count").textContent = message ?? (found ? range : `No ${hidden ? `${$("level").value} ` : ""}task has all of those words.`);
  $("hidden-tasks").hidden = !hidden;
  $("hidden-tasks").firstChild.textContent = `The difficulty hides ${count(hidden, "task")} with those words.`;
  // A button that is disabled outright would lose the focus.
  for (const [id, to] of [["earlier", offset - PAGE], ["later", offset + PAGE]]) {
    const exists = to >= 0 && to < found;
    Object.assign($(id), { ariaDisabled: !exists, onclick: () => exists && list(to, choose) });
  }
}

export function openPicker(choose) {
  $("task-words").oninput = $("level").oninput = () => list(0, choose);
  $("any-level").onclick = () => {
    $("level").value = "";
    for (const kind of ["input", "change"]) $("level").dispatchEvent(new Event(kind));
    $("task-words").focus();
  };
  $("picker").showModal();
  list(0, choose);
}

$("tasks").onkeydown = (event) => {
  const sibling = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
  if (!sibling) return;
  event.preventDefault();
  event.target.closest("li")?.[sibling]?.firstChild.focus();
};
$("task-words").onkeydown = (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  ($("tasks").querySelector("button") ?? $("any-level")).focus();
};
