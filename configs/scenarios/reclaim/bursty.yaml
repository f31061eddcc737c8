task: reclaim
description: Noisy load with sudden bursts that fade in minutes
interval: 5s
episode: 1h
late_weight: 10
regulator: {kind: katalyst}
node: {cpus: 96, system: 2, min_reclaimed: 4}
services:
  - name: online
    pods: 8
    cpu: "8"
    cpu_per_request: 10ms
    slo: 50ms
    load: {pattern: bursty, mean_rps: 1600}
