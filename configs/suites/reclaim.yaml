description: PPO against the rules that size pools of cores
anchors: [canonical, canonical-tuned]
agents: [static, static-tuned, rama, rama-tuned, vpa, vpa-tuned, oracle]
train: {ppo: {}}
seeds: 3
episodes: 200
groups:
  generated:
    scenarios: [reclaim/shared-node, reclaim/bursty, {scenario: reclaim/two-pools, seeds: 1}]
  traces:
    seeds: 1
    scenarios:
      - name: reclaim-nasa_jul95
        scenario: reclaim/shared-node
        set: {services.0.load.trace: $DATA/requests/nasa_jul95.csv}
      - name: reclaim-worldcup98
        scenario: reclaim/shared-node
        set: {services.0.load.trace: $DATA/requests/worldcup98.csv}
