// The notice beneath the question. It takes room of its own, so that it covers no control.

import { $, button, focusOn, shown } from "./dom.js";

let focusedBefore;

const measureTop = () => document.documentElement.style.setProperty("--top", `${$("top").offsetHeight}px`);

// `remedies` maps the label of a button to what it does. With no message, the notice goes.
export function notify(message, remedies = {}) {
  const offer = ([label, act]) => button(label, () => {
    notify("");
    act();
  });
  const hadFocus = $("problem").contains(document.activeElement);
  $("problem-text").textContent = message;
  $("remedies").replaceChildren(...Object.entries({ ...remedies, Dismiss: () => {} }).map(offer));
  $("problem").hidden = !message;
  measureTop();
  if (hadFocus) focusOn(shown(focusedBefore) ?? shown("question") ?? $("choose"));
  else if (message) document.activeElement.closest("main :is(button, input, textarea)")?.scrollIntoView({ block: "nearest" });
}

addEventListener("focusin", ({ target }) => $("problem").contains(target) || (focusedBefore = target.id));
new ResizeObserver(measureTop).observe($("top"));
