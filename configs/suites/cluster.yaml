description: The learned stack against Kubernetes' defaults and against tuned rules
train: {ppo: {}}
seeds: 3
episodes: 200
groups:
  cluster:
    scenarios:
      - scenario: cluster/shop
        anchors: &anchors
          - hpa+kube-scheduler+cluster-autoscaler
          - predictive-tuned+spread+cluster-autoscaler-tuned
      - {scenario: cluster/gpu-inference, anchors: *anchors}
      - {scenario: cluster/spot, anchors: *anchors}
      - {scenario: cluster/zone-outage, anchors: *anchors}
