# GRPO on mix.toml with verl 0.9, for a 4B model on one node of eight GPUs. From the searcharena folder:
#
#     python -m verl.trainer.main_ppo --config-path "$PWD/examples" --config-name verl
#
# The tests compose and validate this file with verl's own code. It has not been run on a GPU.

hydra:
  searchpath:
    - pkg://verl.trainer.config

defaults:
  - ppo_trainer
  - _self_

data:
  custom_cls: {path: pkg://searcharena.hosts.verl, name: Tasks}
  train_files: train
  val_files: eval
  train_batch_size: 16
  max_prompt_length: 12288
  max_response_length: 4096
  searcharena:
    env: context-1
    arguments: "@examples/mix.toml"
    renderer: qwen3
    max_turn_tokens: 1024
    max_length: 16384

algorithm:
  adv_estimator: grpo

actor_rollout_ref:
  model:
    path: Qwen/Qwen3-4B-Instruct-2507
    use_remove_padding: true
    enable_gradient_checkpointing: true
  actor:
    optim: {lr: 1.0e-6}
    ppo_mini_batch_size: 16
    use_dynamic_bsz: true
    ppo_max_token_len_per_gpu: ${data.searcharena.max_length}
  rollout:
    name: vllm
    n: 8
    max_model_len: ${data.searcharena.max_length}
    tensor_model_parallel_size: 1
    gpu_memory_utilization: 0.6
    calculate_log_probs: true

trainer:
  use_v1: true
  v1:
    sampler:
      custom_sampler: {path: pkg://searcharena.hosts.verl, name: MetricsSampler}
  project_name: searcharena
  experiment_name: mix
  logger: [console]
  nnodes: 1
  n_gpus_per_node: 8
  total_training_steps: 300
  test_freq: 50
  save_freq: 50
