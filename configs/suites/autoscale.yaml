description: PPO against the tuned HPA on every load
anchors: [hpa, hpa-tuned]
agents: [predictive-tuned, oracle]
train: {ppo: {}}
seeds: 3
episodes: 100
groups:
  generated:
    scenarios:
      - autoscale/diurnal
      - autoscale/bursty
      - autoscale/stabilized
      - {scenario: autoscale/flash-crowd, seeds: 1}
      - {scenario: autoscale/slow-start, seeds: 1}
      - {scenario: autoscale/random-balancer, seeds: 1}
  applications:
    seeds: 1
    scenarios: [autoscale/shop, autoscale/llm-serving, autoscale/scale-to-zero]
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
        seeds: 1
      - name: Twitter_volume_AMZN
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/Twitter_volume_AMZN.csv}
        seeds: 1
      - name: elb_request_count_8c0756
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/elb_request_count_8c0756.csv}
        seeds: 1
      - name: AzureLLMInferenceTrace_conv
        scenario: autoscale/diurnal
        set: {services.0.load.trace: $DATA/requests/AzureLLMInferenceTrace_conv.csv}
        seeds: 1
