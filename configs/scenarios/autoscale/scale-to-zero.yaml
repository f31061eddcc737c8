task: autoscale
description: Idle two thirds of the time; with no pod, requests wait for a cold start
interval: 15s
episode: 6h
late_weight: 10
nodes:
  - {count: 2, cpu: "16", memory: 64Gi}
services:
  - name: function
    cpu: "1"
    memory: 512Mi
    cpu_per_request: 100ms
    slo: 1s
    timeout: 60s
    startup: 10s
    replicas: {min: 0, max: 30}
    load: {pattern: diurnal, mean_rps: 4, idle_share: 0.67, idle_time: 20m}
