// Cards, and a mean with its interval.

const intervalWords = (figure) => (figure.ci95 ? figure.ci95.map((end) => fixed(end, 2)).join(" to ") : "");
const faultWords = (figure) => figure.with_faults?.map((end) => fixed(end, 2)).join(" to ");
const card = (title, note, ...children) => el("div.card", el("h2", title), note && el("p.note", note), children);
const segment = (tone, share) => el(`div.${tone}`, { style: `width:${percent(share)}` });

// A bar to the mean, with a line over its interval. A metric with no bounds is drawn against `others`.
function bar(figure, range, others = [figure]) {
  const values = others.flatMap((other) => [other.mean, ...(other.ci95 ?? [])]);
  const [least, most] = [range?.[0] ?? Math.min(0, ...values), range?.[1] ?? Math.max(0, ...values)];
  const at = (value) => (value - least) / (most - least || 1);
  const [low, high] = figure.ci95 ?? [];
  return el("div.track", segment("mean", at(figure.mean)),
    figure.ci95 && el("i", { style: `left:${percent(at(low))};width:${percent(at(high) - at(low))}` }));
}
