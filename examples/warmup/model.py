"""The small model and its tokenizer, set up for tool calls and for training on a CPU."""

from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

TEMPLATE = Path(__file__).with_name("template.jinja")
TRAINED_LAYERS = 12

BF16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
"""bfloat16 is faster than float32 only on a processor that has instructions for it."""

# How transformers reads back what the template writes.
_RESPONSE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open": "<call>",
            "close": "</call>",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": "{content}"},
        },
        "content": {"close": "<|im_end|>", "content": "text"},
    },
}


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.chat_template = TEMPLATE.read_text()  # SmolLM2's own drops tools and tool calls
    tokenizer.response_template = _RESPONSE
    return tokenizer


def load_model(name: str) -> PreTrainedModel:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    # No gradient passes through the lower layers, which saves two fifths of the arithmetic.
    model.model.embed_tokens.requires_grad_(False)
    model.model.layers[:-TRAINED_LAYERS].requires_grad_(False)
    return model
