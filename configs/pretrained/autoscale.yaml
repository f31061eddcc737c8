steps: 36_000_000
envs: 1920
checkpoints: 1
least_entropy: 0
validation_episodes: 160
hyperparameters:
  learning_rate: 0.0025
  gamma: 0.955
  ent_coef: 0.005
  policy_kwargs: {net_arch: [128, 64]}
