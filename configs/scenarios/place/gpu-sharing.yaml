task: place
description: 64 GPU nodes, filled with whole and shared GPU pods like Alibaba's
arrivals: {kind: fill, load: 1.3}
pods: {pattern: gpu-trace}
