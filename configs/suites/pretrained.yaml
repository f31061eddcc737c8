description: The shipped policies against the rules, on scenarios that they never saw
agents: [pretrained]
groups:
  request-traces:
    anchors: [hpa, hpa-tuned]
    episodes: 100
    scenarios:
      - name: nasa_jul95
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/nasa_jul95.csv}
      - name: worldcup98
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/worldcup98.csv}
      - name: servegen_m_large
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/servegen_m_large.csv}
      - name: nyc_taxi
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/nyc_taxi.csv}
      - name: Twitter_volume_AMZN
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/Twitter_volume_AMZN.csv}
      - name: elb_request_count_8c0756
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/elb_request_count_8c0756.csv}
      - name: AzureLLMInferenceTrace_conv
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/AzureLLMInferenceTrace_conv.csv}
      - name: crane_input0
        scenario: autoscale/diurnal
        set:
          services.0.load.trace: $DATA/requests/crane_input0.csv
          services.0.load.values: rate
      - name: crane_input2
        scenario: autoscale/diurnal
        set:
          services.0.load.trace: $DATA/requests/crane_input2.csv
          services.0.load.values: rate
      - name: crane_input11
        scenario: autoscale/diurnal
        set:
          services.0.load.trace: $DATA/requests/crane_input11.csv
          services.0.load.values: rate
  services:
    anchors: [hpa, hpa-tuned]
    episodes: 100
    scenarios:
      - autoscale/diurnal
      - autoscale/bursty
      - autoscale/stabilized
      - autoscale/flash-crowd
      - autoscale/slow-start
      - autoscale/random-balancer
      - autoscale/cron-jobs
      - autoscale/office-hours
      - autoscale/shop
      - autoscale/llm-serving
      - autoscale/scale-to-zero
      - autoscale/retry-storm
      - autoscale/jvm
      - autoscale/noisy-node
  gpu-traces:
    anchors: [fgd, searched]
    episodes: 10
    scenarios:
      - name: openb-default
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_default.csv}
      - name: openb-cpu250
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_cpu250.csv}
      - name: openb-gpushare100
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_gpushare100.csv}
      - name: openb-gpuspec33
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_gpuspec33.csv}
      - name: openb-multigpu50
        scenario: place/gpu-sharing
        set:
          nodes: {file: $DATA/alibaba-gpu-2023/openb_node_list_gpu_node.csv}
          pods: {file: $DATA/alibaba-gpu-2023/openb_pod_list_multigpu50.csv}
  placement:
    anchors: [fgd, searched]
    episodes: 100
    scenarios:
      - place/gpu-sharing
      - place/gpu-models
      - place/cpu-scarce
      - place/churn
      - {scenario: place/constrained, anchors: [kube-scheduler, searched]}
  pools:
    scenarios:
      - {scenario: provision/batch, anchors: [cluster-autoscaler, searched], episodes: 200}
      - scenario: provision/mixed-pools
        anchors: [cluster-autoscaler, searched]
        episodes: 100
