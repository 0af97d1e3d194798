"""The real GRPOTrainer, with a random model of a few thousand weights."""

import json
import re
import runpy
import sys
from itertools import takewhile

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template
from trl.trainer.utils import pad

from searcharena.hosts.trl import load
from tests.hosts import mix, parity
from tests.hosts.parity import CASES, Model
from tests.support import ROOT, says


def written(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


GOOD, POOR = (written("search_corpus", {"query": query, "k": 1}) for query in ("Instagram acquired", "Kyiv"))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with the model. Two whole tool calls are single tokens, so that chance can write them."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    env, bpe = load("context-1", tasks="builtin:starter").env, ByteLevelBPETokenizer()
    bpe.train_from_iterator([env.system_prompt, json.dumps(env.tools), qwen2_5_chat_template], 1500, 1, False)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        extra_special_tokens=["<|im_start|>"],
        chat_template=qwen2_5_chat_template,
    )
    tokenizer.add_tokens([GOOD, POOR])
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    ends = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    config = LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=10**6, **sizes, **ends)
    folder = tmp_path_factory.mktemp("tiny")
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, tokenizer


def trainer_for(arena, folder, out, kind=GRPOTrainer, reward=None, **settings):
    quiet = {"report_to": "none", "save_strategy": "no", "disable_tqdm": True, "logging_steps": 1}
    on_cpu = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False}
    return kind(
        model=str(folder),
        train_dataset=arena.train_dataset,
        environment_factory=arena.environment_factory,
        reward_funcs=reward or arena.reward,
        args=GRPOConfig(out, max_tool_calling_iterations=arena.env.max_turns, **quiet, **on_cpu, **settings),
    )


def test_two_steps_in_which_sampled_calls_earn_rewards_and_move_the_model(tiny, tmp_path):
    folder, tokenizer = tiny
    schedule = {"use_beta_schedule": True, "beta_schedule_warmup_steps": 0, "beta_schedule_decay_steps": 2}
    arena = load(
        "context-1", tasks="builtin:starter", max_examples=1, max_turns=2, reward="default", **schedule
    )
    allowed = {*tokenizer.convert_tokens_to_ids([GOOD, POOR]), tokenizer.eos_token_id}
    batches = []

    def reward(**given):
        batches.append((given["completions"], arena.reward(**given)))
        return batches[-1][1]

    trainer = trainer_for(
        *(arena, folder, tmp_path),
        reward=reward,
        **{"max_steps": 2, "num_generations": 6, "per_device_train_batch_size": 6, "learning_rate": 0.01},
        max_completion_length=2000,
        generation_kwargs={"suppress_tokens": sorted(set(range(len(tokenizer))) - allowed)},
    )
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()

    assert trainer.state.global_step == 2
    assert not torch.equal(before, trainer.model.lm_head.weight)
    for (completions, rewards), logged, beta in zip(
        batches, trainer.state.log_history[:2], (4, 3), strict=True
    ):
        # No prompt follows the last turn, so its results were never shown.
        first_results = (
            takewhile(lambda m: m["role"] == "tool", completion[1:]) for completion in completions
        )
        found = ["thirteen employees" in str(list(results)) for results in first_results]
        assert [value > 0 for value in rewards] == found
        assert logged["reward"] == pytest.approx(sum(rewards) / 6)
        assert logged["context-1/beta"] == beta
    assert len({value for _, rewards in batches for value in rewards}) > 1


def writing(texts_after, **options):
    """GRPOTrainer as it is, over a model whose `generate` writes `texts_after(prompts)`."""

    def trainer(**given):
        made = GRPOTrainer(**given, **options)
        tokenizer = made.processing_class

        def generate(input_ids, attention_mask, **_):
            prompts = [ids[mask.bool()] for ids, mask in zip(input_ids, attention_mask, strict=True)]
            replies = [
                torch.tensor(tokenizer.encode(text)) for text in texts_after(tokenizer.decode(prompts))
            ]
            return torch.cat([input_ids, pad(replies, tokenizer.eos_token_id)], dim=1)

        made.model.generate = generate
        return made

    return trainer


def scripted(script):
    def reply_to(prompt):
        turns = re.findall(r"<\|im_start\|>(\w+)\n(.*?)<\|im_end\|>", prompt, re.DOTALL)
        roles = ("tool" if text.startswith("<tool_response>") else role for role, text in turns)
        reply = script(
            {"messages": [{"role": r, "content": t} for r, (_, t) in zip(roles, turns, strict=True)]}
        )
        made = (call["function"] for call in reply.get("tool_calls", ()))
        text = reply["content"] + "\n".join(written(f["name"], json.loads(f["arguments"])) for f in made)
        return text + "<|im_end|>"

    return writing(lambda prompts: map(reply_to, prompts))


@pytest.mark.parametrize("name", CASES)
def test_the_same_scores_as_our_own_runner(name, tiny, model_server, tmp_path):
    expected = parity.reference(name, model_server(model := Model(name)), tmp_path)
    arena, scores = load(name, **CASES[name], **({"reward": "default"} if name == "context-1" else {})), {}

    def reward(completions, environments, task_id, **_):
        for completion, environment, task in zip(completions, environments, task_id, strict=True):
            logged = {}
            (value,) = arena.reward([completion], [environment], log_metric=logged.__setitem__)
            assert logged.pop(f"{name}/fault") == 0
            scores[task] = {"reward": value, **{key.partition("/")[2]: v for key, v in logged.items()}}
        return [scores[task]["reward"] for task in task_id]

    trainer = trainer_for(
        *(arena, tiny[0], tmp_path, scripted(model), reward),
        **{"num_generations": 2, "per_device_train_batch_size": 6, "max_completion_length": 10**5},
    )
    trainer._generate_and_score_completions(list(arena.train_dataset))
    parity.assert_same(scores, expected)


def test_a_fault_gets_no_advantage_and_moves_no_baseline(tiny, tmp_path):
    with parity.searxng(status=403) as arguments:
        arena = load("bfcl-v4-web-search", **arguments)
        texts = [f"Final Answer: {arena.env.tasks[0].answers[0]}", "Final Answer: wrong"]
        trainer = trainer_for(
            *(arena, tiny[0], tmp_path),
            scripted(lambda request: {"content": texts.pop()} if texts else parity.searches_once(request)),
            **{"num_generations": 3, "per_device_train_batch_size": 3, "scale_rewards": "none"},
            max_completion_length=2000,
        )
        batch = trainer._generate_and_score_completions([arena.train_dataset[0]] * 3)
    assert batch["advantages"].tolist() == pytest.approx([-0.35, 0.35, 0])


@pytest.mark.parametrize("name", ["context-1", "search-rl", "bfcl-v4-web-search"])
def test_the_model_is_shown_the_environments_tools(name):
    arena = load(name, **CASES[name])
    rollout = arena.environment_factory()
    for tool in arena.env.tools:
        expected = json.loads(json.dumps(tool))
        for key, spec in expected["function"]["parameters"]["properties"].items():
            spec.setdefault("description", key.replace("_", " "))
        assert get_json_schema(getattr(rollout, tool["function"]["name"])) == expected


def test_the_example_trains_on_one_file_by_weight_and_evaluates_by_source(tiny, tmp_path, monkeypatch):
    model = mix.Model(file := mix.small_copy(tmp_path))

    def script(request):
        """TRL asks for one more reply after the answer."""
        return says("") if "Submitted." in request["messages"][-1]["content"] else model(request)

    monkeypatch.setattr("trl.GRPOTrainer", scripted(script))
    small = ["--steps", "4", "--rollouts", "2", "--tasks-per-step", "20", "--max-tokens", "4000"]
    places = ["--model", str(tiny[0]), "--mix", str(file), "--out", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", ["grpo.py", *small, *places])
    history = runpy.run_path(ROOT / "examples" / "grpo.py")["trainer"].state.log_history
    assert (tmp_path / "model.safetensors").exists()
    assert any(step.get("grad_norm") for step in history)
    assert all(any(f"{source}/reward" in step for step in history) for source in mix.SHARES)
    model.assert_trained_by_weight(epochs=2)
    model.assert_evaluated_once()
    mix.assert_logged_by_source(next(step for step in history if "eval_reward" in step), "eval_{}/{}")
