"""GRPO on mix.toml with TRL: python examples/grpo.py [--model ID] [--mix FILE] [--steps N]

Real training needs a GPU and the trl extra. The tests run this file for two steps on the CPU, with a tiny
random model. docs/trainers.md has more.
"""

import argparse
from pathlib import Path

from searcharena.hosts.trl import load

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="Qwen/Qwen3-1.7B", help="It needs a tool-calling chat template.")
parser.add_argument("--mix", default=Path(__file__).with_name("mix.toml"), help="The tasks and their rules.")
parser.add_argument("--steps", type=int, default=300)
parser.add_argument("--rollouts", type=int, default=8, help="For each task.")
parser.add_argument("--tasks-per-step", type=int, default=4)
parser.add_argument("--max-tokens", type=int, default=24576, help="For all turns and tool results together.")
parser.add_argument("--out", default="outputs/grpo")
options = parser.parse_args()

arena = load("context-1", options.mix)

# After load(), which says what to install if these are missing.
import torch  # noqa: E402
from trl import GRPOConfig, GRPOTrainer  # noqa: E402

gpu = torch.cuda.is_available()
trainer = GRPOTrainer(
    model=options.model,
    train_dataset=arena.train_dataset,
    eval_dataset=arena.eval_dataset,
    environment_factory=arena.environment_factory,
    reward_funcs=arena.reward,
    args=GRPOConfig(
        output_dir=options.out,
        max_steps=options.steps,
        num_generations=options.rollouts,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=options.rollouts * options.tasks_per_step,
        max_completion_length=options.max_tokens,
        max_tool_calling_iterations=arena.env.max_turns,
        chat_template_kwargs={"enable_thinking": False},
        eval_strategy="steps" if arena.eval_dataset else "no",
        eval_steps=min(50, options.steps),
        num_generations_eval=1,
        logging_steps=1,
        report_to="none",
        use_cpu=not gpu,
        bf16=gpu,
    ),
)
trainer.train()
trainer.save_model()
