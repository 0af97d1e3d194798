"""Episodes of tags inside TRL's GRPOTrainer: a batch of `TokenRollout`s, which take their turns together."""

import asyncio
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

from searcharena.core.episode import Episode
from searcharena.core.steps import Message
from searcharena.hosts.rendering import Rendering
from searcharena.hosts.rollout import Sampled, TokenRollout, TokenSequence

_TURN = "TEXT-OF-A-TURN"
_NO_LIMIT = sys.maxsize


class _TrainersTemplate:
    """As much of a renderer as appending to a prompt takes, over the trainer's chat template."""

    def __init__(self, trainer: Any, tokenizer: Any) -> None:
        self._trainer, self._tokenizer = trainer, tokenizer

    def get_stop_token_ids(self) -> list[int]:
        return list(self._trainer.eos_token_ids)

    def bridge_to_next_turn(self, prompt: list[int], ids: list[int], new: list[Message], **_: Any) -> Any:
        """After a turn that ended its message, `new` follows as the template would write it."""
        earlier = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _TURN}]
        whole = self._tokenizer.apply_chat_template(
            [*earlier, *new],
            chat_template=self._trainer.chat_template,
            add_generation_prompt=True,
            tokenize=False,
            **self._trainer.chat_template_kwargs,
        )
        text = whole.partition(_TURN)[2].removeprefix(self._tokenizer.decode(ids[-1:]))
        return SimpleNamespace(
            token_ids=prompt + ids + self._tokenizer.encode(text, add_special_tokens=False)
        )


def roll_out(episodes: Sequence[Episode], prompts: Sequence[list[Message]], trainer: Any) -> dict[str, Any]:
    """Plays `episodes` to their ends, and returns what TRL asks of a `rollout_func`."""
    tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
    rendering = Rendering(episodes[0].env, tokenizer, _TrainersTemplate(trainer, tokenizer))
    prompt_ids = [list(ids) for ids in trainer._tokenize_prompts(prompts)[0]]
    limits = {"max_turn_tokens": trainer.max_completion_length or _NO_LIMIT, "max_length": 2 * _NO_LIMIT}
    rollouts = [
        TokenRollout(episode, rendering, append_to=ids, **limits)
        for episode, ids in zip(episodes, prompt_ids, strict=True)
    ]
    has_logprobs = False
    with ThreadPoolExecutor(1) as thread:  # in a notebook, this thread already runs an event loop
        while playing := [rollout for rollout in rollouts if rollout.prompt is not None]:
            # The trainer's own sampler, with or without vLLM, as its tool loop calls it.
            ids, logprobs, *_ = trainer._generate_single_turn([r.prompt for r in playing], None, 1)
            has_logprobs = logprobs is not None
            turns = list(map(Sampled, ids, logprobs or [None] * len(ids)))
            thread.submit(asyncio.run, _take_together(playing, turns)).result()

    rows = [_completion(*pair, tokenizer.eos_token_id) for pair in zip(rollouts, prompt_ids, strict=True)]
    return {
        "prompt_ids": prompt_ids,
        "completion_ids": [row.ids for row in rows],
        "logprobs": [row.logprobs for row in rows] if has_logprobs else None,
        "env_mask": [row.mask for row in rows],
    }


async def _take_together(rollouts: Sequence[TokenRollout], turns: Sequence[Sampled]) -> None:
    await asyncio.gather(*map(TokenRollout.take, rollouts, turns))


def _completion(rollout: TokenRollout, prompt: list[int], eos_id: int) -> TokenSequence:
    """What follows the first prompt. After a fault, none of it is in the loss."""
    (whole,) = rollout.sequences or [TokenSequence()]
    row = TokenSequence(whole.ids[len(prompt) :], whole.mask[len(prompt) :], whole.logprobs[len(prompt) :])
    if row.ids[-1:] != [eos_id]:  # TRL takes a completion with no such token for one that was cut off
        row.add([*row.ids, eos_id], Sampled([]))
    return row
