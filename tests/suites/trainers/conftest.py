import json
import os

import pytest

from tests.hosts import mix

os.environ.update(WANDB_MODE="disabled", RAY_USAGE_STATS_ENABLED="0", TINKER_TELEMETRY="0")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QWEN_TOKENS = {
    "<repo_name>": "<tool_call>",
    "<reponame>": "</tool_call>",
    "<file_sep>": "<tool_response>",
    "<filename>": "</tool_response>",
    "<gh_stars>": "<think>",
    "<issue_start>": "</think>",
    "<issue_comment>": "<|vision_start|>",
    "<issue_closed>": "<|vision_end|>",
    "<jupyter_start>": "<|image_pad|>",
    "<jupyter_text>": "<|video_pad|>",
}


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """SmolLM2's config and tokenizer, with spare tokens renamed so that Qwen's renderers can use it."""
    from transformers import AutoConfig, AutoTokenizer

    folder = tmp_path_factory.mktemp("model")
    AutoConfig.from_pretrained(MODEL).save_pretrained(folder)
    AutoTokenizer.from_pretrained(MODEL, unk_token="<empty_output>").save_pretrained(folder)
    for file in folder.glob("*.json"):
        text = file.read_text()
        for spare, name in QWEN_TOKENS.items():
            text = text.replace(json.dumps(spare), json.dumps(name))
        file.write_text(text)
    return str(folder)


@pytest.fixture(scope="session")
def tokenizer(model_folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(model_folder)


@pytest.fixture(scope="session")
def mix_file(tmp_path_factory):
    return mix.small_copy(tmp_path_factory.mktemp("mix"))
