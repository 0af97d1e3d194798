// A person's work on one task. The browser keeps it, and the server plays its actions to give the board.

const episodeId = `web-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
const address = (path) => new URL(`web/${path}`, location.origin + location.pathname);

export async function request(path, body, signal) {
  const options = body ? { method: "POST", body: JSON.stringify(body), signal } : { signal };
  const response = await fetch(address(path), options).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.ok && reply) return reply;
  const unexplained = response && !response.ok ? `The server answered ${response.status}.` : "No reply came from the server.";
  throw Object.assign(new Error(typeof reply?.detail === "string" ? reply.detail : unexplained), { code: reply?.code });
}

// The actions are saved, so a page that is left needs no room on the server.
addEventListener("pagehide", () => navigator.sendBeacon(address("leave"), JSON.stringify({ episode_id: episodeId })));

export const storageKey = (setup, taskId) => `searcharena ${setup} ${taskId}`;

export function savedWork(setup, taskId) {
  try {
    return JSON.parse(localStorage.getItem(storageKey(setup, taskId)));
  } catch {
    return null;
  }
}

export class Game {
  board = null;
  // Whether the browser refused to store the work.
  unsaved = false;
  // Actions that were sent, and that the board doesn't show yet.
  pending = [];
  #sending = null;

  constructor(setup, taskId) {
    const { actions = [], query = "", answer = "", ticked = [], uncited = [] } = savedWork(setup, taskId) ?? {};
    Object.assign(this, { setup, taskId, actions, query, answer, ticked: new Set(ticked), uncited: new Set(uncited) });
  }

  get done() {
    return Boolean(this.board?.review);
  }

  get citations() {
    return this.board.context.map((chunk) => chunk.chunk_id).filter((id) => !this.uncited.has(id));
  }

  holds(id) {
    return this.board.context.some((chunk) => chunk.chunk_id === id);
  }

  save() {
    const { query, answer, done } = this;
    const actions = [...this.actions, ...this.pending];
    const work = { actions, query, answer, done, ticked: [...this.ticked], uncited: [...this.uncited] };
    try {
      localStorage.setItem(storageKey(this.setup, this.taskId), JSON.stringify(work));
      this.unsaved = false;
    } catch {
      this.unsaved = true;
    }
  }

  clear() {
    this.stopWaiting();
    Object.assign(this, { board: null, actions: [], pending: [], query: "", answer: "", ticked: new Set(), uncited: new Set() });
    this.save();
  }

  stopWaiting() {
    this.#sending?.abort();
  }

  // Plays `pending` after the actions so far. Gives false if a later call took this one's place.
  async play(pending) {
    this.stopWaiting();
    const { signal } = (this.#sending = new AbortController());
    const actions = [...this.actions, ...pending];
    this.pending = pending;
    if (pending.length) this.save();
    try {
      const body = { episode_id: episodeId, setup: this.setup, task_id: this.taskId, actions };
      this.board = await request("play", body, signal);
      this.actions = actions.slice(0, this.board.steps);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted) {
        this.pending = [];
        // A task that was only opened is not saved: another tab may have gone further meanwhile.
        if (pending.length || this.done) this.save();
      }
    }
    return !signal.aborted;
  }
}
