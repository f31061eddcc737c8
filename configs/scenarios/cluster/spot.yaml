base: cluster/shop
description: The shop, with spot pools that are cheap, interrupted and at times out of stock
pools:
  - {machine: c5.xlarge, max: 24}
  - {name: spot-small, machine: c5.xlarge, max: 24, spot: true, interruptions_per_day: 4}
  - {name: spot-large, machine: c5.2xlarge, max: 12, spot: true, interruptions_per_day: 4}
faults:
  - {pool: spot-small, duration: 90m}
  - {pool: spot-large, duration: 90m}
