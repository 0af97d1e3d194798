"""RL on mix.toml with tinker-cookbook, for a 4B model: python examples/tinker_rl.py

It needs TINKER_API_KEY, and trains on Tinker's paid service. The tests build this configuration and play its
groups against a scripted sampler. It has not been run on the service.
"""

import asyncio
from pathlib import Path

from tinker_cookbook.rl import train

from searcharena.hosts.tinker import DatasetBuilder

MODEL = "Qwen/Qwen3.5-4B"
SETTINGS = {
    "env": "context-1",
    "arguments": f"@{Path(__file__).with_name('mix.toml')}",
    "renderer": {"name": "qwen3.5", "enable_thinking": False},
    "max_turn_tokens": 1024,
    "max_length": 16384,
}

config = train.Config(
    model_name=MODEL,
    recipe_name="searcharena",
    dataset_builder=DatasetBuilder(model_name=MODEL, searcharena=SETTINGS, steps=300),
    max_tokens=SETTINGS["max_turn_tokens"],
    learning_rate=4e-5,
    eval_every=50,
    save_every=50,
    log_path="outputs/tinker",
)

if __name__ == "__main__":
    asyncio.run(train.main(config))
