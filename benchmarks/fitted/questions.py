"""Learns to turn a question into the hops that answer it, from its n-grams and the type of its first name."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from fitted.linear import Classifier, ngrams
from fitted.mentions import Recogniser
from searcharena.core.task import Task
from searcharena.worlds.examiner import HOW_TO_ABSTAIN
from searcharena.worlds.facts import Claim

LONGEST_ROUTE = 3
UNSEEN = -20


class Link(NamedTuple):
    relation: str
    backward: bool


class QuestionModel:
    def __init__(self, recogniser: Recogniser, solved: Iterable[tuple[Task, list[Claim]]]) -> None:
        self._recogniser = recogniser
        self._links, self._kinds, examples = {}, {}, []
        for task, claims in solved:
            if (kind := task.tags["kind"]) == "unanswerable":  # its facts stop short of what it asks
                continue
            links = self._links_of(task, claims)
            labels = {kind, *links, ("first", links[0]), ("last", links[-1]), ("hops", len(links))}
            if kind == "comparison":
                sizes = {
                    claim.subject.name.text: claim.object.size for claim in claims if claim.relation.most
                }
                labels |= {"most"} if sizes[task.answers[0]] == max(sizes.values()) else set()
            examples.append((self._features(task.question), frozenset(labels)))
            self._links |= dict.fromkeys(links)
            self._kinds[kind] = None
        self._classifier = Classifier(examples, epochs=10)
        self._routes = cache(self._all_routes)

    def _links_of(self, task: Task, claims: list[Claim]) -> list[Link]:
        leads = {fact.places[0]: fact.lead for fact in task.facts}
        marks = self._recogniser.domain.marks
        links = (
            Link(
                claim.relation.name, not any(name.text in leads[claim.place] for name in claim.subject.names)
            )
            for claim in claims
            if claim.relation.name not in marks
        )
        return list(dict.fromkeys(links))

    def read(self, question: str) -> tuple[str, dict]:
        """The question's kind, and the logit of every label."""
        logits = self._classifier.logits(self._features(question))
        return max(self._kinds, key=logits.get), logits

    def route(self, logits: dict, start: str, hops: int | None = None) -> tuple[Link, ...]:
        def score(route: tuple[Link, ...]) -> float:
            ends = [("first", route[0]), ("last", route[-1])] if hops is None else [("last", route[-1])]
            mean = sum(logits.get(link, UNSEEN) for link in route) / len(route)
            return 2 * mean + sum(logits.get(label, UNSEEN) for label in [*ends, ("hops", len(route))])

        return max((r for r in self._routes(start) if hops in (None, len(r))), key=score, default=())

    def _all_routes(self, start: str) -> list[tuple[Link, ...]]:
        """Every sequence of hops whose types fit together."""
        domain, found = self._recogniser.domain, []
        routes = [((), kind.name) for kind in domain.kinds.values() if kind.names == start]
        for _ in range(LONGEST_ROUTE):
            longer = []
            for route, kind in routes:
                for link in self._links:
                    relation = domain.relations[link.relation]
                    near, far = (relation.subject, relation.object)[:: -1 if link.backward else 1]
                    if near == kind and all(link.relation != earlier.relation for earlier in route):
                        longer.append(((*route, link), far))
            routes = longer
            found += [route for route, _ in routes]
        return found

    def _features(self, question: str) -> tuple[str, ...]:
        words = self._recogniser.masked(question.removesuffix(HOW_TO_ABSTAIN))
        name = next((at for at, word in enumerate(words) if word[0] == "_" and word != "_month"), 0)
        final = max((at + 1 for at, word in enumerate(words[:-1]) if word == "."), default=0)
        stems = [word[:5] for word in words]
        return (
            "",
            f"length {len(words) // 3}",
            *ngrams(stems, 3),
            *ngrams(stems[max(name - 4, 0) : name + 4], 2, "near the name "),
            *ngrams(stems[final : final + 6], 2, "asked "),
        )
