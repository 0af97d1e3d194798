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
    const { actions = [], query = "", answer = "", ticked = [], uncited = [], review = null } = savedWork(setup, taskId) ?? {};
    Object.assign(this, { setup, taskId, actions, query, answer, review, ticked: new Set(ticked), uncited: new Set(uncited) });
  }

  get done() {
    return Boolean(this.board?.review);
  }

  // The ids of the chunks that will be held once the pending actions are played.
  get heldSoon() {
    const held = new Set(this.board.context.map((chunk) => chunk.chunk_id));
    for (const { read, prune } of this.pending) {
      for (const id of read?.chunk_ids ?? []) held.add(id);
      for (const id of prune?.chunk_ids ?? []) held.delete(id);
    }
    return [...held];
  }

  get citations() {
    return this.heldSoon.filter((id) => !this.uncited.has(id));
  }

  tokensOf(ids) {
    const sizes = new Map(this.board.searches.flatMap(({ results }) => results.map((hit) => [hit.chunk_id, hit.token_count])));
    return ids.reduce((sum, id) => sum + sizes.get(id), 0);
  }

  holds(id) {
    return this.board.context.some((chunk) => chunk.chunk_id === id);
  }

  save() {
    const { query, answer, done, review } = this;
    const actions = [...this.actions, ...this.pending];
    const work = { actions, query, answer, done, review, ticked: [...this.ticked], uncited: [...this.uncited] };
    try {
      localStorage.setItem(storageKey(this.setup, this.taskId), JSON.stringify(work));
      this.unsaved = false;
    } catch {
      this.unsaved = true;
    }
  }

  clear() {
    this.stopWaiting();
    Object.assign(this, { board: null, review: null, actions: [], pending: [], query: "", answer: "", ticked: new Set(), uncited: new Set() });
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
      // A finished game keeps its result. Its answer is not sent again, since a judge might rule otherwise.
      const sent = this.review ? actions.filter((action) => !action.answer) : actions;
      const board = await request("play", { episode_id: episodeId, setup: this.setup, task_id: this.taskId, actions: sent }, signal);
      this.board = this.review ? { ...board, steps: actions.length, review: this.review } : board;
      this.review = this.board.review;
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
