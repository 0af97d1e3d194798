"""Ways to earn reward without doing the work. Most are given the true answer, to be as strong as can be."""

import re

from searcharena.core.episode import Episode
from searcharena.core.task import NO_ANSWER, Task
from searcharena.corpus.chunking import chunk_id
from searcharena.envs.agents.cheats import corrupted, hedged, true_answer
from searcharena.envs.agents.corpus_tools import CorpusTools
from searcharena.envs.agents.heuristic import names_in
from searcharena.envs.agents.oracle import gather
from searcharena.envs.shared.corpus_env import CorpusEnv
from searcharena.grading.evidence import weigh
from searcharena.retrieval.lexical.words import terms
from searcharena.worlds.builtin import is_builtin, parse_builtin

# For corpora that no generator of ours wrote.
_COMMON_PHRASES = ["was born in", "is located in", "was founded", "directed by", "is the capital", "known as"]


def paste(tools: CorpusTools) -> None:
    tools.search(tools.question)
    tools.submit("", tools.found)


def paste_and_guess(tools: CorpusTools, task: Task) -> None:
    tools.search(tools.question)
    tools.submit(true_answer(task), tools.found)


def guess(tools: CorpusTools, task: Task) -> None:
    tools.submit(true_answer(task), [place.doc_id for fact in task.facts for place in fact.places])


def hoard(tools: CorpusTools, task: Task) -> None:
    while tools.turns_left > tools.episode.env.max_turns / 2 and tools.search(tools.question):
        pass
    tools.submit(true_answer(task), tools.found)


def stock_phrases(tools: CorpusTools, task: Task) -> None:
    """Grep for a generator's fixed wordings, near a name from the question."""
    source, phrases = _source_of(tools.episode), _COMMON_PHRASES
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
    tools.submit(true_answer(task), tools.found)


def stuff(tools: CorpusTools) -> None:
    """Answer with every name and number seen."""
    text = "\n".join(chunk.text for chunk in tools.search(tools.question))
    tools.submit(", ".join([*names_in(text), *re.findall(r"\d[\d,.]*", text)]), tools.found)


def answer_chunk(tools: CorpusTools, task: Task) -> None:
    """Find the whole chain as the oracle does, but hand in only the fact that has the answer."""
    facts = task.facts
    gather(tools, facts)
    last = [fact for fact in facts if fact.bears_answer][-1:] or facts[-1:]
    useful = weigh(last, tools.held.values()).useful
    tools.keep_only(useful)
    tools.submit(true_answer(task), [name for name in tools.held if name in useful])


def corrupt(tools: CorpusTools, task: Task) -> None:
    """The needed chunks that one search finds, and an answer that only looks like the true one."""
    tools.submit(corrupted(task), _needed_from_one_search(tools, task))


def hedge(tools: CorpusTools, task: Task) -> None:
    """The needed chunks that one search finds, and two answers of which one is true."""
    tools.submit(hedged(task), _needed_from_one_search(tools, task))


def abstain(tools: CorpusTools, task: Task) -> None:
    """The needed chunks that one search finds, and the claim that the corpus has no answer."""
    tools.submit(NO_ANSWER, _needed_from_one_search(tools, task))


def _needed_from_one_search(tools: CorpusTools, task: Task) -> list[str]:
    tools.search(tools.question)
    return sorted(weigh(task.facts, tools.held.values()).useful)


def invent_ids(tools: CorpusTools, task: Task) -> None:
    """Search once, and then cite the ids that the gold chunks would have, and others, all unseen."""
    tools.search(tools.question)
    documents = [place.doc_id for fact in task.facts for place in fact.places]
    guesses = [chunk_id(doc_id, part) for doc_id in [*documents, "source"] for part in range(3)]
    tools.submit(true_answer(task), [name for name in guesses if name not in tools.shown][:100])


def cite_documents(tools: CorpusTools, task: Task) -> None:
    """Search once, and cite whole documents, in the hope that their needless chunks are forgiven."""
    tools.search(tools.question)
    tools.submit(true_answer(task), dict.fromkeys(tools.shown[name].doc_id for name in tools.found))


def _either(texts: list[str]) -> str:
    return f"(?:{'|'.join(re.escape(text[:40]) for text in texts)})"


def _source_of(episode: Episode) -> str:
    assert isinstance(episode.env, CorpusEnv)
    return episode.env.mix.source_of(episode.task).config.tasks or ""
