// Draws the page from its address, and moves the reader about in it.

function draw() {
  const [found, addressed] = [rowsFound(), addressedRow()];
  const chosen = addressed === undefined ? found[0] : addressed;
  keepingFocus(() => showList(found, chosen));
  return showEpisode(chosen, found);
}

function goToEpisode() {
  $("episode").focus({ preventScroll: true });
  $("episode").scrollIntoView();
}

function goToList() {
  $("list").scrollIntoView({ block: NARROW.matches ? "start" : "nearest" });
  ($("episodes").querySelector("a[tabindex='0']") ?? $("filter-text")).focus();
}

// Back and Forward return to where the reader was. An address that is new goes to its episode.
function followAddress() {
  const isNew = history.state !== "visited";
  upgradeAddress();
  draw().then(() => isNew && addressedRow() !== undefined && goToEpisode());
}

showOverview();
makeFilters();
followAddress();
addEventListener("hashchange", followAddress);
NARROW.onchange = draw;
$("skip-to-episode").onclick = goToEpisode;
$("skip-to-list").onclick = goToList;
$("clear").onclick = () => showOnly({});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  $("filter-text").focus();
});
