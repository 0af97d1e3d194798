"""tinker-cookbook's own rollouts, advantages, data and metrics, with a scripted sampling client."""

import asyncio
import pickle
import runpy
from pathlib import Path

import pytest
import tinker
import tinker_cookbook
from renderers.base import MODEL_RENDERER_MAP
from tinker_cookbook.rl.data_processing import assemble_training_data, compute_advantages
from tinker_cookbook.rl.metric_util import RLTestSetEvaluator, compute_trajectory_metrics
from tinker_cookbook.rl.rollouts import do_group_rollout_and_filter_constant_reward

from searcharena.hosts.rollout import Sampled
from searcharena.hosts.tinker import DatasetBuilder
from searcharena.hosts.training import Training
from tests.contexts import scripted as policies
from tests.hosts import mix, parity
from tests.suites.trainers import scripted
from tests.support import ROOT


class SamplingClient:
    def __init__(self, model):
        self.model = model

    async def sample(self, prompt, num_samples, sampling_params):
        ids, logprobs = self.model(prompt.to_ints())
        reason = "stop" if ids[-1] in sampling_params.stop else "length"
        sequence = tinker.SampledSequence(reason, "scripted", _tokens_list=ids, _logprobs_list=logprobs)
        return tinker.SampleResponse(sequences=[sequence])


def datasets(model_folder, arguments, **sizes):
    return asyncio.run(
        DatasetBuilder(model_name=model_folder, searcharena=scripted.settings(arguments), **sizes)()
    )


def play(group, model):
    group, client = pickle.loads(pickle.dumps(group)), SamplingClient(model)
    rollout = do_group_rollout_and_filter_constant_reward(client, group, scripted.MAX_TURN_TOKENS, 1.0, False)
    return asyncio.run(rollout)


def test_the_runners_rewards_and_a_datum_for_each_segment(model_folder, tokenizer):
    train, held_out = datasets(model_folder, scripted.WORLD, groups_per_batch=6, group_size=1)
    script, scores = parity.Model("context-1"), {}
    assert held_out is None
    for group in train.get_batch(0):
        played = play(group, model := scripted.TokenModel(tokenizer, script))
        (reward,), (metrics,) = played.get_total_rewards(), played.metrics_G
        assert metrics["reward"] == reward
        scores[script.env.tasks[group.position].id] = metrics
        data, _ = assemble_training_data([played], compute_advantages([played]))
        assert len(data) == metrics["sequences"]
        model.assert_trained_once(
            (
                [datum.model_input.to_ints()[0], *datum.loss_fn_inputs["target_tokens"].data],
                [0, *datum.loss_fn_inputs["mask"].data],
                [0, *datum.loss_fn_inputs["logprobs"].data],
            )
            for datum in data
        )
    scripted.assert_as_the_runner(scores)


@policies.each_policy
def test_each_context_policy_sends_the_prompts_that_export_writes(
    policy, model_folder, tokenizer, model_server, tmp_path
):
    prompts, rewards = policies.reference(policy, model_server, tmp_path)
    train, _ = datasets(
        model_folder, policies.arguments(policy, reward="default"), groups_per_batch=2, group_size=1
    )
    model = scripted.TokenModel(tokenizer, policies.model)
    earned = [play(group, model).get_total_rewards()[0] for group in train.get_batch(0)]
    model.assert_prompts_are(prompts)
    assert sorted(earned) == pytest.approx(rewards)


def test_a_fault_gets_no_advantage_and_the_metrics_follow_the_step(model_folder, tokenizer):
    train, _ = datasets(model_folder, scripted.FAULTY, groups_per_batch=6, group_size=3)
    model = scripted.TokenModel(tokenizer, scripted.in_turn("banana", "none", "some"))
    groups = [play(group, model) for group in train.get_batch(2)]
    spread = 0
    for group, advantages in zip(groups, compute_advantages(groups), strict=True):
        faults = [metrics["fault"] for metrics in group.metrics_G]
        assert float(advantages[faults.index(1)]) == pytest.approx(0, abs=1e-6)
        spread += float(advantages.max())
    assert spread > 0.1
    logged = compute_trajectory_metrics(groups, [["context-1"]] * 6)
    assert (logged["env/all/fault"], logged["env/all/beta"]) == pytest.approx((1 / 3, 3))
    assert play(train.get_batch(0)[0], scripted.TokenModel(tokenizer, scripted.in_turn("banana"))) is None


def test_evaluation_plays_each_held_out_task_once(model_folder):
    arguments = {**scripted.WORLD, "eval_split": "validation"}
    train, held_out = datasets(model_folder, arguments, groups_per_batch=4, steps=9)
    groups = [group for index in range(len(held_out)) for group in held_out.get_batch(index)]
    assert [(group.split, group.position, group.size) for group in groups] == [
        ("eval", n, 1) for n in range(6)
    ]
    assert [len(train.get_batch(step)) for step in range(len(train))] == [4] * 9


def test_evaluation_counts_faults_and_leaves_them_out_of_the_reward(model_folder, tokenizer):
    _, held_out = datasets(model_folder, {**scripted.FAULTY, "eval_split": "validation"})
    answers = iter(["banana", "some", "some"] * 2)

    def script(request):
        asked = request["messages"][-1]["role"] == "user"
        return scripted.in_turn("" if asked else next(answers))(request)

    client = SamplingClient(scripted.TokenModel(tokenizer, script))
    logged = asyncio.run(RLTestSetEvaluator(held_out, scripted.MAX_TURN_TOKENS)(client))
    assert logged["test/env/all/fault"] == pytest.approx(1 / 3)
    assert logged["test/env/all/reward"] == pytest.approx(logged["test/env/all/default_reward"])
    assert logged["test/env/all/reward"] > logged["test/env/all/reward/total"]


def test_one_file_trains_by_weight_and_evaluates_by_source(mix_file, model_folder, tokenizer):
    train, held_out = datasets(model_folder, f"@{mix_file}", groups_per_batch=40, group_size=2)
    model = scripted.TokenModel(tokenizer, script := mix.Model(mix_file))
    groups = [*train.get_batch(0), *train.get_batch(1)]
    played = [play(group, model) for group in groups]
    assert any(advantages.max() > 0 for advantages in compute_advantages(played))
    script.assert_trained_by_weight(epochs=2)
    logged = compute_trajectory_metrics(played, [group.logging_tags() for group in groups])
    assert sum(logged[f"env/{source}/total_episodes"] for source in mix.SHARES) == 160

    logged = asyncio.run(RLTestSetEvaluator(held_out, scripted.MAX_TURN_TOKENS)(SamplingClient(model)))
    script.assert_evaluated_once()
    mix.assert_logged_by_source(logged, "test/env/{}/{}")


@pytest.fixture(scope="module")
def recipe():
    return runpy.run_path(str(ROOT / "examples/tinker_rl.py"))["config"]


def test_the_recipe_is_valid_and_the_oracle_finishes_within_it(recipe, tokenizer):
    training = Training.parse(recipe.dataset_builder.searcharena)
    assert recipe.max_tokens == training.max_turn_tokens
    scripted.assert_the_oracle_finishes(training, tokenizer)


def test_the_recipe_has_the_model_of_the_cookbooks_search_recipe_and_reads_its_calls(
    recipe, tokenizer, caplog
):
    theirs = (Path(tinker_cookbook.__file__).parent / "recipes/search_tool/train.py").read_text()
    assert f'model_name: str = "{recipe.model_name}"' in theirs
    settings = recipe.dataset_builder.searcharena
    assert settings["renderer"]["name"] == MODEL_RENDERER_MAP[recipe.model_name]
    training = Training.parse({**settings, "arguments": {"tasks": "builtin:starter", "short_ids": True}})
    training.check(tokenizer)
    assert "can't read a tool call" not in caplog.text

    def in_xml(name, **arguments):
        parameters = "".join(
            f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items()
        )
        return tokenizer.encode(
            f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call><|im_end|>"
        )

    rollout = training.rollout(training.start("train", 0, 0), tokenizer)
    assert tokenizer.decode(rollout.prompt).endswith("<think>\n\n</think>\n\n")
    asyncio.run(rollout.take(Sampled(in_xml("search_corpus", query="Facebook acquire Instagram", k=2))))
    asyncio.run(rollout.take(Sampled(in_xml("submit_answer", answer="2012", supporting_doc_ids='["c1"]'))))
    assert (rollout.score.reward, len(rollout.sequences)) == (1, 1)
