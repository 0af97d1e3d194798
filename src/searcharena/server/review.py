"""What the playground shows of an episode: the board while it is played, and the review at its end."""

from typing import Any

from searcharena.core.episode import Episode
from searcharena.core.steps import Step, held, used
from searcharena.envs.search_rl.env import SearchRL
from searcharena.grading.evidence import weigh
from searcharena.grading.quotes import chunks_read, quotes_as_found
from searcharena.grading.rewards import cited


def board(env: SearchRL, episode: Episode) -> dict[str, Any]:
    """All that an agent has been shown so far. It holds labels only once the episode has ended."""
    steps, context = episode.steps, held(episode.steps)
    searches = [_search(step) for step in steps if step.tool == "search" and not step.error]
    read = chunks_read(steps)
    last = steps[-1].data if steps else {}
    return {
        "question": episode.task.question,
        "difficulty": episode.task.difficulty,
        "asks_for_answer": bool(episode.task.answers),
        "steps": len(steps),
        "max_steps": env.max_turns,
        "searches": searches,
        "context": [
            {
                "chunk_id": name,
                "title": read[name].title,
                "text": read[name].text,
                "token_count": chunk.cost,
            }
            for name, chunk in context.items()
        ],
        "tokens": used(context),
        "budget": env.budget,
        "warning": env.warning(used(context)),
        "mistake": last.get("error"),
        "did_not_fit": last.get("chunks_truncated", 0),
        "review": review(env, episode) if episode.done else None,
    }


def review(env: SearchRL, episode: Episode) -> dict[str, Any]:
    """The score term by term, how far each fact came, and the chunks that cost reward."""
    score, legend, ending = episode.score(), env.legend, episode.ending
    fates = env.diagnose(episode, env.solved(episode, score))
    quotes = quotes_as_found(episode, env.quotes(episode.task))
    return {
        "reward": score.reward,
        "best": env.reward_range[1],
        "terms": score.terms,
        "most": dict(legend.term_limits),
        "meanings": {**legend.meanings, **legend.terms},
        "metrics": score.metrics,
        "answer": ending and ending.answer,
        "accepted": episode.task.answers,
        "unanswerable": bool(episode.task.labels.get("unanswerable")),
        "verdict": ending.verdict._asdict() if ending and ending.verdict else None,
        "facts": [{"fate": fate.name, "quote": quote} for fate, quote in zip(fates, quotes, strict=False)],
        "needless": _needless(env, episode),
    }


def _search(step: Step) -> dict[str, Any]:
    hits = zip(step.data["results"], step.passages, strict=True)
    return {"query": step.data["query"], "results": [{**hit, "page": passage.page} for hit, passage in hits]}


def _needless(env: SearchRL, episode: Episode) -> list[str]:
    """The chunks that the reward judges, and that carry no fact."""
    by_reward = {"strict": cited(episode), "default": list(held(episode.steps).values())}
    judged = by_reward.get(env.config.reward, [])
    return [passage.chunk_id for passage in judged if weigh(episode.task.facts, [passage]).junk]
