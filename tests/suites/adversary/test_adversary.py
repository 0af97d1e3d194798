"""The audit's fitted adversary breaks version 1 of each world, and not version 2."""

import json

import pytest

from searcharena.worlds.world import NAMES


def strict_rewards(cli, source):
    arguments = json.dumps({"task_dataset_split": "test", "difficulty": "medium,hard"})
    done = cli("audit", "--tasks", source, "-a", arguments, "--json")
    return json.loads(done.stdout)["rewards"]["strict"]


def test_memorising_pays_on_version_1(cli):
    assert min(strict_rewards(cli, "builtin:web?version=1&documents=450")["fitted"].values()) >= 0.7


@pytest.mark.parametrize("name", NAMES)
def test_no_shortcut_pays_on_version_2(cli, name):
    rewards = strict_rewards(cli, f"builtin:{name}?documents=900")
    assert min(rewards.pop("oracle").values()) >= 0.95
    assert {"fitted", "abstain"} <= rewards.keys()
    assert {agent: means for agent, means in rewards.items() if max(means.values()) > 0.3} == {}
