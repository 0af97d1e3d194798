"""What the worlds pay without reading: the audit's shortcuts, and the adversary in benchmarks/fitted."""

import json
import subprocess
import sys

import pytest

from searcharena.worlds.world import NAMES
from tests.support import ROOT


def fitted(name, split):
    """Its rewards on medium and hard tasks: by signals alone, and with the training split's words."""
    command = [sys.executable, "benchmarks/worlds.py", "fitted", "--world", name, "--split", split]
    row = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()[-1]
    return [float(cell) for cell in row.strip("| ").split("|")[1:]]


def test_the_adversary_earns_much_on_the_wording_that_it_learnt():
    assert fitted("email", "train")[2] >= 0.5


def test_it_earns_little_on_held_out_wording():
    assert max(fitted("email", "test")) < 0.3


@pytest.mark.parametrize("name", NAMES)
def test_no_shortcut_pays(cli, name):
    arguments = json.dumps({"task_dataset_split": "test", "difficulty": "medium,hard"})
    done = cli("audit", "--tasks", f"builtin:{name}?documents=1500", "-a", arguments, "--json")
    rewards = json.loads(done.stdout)["rewards"]["strict"]
    assert min(rewards.pop("oracle").values()) == pytest.approx(1)
    assert "abstain" in rewards
    assert {agent: means for agent, means in rewards.items() if max(means.values()) > 0.35} == {}
