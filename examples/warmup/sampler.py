"""Samples the turns of many episodes at once on a CPU, and reads each token of an episode only once.

`model.generate` would read every prompt again at each turn, padded to the longest.
"""

import copy

import torch
from model import BF16
from transformers import AttentionInterface, PreTrainedModel

MAX_TURN_TOKENS = 96


class Context:
    """Tokens that the model has read, with their keys and values in each layer."""

    def __init__(self, model: PreTrainedModel, room: int) -> None:
        config = model.config
        self.ids: list[int] = []
        self.states = torch.empty(
            config.num_hidden_layers, 2, config.num_key_value_heads, room, config.head_dim
        )

    def shared_with(self, ids: list[int]) -> int:
        """The length of the common beginning."""
        differing = (at for at, (own, other) in enumerate(zip(self.ids, ids, strict=False)) if own != other)
        return next(differing, min(len(self.ids), len(ids)))


def _attend(module, queries, keys, values, mask, *, scaling, contexts, **_):
    """Each row of the batch attends to its own context, so none needs padding."""
    outputs = []
    for context, query, key, value in zip(contexts, queries, keys, values, strict=True):
        start, end = len(context.ids), len(context.ids) + query.shape[1]
        all_keys, all_values = context.states[module.layer_idx, :, None, :, :end]
        all_keys[0, :, start:], all_values[0, :, start:] = key, value
        visible = torch.ones(end - start, end, dtype=torch.bool).tril(start) if end - start > 1 else None
        outputs.append(
            torch.nn.functional.scaled_dot_product_attention(
                query[None].float(), all_keys, all_values, visible, scale=scaling, enable_gqa=True
            )
        )
    return torch.cat(outputs).transpose(1, 2).to(queries.dtype), None


AttentionInterface.register("contexts", _attend)


class Sampler:
    """Samples from a copy of `model`, so make a new one when the weights have changed."""

    def __init__(self, model: PreTrainedModel, end_id: int, temperature: float = 0.0) -> None:
        self._model, self._end_id, self._temperature = copy.deepcopy(model).eval(), end_id, temperature
        self._model.set_attn_implementation("contexts")
        if BF16:
            for parameter in self._model.parameters():  # the rotary angles stay in float32
                parameter.data = parameter.data.bfloat16()
        self._earlier: list[Context] = []

    @torch.inference_mode()
    def turns(self, prompts: list[list[int]]) -> list[list[int]]:
        """The tokens of one turn after each prompt."""
        contexts: list[Context] = []
        for prompt in prompts:
            contexts.append(self._context_of(prompt[:-1], [*self._earlier, *contexts]))
        self._earlier = contexts

        written = [prompt[-1:] for prompt in prompts]
        writing = list(range(len(prompts)))
        for _ in range(MAX_TURN_TOKENS):
            hidden = self._read([contexts[n] for n in writing], [written[n][-1:] for n in writing])
            for n, token in zip(writing, self._choose(hidden[:, -1]), strict=True):
                written[n].append(token)
            writing = [n for n in writing if written[n][-1] != self._end_id]
            if not writing:
                break
        return [ids[1:] for ids in written]

    def _context_of(self, ids: list[int], others: list[Context]) -> Context:
        context = Context(self._model, len(ids) + MAX_TURN_TOKENS)
        if others:
            nearest = max(others, key=lambda other: other.shared_with(ids))
            shared = nearest.shared_with(ids)
            context.ids = ids[:shared]
            context.states[..., :shared, :] = nearest.states[..., :shared, :]
        if new := ids[len(context.ids) :]:
            self._read([context], [new])
        return context

    def _read(self, contexts: list[Context], rows: list[list[int]]) -> torch.Tensor:
        starts = torch.tensor([[len(context.ids)] for context in contexts])
        positions = starts + torch.arange(len(rows[0]))
        output = self._model.model(
            torch.tensor(rows), position_ids=positions, use_cache=False, contexts=contexts
        )
        for context, row in zip(contexts, rows, strict=True):
            context.ids += row
        return output.last_hidden_state

    def _choose(self, hidden: torch.Tensor) -> list[int]:
        logits = self._model.lm_head(hidden).float()
        if not self._temperature:
            return logits.argmax(-1).tolist()
        return torch.multinomial((logits / self._temperature).softmax(-1), 1)[:, 0].tolist()
