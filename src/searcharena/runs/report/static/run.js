// Draws the page of one run from its address, and moves the reader about in it.

function navigation(row, found) {
  const rollout = (other) => rolloutLink(other, other === row, placeOf(other), `rollout-${other.rollout}`);
  return el("nav", { ariaLabel: "Other episodes" }, stepping(row, found, placeOf),
    row.task.rows.length > 1 && el("div.rollouts", row.task.rows.map(rollout)));
}

let wantedRow;

// `row` is null where the address names an episode that the run lacks, and undefined where there is none to show.
async function showEpisode(row, found) {
  wantedRow = row;
  if (!row) {
    const lacking = "This run has no episode at this address. Choose one from the list.";
    return fill($("episode"), row === null ? el("p.caveat", lacking) : el("p.note", rows.length ? "No episode is chosen." : "No episode has ended yet."));
  }
  const [task, episode] = row.episode ? await Promise.all([unpack(row.task.at), unpack(row.episode)]) : [];
  if (wantedRow !== row) return;
  keepingFocus(() => fill($("episode"), navigation(row, found), aboutView(run, row, episode), questionView(row.task, task),
    episode ? episodeView(run, row, task, episode) : el("p.caveat", NO_ROOM)));
}

function draw() {
  upgradeAddress();
  const [found, addressed] = [rowsFound(), addressedRow()];
  const chosen = addressed === undefined ? found[0] : addressed;
  if (chosen) completeAddress(placeOf(chosen));
  keepingFocus(() => {
    showCounts();
    showList(found, chosen);
  });
  return showEpisode(chosen, found);
}

function goToList() {
  $("list").scrollIntoView({ block: NARROW.matches ? "start" : "nearest" });
  ($("episodes").querySelector("a[tabindex='0']") ?? $("filter-text")).focus();
}

showOverview();
makeFilters();
connectKeys();
followAddress();
addEventListener("hashchange", followAddress);
NARROW.onchange = draw;
$("clear").onclick = () => showOnly({});
