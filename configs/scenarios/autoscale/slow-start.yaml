task: autoscale
description: Pods take five minutes to start, and burn CPU meanwhile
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
    startup: 5m
    startup_cpu: 900m
    replicas: {min: 1, max: 100}
    load: {pattern: diurnal, mean_rps: 160}
