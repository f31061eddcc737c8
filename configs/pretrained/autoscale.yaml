steps: 48_000_000
envs: 1920
checkpoints: 3
validation_episodes: 160
hyperparameters:
  learning_rate: 0.002
  batch_size: 4096
  n_epochs: 2
  gamma: 0.955
  gae_lambda: 0.9
  ent_coef: 0.005
  policy_kwargs: {net_arch: [128, 64]}
