"""TRL's own rollout process, spawned as the trainer spawns it, against a scripted vLLM."""

import json
import queue
import re
import runpy
import sys
from collections import defaultdict

import pytest
import torch
from peft import get_peft_model
from transformers import Qwen3Config, Qwen3ForCausalLM
from trl.trainer.async_grpo_trainer import AsyncRolloutWorker, TurnRecord, select_adapter_sync

from searcharena.core.errors import UsageError
from searcharena.hosts.training import Training
from searcharena.hosts.trl_async import ArenaConfig, ArenaTrainer, _cut, train_dataset
from tests.contexts import scripted as policies
from tests.hosts import parity
from tests.suites.trainers import scripted
from tests.support import ROOT, Raw, says

EXAMPLE = runpy.run_path(str(ROOT / "examples/async_grpo.py"))
RECIPE = EXAMPLE["SETTINGS"]


def configure(tmp_path, **changes):
    return ArenaConfig(**{**RECIPE, "output_dir": str(tmp_path), "use_cpu": True, "bf16": False, **changes})


def test_the_recipe_is_valid_and_the_oracle_finishes_within_it(tmp_path, tokenizer):
    config = configure(tmp_path)
    scripted.assert_the_oracle_finishes(Training.parse(config.searcharena), tokenizer)
    with pytest.raises(UsageError, match="drops longer samples"):
        configure(tmp_path, token_budget=8000)


def test_the_manuals_server_takes_the_recipes_adapter(tmp_path):
    config = configure(tmp_path)
    sizes = {"vocab_size": 8, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    frozen = Qwen3ForCausalLM(Qwen3Config(**sizes)).to(getattr(torch, config.dtype))
    model = get_peft_model(frozen, EXAMPLE["LORA"])
    assert {weight.dtype for weight in model.parameters() if weight.requires_grad} == {torch.float32}
    flags = re.findall(r"--(max-loras|max-lora-rank) (\d+)", (ROOT / "docs/trainers.md").read_text())
    served = {name.replace("-", "_"): int(value) for name, value in flags}
    assert select_adapter_sync(
        {"lora_config": served, "parallel_config": {"data_parallel_size": 1}}, model, config
    )


def test_a_missing_kernels_package_is_named_before_the_model_loads(monkeypatch):
    monkeypatch.setitem(sys.modules, "kernels", None)
    with pytest.raises(UsageError, match=r"trl\[kernels\]"):
        ArenaTrainer("no-such-model")


def test_all_that_was_sampled_after_a_closing_tag_is_cut():
    whole = TurnRecord([1, 2, 3], [4, 5], [-0.1, -0.2], None, [[4], [5]], [{4: -0.1}, {5: -0.2}])
    assert _cut(whole, 1) == TurnRecord([1, 2, 3], [4], [-0.1], None, [[4]], [{4: -0.1}])


def vllm(model):
    def serve(request):
        ids, logprobs = model(request["prompt"])
        top = [{f"token_id:{token}": logprob} for token, logprob in zip(ids, logprobs, strict=True)]
        choice = {"token_ids": ids, "logprobs": {"token_logprobs": logprobs, "top_logprobs": top}}
        return Raw(200, json.dumps({"choices": [choice]}))

    return serve


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(policy, model_server, tokenizer, tmp_path):
    prompts, _ = policies.reference(policy, model_server, tmp_path)
    model = scripted.TokenModel(tokenizer, policies.model)
    config = configure(
        tmp_path,
        searcharena=scripted.settings(policies.arguments(policy)),
        vllm_server_base_url=model_server(vllm(model)).url.removesuffix("/v1"),
        max_completion_length=scripted.MAX_TURN_TOKENS,
        num_generations=2,
        max_concurrent_rollouts=2,
    )
    worker, finished = worker_for(config, tokenizer), set()
    worker.start()
    try:
        while not finished >= {0, 1, 2}:  # the third group shows that the two tasks' groups have ended
            try:
                sample = worker.rollout_buffer.get(timeout=1)
            except queue.Empty:
                worker.check_health(120)
                continue
            finished.add(sample if isinstance(sample, int) else sample.group_id)
    finally:
        worker.stop()
    model.assert_prompts_are(prompts)


def worker_for(config, tokenizer):
    return AsyncRolloutWorker(
        config,
        loop_cls=ArenaTrainer.loop_cls,
        model_name="scripted",
        dataset=train_dataset(config),
        reward_funcs=[],
        processing_class=tokenizer,
        eos_token_ids=[tokenizer.eos_token_id],
    )


def test_the_rollout_process_gives_the_runners_rewards_and_no_advantage_to_a_fault(
    model_server, tokenizer, tmp_path
):
    """In each group, one rollout follows the parity script, one faults, and one gives up at once."""
    script, openings = parity.Model("context-1"), defaultdict(int)

    def three_ways(request):
        if len(request["messages"]) == 2:
            openings[parity.question_of(request)] += 1
            if (way := openings[parity.question_of(request)] % 3) != 1:
                return says("banana" if way else "I give up.")
        return script(request)

    model = scripted.TokenModel(tokenizer, three_ways)

    # At version 1001 the trainer has taken 1,000 steps, which brings the schedule to the runner's.
    arguments = {**scripted.WORLD, "training_step": 5000, "grader": scripted.FAULTY["grader"]}
    config = configure(
        tmp_path,
        searcharena=scripted.settings(arguments),
        vllm_server_base_url=model_server(vllm(model)).url.removesuffix("/v1"),
        max_completion_length=scripted.MAX_TURN_TOKENS,
        num_generations=3,
        max_concurrent_rollouts=3,
    )
    rows, groups = train_dataset(config), defaultdict(list)
    worker = worker_for(config, tokenizer)
    worker.update_model_version(1001)
    worker.start()
    try:
        while not groups.keys() >= set(range(7)) or max(groups) < 9:
            try:
                sample = worker.rollout_buffer.get(timeout=1)
            except queue.Empty:
                worker.check_health(120)
                continue
            dropped = isinstance(sample, int)  # TRL drops a group whose rewards are all equal
            groups[sample if dropped else sample.group_id] += [] if dropped else [sample]
        logged = [worker.metrics_queue.get(timeout=10) for _ in range(12)]
    finally:
        worker.stop()

    trained = set()
    for group_id, position in enumerate(rows["position"]):
        expected = scripted.reference()[script.env.tasks[position].id]["reward"]
        rewards = {sample.advantage: sample.metrics["reward_trained"] for sample in groups[group_id]}
        assert [rewards[key] for key in sorted(rewards)] == (pytest.approx([0, expected]) if expected else [])
        assert sorted(rewards) == (pytest.approx([-1, 1]) if expected else [])
        trained.add(len(groups[group_id]))
    assert max(trained) > 2, "an episode that prunes is several rows"

    task = script.env.tasks[rows["position"][longest := max(range(6), key=lambda n: len(groups[n]))]]
    turns = [turn for turn in model.turns if task.question in tokenizer.decode(turn[0])]
    distinct = {json.dumps(turn): turn for turn in turns if "banana" not in tokenizer.decode(turn[1])}
    model.turns = list(distinct.values())
    model.assert_trained_once(
        (s.input_ids.tolist(), s.completion_mask, s.old_log_probs.tolist()) for s in groups[longest]
    )

    totals = {
        name: [sum(push[name][part] for push in logged if name in push) for part in (0, 1)]
        for name in ("context-1/fault", "context-1/beta", "context-1/reward")
    }
    assert totals["context-1/fault"][0] > 0
    assert totals["context-1/reward"][0] > 0
    assert totals["context-1/beta"][0] / totals["context-1/beta"][1] == pytest.approx(3)
