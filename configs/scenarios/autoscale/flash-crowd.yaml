task: autoscale
description: Smooth load with rare crowds of several times its size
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
    load: {pattern: flash-crowd, mean_rps: 160}
