"""The versions that the recipes need, and the limits of those that use no adapter of this suite."""

import re
import runpy
import sys
import tomllib
from importlib.metadata import requires, version
from unittest.mock import Mock

import trl
from packaging.requirements import Requirement
from packaging.version import Version

from searcharena.core.episode import Episode
from searcharena.hosts.training import Training
from tests.suites.trainers import scripted
from tests.support import ROOT


def test_the_oracle_finishes_within_the_prime_rl_recipe_whose_server_takes_no_longer_sample(tokenizer):
    recipe = tomllib.loads((ROOT / "examples/prime-rl.toml").read_text())
    assert recipe["inference"]["vllm"]["max_model_len"] == recipe["seq_len"]
    train = recipe["orchestrator"]["train"]
    taskset = train["source"][0]["env"]["taskset"]
    limits = {"max_turn_tokens": train["sampling"]["max_completion_tokens"], "max_length": recipe["seq_len"]}
    arguments = f"@{ROOT / 'examples' / taskset['arguments_file']}"
    training = Training(env=taskset["id"], arguments=arguments, renderer="qwen3", **limits)
    scripted.assert_the_oracle_finishes(training, tokenizer)


def test_the_manuals_line_installs_verl_with_all_that_its_recipe_needs():
    (extras,) = re.findall(rf'"verl\[(\S+)\]=={version("verl")}"', (ROOT / "docs/trainers.md").read_text())
    needs = map(Requirement, requires("verl"))
    brought = {
        str(need).partition(";")[0]
        for need in needs
        if need.marker and any(need.marker.evaluate({"extra": extra}) for extra in extras.split(","))
    }
    assert {"verl[verl-core]", "verl[flash-attn-cu130torch211]", "vllm==0.24.0"} <= brought


def test_the_trl_extra_allows_only_the_series_that_these_tests_run():
    (allowed,) = (need.specifier for need in map(Requirement, requires("searcharena")) if need.name == "trl")
    major, minor, *_ = Version(trl.__version__).release
    assert list(allowed.filter(f"{major}.{minor + step}" for step in (-1, 0, 1))) == [f"{major}.{minor}"]


def test_the_oracle_finishes_within_the_grpo_recipe_where_no_pruned_text_leaves(
    tokenizer, mix_file, monkeypatch
):
    monkeypatch.setattr(trl, "GRPOTrainer", trainer := Mock())
    monkeypatch.setattr(sys, "argv", ["grpo.py", "--mix", str(mix_file)])
    env = runpy.run_path(str(ROOT / "examples/grpo.py"))["arena"].env
    limits = trainer.call_args.kwargs["args"]
    for episode in scripted.solved_by_the_oracle(env.name, env.config.given()):
        rendering = Training(renderer="qwen3").rollout(episode, tokenizer).rendering
        unpruned = Episode(env, episode.task, steps=[step.updated(pruned=()) for step in episode.steps])
        first, last = (len(rendering.prompt(e.messages())) for e in (env.start(episode.task), unpruned))
        assert last - first < limits.max_completion_length
        assert episode.turns <= limits.max_tool_calling_iterations
