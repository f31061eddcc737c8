algo: maskable-ppo
steps: 200_000
replica_steps: 50
envs: 128
twins: 4
checkpoints: 2
validation_episodes: 64
# The budget of a `search` to start from.
searched: {population: 32, generations: 18, episodes: 4}

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
algorithms:
  maskable-ppo: &ppo
    search: {}
    decay: true
    hyperparameters:
      learning_rate: 0.001
      n_steps: 128
      batch_size: 1024
      n_epochs: 2
      gamma: 0.994 # with a shorter horizon, a drain never seems to pay for its evictions
      gae_lambda: 0.9
      ent_coef: 0.001
      max_grad_norm: 5
      policy_kwargs:
        hidden: 32
        sharpness: 6
        context: 0.1
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  ppo: *ppo
