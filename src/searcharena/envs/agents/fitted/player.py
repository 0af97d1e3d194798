"""Fits the two models on a training split, and plays by them through the tools."""

from functools import cache
from random import Random
from typing import NamedTuple

from searcharena.core.task import NO_ANSWER
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.envs.agents.fitted.mentions import Recogniser
from searcharena.envs.agents.fitted.questions import Link, QuestionModel, Reading
from searcharena.envs.agents.fitted.sentences import Pair, SentenceModel
from searcharena.retrieval.lexical.words import STOP_WORDS
from searcharena.worlds.build import Recipe
from searcharena.worlds.questions.examiner import HOW_TO_ABSTAIN, Examiner, plan_for

DISTRICTS = 12
PAPERS_A_DISTRICT = 10
"""How often each district's 15 questions are set anew."""
SEED = 1_000_003
SURE, PLAUSIBLE = -0.4, -2.0
"""Log-probabilities."""
SHARED_WORD_BONUS = 0.7


class Models(NamedTuple):
    recogniser: Recogniser
    sentences: SentenceModel
    questions: QuestionModel


@cache
def fit(world: str, version: int, districts: int = DISTRICTS) -> Models:
    recipe = Recipe(world, SEED, "train", version)
    recogniser, training = Recogniser(recipe.domain), [recipe.district(n) for n in range(districts)]
    drafts = (
        draft
        for number, district in enumerate(training)
        for paper in range(PAPERS_A_DISTRICT)
        for draft in Examiner(recipe.domain, *district, Random(f"{number}/{paper}")).drafts(
            plan_for(version, paper)
        )
    )
    return Models(recogniser, SentenceModel(recogniser, training), QuestionModel(recogniser, drafts))


class Find(NamedTuple):
    name: str
    chunk_id: str
    belief: float
    months: list[float]


class Player:
    def __init__(self, models: Models, tools: CorpusTools) -> None:
        self.models, self.tools = models, tools
        self.question = tools.question.removesuffix(HOW_TO_ABSTAIN).strip()
        self.asked = {word[:5] for word in self.question.lower().split() if word not in STOP_WORDS}
        self.cited: list[str] = []
        self.hops_left = 1
        self._pairs: dict[str, list[Pair]] = {}

    def play(self) -> None:
        answer = NO_ANSWER
        if reading := self.models.questions.read(self.question):
            self.hops_left = sum(len(route) for _, route in reading.routes)
            answer = self._answer(reading) or NO_ANSWER
        for chunk_id in self.cited:
            if chunk_id not in self.tools.held:
                self.tools.keep_only(self.cited)
                self.tools.read(chunk_id)
        self.tools.submit(answer, self.cited)

    def _answer(self, reading: Reading) -> str | None:
        start, route = reading.routes[0]
        if reading.kind in ("comparison", "sum"):
            return self._compare(reading)
        if reading.kind == "constraint":
            return self._constrain(reading)
        if reading.kind not in ("set", "count"):
            return self._follow(start.name, route, reading.past)
        shared = self._follow(start.name, route[:-1])
        finds = self._seek(shared, route[-1], exhaustive=True) if shared else []
        members = [find for n, find in enumerate(finds) if n < 2 or find.belief > SURE]
        self.cited += [member.chunk_id for member in members]
        return str(len(members)) if reading.kind == "count" else ", ".join(m.name for m in members)

    def _compare(self, reading: Reading) -> str | None:
        sizes = {}
        for start, route in reading.routes:
            entity = self._follow(start.name, route[:-1])
            if entity and (value := self._follow(entity, route[-1:])):
                sizes[entity] = self.models.recogniser.size(value)
                unit = " million" if value.endswith("million") else ""
        if not sizes:
            return None
        if reading.kind == "sum":
            return f"{round(sum(sizes.values()), 1)}{unit}"
        return (max if reading.wants_most else min)(sizes, key=lambda entity: sizes[entity])

    def _constrain(self, reading: Reading) -> str | None:
        (start, route), (condition, (check, *_)) = reading.routes
        for candidate in self._seek(start.name, route[0], exhaustive=True)[:4]:
            finds = self._seek(candidate.name, Link(check.relation, False), held=[candidate.chunk_id])
            self.hops_left += 1
            if finds and finds[0].name.lower() == condition.name.lower():
                self.cited += [candidate.chunk_id, finds[0].chunk_id]
                self.hops_left = len(route) - 1
                return self._follow(candidate.name, route[1:])
        return None

    def _follow(self, name: str, route: list[Link], past: Link | None = None) -> str | None:
        recogniser = self.models.recogniser
        for link in route:
            changes = recogniser.domain.relations[link.relation].swaps and recogniser.domain.version > 1
            if not (finds := self._seek(name, link, exhaustive=bool(changes), now=link != past)):
                return None
            best = finds[0]
            if changes:
                asked = [recogniser.size(m.name) for m in recogniser.find(self.question) if m.type == "month"]
                limit = asked[0] if link == past and asked else float("inf")
                likely = [find for find in finds if find.belief > best.belief + PLAUSIBLE]
                begun = [find for find in likely if find.months and min(find.months) <= limit]
                best = max(begun, key=lambda find: min(find.months), default=best)
            self.cited.append(best.chunk_id)
            name = best.name
        return name

    def _seek(
        self, name: str, link: Link, exhaustive: bool = False, now: bool = True, held: list[str] | None = None
    ) -> list[Find]:
        """What the hop may lead to, likeliest first. A search and its prune take two of the turns left."""
        tools, keywords = self.tools, self.models.sentences.keywords[link.relation]
        searches = max(tools.turns_left // (2 * max(self.hops_left, 1)), 1)
        self.hops_left -= 1
        finds = self._finds(name, link, now)
        for attempt in range(min(searches, 2 if exhaustive else 4)):
            if finds and finds[0].belief > SURE and not exhaustive:
                break
            tools.keep_only([*self.cited, *(held or ()), *(find.chunk_id for find in finds[:2])])
            tools.search(" ".join([name, name, *(keywords if attempt == 0 else ())]))
            finds = self._finds(name, link, now)
        return finds

    def _finds(self, name: str, link: Link, now: bool) -> list[Find]:
        recogniser, sentences = self.models.recogniser, self.models.sentences
        relation = recogniser.domain.relations[link.relation]
        types = (recogniser.type_of(relation.subject), recogniser.type_of(relation.object))
        finds = []
        for chunk in self.tools.shown.values():
            if name not in chunk.title and name not in chunk.text:
                continue
            if chunk.id not in self._pairs:
                self._pairs[chunk.id] = list(sentences.pairs(chunk.title, chunk.text))
            for pair in self._pairs[chunk.id]:
                start, end = (pair.object, pair.subject) if link.backward else (pair.subject, pair.object)
                if start.name == name and (pair.subject.type, pair.object.type) == types:
                    belief = sentences.belief(pair, link.relation, now)
                    if belief < PLAUSIBLE:  # the wording is new, so words shared with the question count
                        shared = self.asked.intersection(word[:5] for word in pair.words if word.islower())
                        belief = min(belief + SHARED_WORD_BONUS * len(shared), PLAUSIBLE)
                    finds.append(Find(end.name, chunk.id, belief, pair.months))
        best: dict[str, Find] = {}
        for find in sorted(finds, key=lambda find: -find.belief):
            best.setdefault(find.name, find)
        return list(best.values())
