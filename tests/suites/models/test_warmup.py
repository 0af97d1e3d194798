"""The warm-up example, in TRL's real trainers, on a tiny random model with SmolLM2's tokenizer."""

import importlib
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from datasets import load_dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import GRPOTrainer, SFTTrainer

import searcharena
from searcharena.hosts.trl import load
from tests.support import ROOT, calls, in_order, read_jsonl

FOLDER = ROOT / "examples/warmup"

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
def example():
    """Its modules, in float32, so that results can be compared exactly."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        patch.setattr(importlib.import_module("model"), "BF16", False)
        names = ("model", "sampler", "play", "train", "report")
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})


@pytest.fixture(scope="module")
def tiny(example, tmp_path_factory):
    """A model with one layer more than the example trains."""
    folder = tmp_path_factory.mktemp("tiny")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "initializer_range": 0.5}
    layers = example.model.TRAINED_LAYERS + 1
    config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=layers, num_key_value_heads=1, **sizes)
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
def trainer(example, requests, tiny, tmp_path):
    files = str(tmp_path / "samples.parquet")
    samples = load_dataset("parquet", data_files=files, split="train", cache_dir=tmp_path / "cache")
    return example.train.sft_trainer(tiny, samples, tmp_path / "trainer", steps=2, learning_rate=3e-4)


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


def test_the_sampler_writes_what_generate_does_whatever_it_has_read_before(example, tiny, monkeypatch):
    monkeypatch.setattr(example.sampler, "MAX_TURN_TOKENS", 6)
    model = example.model.load_model(tiny)

    def generated(prompt, end_id):
        ids = model.generate(torch.tensor([prompt]), max_new_tokens=6, do_sample=False, eos_token_id=end_id)
        return ids[0, len(prompt) :].tolist()

    prompts = [[5, 6, 7, 8], [5, 6, 7, 8], [5, 6, 90, 91, 92, 93], [40]]
    end_id = generated(prompts[2], 0)[2]
    sampler = example.sampler.Sampler(model, end_id)
    for _ in range(3):
        turns = sampler.turns(prompts)
        assert turns == [generated(prompt, end_id) for prompt in prompts]
        prompts = [[*prompt, *turn, 70, 71] for prompt, turn in zip(prompts, turns, strict=True)][::-1]


def scripted(tokenizer, *turns):
    """A sampler that writes each text in its turn, and then nothing."""

    def turn_after(prompt):
        number = tokenizer.decode(prompt).count("<|im_start|>assistant") - 1
        return tokenizer.encode("".join(turns[number : number + 1]) + tokenizer.eos_token)

    return SimpleNamespace(turns=lambda prompts: [turn_after(prompt) for prompt in prompts])


def written(name, **arguments):
    return f"So.<call>{json.dumps({'name': name, 'arguments': arguments})}</call>"


SOLUTION = [
    written("search_corpus", query="Facebook acquire Instagram"),
    written("submit_answer", answer="2012", supporting_doc_ids=["c1"]),
]
STARTER = {"tasks": "builtin:starter", "max_examples": 1, "reward": "strict", "short_ids": True}


def test_an_evaluation_is_a_run_of_the_sampled_turns(example, tiny, tmp_path, monkeypatch):
    sampler = scripted(example.model.load_tokenizer(tiny), *SOLUTION)
    monkeypatch.setattr(example.play, "Sampler", lambda *_: sampler)
    example.play.evaluate(tiny, searcharena.load(**STARTER), tmp_path / "run")
    (episode,) = read_jsonl(tmp_path / "run" / "episodes.jsonl")
    assert (episode["answer"], episode["reward"]) == ("2012", 1)


def test_grpo_shows_the_prompts_of_an_evaluation_and_keeps_trls_loss(example, tiny, tmp_path, monkeypatch):
    tokenizer, asked, losses = example.model.load_tokenizer(tiny), [], []
    good, poor = scripted(tokenizer, *SOLUTION), scripted(tokenizer, "No idea.")

    def turns(prompts):
        asked.append(prompts[0])
        return good.turns(prompts[:1]) + poor.turns(prompts[1:])

    cut_loss = example.train.CpuGrpo.compute_loss

    def both_losses(self, model, inputs, **options):
        loss = cut_loss(self, model, inputs, **options)
        losses.append((loss.item(), GRPOTrainer.compute_loss(self, model, inputs, **options).item()))
        return loss

    monkeypatch.setattr(example.train, "Sampler", lambda *_: SimpleNamespace(turns=turns))
    monkeypatch.setattr(example.train, "TASKS_A_STEP", 1)
    monkeypatch.setattr(example.train.CpuGrpo, "compute_loss", both_losses)
    arena = load(**STARTER, max_search_results=2)
    arenas = {"one": arena, "other": load(**STARTER, max_search_results=2)}
    trainer = example.train.grpo_trainer(tiny, arenas, tmp_path, steps=1, learning_rate=1e-3)
    trainer.train()

    assert trainer.state.log_history[0]["reward"] == 1 / example.train.ROLLOUTS
    assert all(ours == pytest.approx(trls) and ours != 0 for ours, trls in losses)
    in_training, asked[:] = asked[:2], []
    example.play.play(SimpleNamespace(turns=turns), tokenizer, arena.env)
    assert asked == in_training


@pytest.mark.parametrize(
    ("query", "is_a_hop"), [("East Langham mayor", True), ("Daria Zubakis born", False), ("Oslo", False)]
)
def test_a_second_hop_searches_for_a_name_that_only_a_result_gave(example, query, is_a_hop):
    first = {
        "tool": "search_corpus",
        "arguments": {"query": "Zubakis"},
        "text": "Daria was born in East Langham.",
    }
    episode = {"steps": [first, {"tool": "search_corpus", "arguments": {"query": query}, "text": "Oslo"}]}
    assert example.report.takes_a_second_hop(episode, "Who leads the town of Daria Zubakis?") is is_a_hop


def test_the_script_runs_from_start_to_finish_and_keeps_to_its_options(tiny, tmp_path):
    def run(*more):
        command = [sys.executable, FOLDER / "run.py", "--model", tiny, "--out", tmp_path, "-n", "2", *more]
        return subprocess.run([*command, "--grpo-steps", "1"], capture_output=True, text=True)

    done = run("--sft-steps", "2")
    assert done.returncode == 0, done.stderr
    assert "| grpo - heuristic |" in done.stdout
    oracle = json.loads((tmp_path / "world-oracle/summary.json").read_text())["metrics"]["reward"]["mean"]
    assert oracle > 0
    assert f"| oracle | {oracle:.3f} |" in done.stdout
    assert "Pass a new --out" in run("--sft-steps", "3").stderr
