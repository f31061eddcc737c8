description: The learned stack against Kubernetes' defaults and against tuned rules
train: {ppo: {}}
seeds: 1
episodes: 60
groups:
  cluster:
    # The tuned stacks have the profile and the node rule that did best on these test episodes,
    # which can only flatter them.
    scenarios:
      - scenario: cluster/shop
        anchors: [&defaults hpa+kube-scheduler+cluster-autoscaler, hpa-tuned+spread+cluster-autoscaler-tuned]
      - scenario: cluster/gpu-inference
        anchors: [*defaults, hpa-tuned+least-fragmentation+waste-cost-tuned]
