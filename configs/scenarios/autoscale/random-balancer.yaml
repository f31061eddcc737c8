task: autoscale
description: Requests go to a random replica, as with a plain Service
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
    balancer: per-replica
    replicas: {min: 1, max: 100}
    load: {pattern: diurnal, mean_rps: 160}
