task: provision
description: A day of pods that come in groups and leave, on six kinds of machine
arrivals: {kind: day, running: 60, group: 3, lifetime: 1h}
pending_weight: 10
eviction: 10m
daemons: [{cpu: 100m, memory: 200Mi}, {cpu: 50m, memory: 100Mi}]
pools:
  - {machine: m5.large, max: 20}
  - {machine: c5.xlarge, max: 20}
  - {machine: r5.xlarge, max: 20}
  - {machine: c5.2xlarge, max: 15}
  - {machine: m5.2xlarge, max: 15}
  - {machine: r5.2xlarge, max: 15}
pods:
  - {name: small, weight: 4, cpu: 500m, memory: 1Gi, max_unavailable: 4}
  - {name: web, weight: 4, cpu: 900m, memory: 3Gi, max_unavailable: 4}
  - {name: worker, weight: 3, cpu: 1800m, memory: 2Gi}
  - {name: encoder, weight: 1, cpu: 3500m, memory: 4Gi}
  - {name: java, weight: 2, cpu: 1200m, memory: 6Gi, max_unavailable: 2}
  - {name: cache, weight: 1, cpu: 700m, memory: 12Gi, max_unavailable: 1}
  - {name: analytics, weight: 1, cpu: 2500m, memory: 18Gi}
  - {name: build, weight: 1, cpu: "5", memory: 10Gi}
