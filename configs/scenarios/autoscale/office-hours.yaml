task: autoscale
description: Opening times, quiet weekends and holidays, for pods that take three minutes to start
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
    startup: 3m
    replicas: {min: 1, max: 100}
    load:
      pattern: diurnal
      mean_rps: 160
      daily_swing: 2
      schedule:
        weekend: 0.5
        fails: 0.05
        events:
          - {at: 9h, lasts: 3h, height: 2, ramp: 2m, days: weekdays}
          - {at: 13h, lasts: 4h, height: 2, ramp: 2m, days: weekdays}
          - {at: 2h, lasts: 20m, height: 3} # a nightly import
