"""TRL's own rollout process, spawned as the trainer spawns it, against a scripted vLLM."""

import json
import queue
import re
import runpy
import sys
from collections import defaultdict
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import torch
from peft import get_peft_model
from transformers import Qwen3Config, Qwen3ForCausalLM
from trl.trainer.async_grpo_trainer import AsyncRolloutWorker, TurnRecord, select_adapter_sync

from searcharena.core.errors import UsageError
from searcharena.hosts.training import Training
from searcharena.hosts.trl_async import ArenaConfig, ArenaTrainer, _cut, train_dataset
from tests.contexts import scripted as policies
from tests.hosts import mix, parity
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
    likely = np.array([[4, 6], [5, 7]]), np.array([[-0.1, -3], [-0.2, -2]])
    cut = _cut(TurnRecord([1, 2, 3], [4, 5], [-0.1, -0.2], None, [[4], [5]], *likely), 1)
    kept = [np.asarray(value).tolist() for value in vars(cut).values()]
    assert kept == [[1, 2, 3], [4], [-0.1], None, [[4]], [[4, 6]], [[-0.1, -3]]]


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
    with rolling_out(model, policies.arguments(policy, reward="default"), model_server, tmp_path) as worker:
        groups_until(worker, lambda groups: groups.keys() >= {0, 1, 2})  # the two tasks, and one more
    model.assert_prompts_are(prompts)


@contextmanager
def rolling_out(model, arguments, model_server, folder, version=1, group_size=2, at_once=2, **resumed):
    config = configure(
        folder,
        searcharena=scripted.settings(arguments),
        vllm_server_base_url=model_server(vllm(model)).url.removesuffix("/v1"),
        max_completion_length=scripted.MAX_TURN_TOKENS,
        num_generations=group_size,
        max_concurrent_rollouts=at_once,
    )
    worker = AsyncRolloutWorker(
        config,
        loop_cls=ArenaTrainer.loop_cls,
        model_name="scripted",
        dataset=train_dataset(config),
        reward_funcs=[],
        processing_class=model.tokenizer,
        eos_token_ids=[model.tokenizer.eos_token_id],
        **resumed,
    )
    worker.update_model_version(version)
    worker.start()
    try:
        yield worker
    finally:
        worker.stop()


def groups_until(worker, is_enough):
    """The samples of each group, by its number. TRL drops a group whose rewards are all equal."""
    groups = defaultdict(list)
    while not is_enough(groups):
        try:
            sample = worker.rollout_buffer.get(timeout=1)
        except queue.Empty:
            worker.check_health(120)
            continue
        dropped = isinstance(sample, int)
        groups[sample if dropped else sample.group_id] += [] if dropped else [sample]
    return groups


def means_logged(worker):
    totals = defaultdict(lambda: np.zeros(2))
    with suppress(queue.Empty):
        for _ in range(worker.metrics_queue.qsize()):
            for name, value in worker.metrics_queue.get(timeout=1).items():
                if isinstance(value, tuple):
                    totals[name] += value
    return {name: total / count for name, (total, count) in totals.items() if count}


def test_one_file_trains_by_weight_and_evaluates_by_source_also_after_a_resume(
    mix_file, model_server, tokenizer, tmp_path
):
    model, consumed = scripted.TokenModel(tokenizer, script := mix.Model(mix_file)), [1, 3]
    resumed = {"dataset_start_index": 5, "consumed_groups": consumed}
    with rolling_out(model, f"@{mix_file}", model_server, tmp_path, at_once=4, **resumed) as worker:
        groups = groups_until(worker, lambda groups: groups.keys() >= set(range(70)))
        logged = means_logged(worker)
    script.assert_trained_by_weight(epochs=3)
    script.assert_evaluated_once()
    mix.assert_logged_by_source(logged, "eval/{}/{}")
    assert all(f"{source}/reward" in logged for source in mix.SHARES)

    training = Training.parse(scripted.settings(f"@{mix_file}"))
    trained = {number: groups[number] for number in range(50) if groups[number]}
    assert len(trained) > 10 and not trained.keys() & set(consumed)
    for number, samples in trained.items():
        task = training.start("train", training.order("train")[5 + number], 0).task
        assert all(task.question in tokenizer.decode(sample.input_ids) for sample in samples)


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
    with rolling_out(model, arguments, model_server, tmp_path, 1001, group_size=3, at_once=3) as worker:
        groups = groups_until(worker, lambda groups: groups.keys() >= set(range(7)) and max(groups) >= 9)
        logged = means_logged(worker)
    positions = Training.parse(scripted.settings(arguments)).order("train")

    trained = set()
    for group_id, position in enumerate(positions):
        expected = scripted.reference()[script.env.tasks[position].id]["reward"]
        rewards = {sample.advantage: sample.metrics["reward_trained"] for sample in groups[group_id]}
        assert [rewards[key] for key in sorted(rewards)] == (pytest.approx([0, expected]) if expected else [])
        assert sorted(rewards) == (pytest.approx([-1, 1]) if expected else [])
        trained.add(len(groups[group_id]))
    assert max(trained) > 2, "an episode that prunes is several rows"

    task = script.env.tasks[positions[longest := max(range(6), key=lambda n: len(groups[n]))]]
    turns = [turn for turn in model.turns if task.question in tokenizer.decode(turn[0])]
    distinct = {json.dumps(turn): turn for turn in turns if "banana" not in tokenizer.decode(turn[1])}
    model.turns = list(distinct.values())
    model.assert_trained_once(
        (s.input_ids.tolist(), s.completion_mask, s.old_log_probs.tolist()) for s in groups[longest]
    )

    assert logged["context-1/fault"] > 0
    assert logged["context-1/reward"] > 0
    assert logged["context-1/beta"] == pytest.approx(3)
