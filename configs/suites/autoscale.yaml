description: PPO against the tuned HPA on every load
anchors: [hpa, hpa-tuned]
agents: [scheduled-tuned, predictive-tuned, oracle]
train: {ppo: {}}
seeds: 3
episodes: 100
groups:
  generated:
    scenarios:
      - autoscale/diurnal
      - autoscale/bursty
      - autoscale/stabilized
      - autoscale/flash-crowd
      - autoscale/slow-start
      - autoscale/random-balancer
  schedules:
    scenarios: [autoscale/cron-jobs, autoscale/office-hours]
  applications:
    scenarios: [autoscale/shop, autoscale/llm-serving, autoscale/scale-to-zero]
  hazards:
    scenarios: [autoscale/retry-storm, autoscale/jvm, autoscale/noisy-node]
  traces:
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
  scheduled-traces:
    agents: [scheduled-tuned, "predictive-tuned:seasons=false", predictive-tuned, oracle]
    scenarios:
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
