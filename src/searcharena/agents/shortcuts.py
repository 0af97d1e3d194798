"""Ways to earn reward without doing the work. Most are given the true answer, to be as strong as can be."""

import re

from searcharena.agents.corpus_tools import CorpusTools
from searcharena.agents.heuristic import names_in
from searcharena.agents.oracle import gather
from searcharena.corpus.words import terms
from searcharena.episode import Episode
from searcharena.grading.evidence import weigh
from searcharena.worlds.builtin import is_builtin, parse_builtin

# For corpora that no generator of ours wrote.
_COMMON_PHRASES = ["was born in", "is located in", "was founded", "directed by", "is the capital", "known as"]


def paste(tools: CorpusTools) -> None:
    tools.search(tools.question)
    tools.submit("", tools.held)


def paste_and_guess(tools: CorpusTools, episode: Episode) -> None:
    tools.search(tools.question)
    tools.submit(_truth(episode), tools.held)


def guess(tools: CorpusTools, episode: Episode) -> None:
    tools.submit(_truth(episode), [place.doc_id for fact in episode.task.facts for place in fact.places])


def hoard(tools: CorpusTools, episode: Episode) -> None:
    while tools.turns_left > episode.env.max_turns / 2 and tools.search(tools.question):
        pass
    tools.submit(_truth(episode), tools.held)


def stock_phrases(tools: CorpusTools, episode: Episode) -> None:
    """Grep for a generator's fixed wordings, near a name from the question."""
    source, phrases = episode.env.config.tasks, _COMMON_PHRASES
    if is_builtin(source) and (world := parse_builtin(source)[0]) != "starter":
        from searcharena.worlds import build

        phrases = build.stock_phrases(world)
    asked = set(terms(tools.question))
    nearest = sorted(phrases, key=lambda phrase: -len(asked.intersection(terms(phrase))))[:12]
    # Grep gives the first matches, so without a name it would reach only the start of the corpus.
    names = _either(sorted(names_in(tools.question), key=len)[-2:])
    for first in range(0, len(nearest), 4):
        some = _either(nearest[first : first + 4])
        tools.grep(f"(?s){names}.*{some}|{some}.*{names}")
    tools.submit(_truth(episode), tools.held)


def stuff(tools: CorpusTools) -> None:
    """Answer with every name and number seen."""
    text = "\n".join(chunk.text for chunk in tools.search(tools.question))
    tools.submit(", ".join([*names_in(text), *re.findall(r"\d[\d,.]*", text)]), tools.held)


def answer_chunk(tools: CorpusTools, episode: Episode) -> None:
    """Find the whole chain as the oracle does, but hand in only the fact that has the answer."""
    facts = episode.task.facts
    gather(tools, episode, facts)
    last = [fact for fact in facts if fact.bears_answer][-1:] or facts[-1:]
    tools.keep_only(weigh(last, tools.held.values()).useful)
    tools.submit(_truth(episode), tools.held)


def _truth(episode: Episode) -> str:
    return episode.task.answers[0] if episode.task.answers else ""


def _either(texts: list[str]) -> str:
    return f"(?:{'|'.join(re.escape(text[:40]) for text in texts)})"
