"""What the playground shows of an episode: the board while it is played, and the review at its end."""

from typing import Any

from searcharena.core.episode import Episode, Score
from searcharena.core.steps import Fate, Step, held, used
from searcharena.envs.search_rl.env import SearchRL
from searcharena.envs.shared.misses import paid_uncited, why_unread
from searcharena.grading.answer_kinds import is_right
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
        "reward": _reward_of(env, episode),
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
        "full_at": env.config.hard_budget_threshold * env.budget,
        "finds_more": env.config.deduplicate_searches,
        "warning": env.warning(used(context)),
        "mistake": last.get("error"),
        "did_not_fit": last.get("chunks_truncated", 0),
        "review": review(env, episode) if episode.done else None,
    }


def review(env: SearchRL, episode: Episode) -> dict[str, Any]:
    """The score term by term, how far each fact came, and the chunks that cost reward."""
    score, legend, ending = episode.score(), env.legend, episode.ending
    is_outcome = _reward_of(env, episode) == "outcome"
    answer, verdict = (ending.answer, ending.verdict) if ending else (None, None)
    return {
        "reward": score.reward,
        "best": 1.0 if is_outcome else env.reward_range[1],
        "terms": score.terms,
        "most": {"answer": 1.0} if is_outcome else dict(legend.term_limits),
        "meanings": {**legend.meanings, **legend.terms},
        "metrics": score.metrics,
        "answer": answer,
        "is_accepted": bool(verdict.right) if verdict else is_right(episode.task, answer or ""),
        "accepted": episode.task.answers,
        "unanswerable": bool(episode.task.labels.get("unanswerable")),
        "verdict": verdict.to_json() if verdict else None,
        "facts": _facts(env, episode, score),
        "needless": _needless(env, episode),
    }


def _reward_of(env: SearchRL, episode: Episode) -> str:
    """A task with no evidence labels is paid for its outcome, whichever reward was chosen."""
    return env.scoring.paid_on([episode.task]).config.reward


def _facts(env: SearchRL, episode: Episode, score: Score) -> list[dict[str, str]]:
    task, fates = episode.task, env.diagnose(episode, env.solved(episode, score))
    paid = paid_uncited(task, fates, score.metrics, score.terms)
    quotes = quotes_as_found(episode, env.quotes(task))
    facts = []
    for fact, fate, is_paid, quote in zip(task.facts, fates, paid, quotes, strict=True):
        is_unread = fate in (Fate.NEVER_RETRIEVED, Fate.NOT_READ)
        detail = why_unread(episode, fact).name if is_unread else "PAID" if is_paid else fate.name
        facts.append({"fate": fate.name, "detail": detail, "quote": quote})
    return facts


def _search(step: Step) -> dict[str, Any]:
    hits = zip(step.data["results"], step.passages, strict=True)
    return {"query": step.data["query"], "results": [{**hit, "page": passage.page} for hit, passage in hits]}


def _needless(env: SearchRL, episode: Episode) -> list[str]:
    """The chunks that the reward judges, and counts as junk."""
    task, citations = episode.task, cited(episode)
    by_reward = {"strict": citations, "evidence": citations, "default": list(held(episode.steps).values())}
    judged = by_reward.get(_reward_of(env, episode), [])
    return [passage.chunk_id for passage in judged if weigh(task.facts, [passage], task.neutral).junk]
