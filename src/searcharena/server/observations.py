"""An episode as the protocol shows it. All of it follows from the log of steps."""

from typing import Any

from searcharena.core.episode import Episode, Score
from searcharena.core.steps import held, seen, used
from searcharena.envs.search_rl.env import UNLOCATED, SearchRL


def reply(env: SearchRL, episode: Episode, episode_id: str) -> dict[str, Any]:
    """`{observation, reward, done, metadata}`. Raises Fault if one ended the episode."""
    steps, stop = episode.steps, episode.stop
    context, last = held(steps), steps[-1] if steps else None
    searches = [step.data for step in steps if step.tool == "search" and not step.error]
    summaries = {hit["chunk_id"]: hit for data in searches for hit in data["results"]} if context else {}
    use = used(context)
    result = {key: value for key, value in last.data.items() if key != UNLOCATED} if last else None
    reward = 0.0 if last else None
    metadata: dict[str, Any] = {"episode_id": episode_id, "task_id": episode.task.id}
    if stop:
        score = episode.score()
        reward = score.reward
        metadata |= {"stop": stop.value, "metrics": score.metrics}
        if last and last.stop:
            result = _verdict(last.answer, score)
    observation = {
        "question": episode.task.question,
        "context_chunks": [summaries[chunk_id] for chunk_id in context],
        "context_token_count": use,
        "context_token_budget": env.budget,
        "budget_usage_percent": 100 * use / env.budget,
        "budget_warning": env.warning(use),
        "action_result": result,
        "action_type": last.tool if last else None,
        "step_count": len(steps),
        "max_steps": env.max_turns,
        "queries_issued": [data["query"] for data in searches],
        "chunks_seen_count": len(seen(steps)),
    }
    return {"observation": observation, "reward": reward, "done": stop is not None, "metadata": metadata}


def _verdict(answer: str | None, score: Score) -> dict[str, Any]:
    """The parts add up under any reward, as those that it lacks are 0. What isn't measured is null."""
    metrics, terms = score.metrics, score.terms
    paid = {
        "f_beta_reward": terms.get("f_beta", terms.get("evidence", 0.0)),
        "trajectory_reward": terms.get("trajectory_recall", 0.0),
        "answer_reward": terms.get("answer", terms.get("complete", 0.0)),
    }
    return {
        "answer_submitted": answer,
        "final_reward": score.reward,
        "trajectory_recall": metrics.get("trajectory_recall"),
        "output_recall": metrics.get("recall"),
        "output_precision": metrics.get("precision"),
        "f_beta": metrics.get("f_beta"),
        "beta_used": metrics.get("beta"),
        "answer_correct": bool(metrics["exact_match"]),
        "answer_found_in_context": bool(metrics["answer_found"]) if "answer_found" in metrics else None,
        **paid,
        "turn_penalty": abs(terms.get("turn_penalty", 0.0)),
        "prune_penalty": abs(terms.get("prune_penalty", 0.0)),
        "pre_penalty_reward": sum(max(term, 0.0) for term in terms.values()),
    }
