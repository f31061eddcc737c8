steps: 32_000_000
envs: 960
twins: 4
checkpoints: 4
validation_episodes: 160
hyperparameters:
  learning_rate: 0.003
  n_steps: 64
  batch_size: 2048
  n_epochs: 2
  gamma: 0.96
  gae_lambda: 0.75
  ent_coef: 0.002
  max_grad_norm: 5
  policy_kwargs: {activation_fn: relu}
