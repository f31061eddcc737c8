algo: maskable-ppo
steps: 250_000
envs: 32
nodes: 64
checkpoints: 5
validation_episodes: 12
search: {nodes: 400, population: 32, generations: 24, pods: 3000}

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
algorithms:
  maskable-ppo: &ppo
    decay: true
    hyperparameters:
      learning_rate: 0.0002
      n_steps: 256
      batch_size: 1024
      n_epochs: 3
      gamma: 1.0
      gae_lambda: 0.95
      policy_kwargs:
        hidden: 16
        sharpness: 40
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  ppo: *ppo
