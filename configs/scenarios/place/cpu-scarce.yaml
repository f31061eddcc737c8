task: place
description: A quarter of the pods take only CPU, and strand GPUs
arrivals: {kind: fill, load: 1.3}
pods: {pattern: gpu-trace, cpu_only: 0.25}
