"""Episodes of tags inside TRL, played token by token: all turns and results continue one assistant message.

That is how Search-R1 trains. The model's own token ids are kept as they were sampled, and the results are
masked out of the loss.
"""

import bisect
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from searcharena.episode import Episode
from searcharena.errors import Fault
from searcharena.steps import Message, text_of

PLAYED_AT_ONCE = 16


@dataclass
class _Completion:
    episode: Episode
    prompt: list[int]
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    """1 for a token that the model wrote."""

    def add_given(self, ids: Sequence[int]) -> None:
        self.ids += ids
        self.logprobs += [0.0] * len(ids)
        self.mask += [0] * len(ids)


def roll_out(episodes: Sequence[Episode], prompts: Sequence[list[Message]], trainer: Any) -> dict[str, Any]:
    """Plays `episodes` to their ends, and returns what TRL asks of a `rollout_func`."""
    tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
    prompt_ids, _, _ = trainer._tokenize_prompts(prompts)
    completions = [_Completion(episode, list(ids)) for episode, ids in zip(episodes, prompt_ids, strict=True)]
    has_logprobs = False
    with ThreadPoolExecutor(PLAYED_AT_ONCE if episodes[0].env.waits_on_io else 1) as threads:
        while playing := [completion for completion in completions if not completion.episode.done]:
            # The trainer's own sampler, with or without vLLM, as its tool loop calls it.
            ids, logprobs, *_ = trainer._generate_single_turn(
                [c.prompt + c.ids for c in playing], None, {}, 1
            )
            has_logprobs = logprobs is not None
            turns = zip(playing, ids, logprobs or [()] * len(ids), strict=True)
            texts = [_add_turn(*turn, tokenizer) for turn in turns]
            results = list(threads.map(_act, [completion.episode for completion in playing], texts))
            for completion, result in zip(playing, results, strict=True):
                completion.add_given(tokenizer.encode(result, add_special_tokens=False) if result else [])
    for completion in completions:  # TRL takes a completion with no such token for one that was cut off
        completion.add_given([tokenizer.eos_token_id])
    return {
        "prompt_ids": [completion.prompt for completion in completions],
        "completion_ids": [completion.ids for completion in completions],
        "logprobs": [completion.logprobs for completion in completions] if has_logprobs else None,
        "env_mask": [completion.mask for completion in completions],
    }


def _add_turn(completion: _Completion, ids: Sequence[int], logprobs: Sequence[float], tokenizer: Any) -> str:
    """Keeps the tokens up to the end of the turn's action, and returns their text."""
    decode = partial(tokenizer.decode, skip_special_tokens=True)
    message, _ = completion.episode.env.dialect.read({"content": decode(ids)}, truncated=True)
    text = text_of(message)
    count = bisect.bisect_left(range(len(ids)), True, key=lambda end: decode(ids[:end]).startswith(text))
    completion.ids += ids[:count]
    completion.logprobs += logprobs[:count]
    completion.mask += [1] * count
    return text


def _act(episode: Episode, text: str) -> str:
    """What follows the turn. No stop string was left out here, so an open tag must not count as closed."""
    is_open = episode.env.dialect.read({"content": text}, truncated=False)[0]["content"] != text
    with suppress(Fault):  # it is in the log, and scoring raises it again
        (step,) = episode.act({"content": text}, truncated=is_open)
        return "" if episode.done else step.text
    return ""
