"""`prune`, as in Chroma's Context-1: the model drops chunks itself, and only chunks count in the budget."""

from collections.abc import Collection, Mapping, Sequence

from pydantic import AliasChoices, Field

from searcharena.contexts.policy import SEARCH, Context
from searcharena.core.episode import Episode
from searcharena.core.errors import Mistake, listing
from searcharena.core.steps import Edit, Passage, Step, held, seen, used
from searcharena.core.tools import Arguments, Ids, Tool


class PruneChunks(Arguments):
    """Remove chunks from your context, to make room. A document id removes all its chunks."""

    doc_ids: Ids = Field(validation_alias=AliasChoices("doc_ids", "chunk_ids"))


class BriefPruneChunks(PruneChunks):
    """Remove chunks from your context."""


class Prune(Context):
    instructions = (
        "Every chunk shown stays in your context, which holds {budget}. Prune the chunks that you don't need."
    )
    when_full = "Call prune_chunks or submit_answer."
    rewrites_prompt = False  # a host that only appends can still free the budget

    def tools(self) -> Sequence[Tool]:
        return [Tool("prune_chunks", BriefPruneChunks if self.short_ids else PruneChunks, self._prune)]

    def room(self, episode: Episode) -> int:
        return self.budget - used(held(episode.steps))

    def citable(self, episode: Episode) -> Mapping[str, Passage]:
        shown = episode.shown()
        return {name: passage for name, passage in held(episode.steps).items() if name in shown}

    def left_out(self, episode: Episode, query: str, within: str | None = None) -> Collection[str]:
        """The model chose what to prune, so no search brings that back."""
        return seen(episode.steps, SEARCH)

    def footer(self, episode: Episode, step: Step) -> str:
        use = used(held(episode.steps, then=step))
        past_half = use > self.budget / 2
        if self.short_ids:
            return f"[Context {100 * use // self.budget}% full{': prune or finish' if past_half else ''}]"
        advice = " Over half is used: prune what you don't need, or finish." if past_half else ""
        return f"[Context: {use} of {self.budget} {self.unit}.{advice}]"

    def described(self) -> str:
        brief = "They fill your context, so prune those you don't need."
        return brief if self.short_ids else super().described()

    def cost_of_heading(self, heading: str) -> int:
        return 0

    def after_turn(self, episode: Episode) -> Edit | None:
        return None

    def _prune(self, episode: Episode, call: PruneChunks) -> Step:
        context = held(episode.steps)
        chunks, strays = self.resolve(episode, call.doc_ids, context)
        note = f" Not in your context: {listing(strays)}." if strays else ""
        if not chunks:
            names = list(map(self.handles(episode).mention, context))
            advice = f"You hold {listing(names)}." if names else "You hold no chunk. Call search_corpus."
            raise Mistake(f"Nothing was pruned.{note} {advice}")
        in_full = (
            f"Pruned {len(chunks)} of your chunks. A pruned chunk can't be cited unless you read it again."
        )
        done = f"Pruned {len(chunks)}." if self.short_ids else in_full
        return Step(done + note, pruned=chunks)
