"use strict";
const $ = (id) => document.getElementById(id);
const run = JSON.parse($("index").textContent);
const LONGEST_TEXT = 6000;

// Strings become text nodes, so nothing from a run is ever read as HTML.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child?.constructor === Object) Object.assign(node, child);
    else if (child || child === 0) node.append(child);
  }
  return node;
}

const fixed = (value, digits = 3) => (value === null ? "–" : value.toFixed(digits));
const whole = (value) => value.toLocaleString("en");
const percent = (share) => `${100 * share}%`;
const tone = (fate) => (fate === "right" ? ".good" : /never|not read|pruned/.test(fate) ? ".bad" : "");

// Laying out a megabyte of text takes seconds, so the middle of a long one waits for a click.
function longText(name, text) {
  if (text.length <= LONGEST_TEXT) return el(name, text);
  const end = LONGEST_TEXT / 4;
  const more = el("button", `Show all ${whole(text.length)} characters`, { onclick: () => node.replaceChildren(text) });
  const node = el(name, text.slice(0, end), "\n", more, "\n", text.slice(-end));
  return node;
}

async function unpack([block, place]) {
  const bytes = Uint8Array.from(atob($(`block-${block}`).textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[place];
}
