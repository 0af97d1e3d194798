"""`memory`, as in Harness-1: the model curates chunks and notes, which stay when older turns leave.

Each call of `curate` logs the whole curated set. The pinned memory is written anew only when turns leave,
since until then the calls themselves are in the prompt.
"""

from collections.abc import Sequence

from pydantic import Field

from searcharena.contexts.policy import CURATED, Context, curated
from searcharena.core.episode import Episode
from searcharena.core.errors import Mistake, listing
from searcharena.core.steps import Edit, Step
from searcharena.core.tools import Arguments, Ids, Tool
from searcharena.documents.document import Hit
from searcharena.grading.quotes import shown_in
from searcharena.retrieval.lexical.snippets import query_stems, snippet_start

EXCERPT_CHARS = 120
QUERIES = 12
QUERY_CHARS = 100

# Shares of the budget.
FOR_THE_MEMORY = 1 / 3
"""Excerpts shrink, and the older queries go, to keep the memory within this."""
FOR_IDS = 0.15
FOR_NOTES = 0.15
AFTER_DROPPING = 0.5

_NOTES = "notes"


class Curate(Arguments):
    """Keep the chunks that the answer needs in your memory, remove others from it, or add a note."""

    add_ids: Ids = Field([], max_length=1000)
    remove_ids: Ids = Field([], max_length=1000)
    note: str = ""


class Memory(Context):
    instructions = (
        "Your context holds {budget}. When it is full, older turns leave it, and only your memory stays. "
        "Call curate to keep there each chunk that the answer needs, and notes on what you learn. "
        "You can still read or cite any chunk that you were shown."
    )

    def tools(self) -> Sequence[Tool]:
        return [Tool("curate", Curate, self._curate)]

    def room(self, episode: Episode) -> int:
        """This turn must fit beside the memory as it will be if the earlier turns leave."""
        beside_the_memory = self.budget - self.count(self._memory(episode))
        return min(beside_the_memory - self.size_of_turn_in_play(episode), super().room(episode))

    def edit(self, episode: Episode) -> Edit | None:
        if self.used(episode) <= self.budget:
            return None
        edit = Edit(first_turn=episode.steps[-1].turn - self.keep_turns + 1, note=self._memory(episode))
        oldest = self.first_turn_within(episode, AFTER_DROPPING * self.budget, edit)
        return edit._replace(first_turn=oldest)

    def _curate(self, episode: Episode, call: Curate) -> Step:
        shown, note = episode.shown(), " ".join(call.note.split())
        before = {name: shown[name] for name in curated(episode.steps) or ()}
        added, never_shown = self.resolve(episode, call.add_ids, shown)
        removed, not_kept = self.resolve(episode, call.remove_ids, before)
        problems = [
            f"Never shown: {listing(never_shown)}." if never_shown else "",
            f"Not in your memory: {listing(not_kept)}." if not_kept else "",
        ]
        problem = " ".join(filter(None, problems))
        mention = self.handles(episode).mention
        if not (added or removed or note):
            latest = list(map(mention, reversed(shown)))
            advice = f"You can add {listing(latest)}." if latest else "Call search_corpus first."
            raise Mistake(" ".join(filter(None, ["Nothing changed.", problem, advice])))

        chunks = list(dict.fromkeys([*(name for name in before if name not in removed), *added]))
        if self.count("".join(f"[{mention(name)}]\n" for name in chunks)) > FOR_IDS * self.budget:
            raise Mistake("Your memory has no room for so many chunks. Add fewer, or give remove_ids too.")
        notes, forgotten = self._with_note(_notes(episode.steps), note)
        done = f"Your memory holds {len(chunks)} chunks and {len(notes)} notes."
        forgetting = f"The oldest {forgotten} notes made room for this one." if forgotten else ""
        text = " ".join(filter(None, [done, forgetting, problem]))
        return Step(text, error=bool(never_shown), data={CURATED: chunks, _NOTES: notes})

    def _with_note(self, notes: list[str], note: str) -> tuple[list[str], int]:
        """The notes with a further one, and how many of the oldest had to go."""
        most = int(FOR_NOTES * self.budget)
        if self.count(note) > most:
            raise Mistake(f"The note is too long. Call curate again with at most {most} {self.unit}.")
        every = [*notes, note] if note and note not in notes else notes
        kept = list(every)
        while self.count("\n- ".join(kept)) > most:
            del kept[0]
        return kept, len(every) - len(kept)

    def _memory(self, episode: Episode) -> str:
        steps, mention = episode.steps, self.handles(episode).mention
        chunks, queries = curated(steps) or [], _queries(steps)
        excerpts = _excerpts(steps, chunks)
        for kept in (1, 0.75, 0.5, 0.25, 0):
            length = int(kept * EXCERPT_CHARS)
            sections = {
                "Chunks that you kept": [f"[{mention(c)}] {excerpts[c][:length]}".strip() for c in chunks],
                "Your notes": [f"- {note}" for note in _notes(steps)],
                "Your latest queries": [f"- {query}" for query in queries[::-1][: int(kept * QUERIES)][::-1]],
            }
            lines = [line for title, items in sections.items() if items for line in [f"{title}:", *items]]
            turn = f"Your memory, up to turn {episode.turns} of {episode.env.max_turns}."
            memory = "\n".join([turn, *lines])
            if self.count(memory) <= FOR_THE_MEMORY * self.budget:
                break
        return memory


def _notes(steps: Sequence[Step]) -> list[str]:
    return next((list(step.data[_NOTES]) for step in reversed(steps) if _NOTES in step.data), [])


def _query_of(step: Step) -> str:
    return " ".join(str(step.arguments.get("query") or step.arguments.get("pattern") or "").split())


def _queries(steps: Sequence[Step]) -> list[str]:
    asked = (_query_of(step)[:QUERY_CHARS] for step in steps if not step.error)
    return list(dict.fromkeys(filter(None, asked)))


def _excerpts(steps: Sequence[Step], chunks: Sequence[str]) -> dict[str, str]:
    """For each chunk, the part that is nearest to the query that found it."""
    excerpts = dict.fromkeys(chunks, "")
    for step in steps:
        for passage in step.passages:
            if excerpts.get(passage.chunk_id) == "":
                _, title, text = shown_in(step, passage)
                hit = Hit(passage.chunk_id, passage.doc_id, text, 0.0, title, "", 0, len(text), 0, 1)
                start = snippet_start(hit, query_stems(_query_of(step)), EXCERPT_CHARS)
                excerpts[passage.chunk_id] = " ".join(text[start : start + EXCERPT_CHARS].split())
    return excerpts
