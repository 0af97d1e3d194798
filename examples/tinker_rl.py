"""RL on context-1 with tinker-cookbook, for a 4B model: python examples/tinker_rl.py

It needs TINKER_API_KEY, and trains on Tinker's paid service. The tests build this configuration and play its
groups against a scripted sampler. It has not been run on the service.
"""

import asyncio

from tinker_cookbook.rl import train

from searcharena.hosts.tinker import DatasetBuilder

MODEL = "Qwen/Qwen3-4B-Instruct-2507"
SETTINGS = {
    "env": "context-1",
    "arguments": {
        "tasks": "builtin:email?tasks=3000",
        "eval_tasks": "builtin:email?tasks=100",
        "eval_split": "validation",
        "max_examples": -1,
        "reward": "strict",
        "short_ids": True,
        "use_difficulty_schedule": True,
        "difficulty_schedule_steps": 200,
    },
    "renderer": "qwen3",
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
