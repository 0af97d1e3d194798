// Finding and paging, for a page's list.

const PLAIN_MARKS = { "‘": "'", "’": "'", "‚": "'", "ʼ": "'", "“": '"', "”": '"', "„": '"', "‐": "-", "–": "-", "—": "-", "−": "-" };

// Case, accents, the shape of quotes and dashes, and the commas in a number make no difference.
const plainText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
  .replace(/\P{ASCII}/gu, (mark) => PLAIN_MARKS[mark] ?? mark).replace(/(?<=\d),(?=\d{3}\b)/g, "");

// The words that were typed, without the punctuation around them.
const wantedWords = () => plainText(address().get("text") ?? "").split(/[\s,;"«»、]+/)
  .map((word) => word.replace(/^\p{P}+|\p{P}+$/gu, "")).filter(Boolean);

// Typing also makes the `changes` to the address. All that is typed in one go makes one entry in the history.
function searchBox(ariaLabel, placeholder, changes) {
  let typedAddress = null;
  const oninput = () => {
    navigate({ ...changes, text: box.value }, { replace: location.hash === typedAddress });
    typedAddress = location.hash;
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    goToList();
  };
  const box = el("input", { id: "filter-text", type: "search", ariaLabel, placeholder, oninput, onkeydown, onblur: () => (typedAddress = null) });
  return box;
}

function showSearchBox() {
  const text = address().get("text") ?? "";
  if ($("filter-text").value !== text) $("filter-text").value = text;
}

// Draws the buttons that turn pages. Returns the page that the address names, or else that of the chosen item.
function showPages(found, chosen, size) {
  const pages = Math.ceil(found.length / size);
  const wanted = Number.parseInt(address().get("page")) || Math.floor(found.indexOf(chosen) / size) + 1;
  const page = Math.max(Math.min(wanted, pages), 1);
  const shown = found.slice((page - 1) * size, page * size);
  const turnTo = (id, label, to) => el("button", { id, ariaDisabled: to < 1 || to > pages }, label,
    { onclick: () => to >= 1 && to <= pages && navigate({ page: to }) });
  fill($("pages"), pages > 1 && [turnTo("earlier", "‹ Earlier", page - 1),
    el("small", `${brief((page - 1) * size + 1)} to ${brief((page - 1) * size + shown.length)}`), turnTo("later", "Later ›", page + 1)]);
  return shown;
}

// A list is one stop for Tab. The arrow keys move within it, and Enter goes to the episode.
function listLine(item, found, chosen, placeOf, cells) {
  const onkeydown = (event) => {
    const at = found.indexOf(item);
    const to = found[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: found.length - 1 }[event.key]];
    if (!to) return;
    event.preventDefault();
    navigate({ ...placeOf(to), page: null }, { replace: true });
    $(`open-${to.number}`).focus();
  };
  const onclick = (event) => event.target.closest("a") || $(`open-${item.number}`).click();
  return el(item === chosen ? "tr.chosen" : "tr", { onclick, onkeydown }, cells);
}

function goToEpisode() {
  $("episode").focus({ preventScroll: true });
  $("episode").scrollIntoView();
}

function connectKeys() {
  $("skip-to-episode").onclick = goToEpisode;
  $("skip-to-list").onclick = goToList;
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    $("filter-text").focus();
  });
}
