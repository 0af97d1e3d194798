"use strict";
const $ = (id) => document.getElementById(id);
const index = JSON.parse($("index").textContent);
const LONGEST_TEXT = 6000;

// Strings become text nodes, so nothing from a run is ever read as HTML.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) {
    if (child?.constructor === Object) Object.assign(node, child);
    else if (child || child === 0) node.append(child);
  }
  return node;
}

const fill = (node, ...children) => node.replaceChildren(...el("div", children).childNodes);
const fixed = (value, digits = 3) => (value === null ? "–" : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" }));
const brief = (value) => (value === null ? "–" : value.toLocaleString("en", { maximumFractionDigits: 3, signDisplay: "negative" }));
const count = (n, noun) => `${brief(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share) => `${100 * share}%`;
const capital = (words) => words[0].toUpperCase() + words.slice(1);
const dollars = (amount) => `$${amount.toLocaleString("en", amount < 1 ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;
const tag = (tone, words) => el(`span.tag.${tone}`, words);

// Laying out a megabyte of text takes seconds, so the middle of a long one waits for a click.
function longText(name, text) {
  if (text.length <= LONGEST_TEXT) return el(name, text);
  const end = LONGEST_TEXT / 4;
  const showAll = () => {
    node.replaceChildren(text);
    node.focus({ preventScroll: true });
  };
  const more = el("button", `Show all ${brief(text.length)} characters`, { onclick: showAll });
  const node = el(name, { tabIndex: -1 }, text.slice(0, end), "\n", more, "\n", text.slice(-end));
  return node;
}

// Redrawing replaces the control that has the focus, so this hands the focus to the one with its id.
function keepingFocus(draw) {
  const before = document.activeElement;
  draw();
  if (!before.isConnected && before.id) $(before.id)?.focus({ preventScroll: true });
}

async function unpack([block, place]) {
  const bytes = Uint8Array.from(atob($(`block-${block}`).textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[place];
}
