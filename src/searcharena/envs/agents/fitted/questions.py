"""Learns to turn a question into the hops that answer it, from its n-grams and the types of its names."""

from collections.abc import Hashable, Iterable
from functools import cache
from typing import NamedTuple

from searcharena.envs.agents.fitted.linear import Classifier, Example, ngrams
from searcharena.envs.agents.fitted.mentions import Mention, Recogniser, masked
from searcharena.worlds.questions.graph import Draft
from searcharena.worlds.values import Value

LONGEST_ROUTE = 5
_BEFORE, _AFTER = 9, 5


class Link(NamedTuple):
    relation: str
    backward: bool


class Reading(NamedTuple):
    kind: str
    routes: list[tuple[Mention, list[Link]]]
    """For each thing that the question names, the hops from it."""
    wants_most: bool
    past: Link | None
    """The hop that is asked about as of a date."""


class QuestionModel:
    def __init__(self, recogniser: Recogniser, drafts: Iterable[tuple[str, Draft]]) -> None:
        self._recogniser = recogniser
        self._links: dict[Link, None] = {}
        self._kinds: dict[str, None] = {}
        wholes: list[Example] = []
        starts: list[Example] = []
        for kind, draft in drafts:
            links = [Link(hop.claim.relation.name, hop.backward) for hop in draft.hops]
            labels: set[Hashable] = {kind, *links, ("last", links[-1])}
            labels |= {("past", link) for link, hop in zip(links, draft.hops, strict=True) if hop.when}
            if kind == "comparison" and _wants_most(draft):
                labels.add("most")
            if kind != "unanswerable":  # its hops stop short of what it asks
                self._kinds[kind] = None
                wholes.append((self._features(draft.question), frozenset(labels)))
            for mention in self._named(draft.question):
                hop = next((h for h in draft.hops if mention.name in (h.start.name, h.end.name)), None)
                if hop:
                    links.append(Link(hop.claim.relation.name, mention.name == hop.claim.object.name))
                    starts.append((self._near(draft.question, mention), frozenset(links[-1:])))
            self._links.update(dict.fromkeys(links))
        self._routes = cache(self._all_routes)
        self._whole, self._first = Classifier(wholes, epochs=12), Classifier(starts, epochs=12)

    def read(self, question: str) -> Reading | None:
        logits, named = self._whole.logits(self._features(question)), self._named(question)
        if not named:
            return None
        paired = ("comparison", "sum", "constraint")
        kinds = [kind for kind in self._kinds if kind == "described" or (kind in paired) == (len(named) > 1)]
        kind = max(kinds, key=lambda kind: logits[kind])
        routes = []
        for mention in named[: 1 + (kind in paired)]:
            first = self._first.logits(self._near(question, mention))
            scored = {
                route: 2 * first.get(route[0], -30)
                + sum(logits.get(link, -30) for link in route[1:])
                + logits.get(("last", route[-1]), -30)
                for route in self._routes(mention.type)
                if kind not in paired or len(route) > 1
            }
            if not scored:
                return None
            routes.append((mention, list(max(scored, key=lambda route: scored[route]))))
        past = max(routes[0][1], key=lambda link: logits.get(("past", link), -30))
        return Reading(kind, routes, logits.get("most", 0) > 0, past if kind == "dated" else None)

    def _all_routes(self, start: str) -> list[tuple[Link, ...]]:
        """Every sequence of hops whose types fit together."""
        relations = self._recogniser.domain.relations
        leaving: dict[str, list[tuple[Link, str]]] = {}
        for link in self._links:
            relation = relations[link.relation]
            ends = (
                [relation.object, relation.subject] if link.backward else [relation.subject, relation.object]
            )
            leaving.setdefault(ends[0], []).append((link, ends[1]))
        kinds = [kind for kind in leaving if self._recogniser.type_of(kind) == start]
        routes: list[tuple[tuple[Link, ...], str]] = [((), kind) for kind in kinds]
        found = []
        for _ in range(LONGEST_ROUTE):
            routes = [
                ((*route, link), end)
                for route, kind in routes
                for link, end in leaving.get(kind, ())
                if all(link.relation != earlier.relation for earlier in route)
            ]
            found += [route for route, _ in routes]
        return found

    def _named(self, question: str) -> list[Mention]:
        lists = self._recogniser.domain.lists
        return [m for m in self._recogniser.find(question) if m.type in lists and m.type != "month"]

    def _features(self, question: str) -> tuple[str, ...]:
        words = masked(question, self._recogniser.find(question), {})
        final = words[max((n for n, word in enumerate(words[:-1]) if word == "."), default=-1) + 1 :]
        sizes = [f"{word} {words.count(word)}" for word in ("the", ".", "that")] + [
            f"length {len(words) // 3}"
        ]
        stems = [f"stem {word[:5]}" for word in words]
        return (
            "",
            *ngrams(words, 4),
            *stems,
            *sizes,
            *ngrams(final[:8], 3, "head "),
            *ngrams(final[-3:], 2, "tail "),
        )

    def _near(self, question: str, mention: Mention) -> tuple[str, ...]:
        words = masked(question, self._recogniser.find(question), {mention.name: "START"})
        at = words.index("START")
        before, after = words[max(at - _BEFORE, 0) : at], words[at + 1 : at + 1 + _AFTER]
        leading = [f"up to {' '.join(before[-n:])}" for n in range(1, 7)]
        return (mention.type, *leading, *ngrams(before, 2, "before "), *ngrams(after, 3, "after "))


def _wants_most(draft: Draft) -> bool:
    sizes = {hop.start: hop.end.size for hop in draft.hops if isinstance(hop.end, Value)}
    return draft.answering is not None and sizes[draft.answering.end] == max(sizes.values())
