"""The small model and its tokenizer, set up for a CPU."""

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

NAME = "ibm-granite/granite-4.0-350m"
TRAINED = "outputs/warmup/model"
QUERIES_A_BLOCK = 192

# bfloat16 is faster than float32 only on a processor that has instructions for it.
DTYPE = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32

# How transformers reads back what Granite's chat template writes. Its tokenizer doesn't say.
_RESPONSE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|start_of_role|>assistant<|end_of_role|>",
    "fields": {
        "tool_calls": {
            "open_pattern": r"\n?<tool_call>",
            "close": "</tool_call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close": "<|end_of_text|>", "content": "text"},
    },
}


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.response_template = _RESPONSE
    return tokenizer


def load_model(name: str, attention: str = "sdpa") -> PreTrainedModel:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=DTYPE)
    model.set_attn_implementation(attention)
    return model


def attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scaling: float) -> torch.Tensor:
    """Causal attention of a sequence's last tokens. Each tensor is heads by tokens by the size of a head."""
    outputs, end = [], keys.shape[1] - queries.shape[1]
    for block in queries.split(QUERIES_A_BLOCK, dim=1):  # so that few of the scores are masked away
        count = block.shape[1]
        end += count
        past = torch.ones(count, end, dtype=torch.bool).tril(end - count)
        states = (block[None], keys[None, :, :end], values[None, :, :end])
        outputs.append(scaled_dot_product_attention(*states, past, scale=scaling, enable_gqa=True)[0])
    return torch.cat(outputs, dim=1)


def logits_of(model: PreTrainedModel, hidden: torch.Tensor) -> torch.Tensor:
    return model.lm_head(hidden).float() / model.config.logits_scaling


def shared_length(first: list[int], second: list[int]) -> int:
    """The length of the common beginning."""
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
