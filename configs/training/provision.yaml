algo: maskable-ppo
steps: 600_000
envs: 64
checkpoints: 6
validation_episodes: 24
search: {population: 32, generations: 24, episodes: 1}

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
algorithms:
  maskable-ppo: &ppo
    decay: true
    hyperparameters:
      learning_rate: 0.0005
      n_steps: 128
      batch_size: 1024
      n_epochs: 3
      gamma: 0.98
      gae_lambda: 0.9
      policy_kwargs:
        hidden: 32
        sharpness: 15
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  ppo: *ppo

# What changes again for one batch, whose episodes are a few steps long.
one_batch:
  maskable-ppo: &batch
    validation_episodes: 500
    search: {generations: 12, episodes: 24}
    hyperparameters:
      learning_rate: 0.003
      gamma: 1.0
      policy_kwargs: {sharpness: 5}
  ppo: *batch
