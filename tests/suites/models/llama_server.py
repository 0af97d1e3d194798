"""Serves a small model of the Llama or Granite family with llama.cpp's server."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support import ROOT

TEMPLATE = ROOT / "tests/fixtures/chatml_with_calls.jinja"
SLOTS = 4


def to_gguf(name: str, path: Path) -> Path:
    """Write the model with 8-bit weights. llama.cpp's own converter is not in its binary packages."""
    model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    config, is_granite = model.config, model.config.model_type.startswith("granite")
    writer = gguf.GGUFWriter(path, "granite" if is_granite else "llama")
    if is_granite:
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
        writer.add_chat_template(tokenizer.chat_template)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    ids, types = range(config.vocab_size), gguf.TokenType
    added = {
        number: types.CONTROL if token.special else types.USER_DEFINED
        for number, token in tokenizer.added_tokens_decoder.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx" if is_granite else "smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([added.get(number, types.NORMAL) for number in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, parameter in _as_llama(model):
        weight, kind = parameter.detach().float().numpy(), None
        if "q_proj" in key or "k_proj" in key:
            # llama.cpp rotates neighbouring pairs of a head's dimensions, and transformers its halves.
            halves = weight.reshape(
                -1, 2, config.hidden_size // config.num_attention_heads // 2, config.hidden_size
            )
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        if weight.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            weight = gguf.quantize(weight, kind)
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), weight, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _as_llama(model):
    """The weights under Llama's names. Granite keeps a layer's gate and up projections in one matrix."""
    for key, parameter in model.named_parameters():
        if "shared_mlp.input_linear" in key:
            for name, half in zip(("mlp.gate_proj", "mlp.up_proj"), parameter.chunk(2), strict=True):
                yield key.replace("shared_mlp.input_linear", name), half
        else:
            yield key.replace("shared_mlp.output_linear", "mlp.down_proj"), parameter


@contextmanager
def serving(path: Path) -> Iterator[str]:
    """Run llama-server on loopback, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "--model", path, "--jinja", "--chat-template-file", TEMPLATE, "--offline"]
    command += ["--host", "127.0.0.1", "--port", port, "--no-webui", "--threads", 1]
    command += ["--parallel", SLOTS, "--ctx-size", SLOTS * 8192]
    log, url = path.with_suffix(".log"), f"http://127.0.0.1:{port}/v1"
    with log.open("w") as file, subprocess.Popen(list(map(str, command)), stdout=file, stderr=file) as server:
        try:
            while not _ready(url):
                if server.poll() is not None:
                    raise RuntimeError(f"llama-server stopped. See {log}")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False
