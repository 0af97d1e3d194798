"""Evaluates a model in this process, and writes an ordinary run folder."""

from pathlib import Path

from model import load_model, load_tokenizer
from sampler import Sampler
from transformers import PreTrainedTokenizerBase
from trl.chat_template_utils import parse_response

import searcharena
from searcharena import Env, Episode

PLAYED_AT_ONCE = 24

Turn = tuple[dict, bool]
"""An assistant message, and whether the token limit cut it off."""


def evaluate(name: str, env: Env, out: Path) -> None:
    """Plays the episodes in batches, and then repeats their turns to the runner, which plays one by one."""
    tokenizer = load_tokenizer(name)
    turns = play(Sampler(load_model(name), tokenizer.eos_token_id), tokenizer, env)

    def model(episode: Episode) -> None:
        for message, truncated in turns[episode.task.id]:
            episode.act(message, truncated=truncated)

    searcharena.evaluate(env, model, out, resume=True)


def play(sampler: Sampler, tokenizer: PreTrainedTokenizerBase, env: Env) -> dict[str, list[Turn]]:
    episodes = [env.start(task) for task in env.tasks]
    turns: dict[str, list[Turn]] = {task.id: [] for task in env.tasks}
    while batch := [episode for episode in episodes if not episode.done][:PLAYED_AT_ONCE]:
        prompts = [
            tokenizer.apply_chat_template(episode.messages(), env.tools, add_generation_prompt=True).input_ids
            for episode in batch
        ]
        for episode, prompt, ids in zip(batch, prompts, sampler.turns(prompts), strict=True):
            message = parse_response(tokenizer, ids, prefix=prompt)
            truncated = ids[-1] != tokenizer.eos_token_id
            episode.act(message, truncated=truncated)
            turns[episode.task.id].append((message, truncated))
    return turns
