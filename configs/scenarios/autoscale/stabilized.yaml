task: autoscale
description: Five minutes must pass between two scale-ins
interval: 30s
episode: 6h
late_weight: 10
guard: {kind: cooldown, up: 0s, down: 5m}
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
    load: {pattern: diurnal, mean_rps: 160}
