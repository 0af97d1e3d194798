"""Writes the turns of many episodes at once on a CPU, and reads each token of an episode only once.

`model.generate` would read every prompt again at each turn, padded to the longest.
"""

import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch
from model import attend, load_model, logits_of, shared_length
from transformers import AttentionInterface

MAX_TURN_TOKENS = 128


@dataclass(eq=False)
class Turn:
    prompt: list[int]
    earlier: "Turn | None"
    """A turn whose prompt begins as this one's does, so that its states can be copied."""
    ids: list[int] = field(default_factory=list)
    """What the model wrote."""
    read: int = 0
    """How many tokens of the prompt and then of `ids` have their keys and values in `states`."""
    states: torch.Tensor | None = None
    finished: Future = field(default_factory=Future)


def _attend(module, queries, keys, values, mask, *, scaling, turns, **_):
    """Each row of the batch attends to its own states, so none needs padding."""
    outputs = []
    for turn, query, key, value in zip(turns, queries, keys, values, strict=True):
        all_keys, all_values = turn.states[module.layer_idx, :, :, : turn.read + query.shape[1]]
        all_keys[:, turn.read :], all_values[:, turn.read :] = key, value
        outputs.append(attend(query, all_keys, all_values, scaling))
    return torch.stack(outputs).transpose(1, 2), None


AttentionInterface.register("turns", _attend)


class Sampler:
    """Takes the likeliest token each time. Threads share one, and their turns are written together."""

    def __init__(self, name: str, end_id: int) -> None:
        self._model, self._end_id = load_model(name, "turns"), end_id
        self._waiting: queue.SimpleQueue[Turn] = queue.SimpleQueue()
        self._latest: Turn | None = None
        threading.Thread(target=self._work, daemon=True).start()

    def turn(self, prompt: list[int], earlier: Turn | None = None) -> Turn:
        self._waiting.put(turn := Turn(prompt, earlier))
        turn.finished.result()
        return turn

    @torch.inference_mode()
    def _work(self) -> None:
        writing: list[Turn] = []
        while True:
            try:
                while not (writing and self._waiting.empty()):
                    writing.append(self._waiting.get())
                    self._read_prompt(writing[-1])
                writing = self._write_a_token(writing)
            except Exception as error:
                for turn in writing:
                    turn.finished.set_exception(error)
                writing = []

    def _read_prompt(self, turn: Turn) -> None:
        """All but its last token, which is read with the other turns'."""
        config, ids = self._model.config, turn.prompt[:-1]
        head_size = config.hidden_size // config.num_attention_heads
        room = len(ids) + MAX_TURN_TOKENS
        shape = (config.num_hidden_layers, 2, config.num_key_value_heads, room, head_size)
        turn.states = torch.empty(shape, dtype=self._model.dtype)
        if earlier := turn.earlier or self._latest:  # any episode has the same instructions and tools
            turn.read = shared_length(ids, (earlier.prompt + earlier.ids)[: earlier.read])
            turn.states[..., : turn.read, :] = earlier.states[..., : turn.read, :]
        if new := ids[turn.read :]:
            self._read([turn], [new])
        turn.earlier, self._latest = None, turn

    def _write_a_token(self, turns: list[Turn]) -> list[Turn]:
        """Returns the turns that go on."""
        hidden = self._read(turns, [(turn.ids or turn.prompt)[-1:] for turn in turns])
        for turn, token in zip(turns, logits_of(self._model, hidden[:, -1]).argmax(-1).tolist(), strict=True):
            turn.ids.append(token)
            if token == self._end_id or len(turn.ids) == MAX_TURN_TOKENS:
                turn.finished.set_result(None)
        return [turn for turn in turns if not turn.finished.done()]

    def _read(self, turns: list[Turn], rows: list[list[int]]) -> torch.Tensor:
        positions = torch.tensor([[turn.read] for turn in turns]) + torch.arange(len(rows[0]))
        output = self._model.model(torch.tensor(rows), position_ids=positions, use_cache=False, turns=turns)
        for turn in turns:
            turn.read += len(rows[0])
        return output.last_hidden_state
