"""The warm-up example, on a tiny random model with Granite's architecture, tokenizer and chat template."""

import importlib
import json
import re
import shutil
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import searcharena
from searcharena.runs.export import export
from tests import manual
from tests.hosts import mix
from tests.support import ROOT, read_jsonl

FOLDER = ROOT / "examples/warmup"
STARTER = {"tasks": "builtin:starter", "max_examples": 2, "reward": "strict", "short_ids": True}
TURNS = [
    ("search_corpus", {"query": "Facebook acquire Instagram café", "k": 2}),
    ("grep_corpus", {"pattern": "Google", "k": 1}),
    ("prune_chunks", {"doc_ids": ["c3"]}),
    ("submit_answer", {"answer": "2012", "supporting_doc_ids": ["c1"]}),
]


@pytest.fixture(scope="module")
def example():
    """Its modules, in float32, so that results can be compared exactly."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        patch.setattr(importlib.import_module("model"), "DTYPE", torch.float32)
        names = ("model", "sampler", "players", "train")
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})


@pytest.fixture(scope="module")
def tiny(example, tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("tiny"), AutoConfig.from_pretrained(example.model.NAME).to_dict()
    sizes = {
        "hidden_size": 16,
        "shared_intermediate_size": 8,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
    }
    layers = {"num_hidden_layers": 2, "layer_types": config["layer_types"][:2], "mamba_n_heads": 2}
    scales = {
        "initializer_range": 0.5,
        "attention_multiplier": 0.5,
        "embedding_multiplier": 1,
        "dtype": "float32",
    }
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(
        AutoConfig.for_model(**config | sizes | layers | scales)
    ).save_pretrained(folder)
    AutoTokenizer.from_pretrained(example.model.NAME).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def played(example, tiny, tmp_path, monkeypatch):
    """The scripted turns of two episodes that prune, their run, and its samples."""
    tokenizer, turns = example.model.load_tokenizer(tiny), []

    def turn(prompt, earlier):
        name, arguments = TURNS[len(turns) % len(TURNS)]
        call = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
        ids = tokenizer.encode(f"So.\n<tool_call>\n{call}\n</tool_call>{tokenizer.eos_token}")
        turns.append(example.sampler.Turn(prompt, None, ids))
        return turns[-1]

    monkeypatch.setattr(example.players, "_load", lambda name: (tokenizer, SimpleNamespace(turn=turn)))
    run = searcharena.evaluate(searcharena.load(**STARTER), example.players.after, tmp_path / "run")
    export(tmp_path / "run", file := tmp_path / "samples.jsonl")
    return SimpleNamespace(tokenizer=tokenizer, turns=turns, run=run, file=file, samples=read_jsonl(file))


def test_the_labels_are_each_turn_once_after_the_prompt_that_an_evaluation_shows(example, played):
    assert next(played.run.records())["reward"] == 1
    assert len(played.samples) == 4
    trained = []
    for sample in played.samples:
        row = example.train.tokenized(sample, played.tokenizer)
        is_trained = "".join("01"[label >= 0] for label in row["labels"])
        trained += [
            (row["ids"][: run.start()], row["labels"][slice(*run.span())])
            for run in re.finditer("1+", is_trained)
        ]
    assert trained == [(turn.prompt, turn.ids) for turn in played.turns]


def test_a_packed_row_has_the_loss_of_its_samples_apart_and_training_lowers_it(
    example, played, tiny, tmp_path
):
    trainer = example.train.make_trainer(tiny, played.samples, tmp_path / "checkpoints", steps=5, rate=1e-2)
    rows, batch = (
        [example.train.tokenized(s, played.tokenizer) for s in played.samples],
        trainer.data_collator(played.samples),
    )
    assert batch["ids"].numel() < sum(len(row["ids"]) for row in rows) / 2

    def loss_apart(name):
        model = example.model.load_model(name)
        losses = [
            model(torch.tensor([row["ids"]]), labels=torch.tensor([row["labels"]])).loss.item()
            for row in rows
        ]
        counts = [sum(label >= 0 for label in row["labels"]) for row in rows]
        return sum(loss * count for loss, count in zip(losses, counts, strict=True)) / sum(counts)

    assert trainer.compute_loss(trainer.model, batch).item() == pytest.approx(before := loss_apart(tiny))
    trainer.train()
    after = trainer.compute_loss(trainer.model, batch).item()
    example.train.save(trainer, tiny, tmp_path / "model")
    assert before - 1e-3 > after == pytest.approx(loss_apart(tmp_path / "model"))


def test_the_sampler_writes_what_generate_does_whatever_it_has_read_before(example, tiny, monkeypatch):
    monkeypatch.setattr(example.sampler, "MAX_TURN_TOKENS", 6)
    model = example.model.load_model(tiny)

    def generated(prompt, end_id):
        ids = model.generate(torch.tensor([prompt]), max_new_tokens=6, do_sample=False, eos_token_id=end_id)
        return ids[0, len(prompt) :].tolist()

    prompts, turns = [[5, 6, 7, 8], [5, 6, 7, 8], [5, 6, 90, 91, 92, 93], [40]], [None] * 4
    end_id = generated(prompts[2], 0)[2]
    sampler = example.sampler.Sampler(tiny, end_id)
    for _ in range(3):
        with ThreadPoolExecutor(4) as threads:
            turns = list(threads.map(sampler.turn, prompts, turns))
        assert [turn.ids for turn in turns] == [generated(prompt, end_id) for prompt in prompts]
        assert any(len(set(turn.ids)) > 2 for turn in turns), "a model that repeats itself would show nothing"
        prompts = [[*turn.prompt, *turn.ids, 70, 71] for turn in turns[::-1][:2] + turns[2:]]


def test_training_goes_on_after_a_stop_and_keeps_to_its_options(example, played, tiny, tmp_path, monkeypatch):
    steps = []

    def train(out, count=7, stop_after=None):
        def packed(rows, pack=example.train.packed):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            return steps.append(len(steps)) or pack(rows)

        with monkeypatch.context() as patch:
            patch.setattr(example.train, "packed", packed)
            flags = ["--model", tiny, "--out", tmp_path / out, "--steps", count, "--rate", 0.01]
            patch.setattr(sys, "argv", ["train.py", *map(str, [played.file, *flags])])
            example.train.main()
        return example.model.load_model(tmp_path / out).state_dict()

    with pytest.raises(KeyboardInterrupt):
        train("stopped", stop_after=6)
    steps.clear()
    resumed = train("stopped")
    assert 0 < len(steps) <= 3
    torch.testing.assert_close(resumed, train("whole"))
    with pytest.raises(SystemExit, match="other samples or options"):
        train("whole", count=8)


def test_it_learns_only_from_worlds_under_the_rules_of_its_test():
    training, test = (tomllib.loads((FOLDER / name).read_text()) for name in ("mix.toml", "transfer.toml"))
    assert all(source["tasks"].startswith("builtin:") for source in training["sources"])
    assert test["arguments"].items() <= training.items()


def test_the_manuals_commands_run_from_start_to_finish(tiny, tmp_path):
    """In a copy of the examples with small worlds, stand-ins for the hub's data, and the tiny model."""
    warmup = shutil.copytree(ROOT / "examples", tmp_path / "clone/examples") / "warmup"
    mix.hub_folder(warmup / "dgslibisey/MuSiQue", "default", "validation", [mix.musique_row(0, "Aldley")])
    mix.hub_folder(warmup / "hotpotqa/hotpot_qa", "distractor", "validation", [mix.hotpot_row("Aldley")])
    for name, old, new in [
        ("mix.toml", r"\?tasks=\d+", "?documents=150&tasks=6"),
        ("model.py", 'ibm-granite/[^"]*', tiny),
        ("train.py", r'("--steps", type=int, default=)\d+', r"\g<1>2"),
        ("sampler.py", r"(MAX_TURN_TOKENS =) \d+", r"\1 8"),
    ]:
        (warmup / name).write_text(re.sub(old, new, (warmup / name).read_text()))
    commands = manual.script(ROOT / "docs/warm-up.md", {"minutes", "the network"})
    commands = re.sub(r"uv run (--extra \w+ )?", "", commands).replace("--max-tokens 2048", "--max-tokens 8")
    manual.run(commands, tmp_path, tmp_path / "clone")
    table = (tmp_path / "outputs/warmup/transfer/table.md").read_text()
    assert all(name in table for name in ("before", "after", "heuristic", "hotpotqa", "musique"))
    assert (tmp_path / "outputs/warmup/grpo/model.safetensors").exists()
