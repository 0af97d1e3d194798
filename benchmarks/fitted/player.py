"""Fits the two models on a training split, and plays by them through the tools."""

import re
from collections import Counter
from functools import cache
from random import Random
from typing import NamedTuple

from fitted.mentions import Recogniser, size
from fitted.questions import UNSEEN, Link, QuestionModel
from fitted.sentences import RENAMING, Sentence, SentenceModel
from searcharena.core.episode import Episode
from searcharena.core.task import NO_ANSWER
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.worlds.build import Recipe
from searcharena.worlds.domain import load
from searcharena.worlds.examiner import HOW_TO_ABSTAIN, Examiner, usual_plans

SEED = 1_000_003
DISTRICTS = 16
PAPERS_A_DISTRICT = 8
"""How often each district's 15 questions are set anew."""
SHARED_WORD_BONUS = 3.0
"""The best of 0.5, 1, 2 and 3 on another seed of the email and legal test splits."""
AS_LIKELY = 1.5
"""Statements whose logit is within this of the best one's count as holders of a post, or members of a set."""


class Models(NamedTuple):
    recogniser: Recogniser
    sentences: SentenceModel
    questions: QuestionModel


@cache
def _training(world: str) -> tuple:
    domain = load(world, "train")
    recogniser, districts = (
        Recogniser(domain),
        [Recipe(world, SEED, "train").district(n) for n in range(DISTRICTS)],
    )
    solved = []
    for number, district in enumerate(districts):
        claims = {claim.place: claim for claim in district.claims}
        for paper in range(PAPERS_A_DISTRICT):
            examiner = Examiner(domain, *district, Random(f"{number}/{paper}"))
            for task in map(examiner.task, usual_plans(paper)):
                solved.append((task, [claims[f.places[0]] for f in task.facts if f.places[0] in claims]))
    return recogniser, districts, QuestionModel(recogniser, solved)


def adversary(world: str, words: bool):
    """An agent for `context-1`. Without `words`, it knows no word of any document."""
    recogniser, districts, questions = _training(world)
    models = Models(recogniser, SentenceModel(recogniser, districts, words), questions)
    return lambda episode: Player(models, episode).play()


class Find(NamedTuple):
    logit: float
    end: str
    chunk_id: str
    sentence: Sentence


class Player:
    def __init__(self, models: Models, episode: Episode) -> None:
        self.models, self.tools = models, CorpusTools(episode, episode.env.context)
        self.question = self.tools.question.removesuffix(HOW_TO_ABSTAIN)
        self.asked = {word[:5] for word in models.recogniser.masked(self.question) if word.isalpha()}
        self.months = [size(m.name) for m in models.recogniser.find(self.question) if m.type == "month"]
        self.cited: list[str] = []
        self._read: dict[str, list[tuple[Sentence, dict]]] = {}

    def play(self) -> None:
        answer = self._answer() or NO_ANSWER
        for chunk_id in self.cited:
            if chunk_id not in self.tools.held:
                self.tools.first_keep_only(self.cited, "Room.")
                self.tools.read(chunk_id)
        self.tools.submit(answer, dict.fromkeys(self.cited))

    def _answer(self) -> str | None:
        questions, named = self.models.questions, self.models.recogniser.names(self.question)
        kind, logits = questions.read(self.question)
        if len(named) > 1:
            return self._pair(named, logits, logits["sum"] > logits["comparison"])
        start = named[0] if named else self._described()
        route = questions.route(logits, start.type, None if named else 1)
        if kind not in ("set", "count") or not route:
            return self._follow(start.name, route)
        finds = self._finds(hub, route[-1], pages=3) if (hub := self._follow(start.name, route[:-1])) else []
        members = {find.end: find for find in finds if find.logit > finds[0].logit - AS_LIKELY}
        self.cited += [find.chunk_id for find in members.values()]
        return str(len(members)) if kind == "count" else ", ".join(members)

    def _described(self):
        """The subject that the searches for the description's three parts have most in common."""
        description = max(self.question.split(". "), key=len)
        chunks = []
        for clue in re.split(", | and ", description)[-3:]:
            self.tools.first_keep_only((), "Room.")
            chunks.append(
                {self.models.recogniser.names(c.title)[0][2:]: c.id for c in self.tools.search(clue)}
            )
        ((best, _),) = Counter(subject for found in chunks for subject in found).most_common(1)
        self.cited += [found[best] for found in chunks if best in found]
        return self.models.recogniser.names(best[0])[0]

    def _pair(self, named: list, logits: dict, is_sum: bool) -> str | None:
        sizes, unit = {}, ""
        for start in named[:2]:
            route = self.models.questions.route(logits, start.type, hops=2)
            if (entity := self._follow(start.name, route[:1])) and (value := self._follow(entity, route[1:])):
                sizes[entity], unit = size(value), " million" if value.endswith("million") else ""
        if is_sum:
            return f"{round(sum(sizes.values()), 1):g}{unit}"
        return (max if logits.get("most", 0) > 0 else min)(sizes, key=sizes.get, default=None)

    def _follow(self, name: str, route, depth: int = 0) -> str | None:
        for link in route:
            if not name or not (finds := self._finds(name, link, pages=2)):
                return None
            best, relation = finds[0], self.models.recogniser.domain.relations[link.relation]
            if relation.post and not link.backward:
                limit = self.months.pop() if self.months else float("inf")
                holders = [f for f in finds if f.logit > best.logit - AS_LIKELY and f.sentence.time <= limit]
                best = max(holders, key=lambda find: find.sentence.time, default=best)
            self._cite(best, name, link)
            name = best.end
            other = [m.name for m in best.sentence.others if m.type == best.sentence.subject.type]
            if other and (relation.same or relation.above) and not depth:
                base = self._follow(other[0], [link], depth + 1)
                name = base if relation.same or not base else self._worked_out(base, best)
        return name

    def _worked_out(self, base: str, find: Find) -> str:
        logits = self.models.sentences.logits(find.sentence.features)
        total = size(base) + size(find.end) * (1 if logits["above"] > logits["below"] else -1)
        return f"{round(total, 1):.10g}{' million' if base.endswith('million') else ''}"

    def _cite(self, find: Find, name: str, link: Link) -> None:
        self.cited.append(find.chunk_id)
        written = [m.name for m in find.sentence.others] if link.backward else [find.sentence.subject.name]
        if name not in written and (renaming := self._renaming(name)):
            self.cited.append(renaming[1])

    def _finds(self, name: str, link: Link, pages: int) -> list[Find]:
        """What the hop may lead to, likeliest first."""
        self._search(name, pages)
        names = [name]
        if renaming := self._renaming(name):
            names.append(renaming[0])
            self._search(renaming[0], 1)
        recogniser = self.models.recogniser
        relation = recogniser.domain.relations[link.relation]
        wanted, finds = recogniser.type_of(relation.object), []
        for chunk_id, sentence, logits in self._sentences():
            if sentence.subject.type != recogniser.type_of(relation.subject):
                continue
            # A word that the question shares may tell the relation where the wording is new.
            logit = logits.get(link.relation, UNSEEN) + SHARED_WORD_BONUS * len(self.asked & sentence.stems)
            for other in sentence.others:
                is_base = relation.same and other.type == sentence.subject.type
                start, end = (other, sentence.subject) if link.backward else (sentence.subject, other)
                if start.name in names and (
                    other.type == wanted or is_base or (wanted, other.type) == ("year", "count")
                ):
                    finds.append(Find(logit, end.name, chunk_id, sentence))
        return sorted(finds, key=lambda find: -find.logit)

    def _renaming(self, name: str) -> tuple[str, str] | None:
        """The other name, and the chunk that gives it."""
        for chunk_id, sentence, logits in self._sentences():
            both = [
                sentence.subject.name,
                *(m.name for m in sentence.others if m.type == sentence.subject.type),
            ]
            if len(both) == 2 and name in both and max(logits, key=logits.get) == RENAMING:
                return both[both[0] == name], chunk_id
        return None

    def _search(self, name: str, pages: int) -> None:
        for _ in range(pages):
            if self.tools.turns_left > len(self.cited) + 2:  # each cited chunk may have to be read again
                self.tools.first_keep_only(self.cited, "Room.")
                self.tools.search(name)

    def _sentences(self):
        model = self.models.sentences
        for chunk in self.tools.shown.values():
            if chunk.id not in self._read:
                sentences = model.sentences(chunk.title, chunk.text)
                self._read[chunk.id] = [(s, model.logits(s.features)) for s in sentences if s.others]
            yield from ((chunk.id, sentence, logits) for sentence, logits in self._read[chunk.id])
