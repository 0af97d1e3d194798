"""GRPO on mix.toml with TRL's AsyncGRPOTrainer, for a 4B model on one node of two GPUs.

Install TRL's extras and start vLLM on one GPU as docs/trainers.md shows, and then on the other:

    CUDA_VISIBLE_DEVICES=1 accelerate launch examples/async_grpo.py

The tests build this configuration and run TRL's rollout process with it. It has not been run on a GPU.
"""

from pathlib import Path

from peft import LoraConfig

from searcharena.hosts.trl_async import ArenaConfig, ArenaTrainer, train_dataset

MODEL = "Qwen/Qwen3-4B-Instruct-2507"
# Training every weight in float32, TRL's default, takes 64 GB with Adam before any activation.
LORA = LoraConfig(r=32, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")
SETTINGS = {
    "output_dir": "outputs/async-grpo",
    "searcharena": {
        "env": "context-1",
        "arguments": f"@{Path(__file__).with_name('mix.toml')}",
        "renderer": "qwen3",
        "max_length": 16384,
    },
    "dtype": "bfloat16",  # of the frozen weights; the adapter stays in float32
    "max_staleness": 4,  # vLLM's --max-loras must be 2 more
    "vllm_server_base_url": "http://127.0.0.1:8000",
    "max_completion_length": 1024,
    "token_budget": 16384,
    "num_generations": 8,
    "gradient_accumulation_steps": 32,
    "learning_rate": 1e-5,
    "max_steps": 300,
    "eval_every": 50,
    "save_steps": 50,
    "report_to": "none",
}

if __name__ == "__main__":  # TRL's rollout process imports this file again
    config = ArenaConfig(**SETTINGS)
    trainer = ArenaTrainer(MODEL, args=config, train_dataset=train_dataset(config), peft_config=LORA)
    trainer.train()
    trainer.save_model()
