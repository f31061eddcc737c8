description: The PPO provisioner against the node autoscalers and the optimum
train: {ppo: {}}
seeds: 1
groups:
  batch:
    anchors: [cluster-autoscaler, waste-cost-tuned]
    agents: [cluster-autoscaler-tuned, karpenter, karpenter-tuned, waste-cost, optimal]
    episodes: 200
    scenarios: [provision/batch]
  day:
    anchors: [cluster-autoscaler, cluster-autoscaler-tuned]
    agents: [karpenter, karpenter-tuned, waste-cost, waste-cost-tuned]
    episodes: 100
    scenarios: [provision/mixed-pools]
