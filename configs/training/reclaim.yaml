algo: ppo
steps: 3_000_000
envs: 256
twins: 4
checkpoints: 10
validation_episodes: 48

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
algorithms:
  ppo: &ppo
    decay: true
    hyperparameters:
      learning_rate: 0.003
      n_steps: 64
      batch_size: 2048
      n_epochs: 3
      gamma: 0.95
      gae_lambda: 0.8
      max_grad_norm: 5
      policy_kwargs:
        net_arch: [64, 64]
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  maskable-ppo: *ppo
  a2c:
    hyperparameters: {gamma: 0.95, gae_lambda: 0.8, n_steps: 16, normalize_advantage: true}
  trpo:
    hyperparameters: {gamma: 0.95, gae_lambda: 0.8, n_steps: 64, batch_size: 1024}
  dqn: &off-policy
    steps: 400_000
    envs: 32
    twins: 1
    hyperparameters:
      learning_rate: 0.001
      buffer_size: 200_000
      batch_size: 256
      gamma: 0.95
      train_freq: 1
      policy_kwargs: {net_arch: [64, 64]}
  qrdqn: *off-policy
  sac: *off-policy
  td3: *off-policy
  ddpg: *off-policy
  tqc: *off-policy
