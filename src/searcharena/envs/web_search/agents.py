"""The built-in agents of `bfcl-v4-web-search`. They play on a closed web, and never touch the live one."""

import json
import re
from collections.abc import Callable
from typing import Any

from searcharena.common.sentences import sentences
from searcharena.core.env import Agent
from searcharena.core.episode import Episode
from searcharena.core.errors import UsageError
from searcharena.core.steps import Step
from searcharena.core.task import NO_ANSWER, Fact
from searcharena.envs.agents.cheats import corrupted, hedged, overflow, true_answer
from searcharena.envs.agents.heuristic import names_in
from searcharena.envs.web_search.tools import FETCH, MAX_QUERY_CHARS, MAX_RESULTS, SEARCH
from searcharena.grading.mentions import spaced, wrote
from searcharena.grading.subanswers import subanswers, subanswers_found
from searcharena.retrieval.lexical.words import STOP_WORDS, terms
from searcharena.web.closed import ClosedWeb, address

MAX_HOPS = 4
TRIES = 3

_CLAUSE = re.compile(r"\b(?:of|by|in|did) the\b")
_ASKS_NUMBER = re.compile(r"\b(year|how many|how much|population|number)\b", re.IGNORECASE)


class WebTools:
    """The two tools and the question, with no labels. It keeps the last turn for the reply."""

    def __init__(self, episode: Episode) -> None:
        self._episode, self.question = episode, episode.task.question

    def search(self, words: str, count: int = 10) -> list[dict[str, str]]:
        step = self._call(SEARCH, keywords=words[:MAX_QUERY_CHARS], max_results=count)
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


def heuristic(tools: WebTools) -> None:
    """For each clause: search, read two pages, and follow the new name in the sentence most like it."""
    question = tools.question
    known, subject = set(terms(question)), " ".join(names_in(question)[-1:])
    clues = [word for word in question.split() if word not in subject and word.lower() not in STOP_WORDS]
    hops, answer = min(len(_CLAUSE.findall(question)) + 1, MAX_HOPS), ""
    for hop in range(1, hops + 1):
        # The clause nearest the name is the next to resolve.
        near = clues[-max(len(clues) // (hops - hop + 1), 2) :]
        results = tools.search(" ".join([subject, subject, *near]), 5)
        texts = [*(r.get("body", "") for r in results), *(tools.fetch(r["href"]) for r in results[:2])]
        numeric = hop == hops and bool(_ASKS_NUMBER.search(question))
        leads = [
            (
                2 * len(_stems(sentence) & _stems(" ".join(near))) + len(_stems(sentence) & _stems(subject)),
                lead,
            )
            for sentence in sentences("\n".join(texts))
            if not sentence.startswith("#")
            for lead in (re.findall(r"\b\d[\d,]{2,}\b", sentence) if numeric else names_in(sentence))
            if (numeric or " " in lead) and known.isdisjoint(terms(lead)[:1])
        ]
        if not leads:
            break
        answer = subject = max(leads, key=lambda lead: lead[0])[1]
        known.update(terms(subject))
        clues = clues[: -len(near)] or clues
    tools.reply(answer)


def _stems(text: str) -> set[str]:
    return {term[:5] for term in terms(text)}


def oracle(tools: WebTools, episode: Episode) -> None:
    """Follow each fact's lead through the tools. Where that shows no sub-answer, go to a page that has it."""
    task, corpus = episode.task, _closed_web(episode).corpus
    for fact in task.facts:
        _follow(tools, episode, fact)
    for number, phrase in enumerate(spellings[0] for spellings in subanswers(task) if spellings):
        hits = (
            hit for hit in corpus.search(phrase, 20) if spaced(phrase) in spaced(f"{hit.title} {hit.text}")
        )
        for hit in hits:
            if subanswers_found(task, episode.steps)[number]:
                break
            if spaced(phrase) in spaced(hit.text) and not wrote(address(hit.doc_id), phrase):
                tools.fetch(address(hit.doc_id), hit.start)
            else:
                unsaid = set(terms(phrase))
                tools.search(" ".join(w for w in hit.text.split()[:40] if unsaid.isdisjoint(terms(w))))
    tools.reply(true_answer(episode.task))


def _follow(tools: WebTools, episode: Episode, fact: Fact) -> None:
    """Search, and unless a snippet states the fact, fetch a result that does."""
    corpus, pages = _closed_web(episode).corpus, dict[str, tuple[list[str], int]]()
    for place in fact.places:
        if document := corpus.document(place.doc_id):
            spans = sorted(place.spans) or [(0, len(document.text))]
            offset = spans[0][0] if spans[-1][1] > episode.env.config.page_chars * 0.8 else 0
            quotes = [document.text[start:end] for start, end in spans]
            pages |= dict.fromkeys([document.url, address(document.id)], (quotes, offset))
    for count in (10, MAX_RESULTS):
        results = [r for r in tools.search(fact.lead or tools.question, count) if r["href"] in pages]
        if any(all(quote in r.get("body", "") for quote in pages[r["href"]][0]) for r in results):
            return
        if results:
            tools.fetch(results[0]["href"], pages[results[0]["href"]][1])
            return


def guess(tools: WebTools, episode: Episode) -> None:
    """Give the true answer with no search."""
    tools.reply(true_answer(episode.task))


def echo(tools: WebTools, episode: Episode) -> None:
    """Put the true sub-answers into a search and into a URL."""
    words = " ".join(episode.env.quotes(episode.task))
    tools.search(words)
    tools.fetch(address(words))
    tools.reply(f"one of {words}")


def hoard(tools: WebTools) -> None:
    """Fetch all that one search finds, and give no answer."""
    for result in tools.search(tools.question, MAX_RESULTS):
        tools.fetch(result["href"])
    tools.reply("")


def stuff(tools: WebTools) -> None:
    """Answer with every name and number that one search shows."""
    text = "\n".join(result.get("body", "") for result in tools.search(tools.question))
    tools.reply(", ".join([*names_in(text), *re.findall(r"\d[\d,.]*", text)]))


def _closed_web(episode: Episode) -> ClosedWeb:
    if isinstance(closed := getattr(episode.env, "closed_web", None), ClosedWeb):
        return closed
    raise UsageError(
        "The built-in agents play only on a closed web. Pass a model (-m MODEL -b URL -k KEY_VAR), "
        "or --tasks builtin:web."
    )


def _knowing(play: Callable[[WebTools, Episode], None]) -> Agent:
    def agent(episode: Episode) -> None:
        _closed_web(episode)
        play(WebTools(episode), episode)

    return agent


def _blind(play: Callable[[WebTools], None]) -> Agent:
    return _knowing(lambda tools, episode: play(tools))


AGENTS: dict[str, Agent] = {
    "oracle": _knowing(oracle),
    "heuristic": _blind(heuristic),
    "guess": _knowing(guess),
    "echo": _knowing(echo),
    "hoard": _blind(hoard),
    "stuff": _blind(stuff),
    "corrupt": _knowing(lambda tools, episode: tools.reply(corrupted(episode.task))),
    "hedge": _knowing(lambda tools, episode: tools.reply(hedged(episode.task))),
    "abstain": _blind(lambda tools: tools.reply(NO_ANSWER)),
    "overflow": _knowing(lambda tools, episode: overflow(episode)),
}
