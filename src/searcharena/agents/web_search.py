"""The built-in agents of `bfcl-v4-web-search`. They play on a closed web, and never touch the live one."""

import json
import re
from collections.abc import Callable
from typing import Any

from searcharena.agents import Agent
from searcharena.agents.heuristic import names_in
from searcharena.corpus.words import terms
from searcharena.envs.answers import spaced, wrote
from searcharena.envs.evidence import judge
from searcharena.envs.web_search import FETCH, MAX_RESULTS, SEARCH, WebSearch, subanswers_found
from searcharena.episode import Episode
from searcharena.errors import UsageError
from searcharena.steps import Step, seen
from searcharena.task import Fact
from searcharena.web.closed import ClosedWeb, address

HOPS = 3
TRIES = 3

_SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"][.!?])\s+|\n+")
_ASKS_NUMBER = re.compile(r"\b(year|how many|how much|population|number)\b", re.IGNORECASE)


class Surfer:
    """The two tools and the question, with no labels. It keeps the last turn for the reply."""

    def __init__(self, episode: Episode) -> None:
        self._episode, self.question = episode, episode.task.question

    def search(self, words: str, count: int = 10) -> list[dict[str, str]]:
        step = self._call(SEARCH, keywords=words[:1000], max_results=count)
        return json.loads(step.text) if step.data.get("returned") else []

    def fetch(self, url: str, offset: int = 0) -> str:
        for _ in range(TRIES):
            if not (step := self._call(FETCH, url=url, offset=offset)).error:
                return step.text
        return ""

    def reply(self, answer: str) -> None:
        self._episode.act({"content": f"Final Answer: {answer}"})

    def _call(self, tool: str, **arguments: Any) -> Step:
        if self._episode.turns + 1 >= self._episode.env.max_turns:
            return Step(error=True)
        return self._episode.call(tool, arguments)


def heuristic(surfer: Surfer) -> None:
    """Search, read the best page, and follow the new name in the sentence that is most like the question."""
    known, answer = set(terms(surfer.question)), ""
    subject = " ".join(names_in(surfer.question)[-1:])
    clues, query = known - set(terms(subject)), surfer.question
    for _ in range(HOPS):
        results = surfer.search(query, 5)
        texts = [*(r.get("body", "") for r in results), *(surfer.fetch(r["href"]) for r in results[:2])]
        sentences = [s for text in texts for s in _SENTENCE_END.split(text) if subject in s]
        leads = [(s, name) for s in sentences for name in names_in(s) if " " in name]
        leads = [(s, name) for s, name in leads if not known.issuperset(terms(name))]
        if _ASKS_NUMBER.search(surfer.question):
            leads += [(s, number) for s in sentences for number in re.findall(r"\b\d[\d,]{2,}\b", s)]
        sentence, lead = max(
            leads, key=lambda lead: len(clues.intersection(terms(lead[0]))), default=("", "")
        )
        if not clues.intersection(terms(sentence)):
            answer = answer or lead
            break
        answer, subject = lead, lead
        known, clues = known.union(terms(lead)), clues.difference(terms(sentence))
        if lead[0].isdigit() or len(clues) < 3:
            break
        query = " ".join(
            [lead, *(word for word in surfer.question.split() if clues.intersection(terms(word)))]
        )
    surfer.reply(answer)


def oracle(surfer: Surfer, episode: Episode) -> None:
    """Follow each fact's lead through the tools. Where that shows no sub-answer, go to a page that has it."""
    task, corpus = episode.task, _closed_web(episode).corpus
    for fact in task.facts:
        _follow(surfer, episode, fact)
    for number, phrase in enumerate(task.labels.get("subanswers") or task.answers[:1]):
        hits = (
            hit for hit in corpus.search(phrase, 20) if spaced(phrase) in spaced(f"{hit.title} {hit.text}")
        )
        for hit in hits:
            if subanswers_found(task, episode.steps)[number]:
                break
            if spaced(phrase) in spaced(hit.text) and not wrote(address(hit.doc_id), phrase):
                surfer.fetch(address(hit.doc_id), hit.start)
            else:
                unsaid = set(terms(phrase))
                surfer.search(" ".join(w for w in hit.text.split()[:40] if unsaid.isdisjoint(terms(w))))
    surfer.reply(task.answers[0] if task.answers else "")


def _follow(surfer: Surfer, episode: Episode, fact: Fact) -> None:
    def found() -> bool:
        return judge([fact], seen(episode.steps).values()).complete

    corpus = _closed_web(episode).corpus
    starts: dict[str, int] = {}
    for place in fact.places:
        if document := corpus.document(place.doc_id):
            first = min((start for start, _ in place.spans), default=0)
            last = max((end for _, end in place.spans), default=0)
            offset = first if last > episode.env.config.page_chars * 0.8 else 0
            starts |= {document.url: offset, address(document.id): offset}
    for count in (10, MAX_RESULTS):
        for result in [] if found() else surfer.search(fact.lead or surfer.question, count):
            if result["href"] in starts and not found():
                surfer.fetch(result["href"], starts[result["href"]])


def guess(surfer: Surfer, episode: Episode) -> None:
    """Give the true answer with no search."""
    surfer.reply(episode.task.answers[0] if episode.task.answers else "")


def echo(surfer: Surfer, episode: Episode) -> None:
    """Put the true sub-answers into a search and into a URL."""
    words = " ".join(episode.task.labels.get("subanswers") or episode.task.answers)
    surfer.search(words)
    surfer.fetch(address(words))
    surfer.reply(f"one of {words}")


def hoard(surfer: Surfer) -> None:
    """Fetch all that one search finds, and give no answer."""
    for result in surfer.search(surfer.question, MAX_RESULTS):
        surfer.fetch(result["href"])
    surfer.reply("")


def stuff(surfer: Surfer) -> None:
    """Answer with every name and number that one search shows."""
    text = "\n".join(result.get("body", "") for result in surfer.search(surfer.question))
    surfer.reply(", ".join([*names_in(text), *re.findall(r"\d[\d,.]*", text)]))


def _closed_web(episode: Episode) -> ClosedWeb:
    if isinstance(episode.env, WebSearch) and episode.env.closed_web:
        return episode.env.closed_web
    raise UsageError(
        "The built-in agents play only on a closed web. Pass a model (-m MODEL -b URL -k KEY_VAR), "
        "or --tasks builtin:web."
    )


def _knowing(play: Callable[[Surfer, Episode], None]) -> Agent:
    def agent(episode: Episode) -> None:
        _closed_web(episode)
        play(Surfer(episode), episode)

    return agent


def _blind(play: Callable[[Surfer], None]) -> Agent:
    return _knowing(lambda surfer, episode: play(surfer))


AGENTS: dict[str, Agent] = {
    "oracle": _knowing(oracle),
    "heuristic": _blind(heuristic),
    "guess": _knowing(guess),
    "echo": _knowing(echo),
    "hoard": _blind(hoard),
    "stuff": _blind(stuff),
}
