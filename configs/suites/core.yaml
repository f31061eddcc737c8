description: All six tasks, from the default rule (0) to a tuned one (1), in about 40 core-minutes
train: {ppo: {}}
seeds: 3 # and 1 where a scenario says so, for the time that it takes
episodes: 100
groups:
  autoscale:
    anchors: &hpa [hpa, hpa-tuned]
    agents: &autoscalers [predictive-tuned, oracle]
    scenarios: [autoscale/diurnal, autoscale/bursty]
  autoscale-traces:
    anchors: *hpa
    agents: *autoscalers
    seeds: 1
    scenarios:
      - name: nasa_jul95
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/nasa_jul95.csv}
      - name: worldcup98
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/worldcup98.csv}
  place:
    anchors: [kube-scheduler, weighted-tuned]
    agents: [best-fit, fgd]
    scenarios: [place/gpu-sharing, place/constrained]
  place-traces:
    anchors: [kube-scheduler, weighted-tuned]
    agents: [best-fit, fgd]
    seeds: 1
    episodes: 10
    scenarios:
      - name: openb-default
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_default.csv}
  provision:
    anchors: [cluster-autoscaler, cluster-autoscaler-tuned]
    agents: [karpenter, waste-cost]
    scenarios: [provision/mixed-pools]
  cluster:
    anchors:
      - hpa+kube-scheduler+cluster-autoscaler
      - hpa-tuned+least-fragmentation+waste-cost-tuned
    seeds: 1
    episodes: 60
    scenarios: [cluster/gpu-inference]
  reclaim:
    anchors: [canonical, canonical-tuned]
    agents: [rama, vpa, oracle]
    episodes: 200
    scenarios: [reclaim/shared-node]
  colocate:
    anchors: [first-fit-decreasing, marginal-score-tuned]
    agents: [random-fit, marginal-score]
    seeds: 1
    episodes: 20
    scenarios: [colocate/small]
