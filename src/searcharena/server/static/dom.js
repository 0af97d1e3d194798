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

// A control that was reached by keyboard must be in sight.
export function focusOn(node) {
  node.focus({ preventScroll: true });
  if (node.matches(":focus-visible")) node.scrollIntoView({ block: "nearest" });
}

export const shown = (id) => ($(id)?.checkVisibility() ? $(id) : null);

// Redrawing replaces the control that has the focus, so this hands the focus to its successor.
// `otherwise` gives one for a control that is gone.
export function keepingFocus(draw, otherwise) {
  const before = document.activeElement;
  draw();
  if (before.isConnected && before.checkVisibility() && !before.disabled) return;
  const successor = before.id && shown(before.id);
  focusOn(successor && !successor.disabled ? successor : otherwise(before.id));
}
