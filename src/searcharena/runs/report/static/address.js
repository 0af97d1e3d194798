// The address holds all that is chosen, as in #task=ID&rollout=0&difficulty=hard&sort=reward. The page is drawn from it.

const address = () => new URLSearchParams(location.hash.slice(1));

// A change to null or "" takes that part out.
function addressWith(changes) {
  const parts = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") parts.delete(name);
    else parts.set(name, value);
  }
  return `#${parts}`;
}

function navigate(changes, { replace = false } = {}) {
  const next = addressWith(changes);
  const isNew = next !== (location.hash || "#");
  history[isNew && !replace ? "pushState" : "replaceState"]("visited", "", next);
  return draw();
}

// A real link, so that it can be copied or opened in another tab.
function link(name, changes, afterwards, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(changes).then(afterwards);
  };
  return el(name, { href: addressWith(changes), onclick }, children);
}

// A menu whose choice is the part `name` of the address. Choosing also makes the `changes`.
function addressMenu(name, ariaLabel, options, changes = {}) {
  return el("select", { id: `filter-${name}`, ariaLabel, onchange: (event) => navigate({ ...changes, [name]: event.target.value }) },
    options.map(([value, label]) => el("option", { value }, label)));
}

// What opens by itself goes into the address too, so that a copied address always means the same.
const completeAddress = (changes) => history.replaceState("visited", "", addressWith(changes));

// Back and Forward return to where the reader was. An address that is new goes to its episode.
function followAddress() {
  const goesToEpisode = history.state !== "visited" && /^#\d+$|[#&]task=/.test(location.hash);
  history.replaceState("visited", "");
  draw().then(() => goesToEpisode && goToEpisode());
}
