// Small helpers. Text reaches the page only as text nodes.

export const $ = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const button = (label, onclick, properties = {}) => make("button", { type: "button", onclick, ...properties }, label);

// `remedies` maps the label of a button to what it does. With no message, the notice goes.
export function notify(message, remedies = {}) {
  const offer = ([label, act]) => button(label, () => {
    notify("");
    act();
  });
  $("problem-text").textContent = message;
  $("remedies").replaceChildren(...Object.entries({ ...remedies, Dismiss: () => {} }).map(offer));
  $("problem").hidden = !message;
}

// Redrawing replaces the control that has the focus, so this hands the focus to its successor.
export function keepingFocus(draw, otherwise) {
  const before = document.activeElement;
  draw();
  if (before.isConnected && before.checkVisibility()) return;
  const successor = before.id && $(before.id);
  (successor?.checkVisibility() ? successor : otherwise).focus({ preventScroll: true });
}
