"""What the metrics and rewards that several environments share mean, in words for the report."""

from collections.abc import Mapping

from searcharena.core.legend import Legend
from searcharena.grading.rewards import STRICT_EVIDENCE_WEIGHT, RewardConfig

ANSWER_MEANINGS = {
    "exact_match": "Whether the answer is right, whatever was cited.",
    "matched": "Whether the built-in matcher accepts the answer, with no judge or grader.",
    "answer_f1": "How far the answer's words overlap those of an accepted answer.",
    "squad_em": "SQuAD's exact match, for comparison with papers.",
    "squad_f1": "SQuAD's word overlap, for comparison with papers.",
    "turns": "The turns that an episode took.",
    "tokens": "An estimate of the tokens that the agent wrote and was shown.",
    "token_cost": "What a right answer loses for its episode's tokens, under cost_weight.",
}

_EVIDENCE_MEANINGS = {
    "f_beta": "Recall and precision of the evidence in one figure. Recall counts beta times as much.",
    "recall": "The share of the needed facts that the final evidence establishes.",
    "precision": "The share of the final evidence's chunks that carry a needed fact.",
    "trajectory_recall": "The share of the needed facts in all the chunks that any prompt showed.",
    "answer_found": "Whether the evidence has the fact that bears the answer, whatever was answered.",
    "prune_accuracy": "The share of pruned chunks that were not needed. It is 1 if nothing was pruned.",
    "prune_penalty": "The default reward loses 0.1 for each prune past the third in a row.",
    "turn_penalty": "The default reward loses up to 0.5 for using more than half of the turns.",
    "mistakes": "The calls in an episode that got an error.",
    "peak_prompt_chars": "The characters in the longest prompt that the model was sent.",
    "processed_chars": "The characters that a trainer, or a server with a prefix cache, has to read.",
    "episode_chars": "The characters of the episode with nothing dropped: the floor of processed_chars.",
    "beta": "How many times more f_beta cares for recall than for precision.",
}

_REWARD_MEANINGS = {
    "default": "Pays mostly for finding and keeping the evidence. Junk costs little.",
    "strict": "Pays for citing the needed facts and nothing else, and then for a right answer.",
    "evidence": "Pays for citing the needed facts and nothing else, whatever the answer.",
    "outcome": "Pays 1 for a right answer, whatever the evidence.",
}


def corpus_legend(config: RewardConfig, answer_weights: Mapping[str, float], has_answers: bool) -> Legend:
    """`answer_weights` are the terms of the default reward in which the environments differ."""
    if config.reward == "strict":
        limits = {"evidence": STRICT_EVIDENCE_WEIGHT, "answer": 1 - STRICT_EVIDENCE_WEIGHT}
        terms = {
            "evidence": "The F1 of the citations. Each missing fact and each needless chunk lowers it.",
            "answer": "The same F1, paid only for a right answer with every fact cited.",
        }
    elif config.reward == "evidence":
        limits = {"evidence": STRICT_EVIDENCE_WEIGHT, "complete": 1 - STRICT_EVIDENCE_WEIGHT}
        terms = {
            "evidence": "The F1 of the citations. Each missing fact and each needless chunk lowers it.",
            "complete": "The same F1, paid only when every fact is cited.",
        }
    elif config.reward == "default":
        limits = {"f_beta": config.f_beta_weight, "trajectory_recall": config.trajectory_reward_weight}
        limits.update(answer_weights)
        terms = dict.fromkeys(("answer", "exact_match"), "A right answer, paid only with its evidence.")
    else:
        limits, terms = {"answer": 1.0}, {"answer": "A right answer."}
    meanings = {
        "tokens": "An estimate of the tokens that the model wrote and was shown, each counted once.",
        "reward": _REWARD_MEANINGS[config.reward],
        **{f"{name}_reward": f"The {name} reward. {words}" for name, words in _REWARD_MEANINGS.items()},
        **_EVIDENCE_MEANINGS,
        **ANSWER_MEANINGS,
    }
    leading, labels = headlines(limits, has_answers)
    return Legend(meanings, leading, terms, limits, labels=labels)


def headlines(term_limits: Mapping[str, float], has_answers: bool) -> tuple[list[str], dict[str, str]]:
    """A reward that pays for finding the answer's chunk, whatever is answered, must not pass for accuracy."""
    right, labels = ["exact_match"] * has_answers, {"exact_match": "right answers"}
    if "answer_found" in term_limits:
        return [*right, "reward", "recall", "precision"], {**labels, "reward": "retrieval reward"}
    # Precision is of the whole context, and these rewards look only at what is cited.
    return ["reward", *right, "recall"], labels
