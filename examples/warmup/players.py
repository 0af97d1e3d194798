"""The players of transfer.toml: the model before and after its training, run in this process."""

import threading
from functools import lru_cache

from model import NAME, TRAINED, load_tokenizer
from sampler import Sampler
from transformers import PreTrainedTokenizerBase
from trl.chat_template_utils import parse_response

from searcharena import Episode

_loading = threading.Lock()


def before(episode: Episode) -> None:
    play(NAME, episode)


def after(episode: Episode) -> None:
    play(TRAINED, episode)


def play(name: str, episode: Episode) -> None:
    with _loading:
        tokenizer, sampler = _load(name)
    turn = None
    while not episode.done:
        prompt = tokenizer.apply_chat_template(episode.messages(), episode.tools, add_generation_prompt=True)
        turn = sampler.turn(prompt.input_ids, turn)
        message = parse_response(tokenizer, turn.ids, prefix=turn.prompt)
        episode.act(message, truncated=turn.ids[-1] != tokenizer.eos_token_id)


@lru_cache
def _load(name: str) -> tuple[PreTrainedTokenizerBase, Sampler]:
    tokenizer = load_tokenizer(name)
    return tokenizer, Sampler(name, tokenizer.eos_token_id)
