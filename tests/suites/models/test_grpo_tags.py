"""`search-r1` in the real GRPOTrainer, where results continue the assistant's text."""

import asyncio
from functools import partial

import pytest
import torch
from trl import GRPOTrainer

from searcharena import UsageError
from searcharena.core.errors import Fault
from searcharena.envs.search_r1.env import CORRECTION
from searcharena.hosts.trl import load
from tests.hosts import parity
from tests.suites.models.test_grpo import tiny, trainer_for, writing  # noqa: F401

BATCH = {"num_generations": 2, "per_device_train_batch_size": 6, "max_completion_length": 12}


def test_the_same_scores_as_our_own_runner_and_results_are_masked(tiny, model_server, tmp_path):  # noqa: F811
    expected = parity.reference("search-r1", model_server(parity.writes_tags()), tmp_path, parity.TAGS)
    arena, scores, tokenizer = load("search-r1", **parity.TAGS), {}, tiny[1]
    turns = {task.question: parity.tag_turns(way, task) for way, task in enumerate(arena.env.tasks)}

    def texts_after(prompts):
        return [next(turns[q].pop(0)["content"] for q in turns if q in p) + "<|im_end|>" for p in prompts]

    def reward(completions, environments, task_id, **_):
        for completion, environment, task in zip(completions, environments, task_id, strict=True):
            logged = {}
            (value,) = arena.reward([completion], [environment], log_metric=logged.__setitem__)
            assert logged.pop("search-r1/fault") == 0
            scores[task] = {"reward": value, **{key.partition("/")[2]: v for key, v in logged.items()}}
        return [scores[task]["reward"] for task in task_id]

    kind = writing(texts_after, rollout_func=arena.rollout_func)
    trainer = trainer_for(arena, tiny[0], tmp_path, kind, reward, **BATCH)
    batch = trainer._generate_and_score_completions(list(arena.train_dataset))
    parity.assert_same_with_tags(scores, expected)

    ids, real = batch["completion_ids"][0], batch["completion_mask"][0].bool()
    search, result, answer = (m["content"] for m in trainer.environments[0]._played.messages()[1:])
    assert result.startswith('\n\n<information>Doc 1(Title: "')
    assert tokenizer.decode(ids[real]) == search + result + answer + "<|im_end|>"
    assert tokenizer.decode(ids[real & batch["tool_mask"][0].bool()]) == search + answer


def test_an_open_tag_earns_nothing_and_a_fault_is_not_trained_on_even_in_a_notebook(tiny, tmp_path):  # noqa: F811
    tasks, tokenizer = [{"question": "Which tool?", "answer": "right"}], tiny[1]

    def grader(question, accepted, answer):
        if answer == "banana":
            raise Fault("The grader is down.")
        return answer in accepted

    arena = load("search-r1", tasks=tasks, corpus=[{"text": "A page."}], max_turns=2, grader=grader)
    unclosed = "<answer>right<|im_end|>"
    turns = iter([[unclosed, "<answer>right</answer>", "<answer>banana</answer>"], [unclosed]])

    kind = writing(lambda prompts: next(turns), rollout_func=arena.rollout_func)
    trainer = trainer_for(
        arena, tiny[0], tmp_path, kind, **{**BATCH, "num_generations": 3}, scale_rewards="none"
    )

    async def in_a_cell():
        return trainer._generate_and_score_completions([arena.train_dataset[0]] * 3)

    batch = asyncio.run(in_a_cell())
    assert batch["advantages"].tolist() == [-0.5, 0.5, 0]
    ids, real = batch["completion_ids"], batch["completion_mask"].bool()
    trained = real & batch["tool_mask"].bool()
    between = f"\n<|im_start|>user\n{CORRECTION}<|im_end|>\n<|im_start|>assistant\n"
    assert tokenizer.decode(ids[0][real[0]]) == unclosed + between + unclosed
    assert tokenizer.decode(ids[0][trained[0]]) == unclosed * 2
    assert not trained[2].any()


def test_sampled_answers_earn_rewards_and_move_the_model(tiny, tmp_path):  # noqa: F811
    folder, tokenizer = tiny
    tasks = [{"question": "Which tool?", "answer": "right"}]
    arena = load("search-r1", tasks=tasks, corpus=[{"text": "A page."}], max_turns=2)
    words = ["<search>page</search>", "<answer>right</answer>", "<answer>wrong</answer>"]
    kind = partial(GRPOTrainer, rollout_func=arena.rollout_func)
    trainer = trainer_for(arena, folder, tmp_path, kind, **{**BATCH, "num_generations": 6}, max_steps=2)
    trainer.processing_class.add_tokens(words)
    trainer.model.resize_token_embeddings(len(trainer.processing_class), mean_resizing=False)
    trainer.generation_config.suppress_tokens = list(range(len(tokenizer)))
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()
    assert not torch.equal(before, trainer.model.lm_head.weight)
    assert any(0 < step["reward"] < 1 for step in trainer.state.log_history[:2])


def test_leaving_out_the_rollout_function_is_refused(tiny, tmp_path):  # noqa: F811
    arena = load("search-r1")
    with pytest.raises(UsageError, match="rollout_func"):
        trainer_for(arena, tiny[0], tmp_path, **BATCH, max_steps=1).train()
