"""verl's own config, data loading, agent loop worker, queue and advantages, with a scripted server."""

import asyncio
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import ray
import torch
import transfer_queue as tq
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from verl import DataProto
from verl.trainer.ppo.utils import create_rl_dataset, need_critic, need_reference_policy
from verl.trainer.ppo.v1.agent_loop_tq import AgentLoopWorkerTQ
from verl.trainer.ppo.v1.trainer_base import PPOTrainer
from verl.trainer.ppo.v1.utils import compute_advantage_for_multi_trajectories
from verl.utils import tensordict_utils
from verl.utils.config import validate_config
from verl.utils.dataset.rl_dataset import collate_fn
from verl.workers.rollout.replica import TokenOutput

from searcharena.core.errors import Fault, UsageError
from searcharena.hosts.training import Training
from tests.contexts import scripted as policies
from tests.hosts import mix, parity
from tests.suites.ray import conftest as ray_suite
from tests.suites.trainers import scripted
from tests.support import ROOT


def recipe(*overrides):
    with initialize_config_dir(str(ROOT / "examples"), version_base=None):
        return compose("verl", list(overrides))


@pytest.fixture(scope="module")
def queue(model_folder):
    """verl's queue lives in Ray. From here on this process has no network but loopback."""
    ray_suite.loopback_only.__wrapped__()
    ray.init(address="local", num_cpus=8, include_dashboard=False, object_store_memory=200_000_000)
    tq.init({"backend": {"SimpleStorage": {"num_data_storage_units": 1}}})
    yield
    tq.close()
    ray.shutdown()


class Server:
    def __init__(self, model):
        self.model = model

    async def generate(self, request_id, *, prompt_ids, sampling_params):
        assert sampling_params["max_tokens"] == scripted.MAX_TURN_TOKENS
        ids, logprobs = self.model(prompt_ids)
        return TokenOutput(token_ids=ids, log_probs=logprobs)


def configure(model_folder, arguments, rollouts):
    config = recipe(f"actor_rollout_ref.model.path={model_folder}", f"actor_rollout_ref.rollout.n={rollouts}")
    OmegaConf.update(config, "data.searcharena", scripted.settings(arguments), merge=False, force_add=True)
    return config


def generate(config, model, batch):
    async def in_a_worker():
        worker = AgentLoopWorkerTQ.__ray_actor_class__(config, Server(model))
        await worker.generate_sequences(batch)
        await asyncio.gather(*worker.background_tasks)

    asyncio.run(in_a_worker())


def validate(config, tokenizer, model):
    """What the trainer's own validation logs."""
    dataset = create_rl_dataset(config.data.val_files, config.data, tokenizer, None)
    trainer = SimpleNamespace(
        config=config,
        tokenizer=tokenizer,
        global_steps=0,
        trainer_mode="sync",
        val_dataloader=[collate_fn([dataset[row] for row in range(len(dataset))])],
        agent_loop_manager=SimpleNamespace(generate_sequences=partial(generate, config, model)),
        reward_loop_manager=SimpleNamespace(reward_loop_worker_handles=[]),
        _add_prompts_to_generate=None,
    )
    trainer.replay_buffer = PPOTrainer._build_replay_buffer(trainer)
    for name in ("_maybe_log_val_generations", "_val_metrics_update"):
        setattr(trainer, name, partial(getattr(PPOTrainer, name), trainer))
    return PPOTrainer._validate(trainer)


def step(config, tokenizer, model, global_steps=1):
    """What the trainer does in a step, up to the batch that it samples from the queue."""
    dataset = create_rl_dataset(config.data.train_files, config.data, tokenizer, None)
    rows = collate_fn([dataset[row] for row in range(len(dataset))])
    rows["uid"] = np.array([f"{global_steps}-{index}" for index in rows["index"]], dtype=object)
    batch = tensordict_utils.get_tensordict(rows)
    tensordict_utils.assign_non_tensor_data(batch, "global_steps", global_steps)
    tags = [{"is_prompt": True, "status": "pending", "global_steps": global_steps}] * len(dataset)
    tq.kv_batch_put(keys=list(rows["uid"]), partition_id="train", tags=tags)
    generate(config, model, batch)
    trainer = SimpleNamespace(config=config, trainer_mode="sync", _add_prompts_to_generate=None)
    sampled, logged = PPOTrainer._build_replay_buffer(trainer).sample(global_steps, "train", len(dataset))
    fields = ["uid", "input_ids", "response_mask", "rollout_log_probs", "rm_scores", "extra_fields"]
    return sampled, tq.kv_batch_get(sampled.keys, "train", select_fields=fields), logged


def test_the_recipe_is_valid_and_the_oracle_finishes_within_it(tokenizer, monkeypatch):
    monkeypatch.chdir(ROOT)
    config = recipe()
    validate_config(config, need_reference_policy(config), need_critic(config))
    training = Training.parse(OmegaConf.to_container(config.data.searcharena))
    scripted.assert_the_oracle_finishes(training, tokenizer)


def test_a_split_that_is_not_there_is_refused(model_folder, tokenizer):
    config = configure(model_folder, scripted.WORLD, 1)
    with pytest.raises(UsageError, match="eval_split"):
        create_rl_dataset(config.data.val_files, config.data, tokenizer, None)


@pytest.mark.parametrize(
    ("key", "value"), [("actor_rollout_ref.rollout.max_model_len", 8192), ("trainer.use_v1", False)]
)
def test_settings_that_would_fail_every_rollout_are_refused_before_any(key, value, model_folder, tokenizer):
    config = configure(model_folder, scripted.WORLD, 1)
    OmegaConf.update(config, key, value)
    with pytest.raises(UsageError, match=key.rpartition(".")[2]):
        create_rl_dataset(config.data.train_files, config.data, tokenizer, None)


def test_the_sampler_is_refused_where_it_would_replace_the_asynchronous_one():
    trainer = SimpleNamespace(config=recipe(), trainer_mode="colocate_async", _add_prompts_to_generate=None)
    with pytest.raises(UsageError, match="trainer_mode=sync"):
        PPOTrainer._build_replay_buffer(trainer)


def test_the_runners_rewards_and_an_output_for_each_segment(queue, model_folder, tokenizer):
    model = scripted.TokenModel(tokenizer, script := parity.Model("context-1"))
    sampled, data, logged = step(configure(model_folder, scripted.WORLD, 1), tokenizer, model)
    scores, sequences = {}, []
    for row, uid in enumerate(data["uid"]):
        ids, mask = data["input_ids"][row].tolist(), data["response_mask"][row].tolist()
        prompt = [0] * (len(ids) - len(mask))
        sequences.append((ids, prompt + mask, prompt + data["rollout_log_probs"][row].tolist()))
        metrics = data["extra_fields"][row]["reward_extra_info"]
        assert float(data["rm_scores"][row].sum()) == pytest.approx(metrics["default_reward"])
        assert "reward" not in metrics, "verl's validation would count it twice"
        task = script.env.tasks[int(uid.partition("-")[2])]
        scores[task.id] = {"reward": metrics["default_reward"], **metrics}
    model.assert_trained_once(sequences)
    scripted.assert_as_the_runner(scores)
    assert len(sampled.keys) == sum(score["sequences"] for score in scores.values()) > 6
    assert all(tag["min_global_steps"] is not None for tag in sampled.tags)
    assert logged["env/recall"] == pytest.approx(np.mean([score["recall"] for score in scores.values()]))
    assert logged["env/reward"] == pytest.approx(np.mean([score["reward"] for score in scores.values()]))


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(
    policy, queue, model_folder, tokenizer, model_server, tmp_path
):
    prompts, rewards = policies.reference(policy, model_server, tmp_path)
    model, config = (
        scripted.TokenModel(tokenizer, policies.model),
        configure(model_folder, policies.arguments(policy, reward="default"), 1),
    )
    _, data, logged = step(config, tokenizer, model, global_steps=10 + policies.POLICIES.index(policy))
    model.assert_prompts_are(prompts)
    assert sum(int(mask.sum()) for mask in data["response_mask"].unbind()) == sum(
        len(ids) for _, ids in model.turns
    )
    assert logged["env/reward"] == pytest.approx(np.mean(rewards))


def test_a_fault_is_left_out_of_its_group_and_the_metrics_follow_the_step(queue, model_folder, tokenizer):
    model = scripted.TokenModel(tokenizer, scripted.in_turn("banana", "none", "some"))
    sampled, data, logged = step(
        configure(model_folder, scripted.FAULTY, 3), tokenizer, model, global_steps=3
    )
    assert (logged["env/fault"], logged["env/beta"]) == pytest.approx((1 / 3, 3))
    assert len(sampled.keys) == 12

    padded = {
        name: torch.nn.utils.rnn.pad_sequence(list(data[field].unbind()), batch_first=True)
        for name, field in [("token_level_rewards", "rm_scores"), ("response_mask", "response_mask")]
    }
    batch = DataProto.from_dict(padded, {"uid": np.array(list(data["uid"]), dtype=object)})
    advantages = compute_advantage_for_multi_trajectories(batch, sampled.keys, "grpo").batch["advantages"][
        :, 0
    ]
    assert advantages.max() > 0.5
    assert advantages.sum() == pytest.approx(0, abs=1e-4)


def test_the_only_survivor_of_a_group_is_not_trained_on(queue, model_folder, tokenizer):
    config = configure(model_folder, scripted.FAULTY, 2)
    spared = Training.parse(scripted.settings(scripted.FAULTY)).splits["train"].tasks[0].question
    whole, halved = scripted.in_turn("some"), scripted.in_turn("banana", "some")

    def script(request):
        return (whole if parity.question_of(request) == spared else halved)(request)

    sampled, data, logged = step(config, tokenizer, scripted.TokenModel(tokenizer, script), global_steps=4)
    assert list(data["uid"]) == ["4-0", "4-0"]
    assert logged["env/fault"] == pytest.approx(5 / 12)
    assert {key for key in tq.kv_list()["train"] if key.startswith("4-")} == set(sampled.keys)
    with pytest.raises(Fault, match="nothing to train on"):
        step(config, tokenizer, scripted.TokenModel(tokenizer, halved), global_steps=5)


def test_one_file_trains_by_weight_and_evaluates_by_source(queue, mix_file, model_folder, tokenizer):
    model = scripted.TokenModel(tokenizer, script := mix.Model(mix_file))
    config = configure(model_folder, f"@{mix_file}", 2)
    for global_steps in (2, 6):  # the second is in the next pass over the rows
        sampled, data, logged = step(config, tokenizer, model, global_steps)
        tq.kv_clear(keys=sampled.keys, partition_id="train")
    assert len({float(scores.sum()) for scores in data["rm_scores"].unbind()}) > 1
    script.assert_trained_by_weight(epochs=2)
    assert all(f"env/{source}/reward" in logged for source in mix.SHARES)

    logged = {name.partition("/")[2]: value for name, value in validate(config, tokenizer, model).items()}
    script.assert_evaluated_once()
    mix.assert_logged_by_source(logged, "{}/{}/mean@1")
