algo: maskable-ppo
steps: 1_000_000
envs: 32
nodes: 100
checkpoints: 4
validation_episodes: 16
search: {population: 32, generations: 60, episodes: 1}

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
algorithms:
  maskable-ppo: &ppo
    decay: true
    hyperparameters:
      learning_rate: 0.0003
      n_steps: 512
      batch_size: 2048
      n_epochs: 2
      gamma: 1.0
      gae_lambda: 0.99
      policy_kwargs:
        hidden: 16
        sharpness: 1000
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  ppo: *ppo
