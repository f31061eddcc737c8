description: All six tasks, from the default rule (0) to the best tuned one (1), wins and losses alike
train: {ppo: {}}
seeds: 3 # and 1 where a group says so, for the time that it takes
episodes: 100
groups:
  # Each second anchor is the best of all tuned rules in its task's own suite.
  autoscale:
    anchors: &forecast [hpa, predictive-tuned]
    seeds: 1
    scenarios:
      - autoscale/bursty
      - {scenario: autoscale/slow-start, anchors: [hpa, proactive-tuned]}
      - {scenario: autoscale/shop, anchors: [hpa, keda-tuned]}
  autoscale-traces:
    anchors: *forecast
    seeds: 1
    scenarios:
      - name: nasa_jul95
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/nasa_jul95.csv}
      - name: servegen_m_large
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/servegen_m_large.csv}
  place:
    anchors: &scheduler [kube-scheduler, searched]
    scenarios: [place/gpu-sharing, place/constrained, place/churn]
  place-traces:
    anchors: *scheduler
    episodes: 10
    scenarios:
      - name: openb-default
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_default.csv}
  provision:
    anchors: [cluster-autoscaler, searched]
    scenarios: [provision/mixed-pools]
  cluster:
    seeds: 1
    episodes: 60
    scenarios:
      - scenario: cluster/gpu-inference
        anchors: &stacks [hpa+kube-scheduler+cluster-autoscaler, predictive-tuned+spread+cluster-autoscaler-tuned]
      - {scenario: cluster/shop, anchors: *stacks}
  reclaim:
    anchors: [canonical, canonical-tuned]
    seeds: 1
    episodes: 200
    scenarios: [reclaim/shared-node]
  colocate:
    anchors: [first-fit-decreasing, searched]
    episodes: 20
    scenarios: [colocate/small]
