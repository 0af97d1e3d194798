"""Exported samples in TRL's real SFTTrainer, as the warm-up example sets it up."""

import json
import runpy

import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import SFTTrainer

from tests.support import ROOT, calls, in_order

example = runpy.run_path(str(ROOT / "examples/warmup/train.py"))

TURNS = [
    calls(("search_corpus", {"query": "Instagram"})),
    calls(("grep_corpus", {"pattern": "Facebook"})),
    None,
    calls(("submit_answer", {"answer": "2012"})),
]


def script(request):
    """Prunes the first chunk that it was shown, on its third turn."""
    if turn := in_order(*TURNS)(request):
        return turn
    first = next(message["content"] for message in request["messages"] if message["role"] == "tool")
    return calls(("prune_chunks", {"doc_ids": [first[1 : first.index("]")]]}))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """SmolLM2's tokenizer, on a model with more layers than the example freezes."""
    folder = tmp_path_factory.mktemp("tiny")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "initializer_range": 0.5}
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=example["FROZEN_LAYERS"] + 1, **sizes)
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def requests(cli, model_server):
    server = model_server(script)
    args = json.dumps({"tasks": "builtin:starter", "max_search_results": 2, "max_examples": 1})
    assert cli("eval", "-a", args, "-m", "m", "-b", server.url, "--out", "run").returncode == 0
    assert "2 samples" in cli("export", "run", "--out", "samples.parquet").stdout
    return server.requests


@pytest.fixture
def trainer(requests, tiny, tmp_path):
    return example["make_trainer"](tiny, tmp_path / "samples.parquet", tmp_path / "trainer", steps=2)


def test_the_loss_covers_each_call_once_after_the_prompt_that_the_model_had(trainer, requests):
    tokenizer, trained = trainer.processing_class, []
    for row in trainer.train_dataset:
        batch = trainer.data_collator([row])
        ids, labels = batch["input_ids"][0].tolist(), batch["labels"][0].tolist()
        for at, label in enumerate(labels):
            if label != -100:
                if labels[at - 1] == -100:
                    trained.append((tokenizer.decode(ids[:at]), []))
                trained[-1][1].append(label)

    expected = []
    for request in requests:
        options = {"tools": request["tools"], "add_generation_prompt": True, "tokenize": False}
        function = script(request)["tool_calls"][0]["function"]
        call = json.dumps({"name": function["name"], "arguments": json.loads(function["arguments"])})
        context = tokenizer.apply_chat_template(request["messages"], **options)
        expected.append((context, f"<call>{call}</call><|im_end|>"))
    assert [(context, tokenizer.decode(ids)) for context, ids in trained] == expected
    assert len(expected) == len(TURNS)
    assert "search_corpus(query)" in expected[0][0]
    assert "(pruned)" in expected[-1][0]


def test_the_examples_loss_is_trls_and_training_lowers_it(trainer):
    batch = trainer.data_collator([trainer.train_dataset[1]])
    before = trainer.compute_loss(trainer.model, dict(batch)).item()
    assert before == pytest.approx(SFTTrainer.compute_loss(trainer, trainer.model, dict(batch)).item())
    trainer.train()
    assert trainer.compute_loss(trainer.model, dict(batch)).item() < before
