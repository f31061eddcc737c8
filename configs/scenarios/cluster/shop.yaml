base: autoscale/shop
task: cluster
description: The ten services of the web shop, on three kinds of machine
guard: {kind: cooldown, up: 0s, down: 60s}
nodes: null
daemons: [{cpu: 100m, memory: 200Mi}, {cpu: 50m, memory: 100Mi}]
pools:
  - {machine: c5.xlarge, max: 24}
  - {machine: c5.2xlarge, max: 12}
  - {machine: m5.4xlarge, max: 6}
