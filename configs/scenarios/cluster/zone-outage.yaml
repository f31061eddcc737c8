base: cluster/shop
description: The shop in three zones, one of which is down for an hour
pools:
  - {name: zone-a, machine: c5.xlarge, zone: a, min: 1, max: 16, failures_per_day: 0.05}
  - {name: zone-b, machine: c5.xlarge, zone: b, min: 1, max: 16, failures_per_day: 0.05}
  - {name: zone-c, machine: c5.xlarge, zone: c, min: 1, max: 16, failures_per_day: 0.05}
faults:
  - {zone: a, duration: 1h}
