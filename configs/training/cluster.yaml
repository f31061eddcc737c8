algo: maskable-ppo
steps: 400_000
replica_steps: 20
envs: 64
twins: 4
checkpoints: 5
validation_episodes: 24
search: {population: 32, generations: 20, episodes: 4}

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
algorithms:
  maskable-ppo: &ppo
    decay: true
    hyperparameters:
      learning_rate: 0.0005
      n_steps: 128
      batch_size: 1024
      n_epochs: 3
      gamma: 0.985
      gae_lambda: 0.93
      policy_kwargs:
        hidden: 32
        sharpness: 15
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  ppo: *ppo
