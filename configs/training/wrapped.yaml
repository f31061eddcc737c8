# For any task, where `wrappers` are given: Stable-Baselines3's own network and hyperparameters.
algo: ppo
steps: 300_000
envs: 16
checkpoints: 5
validation_episodes: 8
algorithms:
  ppo: &ppo
    hyperparameters: {n_steps: 256, batch_size: 256, n_epochs: 4}
  maskable-ppo: *ppo
