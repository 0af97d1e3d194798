"""The tools of `context-1` that look into the corpus: search, grep, read and list."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from searcharena.contexts.handles import Handles
from searcharena.core.episode import Episode
from searcharena.core.errors import Mistake, UsageError, listing
from searcharena.core.steps import Step, held, seen
from searcharena.corpus.chunking import split_chunk_id
from searcharena.corpus.scopes import Scope
from searcharena.documents.document import Hit
from searcharena.envs.context_1 import grep
from searcharena.envs.context_1.navigation import ListDocuments, listing_that_fits
from searcharena.envs.context_1.wording import (
    Grep,
    Read,
    Search,
)
from searcharena.envs.shared.budget import fit, show
from searcharena.retrieval.corpus import Corpus
from searcharena.retrieval.retriever import first_new

if TYPE_CHECKING:
    from searcharena.envs.context_1.env import Context1

_OR_NONE_FITS = "Your context is nearly full, so a match may not have fitted."
_OR_GO_ON = "If you have read enough, call submit_answer now."


class Lookups:
    """Serves one call of one episode."""

    def __init__(self, env: "Context1", episode: Episode) -> None:
        self._env, self._episode, self._policy = env, episode, env.context

    @property
    def _corpus(self) -> Corpus:
        return self._env.corpus_of(self._episode.task)

    @property
    def _has_files(self) -> bool:
        return self._env.has_files and self._corpus.has_files

    @property
    def _handles(self) -> Handles:
        """Made anew each time, since labelling a chunk takes the next handle."""
        return self._policy.handles(self._episode)

    def search(self, call: Search) -> Step:
        if not call.query.strip():
            raise Mistake("The query is empty. Give some words to search for.")
        within = getattr(call, "within", None)
        scope, returned = self._scope(within), self._policy.left_out(self._episode, call.query, within)
        hits = self._env.search(self._episode.task, call.query, self._k(call.k), returned, scope)
        if not self._fitting(hits[:1]):
            return self._nothing("No new chunk matches. Try other words.")
        return self._show(hits, "")

    def grep(self, call: Grep) -> Step:
        self._need_room_for_any_chunk()
        scope = self._scope(getattr(call, "within", None))
        start, listed = grep.progress_of(
            self._episode.steps, call.pattern, lambda name: self._scope(name) == scope
        )
        if start is None:
            return Step(grep.all_listed(list(map(self._handles.mention, listed))))
        k, hidden = self._k(call.k), self._env.hidden_chunks(self._episode.task)
        with _as_mistakes():
            found = self._corpus.grep(call.pattern, k + len(hidden), within=scope, start=start)
        hits = first_new(found, len(found), hidden)
        count = len(self._fitting(hits[:k]))
        stopped_early = found.advice and not hits
        if not (count or start or stopped_early):
            return self._nothing(grep.NO_MATCH)

        next_start = self._corpus.row_of(hits[count]) if count < len(hits) else found.next_start
        if next_start is None:
            note = grep.LAST if start else ""
        elif found.advice and count == len(hits):
            note = f"{found.advice} {grep.NOT_ALL_SEARCHED}"
        else:
            note = grep.MORE
        return _ending_with(self._show(hits[:k], ""), note).updated(data={grep.NEXT_START: next_start})

    def read(self, call: Read) -> Step:
        shown, context = seen(self._episode.steps), held(self._episode.steps)
        documents, handles = self._env.readable(self._episode), self._handles
        name = handles.full_id(call.doc_id)
        name = name if name in documents else name.strip(" []")
        if self._has_files:  # all can be listed, so all can be read
            with _as_mistakes():
                documents.add(doc_id := self._corpus.document_named(name))
            if (page := getattr(call, "page", None)) not in (None, ""):
                return self._read_page(doc_id, str(page))
            name = name if split_chunk_id(name) else doc_id
        chunks: Iterable[Hit]
        if name in documents and name not in shown:
            chunks = (hit for hit in self._corpus.chunks(name) if hit.chunk_id not in context)
        elif (place := split_chunk_id(name)) and place[0] in documents:
            chunks = self._corpus.chunks(*place)
        else:
            latest = [handles.mention(chunk_id) for chunk_id in reversed(shown)]
            advice = f"You can read {listing(latest)}. {_OR_GO_ON}" if latest else "Call search_corpus first."
            raise Mistake(f"{listing([name])} has not been shown in this episode. {advice}")

        hits, following = self._one_read(chunks)
        if not hits and name not in documents:
            raise Mistake(f"The document ends before {listing([call.doc_id])}. {_OR_GO_ON}")
        note = f"The document goes on at {following}." if following else ""
        return self._show(hits, note if hits else "All of that document is in your context already.")

    def _read_page(self, doc_id: str, name: str) -> Step:
        with _as_mistakes():
            page = self._corpus.page(doc_id, name)
        context = held(self._episode.steps)
        new = [hit for hit in page.chunks if hit.chunk_id not in context]
        hits, following = self._one_read(new or page.chunks)
        going_on = f"The page goes on at {following}." if following and new else ""
        return _ending_with(self._show(hits, going_on), page.note)

    def _one_read(self, chunks: Iterable[Hit]) -> tuple[list[Hit], str]:
        """The chunks that one call gives, and the name of the next, if there is one."""
        hits: list[Hit] = []
        room, handles = self._env.config.max_read_chars, self._handles
        for hit in chunks:
            room -= len(hit.text)
            if hits and room < 0:
                return hits, handles.mention(hit.chunk_id)
            hits.append(hit)
            handles.label(hit.chunk_id)
        return hits, ""

    def list_documents(self, call: ListDocuments) -> Step:
        within, room = call.within and self._handles.full_id(call.within), self._policy.room(self._episode)
        with _as_mistakes():
            text = listing_that_fits(
                self._corpus, within, call.start or 0, lambda text: self._env.count(text) <= room
            )
        if text is None:
            raise Mistake(f"Your context has no room for the list. {self._policy.when_full}")
        return Step(text)

    def _scope(self, within: str | None) -> Scope | None:
        if not within:
            return None
        with _as_mistakes():
            return self._corpus.scope(self._handles.full_id(within))

    def _k(self, k: int | None) -> int:
        return min(k or self._env.config.max_search_results, self._env.config.max_search_results)

    def _nothing(self, no_match: str) -> Step:
        """One answer whether nothing matches or no match fits, since two would spell out unseen text."""
        self._need_room_for_any_chunk()
        is_tight = self._policy.room(self._episode) < 2 * self._size_of_a_chunk
        is_empty = not held(self._episode.steps)
        return Step(f"{no_match} {_OR_NONE_FITS}" if is_tight and not is_empty else no_match)

    def _need_room_for_any_chunk(self) -> None:
        if self._policy.room(self._episode) < min(self._size_of_a_chunk, self._env.budget // 2):
            raise self._no_room()

    @property
    def _size_of_a_chunk(self) -> int:
        """Of a full one, roughly."""
        chars = self._corpus.chunk_size_chars if self._env.has_corpus else self._env.config.chunk_size_chars
        return self._env.count("word " * (chars // 5))

    def _no_room(self) -> Mistake:
        return Mistake(f"Your context has no room for the next chunk. {self._policy.when_full}")

    def _fitting(self, hits: Sequence[Hit]) -> list[tuple[Hit, int]]:
        policy = self._policy
        return fit(
            hits,
            held(self._episode.steps),
            policy.room(self._episode),
            self._env.count,
            policy.cost_of_heading,
        )

    def _show(self, hits: Sequence[Hit], note: str) -> Step:
        if hits and not (hits := self._env.visible(self._episode, hits)):
            note = note or "Nothing new. Try other words."
        context, fitting = held(self._episode.steps), self._fitting(hits)
        if hits and not fitting:
            raise self._no_room()
        if len(fitting) < len(hits):
            note = f"{len(hits) - len(fitting)} more did not fit. {self._policy.when_full}"
        label, part = self._handles.label, self._env.wording.part
        return show(fitting, context, note, name=label, part=part, with_places=self._has_files)


def _ending_with(step: Step, note: str) -> Step:
    """A note that stands whether or not all the chunks fitted."""
    return step.updated(text="\n\n".join(filter(None, [step.text, note])))


@contextmanager
def _as_mistakes() -> Iterator[None]:
    """What the corpus refuses here, the model has asked for."""
    try:
        yield
    except UsageError as error:
        raise Mistake(str(error)) from None
