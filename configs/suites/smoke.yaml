description: Seconds of training on short episodes, to see that everything works
seeds: 2
episodes: 4
groups:
  autoscale:
    anchors: [hpa, predictive]
    agents: [keda]
    train:
      ppo:
        steps: 8192
        envs: 16
        checkpoints: 2
        validation_episodes: 4
        hyperparameters: {n_steps: 64, batch_size: 256}
    scenarios:
      - {scenario: autoscale/diurnal, set: {episode: 1h}}
      - {scenario: autoscale/flash-crowd, set: {episode: 1h}}
  place:
    anchors: [random, fgd]
    agents: [best-fit]
    scenarios: [place/gpu-sharing]
