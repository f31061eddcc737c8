algo: ppo
steps: 2_000_000
envs: 128
checkpoints: 10
validation_episodes: 48
randomize: true

# What each algorithm changes of the above. Any other keeps Stable-Baselines3's defaults.
# A gamma of `startup` follows the services' mean start-up time.
algorithms:
  ppo: &ppo
    steps: 5_000_000
    envs: 512
    twins: 4
    wants_count: true
    least_entropy: 0.08
    checkpoints: 5
    decay: true
    hyperparameters:
      learning_rate: 0.004
      n_steps: 32
      batch_size: 2048
      n_epochs: 1
      gamma: startup
      gae_lambda: 0.9 # with a longer trace, a policy for slow starts learns never to move
      ent_coef: 0.015
      max_grad_norm: 5
      policy_kwargs:
        net_arch: [64, 64]
        activation_fn: relu
        optimizer_kwargs: {eps: 1.0e-5, fused: true}
  maskable-ppo: *ppo
  a2c:
    hyperparameters: {gamma: startup, gae_lambda: 0.8, n_steps: 16, normalize_advantage: true}
  trpo:
    hyperparameters: {gamma: startup, gae_lambda: 0.8, n_steps: 128, batch_size: 1024}
  dqn: &off-policy
    steps: 400_000
    envs: 32
    hyperparameters:
      learning_rate: 0.001
      buffer_size: 200_000
      batch_size: 256
      gamma: startup
      train_freq: 1
      policy_kwargs: {net_arch: [64, 64]}
  qrdqn: *off-policy
  sac: *off-policy
  td3: *off-policy
  ddpg: *off-policy
  tqc: *off-policy
  # The analyser's LSTM. `steps` counts the windows that it learns from, `envs` their episodes.
  proactive:
    steps: 300_000
    envs: 128
    randomize: false
    checkpoints: 5
    validation_episodes: 16
    decay: true
    hyperparameters: {window: 10, hidden: 16, batch_size: 256, learning_rate: 0.01}

# What changes again with several services. Each is a row, so the same rows would meet few bursts.
several_services:
  ppo: &several
    steps: 8_000_000
    envs: 640
  maskable-ppo: *several
