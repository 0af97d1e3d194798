"""The limits of the recipes that use no adapter of this suite."""

import runpy
import sys
import tomllib
from unittest.mock import Mock

import trl

from searcharena.core.episode import Episode
from searcharena.hosts.training import Training
from tests.suites.trainers import scripted
from tests.support import ROOT


def test_the_oracle_finishes_within_the_prime_rl_recipe(tokenizer):
    recipe = tomllib.loads((ROOT / "examples/prime-rl.toml").read_text())
    train = recipe["orchestrator"]["train"]
    arguments = dict(train["source"][0]["env"]["taskset"])
    name, _ = arguments.pop("id"), arguments.pop("tasks_per_step")
    limits = {"max_turn_tokens": train["sampling"]["max_completion_tokens"], "max_length": recipe["seq_len"]}
    training = Training(env=name, arguments=arguments, renderer="qwen3", **limits)
    scripted.assert_the_oracle_finishes(training, tokenizer)


def test_the_oracle_finishes_within_the_grpo_recipe_where_no_pruned_text_leaves(tokenizer, monkeypatch):
    monkeypatch.setattr(trl, "GRPOTrainer", trainer := Mock())
    monkeypatch.setattr(sys, "argv", ["grpo.py", "--tasks", scripted.SMALL_WORLD])
    env = runpy.run_path(str(ROOT / "examples/grpo.py"))["arena"].env
    limits = trainer.call_args.kwargs["args"]
    for episode in scripted.solved_by_the_oracle(env.name, env.config.given()):
        rendering = Training(renderer="qwen3").rollout(episode, tokenizer).rendering
        unpruned = Episode(env, episode.task, steps=[step.updated(pruned=()) for step in episode.steps])
        first, last = (len(rendering.prompt(e.messages())) for e in (env.start(episode.task), unpruned))
        assert last - first < limits.max_completion_length
        assert episode.turns <= limits.max_tool_calling_iterations
