task: autoscale
description: Jobs on the hour and the half hour, which on one day in ten fail to come
interval: 30s
episode: 6h
late_weight: 10
nodes:
  - {count: 8, cpu: "16", memory: 64Gi}
services:
  - name: web
    cpu: "1"
    memory: 512Mi
    cpu_per_request: 50ms
    slo: 250ms
    startup: 60s
    replicas: {min: 1, max: 100}
    load:
      pattern: diurnal
      mean_rps: 160
      schedule:
        fails: 0.1
        events:
          - {every: 30m, lasts: 5m, height: 1, ramp: 1m, jitter: 20s}
          - {every: 1h, lasts: 3m, height: 0.5}
