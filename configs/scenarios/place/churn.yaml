task: place
description: GPU pods come, wait and leave, asking for a tenth more than there is
arrivals: {kind: churn, load: 1.1, episode: 6h, lifetime: 1h, patience: 10m}
pods: {pattern: gpu-trace}
