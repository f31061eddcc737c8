task: place
description: A third of the GPU pods need one model, most often a scarce one
arrivals: {kind: fill, load: 1.3}
pods: {pattern: gpu-trace, model_bound: 0.33}
